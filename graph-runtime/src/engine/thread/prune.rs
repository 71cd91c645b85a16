//! Drops a thread's old steps.

use super::lineage::Lineage;
use super::reader::Reader;
use super::record::{StepRecord, Wear};
use crate::checkpoint::Commit;
use crate::engine::RunError;
use crate::engine::ledger::envelope;

/// The commit that keeps the newest `keep` steps. Each that built on a dropped step becomes a snapshot.
/// Values are replayed as stored, so this works on a thread that today's types cannot read.
pub(super) async fn plan(reader: Reader<'_>, last: u64, keep: usize) -> Result<Commit, RunError> {
    let first = last.saturating_sub(keep.max(1) as u64 - 1).max(1);
    let mut commit = Commit {
        drop_steps_before: Some(first),
        ..Commit::default()
    };
    for record in reader.backend.steps(reader.thread, first..=last).await? {
        let kept = reader.parse(&record)?;
        if kept.parent.is_none_or(|parent| parent >= first) {
            continue;
        }
        let lineage = Lineage::read(reader, record.clone()).await?;
        let values = lineage.values(reader, |values, _| Ok(values))?;
        let size = values.iter().map(|entry| entry.value.len()).sum();
        let changes = values.iter().map(|entry| entry.as_change()).collect();
        let (since, wear) = (record.number, Wear::of_snapshot(size));
        let snapshot = StepRecord {
            parent: None,
            since,
            snapshot: true,
            wear,
            changes,
            ..kept
        };
        commit
            .steps
            .push(envelope::seal(record.number, &snapshot, size)?);
    }
    Ok(commit)
}
