//! A part of a task that runs on one of tokio's blocking threads.
//!
//! Such work cannot be stopped. So if its task is dropped, the run keeps its thread until the work has ended, and
//! stores the result. Otherwise a cancel would return before the effect, and a resume would repeat it.

use super::part::{Part, keep_result};
use crate::engine::Task;
use crate::engine::run::{Frame, ThreadGuard};
use crate::error::catching;
use crate::state::State;
use crate::state::update::Writes;
use crate::{Error, Result};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use tokio::sync::oneshot;

pub(crate) enum BlockingEnd<S: State> {
    Returned(Result<Writes<S>>),
    /// The work goes on, and its result is dropped.
    TimedOut,
    /// No thread became free in time, and the work will never start.
    NotStarted,
}

/// What the task and the blocking thread share.
struct Call {
    frame: Arc<Frame>,
    task: Task,
    scope: String,
    /// Set by the first of the two: the thread to start the work, or the task to withdraw it.
    is_taken: AtomicBool,
}

impl Call {
    fn take(&self) -> bool {
        !self.is_taken.swap(true, Ordering::AcqRel)
    }

    /// Ends a call that no task waits for any more.
    fn end_unattended<S: State>(&self, writes: Option<Writes<S>>) {
        self.frame
            .shared
            .ledger
            .blocking_calls
            .remove(&self.scope, || {
                if let Some(Err(error)) = writes
                    .map(|writes| keep_result(&self.frame, &self.task, self.scope.clone(), &writes))
                {
                    tracing::warn!(%error, "the result of a tool that outlasted its task is lost");
                }
            });
    }

    fn forget(&self) {
        self.frame
            .shared
            .ledger
            .blocking_calls
            .remove(&self.scope, || {});
    }
}

impl<D> Part<'_, D> {
    /// Runs `work`, unless the run has lost its thread by the time that its turn comes.
    pub async fn run_blocking<S: State>(
        &self,
        timeout: Duration,
        work: impl FnOnce() -> Result<Writes<S>> + Send + 'static,
    ) -> BlockingEnd<S> {
        let seat = &self.context().seat;
        let call = Arc::new(Call {
            frame: seat.frame.clone(),
            task: seat.task(),
            scope: seat.scope(),
            is_taken: false.into(),
        });
        seat.ledger().blocking_calls.insert(call.scope.clone());
        let (sender, result) = oneshot::channel();
        let mut waiting = Waiting {
            part: self,
            call: call.clone(),
            result,
        };

        let guard = ThreadGuard::new(&seat.frame, |thread| &thread.blocking);
        let span = tracing::Span::current();
        tokio::task::spawn_blocking(move || {
            let _guard = guard;
            let owns_thread = call
                .frame
                .shared
                .ledger
                .thread()
                .is_none_or(|thread| thread.check_lease().is_ok());
            if owns_thread
                && call.take()
                && let Err(result) = sender.send(span.in_scope(|| catching(work).flatten()))
            {
                call.end_unattended(result.ok());
            }
        });

        let returned = tokio::time::timeout(timeout, &mut waiting.result).await;
        waiting.call.forget();
        match returned {
            Ok(Ok(result)) => BlockingEnd::Returned(result),
            Ok(Err(_)) => {
                let shut_down = || {
                    Error::fatal("the tool did not run, because the tokio runtime is shutting down")
                };
                BlockingEnd::Returned(Err(seat
                    .prepare_effect()
                    .await
                    .err()
                    .unwrap_or_else(shut_down)))
            }
            Err(_) if waiting.call.take() => BlockingEnd::NotStarted,
            Err(_) => BlockingEnd::TimedOut,
        }
    }
}

struct Waiting<'a, S: State, D: 'static> {
    part: &'a Part<'a, D>,
    call: Arc<Call>,
    result: oneshot::Receiver<Result<Writes<S>>>,
}

impl<S: State, D> Drop for Waiting<'_, S, D> {
    fn drop(&mut self) {
        if self.call.take() {
            self.part.set_started(false);
            return self.call.forget();
        }
        if !self.result.is_terminated() {
            self.call.frame.shared.ledger.expect_entries();
            self.result.close();
            if let Ok(result) = self.result.try_recv() {
                self.call.end_unattended(result.ok());
            }
        }
    }
}
