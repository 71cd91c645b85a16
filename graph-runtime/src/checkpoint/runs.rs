//! The run log: which runs the server has accepted, in what order, and how each ended.

use std::time::SystemTime;

use async_trait::async_trait;
use bytes::Bytes;

use super::{MAX_THREAD_ID_BYTES, StorageError, check_thread_id};

const MAX_RUN_BYTES: usize = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum RunStatus {
    Pending,
    Running,
    Done,
    Paused,
    Failed,
    Cancelled,
}

impl RunStatus {
    pub(crate) fn is_unfinished(self) -> bool {
        matches!(self, Self::Pending | Self::Running)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct RunRecord {
    pub(crate) id: String,
    pub(crate) thread: String,
    pub(crate) status: RunStatus,
    pub(crate) created_at: SystemTime,
    pub(crate) updated_at: SystemTime,
    pub(crate) info: Bytes,
    /// Empty until the run ends.
    pub(crate) outcome: Bytes,
}

/// An unfinished run, without anything of a size that its caller chose.
#[derive(Debug, Clone)]
pub(crate) struct OpenRun {
    pub(crate) id: String,
    pub(crate) thread: String,
    pub(crate) updated_at: SystemTime,
}

#[derive(Debug, Clone)]
pub(crate) struct NewRun {
    pub(crate) id: String,
    pub(crate) thread: String,
    /// Kept for as long as the record.
    pub(crate) info: Bytes,
    /// What to run. It is dropped when the run ends.
    pub(crate) spec: Bytes,
    /// Whether it waits behind the thread's unfinished runs, rather than being refused.
    pub(crate) queues: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Admission {
    /// It is stored as pending.
    New(RunRecord),
    /// The thread has a run with this id already.
    Known(RunRecord),
    /// The thread has an unfinished run, and this one does not queue.
    Busy,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Turn {
    /// It was pending.
    First,
    /// It was running: an earlier attempt may have got anywhere.
    Again,
    /// An earlier run on the thread is unfinished.
    NotYet,
    /// It has ended, or there is no such run.
    Over,
}

/// A run is named by its thread and its id. The thread need not exist, and deleting it deletes its ended runs.
#[async_trait]
pub(crate) trait RunLog: Send + Sync + 'static {
    /// Atomic across processes, and durable.
    async fn admit(&self, run: NewRun) -> Result<Admission, StorageError>;

    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError>;

    /// `None` once the run has ended.
    async fn spec(&self, thread: &str, id: &str) -> Result<Option<Bytes>, StorageError>;

    /// Marks the run as running, if no earlier run on its thread is unfinished.
    async fn begin(&self, thread: &str, id: &str) -> Result<Turn, StorageError>;

    /// Tells whether this call ended the run: the first end wins.
    async fn end(
        &self,
        thread: &str,
        id: &str,
        status: RunStatus,
        outcome: Bytes,
    ) -> Result<bool, StorageError>;

    /// The thread's runs that have one of these statuses, or all if none is given. Newest first.
    async fn runs(
        &self,
        thread: &str,
        statuses: &[RunStatus],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError>;

    /// The unfinished runs of all threads, oldest first.
    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError>;

    /// Notes that an attempt takes over from one that was lost. Returns how many have been lost since the thread's
    /// last step, or `None` if the run has ended.
    async fn count_loss(&self, thread: &str, id: &str) -> Result<Option<u64>, StorageError>;

    /// Removes one ended run, or all of the thread's ended runs.
    async fn forget(&self, thread: &str, id: Option<&str>) -> Result<(), StorageError>;
}

impl NewRun {
    pub(crate) fn check_limits(&self) -> Result<(), StorageError> {
        check_run_name(&self.thread, &self.id)?;
        check_size(self.info.len() + self.spec.len())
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

#[cfg(test)]
mod tests;
