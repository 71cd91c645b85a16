//! Keeps a thread claimed while work that cannot be dropped at once is running.

use super::RunContext;
use crate::engine::persistence::Background;
use std::sync::Arc;
use tokio::sync::watch;

/// Held by work on another tokio task or thread. If the run was dropped, the last guard frees its thread.
pub(in crate::engine) struct ThreadGuard {
    run: Arc<RunContext>,
    counted: Option<watch::Receiver<()>>,
}

impl ThreadGuard {
    /// `None` in a run without a thread.
    pub fn new(run: &Arc<RunContext>, work: Background) -> Option<Self> {
        let counted = run.thread.as_ref()?.count(work);
        Some(Self {
            run: run.clone(),
            counted: Some(counted),
        })
    }
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        self.counted = None;
        self.run.release_if_idle();
    }
}
