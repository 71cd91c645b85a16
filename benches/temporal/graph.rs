//! A loop of steps that each wait, or do nothing.

use graph_runtime::prelude::*;
use std::time::Duration;

#[derive(State, Clone, Default, Serialize, Deserialize)]
pub struct Rounds {
    pub steps: u32,
    pub wait_ms: u64,
    #[reducer(sum)]
    pub done: u32,
    /// The process that ran the last step.
    pub process: u32,
}

async fn step(rounds: &Rounds) -> Update![Rounds: done, process] {
    if rounds.wait_ms > 0 {
        tokio::time::sleep(Duration::from_millis(rounds.wait_ms)).await;
    }
    Rounds::update().done(1).process(std::process::id())
}

graph! {
    pub Loop<Rounds> {
        node step;
        START -> step;
        step -> match |rounds| rounds.done < rounds.steps { true => step, false => END };
    }
}
