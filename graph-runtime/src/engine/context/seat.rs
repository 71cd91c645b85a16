//! Which task a context stands for, and what that task's current attempt has done.
//!
//! One seat serves many tasks in turn, so that starting a task allocates nothing.

use crate::engine::Task;
use crate::engine::ledger::{Ledger, scope};
use crate::engine::run::{Frame, Halt};
use crate::error::catching;
use crate::{Error, Result};
use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::task::Poll;
use tokio::sync::Semaphore;

pub(crate) struct Seat {
    pub frame: Arc<Frame>,
    pub node: &'static str,
    pub step: u64,
    pub index: usize,
    /// Whether the task's routers, not its node, are running.
    pub routing: bool,
    /// The scope of a part of the task, such as one tool call.
    pub part: Option<Box<str>>,
    /// The task's own place under the concurrency limit, for graphs that it calls.
    pub spare_permit: Option<Arc<Semaphore>>,
    /// Whether the node, or a subgraph node around it, has `retry`.
    pub may_retry: bool,
    used: AtomicBool,
    /// How many branches of the attempt have halted.
    halts: AtomicUsize,
    /// Work inside the task that a pause must not cut short.
    busy: AtomicUsize,
    attempt: Mutex<Option<Box<Attempt>>>,
}

#[derive(Default)]
pub(super) struct Attempt {
    halt: Option<Box<Halt>>,
    pub asked: Vec<serde_json::Value>,
    pub names: std::collections::HashMap<String, usize>,
    pub effects: super::once::Effects,
}

impl Seat {
    pub fn new(frame: Arc<Frame>) -> Self {
        Self {
            may_retry: frame.may_retry,
            frame,
            node: "START",
            step: 0,
            index: 0,
            routing: false,
            part: None,
            spare_permit: None,
            used: AtomicBool::new(false),
            halts: AtomicUsize::new(0),
            busy: AtomicUsize::new(0),
            attempt: Mutex::new(None),
        }
    }

    #[inline]
    pub fn enter(&mut self, node: &'static str, step: u64, index: usize) {
        (self.node, self.step, self.index, self.routing) = (node, step, index, false);
    }

    pub fn task(&self) -> Task {
        Task {
            path: self.frame.path.clone(),
            node: self.node,
            step: self.step,
            index: self.index,
        }
    }

    #[inline]
    pub fn ledger(&self) -> &Ledger {
        &self.frame.shared.ledger
    }

    /// What the ledger files this task's notes under.
    pub fn scope(&self) -> String {
        match &self.part {
            Some(part) => part.to_string(),
            None => scope::task(&self.frame.scope, self.step, self.index, self.routing),
        }
    }

    pub(super) fn with_attempt<T>(&self, use_it: impl FnOnce(&mut Attempt) -> T) -> T {
        self.used.store(true, Relaxed);
        use_it(self.attempt.lock().get_or_insert_default())
    }

    /// How many times this attempt has used `name` before.
    pub(super) fn count_use(&self, name: &str) -> usize {
        self.with_attempt(|attempt| {
            let uses = attempt.names.entry(name.into()).or_default();
            *uses += 1;
            *uses - 1
        })
    }

    /// Makes the seat ready for another attempt, and returns what stopped this one.
    #[inline]
    pub fn end_attempt(&mut self) -> Option<Box<Halt>> {
        if *self.used.get_mut() {
            self.end_eventful_attempt()
        } else {
            None
        }
    }

    #[cold]
    fn end_eventful_attempt(&mut self) -> Option<Box<Halt>> {
        (*self.used.get_mut(), *self.halts.get_mut()) = (false, 0);
        self.attempt.lock().take()?.halt
    }

    /// Stops the task. The caller does not get to go on, so no error handling of its own can undo this.
    /// Only a test context, which has no engine around it, gets an error back.
    pub(super) async fn halt(&self, halt: Box<Halt>) -> Error {
        if self.ledger().is_test() {
            return halt.into_error().into();
        }
        self.with_attempt(|attempt| Halt::gather(&mut attempt.halt, halt));
        self.halts.fetch_add(1, Relaxed);
        std::future::pending().await
    }

    /// Returns when a side effect may start, and stops the task if none may.
    pub(super) async fn prepare_effect(&self) -> Result<()> {
        let alive = self.keep_alive();
        let prepared = self.ledger().prepare_effect().await;
        drop(alive);
        match prepared {
            Ok(()) => Ok(()),
            Err(error) => Err(self.halt(error.into()).await),
        }
    }

    /// Keeps the task alive through a halt, until the result is dropped.
    pub(super) fn keep_alive(&self) -> impl Drop + Send + '_ {
        struct Busy<'a>(&'a AtomicUsize);
        impl Drop for Busy<'_> {
            fn drop(&mut self) {
                self.0.fetch_sub(1, Relaxed);
            }
        }
        self.busy.fetch_add(1, Relaxed);
        Busy(&self.busy)
    }

    /// Keeps the task alive until `work` ends, or is itself halted and so never will.
    pub(super) async fn see_through<T>(&self, work: impl Future<Output = T>) -> T {
        let (mut work, mut alive) = (std::pin::pin!(work), Some(self.keep_alive()));
        let watched = std::future::poll_fn(|cx| {
            let before = self.halts.load(Relaxed);
            let poll = work.as_mut().poll(cx);
            alive.take_if(|_| self.halts.load(Relaxed) > before);
            poll
        });
        watched.await
    }

    pub(super) fn is_busy_or_halted(&self) -> bool {
        self.busy.load(Relaxed) > 0 || self.halts.load(Relaxed) > 0
    }

    /// Runs users' code until it ends, panics or halts. After a halt the error means nothing, and
    /// [`Self::end_attempt`] has the reason.
    #[inline]
    pub fn supervise<T>(
        &self,
        mut work: impl Future<Output = Result<T>> + Unpin,
    ) -> impl Future<Output = Result<T>> {
        std::future::poll_fn(move |cx| match catching(|| Pin::new(&mut work).poll(cx)) {
            Ok(Poll::Pending) if self.halts.load(Relaxed) > 0 && self.busy.load(Relaxed) == 0 => {
                Poll::Ready(Err(Error::msg("paused")))
            }
            Ok(poll) => poll,
            Err(panic) => Poll::Ready(Err(panic)),
        })
    }
}
