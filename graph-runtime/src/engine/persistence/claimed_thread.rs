//! A thread that a call owns: its lease, its unsaved records, and the work that keeps it claimed.

use super::commit_buffer::{CommitBuffer, Saving};
use crate::checkpoint::{Commit, Ended, Lease, Record, Status, StorageError};
use crate::engine::format::Started;
use crate::engine::{CheckpointId, RunError, Unreadable};
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use tokio::sync::watch;

pub(in crate::engine) struct ClaimedThread {
    pub id: String,
    pub controls: RunControls,
    lease: Lease,
    pub(super) buffer: CommitBuffer,
    /// The checkpoint that the step in progress follows.
    checkpoint: AtomicU64,
    /// `None` if a crash may have cut the step short before.
    started: Mutex<Option<Started>>,
    /// Each piece of background work holds a receiver, so that the end of the last one can be awaited.
    executors: watch::Sender<()>,
    blocking_calls: watch::Sender<()>,
    /// Set when the run is dropped, for the last of its background work to carry out.
    deferred_release: Mutex<Option<Release>>,
}

/// What the caller has chosen for this call alone.
pub(in crate::engine) struct RunControls {
    pub saving: Saving,
    /// Nodes to stop at, by path.
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    /// Ends the run at its next step boundary, once set.
    pub shutdown: Option<Arc<AtomicBool>>,
}

/// Work that dropping the run's future does not end at once.
#[derive(Clone, Copy)]
pub(in crate::engine) enum Background {
    /// A tokio task that runs the tasks of a parallel step.
    Executor,
    /// A tool call on a blocking thread.
    BlockingCall,
}

/// How a run leaves its thread.
pub(in crate::engine) struct Release {
    /// `None` if the run has changed nothing.
    pub status: Option<Status>,
    pub is_finished: bool,
}

impl ClaimedThread {
    pub fn new(id: String, lease: Lease, stored_notes: &[Record], controls: RunControls) -> Self {
        Self {
            id,
            controls,
            lease,
            buffer: CommitBuffer::new(stored_notes),
            checkpoint: AtomicU64::new(0),
            started: Mutex::new(None),
            executors: watch::Sender::new(()),
            blocking_calls: watch::Sender::new(()),
            deferred_release: Mutex::new(None),
        }
    }

    pub(super) fn set_checkpoint(&self, number: u64) {
        self.checkpoint.store(number, Relaxed);
    }

    pub fn unreadable(&self, cause: impl Into<Unreadable>) -> RunError {
        RunError::Unreadable {
            thread: self.id.clone(),
            checkpoint: CheckpointId(self.checkpoint.load(Relaxed)),
            source: cause.into(),
        }
    }

    pub fn check_shutdown(&self) -> Result<(), RunError> {
        match &self.controls.shutdown {
            Some(shutdown) if shutdown.load(Relaxed) => Err(RunError::Stopped {
                thread: self.id.clone(),
            }),
            _ => Ok(()),
        }
    }

    /// Fails if the run is cancelled, or can no longer be sure that it owns the thread.
    pub fn check_lease(&self) -> Result<(), RunError> {
        self.lease
            .ending()
            .map_or(Ok(()), |ended| Err(self.error(ended)))
    }

    /// Resolves when the run is cancelled or loses its lease.
    pub async fn ended(&self) -> RunError {
        self.error(self.lease.ended().await)
    }

    fn error(&self, ended: Ended) -> RunError {
        match ended {
            Ended::Cancelled => RunError::Cancelled {
                thread: self.id.clone(),
            },
            Ended::Lost => StorageError::ClaimLost.into(),
        }
    }

    /// Commits what is buffered, if the call saves each step.
    pub async fn flush(&self) -> Result<(), RunError> {
        match self.controls.saving {
            Saving::EachStep => Ok(self.buffer.commit(&self.lease).await?),
            Saving::OnExit | Saving::Atomically => Ok(()),
        }
    }

    /// The same, also if the call otherwise saves only on exit.
    pub async fn flush_for_effect(&self) -> Result<(), RunError> {
        match self.controls.saving {
            Saving::EachStep | Saving::OnExit => Ok(self.buffer.commit(&self.lease).await?),
            Saving::Atomically => Ok(()),
        }
    }

    /// Waits until a side effect may start: the step that it belongs to is stored, so that a run which is taken up
    /// again comes to the same effect with the same key, and the run still owns its thread.
    pub async fn prepare_effect(&self) -> Result<(), RunError> {
        if self.controls.saving == Saving::OnExit {
            Box::pin(self.flush_for_effect()).await?;
        }
        self.check_lease()
    }

    pub fn started(&self) -> Option<Started> {
        self.started.lock().clone()
    }

    pub(super) fn set_started(&self, started: Option<Started>) {
        *self.started.lock() = started;
    }

    pub fn update_started(&self, change: impl FnOnce(&mut Started)) {
        if let Some(started) = &mut *self.started.lock() {
            change(started);
        }
    }

    fn counter(&self, work: Background) -> &watch::Sender<()> {
        match work {
            Background::Executor => &self.executors,
            Background::BlockingCall => &self.blocking_calls,
        }
    }

    /// Counts a piece of background work until the result is dropped.
    pub fn count(&self, work: Background) -> watch::Receiver<()> {
        self.counter(work).subscribe()
    }

    pub async fn wait_for(&self, work: Background) {
        self.counter(work).closed().await;
    }

    fn is_idle(&self) -> bool {
        self.executors.is_closed() && self.blocking_calls.is_closed()
    }

    /// Has the thread released when no background work is left. See [`Self::take_due_release`].
    pub fn defer_release(&self, release: Release) {
        if !self.is_idle() {
            self.lease.begin_draining();
        }
        *self.deferred_release.lock() = Some(release);
    }

    pub fn take_due_release(&self) -> Option<Release> {
        self.deferred_release.lock().take_if(|_| self.is_idle())
    }

    fn last_commit(&self, status: Option<Status>) -> Commit {
        if status.is_none() {
            self.buffer.discard();
        }
        self.buffer.last_commit(status)
    }

    /// Saves all that is left and frees the thread. With no `status`, nothing is saved.
    pub async fn release(&self, status: Option<Status>) -> Result<(), StorageError> {
        let released = self.lease.commit(&self.last_commit(status)).await;
        if released.is_err() {
            // If nothing of this call was stored, the thread is as it was.
            let status = status
                .filter(|_| self.buffer.has_committed())
                .map(|_| Status::Failed);
            self.buffer.discard();
            self.release_in_background(status);
        }
        released
    }

    pub fn release_in_background(&self, status: Option<Status>) {
        self.lease.abandon(|| self.last_commit(status));
    }
}
