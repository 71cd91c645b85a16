//! Saves how a call ended, and frees its thread.

use super::session::{Phase, Session};
use super::{Pause, history};
use crate::checkpoint::{Status, StorageError};
use crate::engine::format::Note;
use crate::engine::persistence::{Background, Release, Saving};
use crate::engine::stop_reason::StopReason;
use crate::engine::{CheckpointId, Definition, RunError};

impl<G: Definition> Session<G> {
    /// Returns once no task of the run is running. `success` is the status of a call that nothing stopped.
    pub async fn close(
        &mut self,
        result: Result<(), Box<StopReason>>,
        success: Status,
    ) -> Result<Option<Pause>, RunError> {
        self.claimed.wait_for(Background::Executor).await;
        let pending = &self.graph.run.pending;
        if result.is_err() && self.claimed.check_lease().is_err() {
            self.claimed.wait_for(Background::BlockingCall).await;
        }
        // A tool that is not async outlasts its node's timeout, and must not run again on resume.
        let is_outlasted = result.is_err() && pending.blocking_calls.is_running_any();
        if !is_outlasted {
            pending.blocking_calls.clear();
        }

        let (status, result) = match result {
            Ok(()) => (self.has_changed().then_some(success), Ok(None)),
            Err(stop) if !self.has_changed() || (self.is_edit() && stop.error.is_some()) => {
                (None, Err(stop.error.unwrap_or(RunError::CannotPause)))
            }
            Err(stop) => {
                let paused = self.write_stop(*stop);
                (
                    Some(self.status_after(&paused)),
                    paused.map(|()| self.pause()),
                )
            }
        };
        self.phase = Phase::Closing(status);
        let saved = if is_outlasted {
            // Dropping the session frees the thread once the tool has ended.
            self.claimed.flush_for_effect().await
        } else {
            self.graph
                .run
                .release(self.release(status))
                .await
                .map_err(Into::into)
        };
        result.and_then(|pause| saved.map(|()| pause))
    }

    fn has_changed(&self) -> bool {
        self.writer.parent.is_some() && (self.phase == Phase::Changed || self.writer.has_appended())
    }

    fn is_edit(&self) -> bool {
        self.claimed.controls.saving == Saving::Atomically
    }

    fn release(&self, status: Option<Status>) -> Release {
        Release {
            status,
            is_finished: self.writer.is_finished(),
        }
    }

    /// Notes the interrupts and breakpoints that the run stopped at. Returns its error, if it has one.
    fn write_stop(&self, stop: StopReason) -> Result<(), RunError> {
        let mut result = stop.error.map_or(Ok(()), Err);
        if result.is_ok() || !stop.questions.is_empty() {
            result = result.and(self.pending().write(Note::Open {
                ids: stop.questions,
                started: None,
            }));
        }
        result?;
        stop.breakpoints
            .into_iter()
            .try_for_each(|scope| self.pending().write(Note::Held { scope }))
    }

    fn status_after(&self, stop: &Result<(), RunError>) -> Status {
        match stop {
            Ok(()) | Err(RunError::InvalidAnswer { .. }) => Status::Paused,
            Err(RunError::Cancelled { .. }) => self.status_after_cancel(),
            // A server's clients know of no stopped thread, and would take it for one that has finished.
            Err(RunError::StepLimit { .. }) if self.thread.options.run.is_some() => Status::Failed,
            Err(
                RunError::StepLimit { .. }
                | RunError::Stopped { .. }
                | RunError::Storage(StorageError::ClaimLost),
            ) => Status::Stopped,
            Err(_) => Status::Failed,
        }
    }

    fn status_after_cancel(&self) -> Status {
        if self.writer.is_finished() {
            Status::Done
        } else {
            Status::Cancelled
        }
    }

    fn pause(&self) -> Option<Pause> {
        let parent = self.writer.parent.as_ref()?;
        let pending = self.pending().index();
        Some(Pause {
            id: CheckpointId(parent.number),
            next: history::unfinished(G::BLUEPRINT.wiring, &parent.frontier, &pending),
            interrupts: pending.open_questions(),
        })
    }
}

/// A run that is dropped keeps what its tasks have finished, and frees its thread when none is running.
impl<G: Definition> Drop for Session<G> {
    fn drop(&mut self) {
        let status = match self.phase {
            Phase::Closing(status) => status,
            _ => (self.has_changed() && !self.is_edit()).then(|| self.status_after_cancel()),
        };
        self.claimed.defer_release(self.release(status));
        self.graph.run.release_if_idle();
    }
}
