//! Writes one attempt's events to the run log, in batches, for readers that are not at hand.
//!
//! A run that is neither watched from elsewhere nor resumable writes none. One that is only resumable writes them when
//! it ends, or has many.

use super::RunSpec;
use super::poller::RETRY;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::{AttemptStart, EventBatch, FencingToken, RunLog};
use crate::server::wire::{Frame, Modes, Retractions};
use crate::state::codec;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

/// The first frame after a silence is written at once. Those that follow within this time share a batch.
const GATHER: Duration = Duration::from_millis(10);
/// How much may be unwritten before the run waits.
const BACKLOG_BYTES: usize = 1 << 20;
/// How much is worth a batch, even if nobody waits for it.
const BATCH_BYTES: usize = 64 << 10;
const LIFETIME: Duration = Duration::from_secs(60);
const RESUMABLE_LIFETIME: Duration = Duration::from_secs(10 * 60);
/// Of a run that writes faster than its frames expire, between once and twice this much is kept.
const KEPT_BYTES: usize = 128 << 20;

/// What a batch holds. The frames are numbered on from `after`.
#[derive(Serialize, Deserialize)]
pub(super) struct Frames {
    pub after: u64,
    pub frames: Vec<Frame>,
}

type Queued = (Frame, OwnedSemaphorePermit);

pub(super) struct Publisher {
    shared: Arc<Shared>,
    /// The modes that are kept for readers that reconnect.
    kept: Option<Modes>,
    last_event: AtomicU64,
    /// A task of its own, so that a node which blocks does not hold back what came before it.
    writer: OnceLock<(mpsc::UnboundedSender<Queued>, AbortOnDropHandle<()>)>,
}

struct Shared {
    runs: Arc<dyn RunLog>,
    token: FencingToken,
    watched: AtomicU8,
    is_finishing: AtomicBool,
    retractions: Mutex<Retractions>,
    room: Arc<Semaphore>,
    /// Has the writer look again whether it is time to write.
    wake: Notify,
}

impl Publisher {
    pub fn new(runs: Arc<dyn RunLog>, start: AttemptStart, spec: &RunSpec) -> Self {
        let inherited = start
            .retractions
            .and_then(|bytes| codec::decode(&bytes).ok());
        let shared = Shared {
            runs,
            token: start.token,
            watched: start.watched.into(),
            is_finishing: false.into(),
            retractions: Mutex::new(Retractions::new(
                inherited.unwrap_or_default(),
                !spec.saves_on_exit,
            )),
            room: Arc::new(Semaphore::new(BACKLOG_BYTES)),
            wake: Notify::new(),
        };
        Self {
            shared: Arc::new(shared),
            kept: spec.kept,
            last_event: start.last_event.into(),
            writer: OnceLock::new(),
        }
    }

    pub fn watched(&self) -> u8 {
        self.shared.watched.load(Relaxed)
    }

    pub fn set_watched(&self, bits: u8) {
        self.shared.watched.store(bits, Relaxed);
        self.shared.wake.notify_one();
    }

    pub fn modes(&self) -> Modes {
        Modes::from_bits_retain(self.watched()) | self.kept.unwrap_or_default()
    }

    pub fn retractions(&self) -> Option<&Mutex<Retractions>> {
        (!self.modes().is_empty()).then_some(&self.shared.retractions)
    }

    /// Returns the frame's id, if a reader could come back with it.
    pub async fn send(&self, frame: &Frame) -> Option<u64> {
        if !self.modes().contains(frame.needs - Modes::NO_SUBGRAPHS) {
            return None;
        }
        let weight = (frame.data.len() + size_of::<Queued>()).min(BACKLOG_BYTES - BATCH_BYTES);
        let room = self
            .shared
            .room
            .clone()
            .acquire_many_owned(weight as u32)
            .await
            .ok()?;
        let before = self.last_event.fetch_add(1, Relaxed);
        let (queue, _) = self.writer.get_or_init(|| self.start_writer(before));
        queue.send((frame.clone(), room)).ok();
        if self.shared.has_a_batch() {
            self.shared.wake.notify_one();
        }
        self.kept.map(|_| before + 1)
    }

    fn start_writer(
        &self,
        last_event: u64,
    ) -> (mpsc::UnboundedSender<Queued>, AbortOnDropHandle<()>) {
        let writer = Writer {
            shared: self.shared.clone(),
            lifetime: self.kept.map_or(LIFETIME, |_| RESUMABLE_LIFETIME),
            last_event,
            mark: last_event,
            bytes_since_mark: 0,
        };
        let (queue, frames) = mpsc::unbounded_channel();
        (
            queue,
            AbortOnDropHandle::new(tokio::spawn(writer.run(frames))),
        )
    }

    /// Returns when all that was sent is written.
    pub async fn finish(&self) {
        self.shared.is_finishing.store(true, Relaxed);
        self.shared.wake.notify_one();
        let _all = self.shared.room.acquire_many(BACKLOG_BYTES as u32).await;
    }
}

impl Shared {
    fn has_a_batch(&self) -> bool {
        BACKLOG_BYTES - self.room.available_permits() >= BATCH_BYTES
    }

    fn is_pressed(&self) -> bool {
        self.is_finishing.load(Relaxed) || self.has_a_batch()
    }
}

struct Writer {
    shared: Arc<Shared>,
    lifetime: Duration,
    last_event: u64,
    /// The frames up to this one are dropped once enough has been written after it.
    mark: u64,
    bytes_since_mark: usize,
}

impl Writer {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Queued>) {
        let shared = self.shared.clone();
        while let Some(first) = queue.recv().await {
            while shared.watched.load(Relaxed) == 0 && !shared.is_pressed() {
                shared.wake.notified().await;
            }
            let gathered = tokio::time::Instant::now() + GATHER;
            let queued = [first]
                .into_iter()
                .chain(std::iter::from_fn(|| queue.try_recv().ok()));
            let (frames, room): (Vec<_>, Vec<_>) = queued.unzip();
            if let Err(error) = self.write(frames).await {
                tracing::warn!(%error, "a run's readers will miss some of its events");
            }
            drop(room);
            while !shared.is_pressed()
                && tokio::time::timeout_at(gathered, shared.wake.notified())
                    .await
                    .is_ok()
            {}
        }
    }

    async fn write(&mut self, frames: Vec<Frame>) -> Result<(), StorageError> {
        let after = self.last_event;
        self.last_event += frames.len() as u64;
        let bytes = encode(&Frames { after, frames })?;
        let retractions = self
            .shared
            .retractions
            .lock()
            .take_changed()
            .map(encode)
            .transpose()?;

        self.bytes_since_mark += bytes.len();
        let mut drop_through = 0;
        if self.bytes_since_mark > KEPT_BYTES {
            drop_through = std::mem::replace(&mut self.mark, self.last_event);
            self.bytes_since_mark = 0;
        }
        let batch = EventBatch {
            bytes,
            last_event: self.last_event,
            lifetime: self.lifetime,
            drop_through,
            retractions,
        };
        loop {
            match self
                .shared
                .runs
                .append_events(self.shared.token, &batch)
                .await
            {
                Err(StorageError::Unreachable(_)) => tokio::time::sleep(RETRY).await,
                result => return result,
            }
        }
    }
}

fn encode(value: &impl Serialize) -> Result<Bytes, StorageError> {
    let mut bytes = Vec::new();
    codec::encode(value, &mut bytes).map_err(StorageError::backend)?;
    Ok(bytes.into())
}
