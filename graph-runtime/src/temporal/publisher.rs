//! Writes one attempt's frames to Postgres, in batches. A run that nobody watches writes none.

use super::poller::RETRY;
use crate::Postgres;
use crate::backend::postgres::dispatch::{AttemptStart, Batch, FencingToken};
use crate::checkpoint::StorageError;
use crate::server::runs::{Listener, RunSpec};
use crate::server::wire::{Frame, Modes, Retractions};
use crate::state::codec;
use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};
use tokio_util::task::AbortOnDropHandle;

/// The first frame after a silence is written at once. Those that follow within this time share a batch.
const GATHER: Duration = Duration::from_millis(10);
/// How much may be unwritten before the run waits.
const BACKLOG_BYTES: usize = 1 << 20;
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
    modes: AtomicU8,
    retractions: Arc<Mutex<Retractions>>,
    room: Arc<Semaphore>,
    queue: mpsc::UnboundedSender<Queued>,
    /// A task of its own, so that a node which blocks does not hold back what came before it.
    _writer: AbortOnDropHandle<()>,
}

impl Publisher {
    pub fn start(postgres: Postgres, start: AttemptStart, spec: &RunSpec) -> Self {
        let AttemptStart {
            token,
            watched,
            is_resumable,
            last_frame,
            retractions,
        } = start;
        let inherited = retractions.and_then(|bytes| codec::decode(&bytes).ok());
        let retractions = Arc::new(Mutex::new(Retractions::new(
            inherited.unwrap_or_default(),
            !spec.saves_on_exit,
        )));
        let (queue, frames) = mpsc::unbounded_channel();
        let writer = Writer {
            postgres,
            token,
            lifetime: if is_resumable {
                RESUMABLE_LIFETIME
            } else {
                LIFETIME
            },
            retractions: retractions.clone(),
            last_frame,
            mark: last_frame,
            bytes_since_mark: 0,
        };
        Self {
            modes: watched.into(),
            retractions,
            room: Arc::new(Semaphore::new(BACKLOG_BYTES)),
            queue,
            _writer: AbortOnDropHandle::new(tokio::spawn(writer.run(frames))),
        }
    }

    pub fn set_modes(&self, bits: u8) {
        self.modes.store(bits, Relaxed);
    }

    /// Returns when all that was sent is written.
    pub async fn finish(&self) {
        let _all = self.room.acquire_many(BACKLOG_BYTES as u32).await;
    }
}

#[async_trait]
impl Listener for Publisher {
    fn modes(&self) -> Modes {
        Modes::from_bits_retain(self.modes.load(Relaxed))
    }

    async fn send(&self, frame: Frame) {
        let weight = (frame.data.len() + size_of::<Queued>()).min(BACKLOG_BYTES);
        if let Ok(room) = self.room.clone().acquire_many_owned(weight as u32).await {
            self.queue.send((frame, room)).ok();
        }
    }

    fn retractions(&self) -> Option<&Mutex<Retractions>> {
        Some(&self.retractions)
    }
}

struct Writer {
    postgres: Postgres,
    token: FencingToken,
    lifetime: Duration,
    retractions: Arc<Mutex<Retractions>>,
    last_frame: u64,
    /// The frames up to this one are dropped once enough has been written after it.
    mark: u64,
    bytes_since_mark: usize,
}

impl Writer {
    async fn run(mut self, mut queue: mpsc::UnboundedReceiver<Queued>) {
        let mut queued = Vec::new();
        while queue.recv_many(&mut queued, usize::MAX).await > 0 {
            let gathered = tokio::time::sleep(GATHER);
            let (frames, room): (Vec<_>, Vec<_>) = queued.drain(..).unzip();
            let is_pressed = room
                .iter()
                .map(OwnedSemaphorePermit::num_permits)
                .sum::<usize>()
                > BACKLOG_BYTES / 4;
            if let Err(error) = self.write(frames).await {
                tracing::warn!(%error, "a run's readers will miss some of its events");
            }
            drop(room);
            if !is_pressed {
                gathered.await;
            }
        }
    }

    async fn write(&mut self, frames: Vec<Frame>) -> Result<(), StorageError> {
        let after = self.last_frame;
        self.last_frame += frames.len() as u64;
        let bytes = encode(&Frames { after, frames })?;
        let retractions = self
            .retractions
            .lock()
            .take_changed()
            .map(encode)
            .transpose()?;
        self.bytes_since_mark += bytes.len();
        let mut drop_through = 0;
        if self.bytes_since_mark > KEPT_BYTES {
            drop_through = self.mark;
            self.mark = self.last_frame;
            self.bytes_since_mark = 0;
        }
        let batch = Batch {
            bytes,
            last_frame: self.last_frame,
            lifetime: self.lifetime,
            drop_through,
            retractions,
        };
        loop {
            match self.postgres.append_frames(self.token, &batch).await {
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
