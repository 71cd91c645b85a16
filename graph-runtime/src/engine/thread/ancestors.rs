//! The steps that the state at one of them is rebuilt from.

use super::reader::RecordReader;
use crate::checkpoint::Record;
use crate::engine::RunError;
use crate::engine::format::CheckpointRecord;
use crate::state::StateError;
use crate::state::journal::Change;
use crate::state::replay::Replay;
use crate::state::stored::KeyValue;

/// A step and its ancestors, back to the nearest full checkpoint.
#[derive(Default)]
pub(super) struct Ancestors {
    /// Oldest first, each with its state's version.
    steps: Vec<(Record, u32)>,
    changes: Replay,
}

impl Ancestors {
    pub async fn read(reader: RecordReader<'_>, end: Record) -> Result<Self, RunError> {
        let mut ancestors = Self::default();
        for record in reader.ancestors(end).await?.into_iter().rev() {
            let CheckpointRecord {
                changes, version, ..
            } = reader.parse(&record)?;
            for Change(key, op, bytes) in changes {
                ancestors
                    .changes
                    .push(key, op, record.bytes.slice_ref(bytes));
            }
            ancestors.steps.push((record, version));
        }
        Ok(ancestors)
    }

    pub fn end(&self) -> Option<&Record> {
        self.steps.last().map(|(record, _)| record)
    }

    /// Becomes the ancestors of the parent of `end`, its last step.
    pub fn go_back(&mut self, end: &CheckpointRecord<'_>) {
        self.steps.pop();
        end.changes
            .iter()
            .for_each(|Change(key, ..)| self.changes.pop(key));
    }

    /// What `decode` makes of each key's value at the last step, and of their version.
    pub fn values<'a, T>(
        &'a self,
        reader: RecordReader<'_>,
        decode: impl FnOnce(Vec<KeyValue<'a>>, u32) -> Result<T, StateError>,
    ) -> Result<T, RunError> {
        let (end, version) = self.steps.last().ok_or_else(|| reader.missing(0))?;
        let decoded = self
            .changes
            .values()
            .and_then(|values| decode(values, *version));
        decoded.map_err(|cause| reader.unreadable(end.number, cause))
    }
}
