//! What passes between a run and its readers in other processes.

use super::{RunRecord, RunStatus};
use bytes::Bytes;
use std::time::Duration;

/// Some of a run's events. Only the server knows what the bytes mean.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EventBatch {
    /// The events.
    pub bytes: Bytes,
    /// The id of the last of them. A second batch with the same one is a repeat, and is not stored.
    pub last_event: u64,
    /// How long the batch is worth keeping.
    pub lifetime: Duration,
    /// The run's batches that end at or before this event are deleted.
    pub drop_through: u64,
    /// What the run's next attempt needs to take back half-written messages. `None` leaves it as it is.
    pub retractions: Option<Bytes>,
}

/// The fields of a [`RunRecord`] that its owner and its readers wait on.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "`RunRecord` explains them")]
pub struct RunProgress {
    pub key: u64,
    pub status: RunStatus,
    pub outcome: Bytes,
    pub epoch: u64,
    pub is_cancelled: bool,
    pub watched: u8,
    pub last_event: u64,
}

impl RunProgress {
    /// For a backend.
    pub fn of(run: &RunRecord) -> Self {
        let RunRecord {
            key,
            status,
            epoch,
            is_cancelled,
            watched,
            last_event,
            ..
        } = *run;
        Self {
            key,
            status,
            outcome: run.outcome.clone(),
            epoch,
            is_cancelled,
            watched,
            last_event,
        }
    }
}
