//! Which task a context stands for, and what that task's current attempt has done.
//!
//! One of these serves many tasks in turn, so that starting a task allocates nothing.

use super::once::Effects;
use super::{GraphContext, RunContext};
use crate::engine::events::tokens::TokenSink;
use crate::engine::persistence::{ClaimedThread, PendingWrites};
use crate::engine::scope::Scope;
use crate::engine::stop_reason::StopReason;
use crate::engine::{RunError, Task};
use crate::error::catching;
use crate::state::StateError;
use crate::{Error, Result};
use parking_lot::Mutex;
use std::collections::HashMap;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use tokio::sync::Semaphore;
use tracing::Span;

pub(in crate::engine) struct TaskContext {
    pub graph: Arc<GraphContext>,
    pub node: &'static str,
    pub step: u64,
    pub index: usize,
    /// Whether the task's routers, not its node, are running.
    pub is_routing: bool,
    /// Set if this stands for a subtask, such as one tool call.
    pub(super) subtask: Option<Scope>,
    /// The task's own place under the concurrency limit, for graphs that it calls.
    pub spare_permit: Option<Arc<Semaphore>>,
    /// Whether the node, or a subgraph node around it, has `retry`.
    pub may_retry: bool,
    /// The span and the token sink that are current while the node's code runs, if anyone watches.
    pub span: Option<Span>,
    pub tokens: Option<TokenSink>,
    has_attempt: AtomicBool,
    /// How many branches of the attempt have stopped.
    stops: AtomicUsize,
    /// Work inside the task that a pause must not cut short.
    busy: AtomicUsize,
    attempt: Mutex<Option<Box<Attempt>>>,
}

#[derive(Default)]
pub(super) struct Attempt {
    stop: Option<Box<StopReason>>,
    pub asked: Vec<serde_json::Value>,
    /// How many `cx.call`s it has made under each name.
    calls: HashMap<String, usize>,
    pub effects: Effects,
}

impl TaskContext {
    pub fn new(graph: Arc<GraphContext>) -> Self {
        Self {
            may_retry: graph.may_retry,
            graph,
            node: "START",
            step: 0,
            index: 0,
            is_routing: false,
            subtask: None,
            spare_permit: None,
            span: None,
            tokens: None,
            has_attempt: AtomicBool::new(false),
            stops: AtomicUsize::new(0),
            busy: AtomicUsize::new(0),
            attempt: Mutex::new(None),
        }
    }

    #[inline]
    pub fn enter(&mut self, node: &'static str, step: u64, index: usize) {
        self.node = node;
        self.step = step;
        self.index = index;
        self.is_routing = false;
    }

    /// Drops what lasts only while the task's node runs.
    #[inline(always)]
    pub fn end_task(&mut self) {
        self.may_retry = self.graph.may_retry;
        if self.spare_permit.is_some() || self.tokens.is_some() || self.span.is_some() {
            self.drop_task_resources();
        }
    }

    #[inline(never)]
    fn drop_task_resources(&mut self) {
        self.spare_permit = None;
        self.tokens = None;
        self.span = None;
    }

    #[inline]
    pub fn task(&self) -> Task {
        Task {
            path: self.graph.path.clone(),
            node: self.node,
            step: self.step,
            index: self.index,
        }
    }

    #[inline]
    pub fn run(&self) -> &RunContext {
        &self.graph.run
    }

    #[inline]
    pub fn pending(&self) -> &PendingWrites {
        &self.run().pending
    }

    #[inline]
    pub fn thread(&self) -> Option<&ClaimedThread> {
        self.run().thread.as_deref()
    }

    /// What this task's pending writes are filed under.
    pub fn scope(&self) -> Scope {
        if let Some(subtask) = &self.subtask {
            return subtask.clone();
        }
        let task = self.graph.scope.step(self.step).task(self.index);
        if self.is_routing {
            task.routers()
        } else {
            task
        }
    }

    pub fn state_error(&self, source: StateError) -> RunError {
        RunError::State {
            path: self.graph.path.clone(),
            step: self.step,
            node: Some(self.node),
            source,
        }
    }

    pub(super) fn with_attempt<T>(&self, use_it: impl FnOnce(&mut Attempt) -> T) -> T {
        self.has_attempt.store(true, Relaxed);
        use_it(self.attempt.lock().get_or_insert_default())
    }

    /// Counts a `cx.call`, and returns how many of that name this attempt has made before.
    pub(super) fn count_call(&self, name: &str) -> usize {
        self.with_attempt(|attempt| {
            let calls = attempt.calls.entry(name.into()).or_default();
            *calls += 1;
            *calls - 1
        })
    }

    /// Gets ready for another attempt, and returns what stopped this one.
    #[inline(always)]
    pub fn end_attempt(&mut self) -> Option<Box<StopReason>> {
        if !std::mem::take(self.has_attempt.get_mut()) {
            return None;
        }
        self.take_stop()
    }

    #[cold]
    fn take_stop(&mut self) -> Option<Box<StopReason>> {
        *self.stops.get_mut() = 0;
        self.attempt.get_mut().take()?.stop
    }

    /// Stops the task. The caller does not get to go on, so no error handling of its own can undo this.
    /// Only a test context, which has no engine around it, gets an error back.
    pub async fn stop(&self, reason: Box<StopReason>) -> Error {
        if self.run().test_answers.is_some() {
            return reason.into_error().into();
        }
        self.with_attempt(|attempt| StopReason::gather(&mut attempt.stop, reason));
        self.stops.fetch_add(1, Relaxed);
        std::future::pending().await
    }

    /// Returns when a side effect may start, and stops the task if none may.
    pub(super) async fn prepare_effect(&self) -> Result<()> {
        let Some(thread) = self.thread() else {
            return Ok(());
        };
        let alive = self.keep_alive();
        let prepared = thread.prepare_effect().await;
        drop(alive);
        match prepared {
            Ok(()) => Ok(()),
            Err(error) => Err(self.stop(error.into()).await),
        }
    }

    /// Keeps the task alive through a stop, until the result is dropped.
    pub fn keep_alive(&self) -> impl Drop + Send + '_ {
        struct Busy<'a>(&'a AtomicUsize);
        impl Drop for Busy<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.busy.fetch_add(1, Relaxed);
        Busy(&self.busy)
    }

    /// Keeps the task alive until `work` ends, or is itself stopped and so never will.
    pub(super) async fn keep_alive_during<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        let mut alive = Some(self.keep_alive());
        let watched = std::future::poll_fn(|cx| {
            let before = self.stops.load(Relaxed);
            let poll = work.as_mut().poll(cx);
            alive.take_if(|_| self.stops.load(Relaxed) > before);
            poll
        });
        watched.await
    }

    pub(super) fn is_busy_or_stopped(&self) -> bool {
        self.busy.load(Relaxed) > 0 || self.stops.load(Relaxed) > 0
    }

    /// Polls users' code once, in the task's span and with its token sink. A panic is its error. After a stop the
    /// error means nothing, and [`Self::end_attempt`] has the reason.
    #[inline(always)]
    pub fn poll_user_code<T>(&self, poll: impl FnOnce() -> Poll<Result<T>>) -> Poll<Result<T>> {
        let _entered = self.span.as_ref().map(Span::enter);
        let polled = match &self.tokens {
            Some(tokens) => tokens.around(|| catching(poll)),
            None => catching(poll),
        };
        match polled {
            Ok(Poll::Pending) if self.stops.load(Relaxed) > 0 && self.busy.load(Relaxed) == 0 => {
                Poll::Ready(Err(Error::msg("paused")))
            }
            Ok(poll) => poll,
            Err(panic) => Poll::Ready(Err(panic)),
        }
    }

    /// Polls users' code until it ends, panics or stops.
    pub fn supervise<T>(
        &self,
        mut work: impl Future<Output = Result<T>> + Unpin,
    ) -> impl Future<Output = Result<T>> {
        std::future::poll_fn(move |waker| self.poll_user_code(|| Pin::new(&mut work).poll(waker)))
    }
}
