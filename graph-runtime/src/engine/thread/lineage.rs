//! The steps that the state at one of them is rebuilt from.

use super::reader::Reader;
use super::record::StepRecord;
use crate::checkpoint::Record;
use crate::engine::RunError;
use crate::state::StateError;
use crate::state::journal::Change;
use crate::state::replay::Replay;
use crate::state::stored::Entry;

/// A step and its ancestors, back to the nearest snapshot.
#[derive(Default)]
pub(super) struct Lineage {
    /// Oldest first, each with its state's version.
    steps: Vec<(Record, u32)>,
    changes: Replay,
}

impl Lineage {
    pub async fn read(reader: Reader<'_>, end: Record) -> Result<Self, RunError> {
        let mut lineage = Self::default();
        for record in reader.ancestors(end).await?.into_iter().rev() {
            let StepRecord {
                changes, version, ..
            } = reader.parse(&record)?;
            for Change(key, op, bytes) in changes {
                lineage.changes.push(key, op, record.bytes.slice_ref(bytes));
            }
            lineage.steps.push((record, version));
        }
        Ok(lineage)
    }

    pub fn end(&self) -> Option<&Record> {
        self.steps.last().map(|(record, _)| record)
    }

    /// Becomes the lineage of the parent of `end`, its last step.
    pub fn go_back(&mut self, end: &StepRecord<'_>) {
        self.steps.pop();
        end.changes
            .iter()
            .for_each(|Change(key, ..)| self.changes.pop(key));
    }

    /// What `decode` makes of each key's value at the last step, and of their version.
    pub fn values<'a, T>(
        &'a self,
        reader: Reader<'_>,
        decode: impl FnOnce(Vec<Entry<'a>>, u32) -> Result<T, StateError>,
    ) -> Result<T, RunError> {
        let (end, version) = self.steps.last().ok_or_else(|| reader.missing(0))?;
        let decoded = self
            .changes
            .values()
            .and_then(|values| decode(values, *version));
        decoded.map_err(|cause| reader.unreadable(end.number, cause))
    }
}
