//! What all the tasks of one run share, at any depth.

use crate::checkpoint::StorageError;
use crate::engine::events::Sink;
use crate::engine::persistence::{ClaimedThread, PendingWrites, Release};
use crate::engine::{CheckpointId, RunError, Unreadable};
use parking_lot::Mutex;
use serde_json::Value;
use std::collections::VecDeque;
use std::sync::Arc;

#[derive(Default)]
pub(in crate::engine) struct RunContext {
    pub thread: Option<Arc<ClaimedThread>>,
    pub pending: PendingWrites,
    /// Where events go, if the run is streamed.
    pub sink: Option<Arc<Sink>>,
    /// Only in a context for a unit test: the answers to its questions.
    pub test_answers: Option<Mutex<VecDeque<Value>>>,
}

impl RunContext {
    pub async fn flush(&self) -> Result<(), RunError> {
        match &self.thread {
            Some(thread) => thread.flush().await,
            None => Ok(()),
        }
    }

    pub fn unreadable(&self, cause: impl Into<Unreadable>) -> RunError {
        match &self.thread {
            Some(thread) => thread.unreadable(cause),
            // Without a thread, only a retry reads pending writes.
            None => RunError::Unreadable {
                thread: String::new(),
                checkpoint: CheckpointId::BLANK,
                source: cause.into(),
            },
        }
    }

    /// Saves all that is left, and frees the thread.
    pub async fn release(&self, release: Release) -> Result<(), StorageError> {
        let Some(thread) = &self.thread else {
            return Ok(());
        };
        self.note_what_started(thread, &release);
        thread.release(release.status).await
    }

    /// Frees the thread of a run that was dropped, unless some of its work is still running.
    pub fn release_if_idle(&self) {
        if let Some(thread) = &self.thread
            && let Some(release) = thread.take_due_release()
        {
            self.note_what_started(thread, &release);
            thread.release_in_background(release.status);
        }
    }

    fn note_what_started(&self, thread: &ClaimedThread, release: &Release) {
        if release.status.is_some()
            && !release.is_finished
            && let Some(started) = thread.started()
        {
            // Without the note, open calls are only reported with more caution.
            self.pending.write_started(Some(started)).ok();
        }
    }
}
