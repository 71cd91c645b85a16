//! Drops a thread's old steps.

use super::ancestors::Ancestors;
use super::reader::RecordReader;
use crate::checkpoint::Commit;
use crate::engine::RunError;
use crate::engine::format::{CheckpointRecord, ReplayCost, envelope};

/// The commit that keeps the newest `keep` steps. Each that built on a dropped step becomes a full checkpoint.
/// Values are replayed as stored, so this works on a thread that today's types cannot read.
pub(super) async fn plan(
    reader: RecordReader<'_>,
    last: u64,
    keep: usize,
) -> Result<Commit, RunError> {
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
        let ancestors = Ancestors::read(reader, record.clone()).await?;
        let values = ancestors.values(reader, |values, _| Ok(values))?;
        let size = values.iter().map(|entry| entry.value.len()).sum();
        let changes = values.iter().map(|entry| entry.as_change()).collect();

        let full = CheckpointRecord {
            parent: None,
            since: record.number,
            is_full: true,
            replay_cost: ReplayCost::of_full_checkpoint(size),
            changes,
            ..kept
        };
        commit
            .steps
            .push(envelope::seal(record.number, &full, size)?);
    }
    Ok(commit)
}
