//! A state that records which nodes ran, and nodes that only record themselves.
#![allow(dead_code)]

use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};
use std::sync::{Arc, Mutex};

#[derive(State, Clone, Default, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    #[reducer(append)]
    pub log: Vec<String>,
    #[reducer(sum)]
    pub total: i64,
    pub items: Vec<i64>,
    pub note: String,
}

/// Counts side effects across runs.
#[derive(Clone, Default)]
pub struct Calls(Arc<Mutex<Vec<String>>>);

impl Calls {
    /// Returns how many times `what` has happened, this time included.
    pub fn record(&self, what: impl Into<String>) -> usize {
        let what = what.into();
        self.0.lock().unwrap().push(what.clone());
        self.count(&what)
    }

    pub fn count(&self, what: &str) -> usize {
        self.all().iter().filter(|call| *call == what).count()
    }

    pub fn all(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

/// Logs the node's name.
pub fn mark<D>(_: &Trace, cx: &Context<D>) -> Update![Trace: log] {
    Trace::update().log([cx.task().node])
}

/// Logs the node's name and its step.
pub fn stamp<D>(_: &Trace, cx: &Context<D>) -> Update![Trace: log] {
    Trace::update().log([format!("{}@{}", cx.task().node, cx.task().step)])
}

pub fn items(state: &Trace) -> Vec<i64> {
    state.items.clone()
}

/// Logs the node's name and its payload.
pub fn work<D>(item: i64, _: &Trace, cx: &Context<D>) -> Update![Trace: log, total] {
    Trace::update()
        .log([format!("{}:{item}", cx.task().node)])
        .total(item)
}
