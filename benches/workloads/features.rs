//! Joins and policies at two sizes. The `breadth` benchmark has the other features.

use crate::timer::Timer;
use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};

crate::cases! {
    "graph-runtime" "diamond" [1000, 10_000] => diamond;
    "graph-runtime" "policies" [1000, 10_000] => policies;
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Work {
    #[reducer(sum)]
    done: usize,
    goal: usize,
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

graph! { Diamond<Work> {
    node left = one, right = one, joined = pass;
    START -> [left, right] -> joined -> match has_more { true => [left, right], false => END };
} }

/// `n` rounds of two parallel nodes and a join, beside a key of 10 MB.
async fn diamond(timer: &mut Timer, n: usize) {
    while timer.wants_more() {
        let run = Diamond::new()
            .with_step_limit(2 * n)
            .invoke(ten_megabytes(goal(2 * n)));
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
        assert_eq!(
            timer
                .time(Guarded::new().with_step_limit(n).invoke(goal(n)))
                .await
                .unwrap()
                .done,
            n
        );
    }
}
