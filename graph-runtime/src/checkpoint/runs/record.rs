//! What the log holds of one run.

use crate::checkpoint::{MAX_THREAD_ID_BYTES, StorageError, check_thread_id};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::time::SystemTime;

const MAX_RUN_BYTES: usize = 256 << 20;

/// How far a run has got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunStatus {
    /// No attempt has begun.
    Pending,
    /// An attempt has begun, and may have been lost since.
    Running,
    /// It reached the graph's end.
    Done,
    /// It left its thread waiting for an answer, or at a breakpoint.
    Paused,
    /// It ended in an error.
    Failed,
    /// It was cancelled.
    Cancelled,
}

impl RunStatus {
    /// Whether it is pending or running.
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

/// A run to admit.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct NewRun {
    /// The thread that it runs on.
    pub thread: String,
    /// Its name within that thread.
    pub id: String,
    /// Random. A backend that repeats a write tells by it whether the run that it finds is this very one.
    pub token: u128,
    /// What is listed of it.
    pub info: Bytes,
    /// What to run. It may hold keys, so it is dropped when the run ends.
    pub spec: Bytes,
    /// Whether it waits behind the thread's unfinished runs, rather than being refused.
    pub queues: bool,
    /// Whether its first attempt may [begin](super::RunLog::begin) in the same write, if no run is before it. A
    /// backend need not do so.
    pub begins: bool,
    /// The first value of [`RunRecord::watched`].
    pub watched: u8,
    /// Whether its thread is deleted after it.
    pub is_temporary: bool,
}

impl NewRun {
    pub(crate) fn new(thread: &str, id: &str, info: Bytes, spec: Bytes) -> Self {
        Self {
            thread: thread.into(),
            id: id.into(),
            token: uuid::Uuid::new_v4().as_u128(),
            info,
            spec,
            queues: true,
            begins: false,
            watched: 0,
            is_temporary: false,
        }
    }

    pub(crate) fn check_limits(&self) -> Result<(), StorageError> {
        check_run_name(&self.thread, &self.id)?;
        check_size(self.info.len() + self.spec.len())
    }
}

/// The answer to [`RunLog::admit`](super::RunLog::admit).
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Admission {
    /// It is stored. It is running if this call began its first attempt, and pending otherwise.
    New(Box<RunRecord>),
    /// The thread has a run with this id already.
    Known,
    /// The thread has an unfinished run, and this one does not queue.
    Busy,
}

/// A run as it stands.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct RunRecord {
    /// No other run has it, or ever will. It is at most `i64::MAX`.
    pub key: u64,
    /// As it was admitted.
    pub thread: String,
    /// As it was admitted.
    pub id: String,
    /// As it was admitted.
    pub token: u128,
    /// As it was admitted.
    pub info: Bytes,
    /// How far it has got.
    pub status: RunStatus,
    /// When it was admitted.
    pub created_at: SystemTime,
    /// When its last attempt began, or it ended.
    pub updated_at: SystemTime,
    /// Empty until it ends.
    pub outcome: Bytes,
    /// How many attempts have begun.
    pub epoch: u64,
    /// Whether it has been asked to stop.
    pub is_cancelled: bool,
    /// The stream modes that readers in other processes have asked for, as bits.
    pub watched: u8,
    /// The id of the last event that was stored, or zero.
    pub last_event: u64,
    /// While it is unfinished, the key of the unfinished run just before it on its thread.
    pub behind: Option<u64>,
    /// While it is unfinished, the losses that were last set, unless its thread has had a step since its last
    /// attempt began. Otherwise zero.
    pub losses: u64,
    /// While it is unfinished, whether its thread has a live claim, or its last attempt began less than a lease ago
    /// and has not been handed back.
    pub is_held: bool,
}

impl RunRecord {
    /// For a backend: a run that is pending, and first in line. Set the rest by field.
    pub fn new(run: &NewRun, key: u64, created_at: SystemTime) -> Self {
        Self {
            key,
            thread: run.thread.clone(),
            id: run.id.clone(),
            token: run.token,
            info: run.info.clone(),
            status: RunStatus::Pending,
            created_at,
            updated_at: created_at,
            outcome: Bytes::new(),
            epoch: 0,
            is_cancelled: false,
            watched: run.watched,
            last_event: 0,
            behind: None,
            losses: 0,
            is_held: false,
        }
    }
}

/// An unfinished run, without anything of a size that its caller chose.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpenRun {
    /// Its key.
    pub key: u64,
    /// Its thread.
    pub thread: String,
    /// Its id.
    pub id: String,
    /// Whether it is first in line and not held, so that anyone may begin an attempt.
    pub is_free: bool,
}

impl OpenRun {
    /// For a backend.
    pub fn of(run: &RunRecord) -> Self {
        Self {
            key: run.key,
            thread: run.thread.clone(),
            id: run.id.clone(),
            is_free: run.behind.is_none() && !run.is_held,
        }
    }
}

/// One attempt's right to act for a run, which lasts until the next attempt begins or the run ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct FencingToken {
    /// The run's key.
    pub run: u64,
    /// The run's epoch once the attempt has begun.
    pub epoch: u64,
}

/// What an attempt finds when it begins.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct AttemptStart {
    /// Its right to act.
    pub token: FencingToken,
    /// As in [`RunRecord`].
    pub watched: u8,
    /// As in [`RunRecord`].
    pub last_event: u64,
    /// The last [`EventBatch::retractions`](super::EventBatch::retractions) that were stored.
    pub retractions: Option<Bytes>,
}

impl AttemptStart {
    /// For a backend, from the run as it is once the attempt has begun.
    pub fn new(run: &RunRecord, retractions: Option<Bytes>) -> Self {
        let token = FencingToken {
            run: run.key,
            epoch: run.epoch,
        };
        Self {
            token,
            watched: run.watched,
            last_event: run.last_event,
            retractions,
        }
    }
}

pub(crate) fn check_run_name(thread: &str, id: &str) -> Result<(), StorageError> {
    check_thread_id(thread)?;
    check_thread_id(id).map_err(|_| {
        StorageError::Invalid(format!(
            "a run's id has at most {MAX_THREAD_ID_BYTES} bytes, and no NUL"
        ))
    })
}

pub(crate) fn check_ending(status: RunStatus, outcome: &Bytes) -> Result<(), StorageError> {
    if status.is_unfinished() {
        return Err(StorageError::Invalid(format!(
            "a run cannot end as {status:?}"
        )));
    }
    check_size(outcome.len())
}

fn check_size(bytes: usize) -> Result<(), StorageError> {
    if bytes > MAX_RUN_BYTES {
        return Err(StorageError::Invalid(format!(
            "a run of {bytes} bytes is past the limit of {MAX_RUN_BYTES}"
        )));
    }
    Ok(())
}
