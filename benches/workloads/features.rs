//! Each feature at two sizes, so that a cost which grows faster than its job shows.

use crate::timer::Timer;
use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};

crate::cases! {
    "graph-runtime" "subgraph" [1000, 10_000] => subgraph(false);
    "graph-runtime+memory" "subgraph" [1000, 10_000] => subgraph(true);
    "graph-runtime" "diamond" [1000, 10_000] => diamond;
    "graph-runtime" "policies" [1000, 10_000] => policies;
    "graph-runtime" "fanout_memory" [1000, 10_000] => fanout_on_thread(false);
    "graph-runtime" "questions" [1000, 10_000] => fanout_on_thread(true);
    "graph-runtime" "history" [1000, 10_000] => history;
    "graph-runtime" "forks" [100, 1000] => forks;
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Work {
    #[reducer(sum)]
    done: usize,
    goal: usize,
    asks: bool,
    /// Never written, so nothing should copy or store it again.
    ballast: String,
}

fn goal(goal: usize) -> Update![Work] {
    Work::update().goal(goal)
}

fn ten_megabytes(update: Update![Work]) -> Update![Work] {
    update.ballast("x".repeat(10 << 20))
}

async fn one(_: &Work) -> Update![Work: done] {
    Work::update().done(1)
}

fn has_more(work: &Work) -> bool {
    work.done < work.goal
}

graph! { Inner<Work> { node one; START -> one -> END; } }

graph! { Middle<Work> { node inner = graph Inner; START -> inner -> END; } }

graph! { Outer<Work> {
    node middle = graph Middle;
    START -> middle -> match has_more { true => middle, false => END };
} }

/// `n` runs of a subgraph two deep, beside a key of 10 MB.
async fn subgraph(timer: &mut Timer, n: usize, on_thread: bool) {
    while timer.wants_more() {
        let (graph, input) = (Outer::new().with_step_limit(n), ten_megabytes(goal(n)));
        let work = match on_thread {
            true => timer
                .time(graph.with_checkpointer(InMemory::new()).thread("t").invoke(input))
                .await
                .unwrap()
                .done(),
            false => timer.time(graph.invoke(input)).await.ok(),
        };
        assert_eq!(work.unwrap().done, n);
    }
}

graph! { Diamond<Work> {
    node left = one, right = one, joined = pass;
    START -> [left, right] -> joined -> match has_more { true => [left, right], false => END };
} }

/// `n` rounds of two parallel nodes and a join, beside a key of 10 MB.
async fn diamond(timer: &mut Timer, n: usize) {
    while timer.wants_more() {
        let run = Diamond::new().with_step_limit(2 * n).invoke(ten_megabytes(goal(2 * n)));
        assert_eq!(timer.time(run).await.unwrap().done, 2 * n);
    }
}

graph! { Guarded<Work> {
    #[retry]
    #[timeout(1m)]
    #[cache(key = |work| work.done)]
    node one;
    START -> one -> match has_more { true => one, false => END };
} }

/// `n` steps of a node with retries, a timeout and a cache that always misses.
async fn policies(timer: &mut Timer, n: usize) {
    while timer.wants_more() {
        assert_eq!(timer.time(Guarded::new().with_step_limit(n).invoke(goal(n))).await.unwrap().done, n);
    }
}

async fn item(number: usize, work: &Work, cx: &Context) -> Result<Update![Work: done]> {
    Ok(Work::update().done(if work.asks { cx.interrupt(number).await? } else { 1 }))
}

graph! { Items<Work> { node item; START -> send(|work| 0..work.goal) -> item -> END; } }

/// `n` sent tasks on a thread, each saved by itself. If they ask, all pause and are answered at once.
async fn fanout_on_thread(timer: &mut Timer, n: usize, asks: bool) {
    while timer.wants_more() {
        let thread = Items::new().with_checkpointer(InMemory::new()).thread("t");
        let run = async {
            match thread.invoke(goal(n).asks(asks)).await? {
                Outcome::Paused(pause) => {
                    thread.resume(pause.interrupts.iter().map(|asked| asked.answer(1))).await
                }
                done => Ok(done),
            }
        };
        assert_eq!(timer.time(run).await.unwrap().done().unwrap().done, n);
    }
}

graph! { Count<Work> { node one; START -> one -> match has_more { true => one, false => END }; } }

/// Reads every snapshot of a thread of `n` steps.
async fn history(timer: &mut Timer, n: usize) {
    let thread = Count::new().with_step_limit(n).with_checkpointer(InMemory::new()).thread("t");
    thread.invoke(goal(n)).await.unwrap().done().unwrap();
    while timer.wants_more() {
        assert_eq!(timer.time(thread.history().page(usize::MAX)).await.unwrap().len(), n + 1);
    }
}

/// `n` times, forks from the snapshot before the last and runs to the end.
async fn forks(timer: &mut Timer, n: usize) {
    while timer.wants_more() {
        let thread = Count::new().with_checkpointer(InMemory::new()).thread("t");
        thread.invoke(goal(10)).await.unwrap().done().unwrap();
        let all = async {
            for _ in 0..n {
                let before = thread.state().await.unwrap().parent.unwrap();
                assert_eq!(thread.at(before).resume([]).await.unwrap().done().unwrap().done, 10);
            }
        };
        timer.time(all).await;
    }
}
