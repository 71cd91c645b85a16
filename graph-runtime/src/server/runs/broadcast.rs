//! Hands one run's events to its readers in this process, each at its own pace.

use super::{RunEnd, RunStream, StreamItem};
use crate::server::wire::{Frame, Modes};
use futures_util::StreamExt;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use tokio::sync::Notify;

/// How far a reader may fall behind before the run waits for it.
const BACKLOG_BYTES: usize = 1 << 20;
/// How long the run waits for a reader that takes nothing, besides the time to send what it took last.
const SLOW_READER_TIMEOUT: Duration = Duration::from_secs(5);
const SLOWEST_BYTES_PER_SECOND: f64 = 100_000.0;

#[derive(Default)]
pub(super) struct Broadcast(Mutex<Inner>);

#[derive(Default)]
struct Inner {
    readers: SmallVec<[Arc<Subscriber>; 1]>,
    end: Option<RunEnd>,
}

struct Subscriber {
    modes: Modes,
    queue: Mutex<Queue>,
    took: Notify,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<StreamItem>,
    bytes: usize,
    last_taken_bytes: usize,
    is_closed: bool,
    waker: Option<Waker>,
}

fn weight(frame: &Frame) -> usize {
    frame.data.len() + size_of::<StreamItem>()
}

impl Broadcast {
    pub fn read(&self, modes: Modes) -> RunStream {
        let reader = Arc::new(Subscriber {
            modes,
            queue: Mutex::default(),
            took: Notify::new(),
        });
        let mut inner = self.0.lock();
        match &inner.end {
            Some(end) => _ = reader.push(StreamItem::End(end.clone())),
            None => {
                inner
                    .readers
                    .retain(|reader| !reader.queue.lock().is_closed);
                inner.readers.push(reader.clone());
            }
        }
        let reading = Receiver(reader);
        futures_util::stream::poll_fn(move |cx| reading.poll(cx)).boxed()
    }

    /// Only the first end counts.
    pub fn end(&self, end: RunEnd) {
        let mut inner = self.0.lock();
        inner
            .readers
            .drain(..)
            .for_each(|reader| _ = reader.push(StreamItem::End(end.clone())));
        inner.end.get_or_insert(RunEnd {
            output: None,
            ..end
        });
    }

    /// What any reader wants just now.
    pub fn modes(&self) -> Modes {
        let mut inner = self.0.lock();
        inner
            .readers
            .retain(|reader| !reader.queue.lock().is_closed);
        inner
            .readers
            .iter()
            .fold(Modes::empty(), |modes, reader| modes | reader.modes)
    }

    pub async fn send(&self, id: Option<u64>, frame: Frame) {
        let behind: Vec<_> = {
            let inner = self.0.lock();
            let readers = inner
                .readers
                .iter()
                .filter(|reader| reader.modes.include(frame.needs));
            readers
                .filter(|reader| reader.push(StreamItem::Frame(id, frame.clone())))
                .cloned()
                .collect()
        };
        futures_util::future::join_all(behind.iter().map(|reader| reader.catch_up())).await;
    }
}

impl Subscriber {
    /// Returns whether the reader is now too far behind.
    fn push(&self, item: StreamItem) -> bool {
        let mut queue = self.queue.lock();
        if queue.is_closed {
            return false;
        }
        match &item {
            StreamItem::Frame(_, frame) => queue.bytes += weight(frame),
            StreamItem::End(_) => queue.is_closed = true,
            StreamItem::Gap => {}
        }
        queue.items.push_back(item);
        queue.waker.take().into_iter().for_each(Waker::wake);
        queue.bytes > BACKLOG_BYTES
    }

    /// Waits for as long as the reader keeps taking, and drops one that has stopped.
    async fn catch_up(&self) {
        loop {
            let took = self.took.notified();
            let sending = {
                let queue = self.queue.lock();
                if queue.bytes <= BACKLOG_BYTES {
                    return;
                }
                Duration::from_secs_f64(queue.last_taken_bytes as f64 / SLOWEST_BYTES_PER_SECOND)
            };
            if tokio::time::timeout(SLOW_READER_TIMEOUT + sending, took)
                .await
                .is_err()
            {
                return self.close();
            }
        }
    }

    fn close(&self) {
        let old = std::mem::replace(
            &mut *self.queue.lock(),
            Queue {
                is_closed: true,
                ..Queue::default()
            },
        );
        old.waker.into_iter().for_each(Waker::wake);
        self.took.notify_waiters();
    }
}

struct Receiver(Arc<Subscriber>);

impl Receiver {
    fn poll(&self, cx: &mut Context<'_>) -> Poll<Option<StreamItem>> {
        let mut queue = self.0.queue.lock();
        let item = queue.items.pop_front();
        match &item {
            Some(StreamItem::Frame(_, frame)) => {
                let was_behind = queue.bytes > BACKLOG_BYTES;
                queue.bytes -= weight(frame);
                queue.last_taken_bytes = frame.data.len();
                if was_behind {
                    self.0.took.notify_waiters();
                }
            }
            None if !queue.is_closed => {
                queue.waker = Some(cx.waker().clone());
                return Poll::Pending;
            }
            _ => {}
        }
        Poll::Ready(item)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.0.close();
    }
}
