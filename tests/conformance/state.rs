//! The state that every case shares, and what its nodes compute.

use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};

const MODULUS: i64 = 997;

#[derive(State, Clone, Default, Debug, PartialEq, Deserialize)]
pub struct Tally {
    pub seed: i64,
    #[reducer(append)]
    pub log: Vec<String>,
    #[reducer(sum)]
    pub total: i64,
    pub a: i64,
    pub b: i64,
    pub c: i64,
}

/// The step and node of every task that ran to its end.
pub type Finished = Arc<Mutex<Vec<(u64, &'static str)>>>;

#[derive(Serialize, Deserialize)]
pub struct Question {
    pub node: String,
    pub value: i64,
}

pub fn digest(state: &Tally, index: i64) -> i64 {
    let plain = state.a + 2 * state.b + 5 * state.c;
    mix(
        state.seed + 3 * state.log.len() as i64 + state.total + plain,
        index,
    )
}

pub fn mix(value: i64, index: i64) -> i64 {
    (value + 7 * index) % MODULUS
}

pub fn payloads(state: &Tally, index: i64) -> std::ops::RangeInclusive<i64> {
    let first = digest(state, index);
    first..=first + first % 3
}

pub async fn ask(value: i64, cx: &Context<Finished>) -> Result<i64> {
    cx.interrupt(Question {
        node: cx.task().node.into(),
        value,
    })
    .await
}

pub fn finish(value: i64, cx: &Context<Finished>) -> Update![Tally: log, total] {
    let task = cx.task();
    cx.lock().unwrap().push((task.step, task.node));
    Tally::update()
        .log([format!("{}:{value}", task.node)])
        .total(value)
}
