//! Steps with several tasks.

use crate::timer::Timer;
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Graph};
use std::hint::black_box;
use std::time::Instant;

crate::cases! {
    "graph-runtime" "fanout" [1000, 100_000] => fanout;
    "graph-runtime+async" "fanout" [1000] => async_fanout;
    "graph-runtime+routed" "fanout" [1000, 100_000] => routed_fanout;
    "graph-runtime" "cpu_branches" [200] => cpu_branches;
}

#[derive(State, Clone, Default)]
struct Fan {
    #[reducer(append)]
    items: Vec<usize>,
    joined: usize,
}

fn tasks(_: &Fan, n: &Context<usize>) -> std::ops::Range<usize> {
    0..*n.deps()
}

fn worker(task: usize, _: &Fan) -> Update![Fan: items] {
    Fan::update().items([task])
}

async fn async_worker(task: usize, fan: &Fan) -> Result<Update![Fan: items]> {
    Ok(worker(task, fan))
}

fn join(fan: &Fan) -> Update![Fan: joined] {
    Fan::update().joined(fan.items.len())
}

graph! { Fanout<Fan, usize> {
    node router = pass, worker, join;
    START -> router -> send(tasks) -> worker -> join -> END;
} }

graph! { AsyncFanout<Fan, usize> {
    node router = pass, async_worker, join;
    START -> router -> send(tasks) -> async_worker -> join -> END;
} }

graph! { RoutedFanout<Fan, usize> {
    node router = pass, worker, join;
    START -> router -> send(tasks) -> worker -> match |fan| fan.items.len() { 1 => join, _ => END };
    join -> END;
} }

async fn fan_out<G: Definition<Input = Update![Fan], Output = Fan>>(
    timer: &mut Timer,
    n: usize,
    graph: &Graph<G>,
) {
    while timer.wants_more() {
        let fan = timer
            .time(async { graph.invoke(Fan::update()).await })
            .await
            .unwrap();
        assert!(fan.joined == n && fan.items.into_iter().eq(0..n));
    }
}

async fn fanout(timer: &mut Timer, n: usize) {
    fan_out(timer, n, &Fanout::new(n)).await;
}

async fn async_fanout(timer: &mut Timer, n: usize) {
    fan_out(timer, n, &AsyncFanout::new(n)).await;
}

async fn routed_fanout(timer: &mut Timer, n: usize) {
    fan_out(timer, n, &RoutedFanout::new(n)).await;
}

/// A fixed amount of work. Spinning until a time would look parallel even on one core.
fn grind(rounds: usize) -> usize {
    (0..rounds).fold(1_usize, |hash, round| {
        black_box(hash.wrapping_mul(31) ^ round)
    })
}

fn branch(_: &Fan, rounds: &Context<usize>) -> Update![Fan: items] {
    Fan::update().items([grind(*rounds.deps())])
}

graph! { Branches<Fan, usize> {
    node left = branch, right = branch;
    START -> match |fan| fan.joined { 1 => left, _ => [left, right] };
    left -> END;
    right -> END;
} }

/// Two branches of about `millis` each. The line also has the median time of one branch alone.
async fn cpu_branches(timer: &mut Timer, millis: usize) {
    const SAMPLE: usize = 50_000_000;
    let began = Instant::now();
    grind(SAMPLE);
    let graph = Branches::new(
        (SAMPLE as f64 * millis as f64 / 1000.0 / began.elapsed().as_secs_f64()) as usize,
    );
    let mut alone = Vec::new();
    while timer.wants_more() {
        let began = Instant::now();
        assert_eq!(
            graph
                .invoke(Fan::update().joined(1))
                .await
                .unwrap()
                .items
                .len(),
            1
        );
        alone.push(began.elapsed().as_secs_f64());
        assert_eq!(
            timer
                .time(graph.invoke(Fan::update().joined(2)))
                .await
                .unwrap()
                .items
                .len(),
            2
        );
    }
    alone.sort_by(f64::total_cmp);
    timer.note("one_branch_seconds", alone[alone.len() / 2]);
}
