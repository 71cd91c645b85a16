//! A thread's metadata, and how it changes.

use serde_json::{Map, Value};

use super::StorageError;
use crate::json;

const MAX_METADATA_BYTES: usize = 1 << 20;

/// Labels on a thread, by which threads can be listed.
pub type Metadata = Map<String, Value>;

/// The condition of [`Checkpointer::label`](super::Checkpointer::label).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// Whether or not the thread exists.
    Always,
    /// Only to create the thread.
    IfAbsent,
    /// Only if the thread exists.
    IfPresent,
}

impl When {
    /// Whether this holds, given whether readers can see the thread.
    pub fn holds(self, exists: bool) -> bool {
        match self {
            Self::Always => true,
            Self::IfAbsent => !exists,
            Self::IfPresent => exists,
        }
    }
}

/// `stored` with `labels` merged in, or an error if that is past the limits on metadata.
pub fn merge_labels(mut stored: Metadata, labels: &Metadata) -> Result<Metadata, StorageError> {
    for (key, value) in labels {
        match value {
            Value::Null => stored.remove(key),
            _ => stored.insert(key.clone(), value.clone()),
        };
    }
    match json::to_exact_text(&stored, MAX_METADATA_BYTES) {
        Ok(_) => Ok(stored),
        Err(reason) => Err(StorageError::Invalid(format!(
            "the thread's metadata cannot be stored: {reason}"
        ))),
    }
}
