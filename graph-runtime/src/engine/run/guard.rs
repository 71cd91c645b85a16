//! Keeps a thread claimed while work that cannot be dropped at once is running.

use super::Frame;
use crate::engine::ledger::OnThread;
use std::sync::Arc;
use tokio::sync::watch;

/// Held by work on another tokio task or thread. If the run was dropped, the last guard frees its thread.
pub(in crate::engine) struct ThreadGuard {
    frame: Arc<Frame>,
    counted: Option<watch::Receiver<()>>,
}

impl ThreadGuard {
    /// `None` in a run without a thread. `count` picks what the work is counted among.
    pub fn new(frame: &Arc<Frame>, count: fn(&OnThread) -> &watch::Sender<()>) -> Option<Self> {
        let counted = count(frame.shared.ledger.thread()?).subscribe();
        Some(Self {
            frame: frame.clone(),
            counted: Some(counted),
        })
    }
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        self.counted = None;
        self.frame.shared.ledger.release_if_idle();
    }
}
