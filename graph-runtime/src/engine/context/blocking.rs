//! A subtask that runs on one of tokio's blocking threads.
//!
//! Such work cannot be stopped. So if its task is dropped, the run keeps its thread until the work has ended, and
//! stores the result. Otherwise a cancel would return before the effect, and a resume would repeat it.

use super::subtask::{Subtask, keep_result};
use super::{GraphContext, ThreadGuard};
use crate::engine::Task;
use crate::engine::persistence::{Background, PendingWrites};
use crate::engine::scope::Scope;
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
struct BlockingCall {
    graph: Arc<GraphContext>,
    task: Task,
    scope: Scope,
    /// Set by the first of the two: the thread to start the work, or the task to withdraw it.
    is_taken: AtomicBool,
}

impl BlockingCall {
    fn pending(&self) -> &PendingWrites {
        &self.graph.run.pending
    }

    fn take(&self) -> bool {
        !self.is_taken.swap(true, Ordering::AcqRel)
    }

    /// Ends a call that no task waits for any more.
    fn end_unattended<S: State>(&self, writes: Option<Writes<S>>) {
        self.pending().blocking_calls.remove(&self.scope, || {
            if let Some(Err(error)) = writes
                .map(|writes| keep_result(&self.graph, &self.task, self.scope.clone(), &writes))
            {
                tracing::warn!(%error, "the result of a tool that outlasted its task is lost");
            }
        });
    }

    fn forget(&self) {
        self.pending().blocking_calls.remove(&self.scope, || {});
    }
}

impl<D> Subtask<'_, D> {
    /// Runs `work`, unless the run has lost its thread by the time that its turn comes.
    pub async fn run_blocking<S: State>(
        &self,
        timeout: Duration,
        work: impl FnOnce() -> Result<Writes<S>> + Send + 'static,
    ) -> BlockingEnd<S> {
        let current = &self.context().current;
        let call = Arc::new(BlockingCall {
            graph: current.graph.clone(),
            task: current.task(),
            scope: current.scope(),
            is_taken: false.into(),
        });
        current.pending().blocking_calls.insert(call.scope.clone());
        let (sender, result) = oneshot::channel();
        let mut waiting = AwaitedCall {
            subtask: self,
            call: call.clone(),
            result,
        };

        let guard = ThreadGuard::new(&current.graph.run, Background::BlockingCall);
        let span = tracing::Span::current();
        tokio::task::spawn_blocking(move || {
            let _guard = guard;
            let owns_thread = call
                .graph
                .run
                .thread
                .as_ref()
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
                BlockingEnd::Returned(Err(current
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

struct AwaitedCall<'a, S: State, D: 'static> {
    subtask: &'a Subtask<'a, D>,
    call: Arc<BlockingCall>,
    result: oneshot::Receiver<Result<Writes<S>>>,
}

impl<S: State, D> Drop for AwaitedCall<'_, S, D> {
    fn drop(&mut self) {
        if self.call.take() {
            self.subtask.set_started(false);
            return self.call.forget();
        }
        if !self.result.is_terminated() {
            self.call.pending().expect_entries();
            self.result.close();
            if let Ok(result) = self.result.try_recv() {
                self.call.end_unattended(result.ok());
            }
        }
    }
}
