//! The subtasks of the step in progress that are running on a blocking thread, where nothing can stop them.

use crate::engine::scope::Scope;
use parking_lot::Mutex;
use std::collections::HashMap;
use tokio::sync::watch;

/// By scope. Dropping an entry wakes whoever waits for it.
#[derive(Default)]
pub(in crate::engine) struct BlockingCalls(Mutex<HashMap<Scope, watch::Sender<()>>>);

impl BlockingCalls {
    pub fn insert(&self, scope: Scope) {
        self.0.lock().insert(scope, watch::Sender::new(()));
    }

    /// Calls `keep_result` if the step still waits for this call. The step cannot end meanwhile.
    pub fn remove(&self, scope: &Scope, keep_result: impl FnOnce()) {
        let mut calls = self.0.lock();
        if let Some(_waiters) = calls.remove(scope) {
            keep_result();
        }
    }

    /// The step has ended, and results that come later belong to no step.
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    pub fn is_running_any(&self) -> bool {
        !self.0.lock().is_empty()
    }

    pub async fn wait_for(&self, scope: &Scope) {
        let running = self.0.lock().get(scope).map(watch::Sender::subscribe);
        if let Some(mut running) = running {
            running.changed().await.ok();
        }
    }
}
