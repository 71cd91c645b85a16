use std::time::SystemTime;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Metadata, StorageError};

/// The longest thread id, in bytes.
pub const MAX_THREAD_ID_BYTES: usize = 1024;

pub(crate) const MAX_STEP_NUMBER: u64 = u32::MAX as u64;
const MAX_NOTE_NUMBER: u64 = i64::MAX as u64;
const MAX_COMMIT_BYTES: usize = 256 << 20;

/// A step or a note. Only the engine knows what the bytes mean.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Record {
    /// Its place among the thread's steps, or among its notes.
    pub number: u64,
    /// Its content.
    pub bytes: Bytes,
}

/// What a thread is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Someone holds a live claim on it.
    Running,
    /// It waits for an answer, or at a breakpoint.
    Paused,
    /// Its last run finished.
    Done,
    /// Its last run failed.
    Failed,
    /// Its last run was cancelled.
    Cancelled,
    /// It has work left and nobody runs it: after an edit, a step limit or a crash.
    Stopped,
}

impl Status {
    /// The status to report for a thread that is stored with this one.
    pub fn reported(self, has_live_claim: bool) -> Self {
        match self {
            _ if has_live_claim => Self::Running,
            Self::Running => Self::Stopped,
            stored => stored,
        }
    }
}

/// A thread's entry in a listing.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct ThreadInfo {
    /// The id that the thread was given.
    pub id: String,
    /// What it is doing.
    pub status: Status,
    /// Its labels.
    pub metadata: Metadata,
    /// When it was first claimed or labelled.
    pub created_at: SystemTime,
    /// When a run last started or ended on it, or its metadata changed.
    pub updated_at: SystemTime,
}

impl ThreadInfo {
    /// For a backend: the entry of a thread that has no metadata and has not been updated. Set the rest by field.
    pub fn new(id: impl Into<String>, status: Status, created_at: SystemTime) -> Self {
        Self {
            id: id.into(),
            status,
            metadata: Metadata::new(),
            created_at,
            updated_at: created_at,
        }
    }
}

/// The newest part of a thread, from one consistent read.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Head {
    /// The thread's entry.
    pub info: ThreadInfo,
    /// The step with the highest number.
    pub last_step: Option<Record>,
    /// All notes, in ascending order.
    pub notes: Vec<Record>,
}

impl Head {
    /// For a backend.
    pub fn new(info: ThreadInfo, last_step: Option<Record>, notes: Vec<Record>) -> Self {
        Self {
            info,
            last_step,
            notes,
        }
    }
}

/// One atomic, durable write to a thread. Applying it twice is the same as applying it once.
///
/// Steps and notes are dropped first, and then written. A backend must apply every field, so unlike the other
/// structs here this one is exhaustive: a new field would be a breaking change.
#[derive(Debug, Default, Clone)]
pub struct Commit {
    /// Steps to add. One whose number is taken replaces the stored step.
    pub steps: Vec<Record>,
    /// Removes the steps with lower numbers.
    pub drop_steps_before: Option<u64>,
    /// Removes the notes with lower numbers.
    pub drop_notes_before: Option<u64>,
    /// Notes to add. One whose number is taken replaces the stored note.
    pub notes: Vec<Record>,
    /// The status to store.
    pub status: Option<Status>,
    /// Gives up the claim in the same transaction.
    pub release: bool,
}

impl Commit {
    /// Whether a thread exists for readers once this is applied.
    pub(crate) fn has_content(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Whether this moves `updated_at` even where it leaves the status as it is.
    pub(crate) fn always_touches(&self) -> bool {
        self.release && self.status.is_some()
    }

    /// Applies one set of limits, so that what fits one backend fits all.
    pub(crate) fn check_limits(&self) -> Result<(), StorageError> {
        let invalid = |reason: String| Err(StorageError::Invalid(reason));
        if self.steps.iter().any(|step| step.number > MAX_STEP_NUMBER) {
            return invalid(format!("a thread holds at most {MAX_STEP_NUMBER} steps"));
        }
        if self.notes.iter().any(|note| note.number > MAX_NOTE_NUMBER) {
            return invalid(format!("a note's number is at most {MAX_NOTE_NUMBER}"));
        }
        let size: usize = self
            .steps
            .iter()
            .chain(&self.notes)
            .map(|record| record.bytes.len())
            .sum();
        if size > MAX_COMMIT_BYTES {
            return invalid(format!(
                "a commit of {size} bytes is past the limit of {MAX_COMMIT_BYTES}"
            ));
        }
        Ok(())
    }
}

pub(crate) fn check_thread_id(id: &str) -> Result<(), StorageError> {
    if id.len() > MAX_THREAD_ID_BYTES {
        Err(StorageError::InvalidId(format!(
            "it has {} bytes, and the limit is {MAX_THREAD_ID_BYTES}",
            id.len()
        )))
    } else if id.contains('\0') {
        Err(StorageError::InvalidId("it holds a NUL character".into()))
    } else {
        Ok(())
    }
}

impl Head {
    /// Zero for a thread that has no step.
    pub(crate) fn last_number(&self) -> u64 {
        self.last_step.as_ref().map_or(0, |step| step.number)
    }
}
