//! What a run on a thread has that other runs lack.

use super::{Outbox, Started};
use crate::checkpoint::{Ended, Status, StorageError};
use crate::engine::RunError;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use tokio::sync::watch;

pub(in crate::engine) struct OnThread {
    pub id: String,
    pub outbox: Outbox,
    /// The checkpoint that the step in progress follows.
    pub checkpoint: AtomicU64,
    /// Nodes to stop at in this run alone, by path.
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    /// Ends the run at its next step boundary, once set.
    pub stop: Option<Arc<AtomicBool>>,
    /// `None` if a crash may have cut the step short before.
    pub started: Mutex<Option<Started>>,
    /// Each spawned lane holds a receiver, so that the end of the last one can be awaited.
    pub lanes: watch::Sender<()>,
    /// The same for each tool call on a blocking thread.
    pub blocking: watch::Sender<()>,
    /// Set when the run is dropped, for the last of its tasks to carry out.
    pub release: Mutex<Option<Release>>,
}

/// How a run leaves its thread.
pub(in crate::engine) struct Release {
    /// `None` if the run has changed nothing.
    pub status: Option<Status>,
    pub is_finished: bool,
}

impl OnThread {
    pub fn check_stop(&self) -> Result<(), RunError> {
        match &self.stop {
            Some(stop) if stop.load(Relaxed) => Err(RunError::Stopped {
                thread: self.id.clone(),
            }),
            _ => Ok(()),
        }
    }

    /// Fails if the run is cancelled, or can no longer be sure that it owns the thread.
    pub fn check_lease(&self) -> Result<(), RunError> {
        self.outbox
            .lease
            .ending()
            .map_or(Ok(()), |ended| Err(self.error(ended)))
    }

    /// Resolves when the run is cancelled or loses its claim.
    pub async fn ended(&self) -> RunError {
        self.error(self.outbox.lease.ended().await)
    }

    fn error(&self, ended: Ended) -> RunError {
        match ended {
            Ended::Cancelled => RunError::Cancelled {
                thread: self.id.clone(),
            },
            Ended::Lost => StorageError::ClaimLost.into(),
        }
    }

    pub fn has_running_tasks(&self) -> bool {
        !self.lanes.is_closed() || !self.blocking.is_closed()
    }

    pub fn note_started(&self, change: impl FnOnce(&mut Started)) {
        if let Some(started) = &mut *self.started.lock() {
            change(started);
        }
    }
}
