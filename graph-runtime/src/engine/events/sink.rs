//! The queue between a run's tasks and the reader of its stream.

use super::tokens::Token;
use super::{Custom, Kinds, SubgraphUpdate, SubgraphValues, TaskEnd};
use crate::Error;
use crate::engine::{Path, Task};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

/// How many events may wait for the reader before their writers do.
const BACKLOG: u64 = 64;

const NOBODY: usize = usize::MAX;

/// An event before the reader gives it its state's type.
pub enum Emitted {
    Started(Task),
    Retrying(Task, u32, Error, Duration),
    Ended(Task, TaskEnd),
    Update(Task, SubgraphUpdate),
    Values(Path, u64, SubgraphValues),
    Custom(Task, Custom),
    Token(Task, Token),
    Retract(Task, Arc<str>),
}

pub struct Sink {
    kinds: AtomicU8,
    /// The length of the queue, for looks that need not take its lock.
    unread: AtomicUsize,
    /// While the reader is polling the run, what its waker points at.
    polling_reader: AtomicUsize,
    queue: Mutex<Queue>,
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Emitted>,
    read: u64,
    reader: Option<Waker>,
    writers: Vec<Waker>,
}

impl Sink {
    pub(super) fn new() -> Self {
        Self {
            kinds: AtomicU8::new(Kinds::ALL.bits()),
            unread: AtomicUsize::new(0),
            polling_reader: AtomicUsize::new(NOBODY),
            queue: Mutex::default(),
        }
    }

    pub(super) fn choose(&self, kinds: Kinds) {
        self.kinds.store(kinds.bits(), Relaxed);
    }

    #[inline]
    pub fn wants(&self, kinds: Kinds) -> bool {
        Kinds::from_bits_retain(self.kinds.load(Relaxed)).contains(kinds)
    }

    pub fn push(&self, event: Emitted) {
        let mut queue = self.queue.lock();
        queue.events.push_back(event);
        self.unread.store(queue.events.len(), Relaxed);
        let reader = queue.reader.take();
        drop(queue);
        reader.into_iter().for_each(Waker::wake);
    }

    /// Waits until the reader is within the backlog of what has been pushed so far.
    pub fn room(&self) -> Room<'_> {
        Room {
            sink: self,
            slack: BACKLOG,
            until: None,
        }
    }

    /// Waits until the reader has taken all that has been pushed so far.
    pub fn drained(&self) -> Room<'_> {
        Room {
            sink: self,
            slack: 0,
            until: None,
        }
    }

    /// Has the reader poll the run that writes here.
    pub(super) fn drive<F: Future + Unpin>(
        &self,
        run: &mut F,
        cx: &mut Context<'_>,
    ) -> Poll<F::Output> {
        self.polling_reader.store(cx.waker().data().addr(), Relaxed);
        let poll = Pin::new(run).poll(cx);
        self.polling_reader.store(NOBODY, Relaxed);
        poll
    }

    /// Takes the next event. If there is none, `reader` is woken by the next push.
    pub(super) fn pop(&self, reader: Option<&Waker>) -> Option<Emitted> {
        if reader.is_none() && self.unread.load(Relaxed) == 0 {
            return None;
        }
        let mut queue = self.queue.lock();
        let Some(event) = queue.events.pop_front() else {
            queue.reader = reader.cloned();
            return None;
        };
        queue.read += 1;
        self.unread.store(queue.events.len(), Relaxed);
        if queue.events.is_empty() && !queue.writers.is_empty() {
            queue.writers.drain(..).for_each(Waker::wake);
        }
        Some(event)
    }
}

pub struct Room<'a> {
    sink: &'a Sink,
    slack: u64,
    /// Fixed at the first poll, so that other writers cannot keep this one waiting.
    until: Option<u64>,
}

impl Future for Room<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        if self.sink.unread.load(Relaxed) as u64 <= self.slack {
            return Poll::Ready(());
        }
        // The reader polls the run again whenever it has emptied the queue, so it need not wake itself.
        if self.sink.polling_reader.load(Relaxed) == cx.waker().data().addr() {
            return Poll::Pending;
        }
        let mut queue = self.sink.queue.lock();
        let goal = (queue.read + queue.events.len() as u64).saturating_sub(self.slack);
        if queue.read >= *self.until.get_or_insert(goal) {
            return Poll::Ready(());
        }
        if !queue
            .writers
            .last()
            .is_some_and(|last| last.will_wake(cx.waker()))
        {
            queue.writers.push(cx.waker().clone());
        }
        Poll::Pending
    }
}
