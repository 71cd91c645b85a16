//! Reads a thread's steps and notes.

use crate::checkpoint::{Checkpointer, Record};
use crate::engine::format::{CheckpointRecord, envelope};
use crate::engine::persistence::PendingIndex;
use crate::engine::{CheckpointId, RunError, Unreadable};

/// How many steps a scan of the whole thread holds at a time.
const PAGE: u64 = 256;

#[derive(Clone, Copy)]
pub(super) struct RecordReader<'a> {
    pub backend: &'a dyn Checkpointer,
    pub thread: &'a str,
}

impl RecordReader<'_> {
    pub fn unreadable(self, number: u64, cause: impl Into<Unreadable>) -> RunError {
        RunError::Unreadable {
            thread: self.thread.into(),
            checkpoint: CheckpointId(number),
            source: cause.into(),
        }
    }

    pub fn missing(self, number: u64) -> RunError {
        self.unreadable(
            number,
            Unreadable::Damaged {
                detail: "a step that later ones build on is missing".into(),
            },
        )
    }

    pub fn parse(self, record: &Record) -> Result<CheckpointRecord<'_>, RunError> {
        envelope::open(record).map_err(|cause| self.unreadable(record.number, cause))
    }

    /// A fork may pass over damage, but not over what a later release wrote.
    pub fn check_format(self, number: u64, record: &Record) -> Result<(), RunError> {
        envelope::newer_format(record).map_or(Ok(()), |cause| Err(self.unreadable(number, cause)))
    }

    /// `after` is the step that the notes follow.
    pub fn notes(self, after: u64, notes: &[Record]) -> Result<PendingIndex, RunError> {
        if notes
            .windows(2)
            .any(|pair| pair[0].number + 1 != pair[1].number)
        {
            let detail = "a note on the step in progress is missing".into();
            return Err(self.unreadable(after, Unreadable::Damaged { detail }));
        }
        let mut index = PendingIndex::default();
        for note in notes {
            index.enter(envelope::open(note).map_err(|cause| self.unreadable(after, cause))?);
        }
        Ok(index)
    }

    pub async fn step(self, number: u64) -> Result<Option<Record>, RunError> {
        Ok(self
            .backend
            .steps(self.thread, number..=number)
            .await?
            .pop())
    }

    /// The step that a handle points at: `at`, or else the last.
    pub async fn chosen(
        self,
        at: Option<CheckpointId>,
        last: Option<Record>,
    ) -> Result<Option<Record>, RunError> {
        let Some(checkpoint) = at else {
            return Ok(last);
        };
        let found = match last {
            Some(last) if last.number == checkpoint.0 => Some(last),
            Some(last) if last.number > checkpoint.0 => self.step(checkpoint.0).await?,
            _ => None,
        };
        found.map(Some).ok_or_else(|| RunError::CheckpointNotFound {
            thread: self.thread.into(),
            checkpoint,
        })
    }

    /// `end` and the steps that it builds on, back to the nearest full checkpoint.
    pub async fn ancestors(self, end: Record) -> Result<Vec<Record>, RunError> {
        let mut newest_first = vec![end];
        while let Some(oldest) = newest_first.last() {
            let number = oldest.number;
            let CheckpointRecord {
                is_full,
                since,
                parent,
                ..
            } = self.parse(oldest)?;
            let wanted = match parent.filter(|&parent| parent < number) {
                _ if is_full => break,
                Some(_) if since < number => since..=number - 1,
                Some(parent) => parent..=parent,
                None => return Err(self.missing(number)),
            };
            // A prune leaves the range short at its old end, and then a full checkpoint is there.
            let mut expected = *wanted.end();
            let steps = self.backend.steps(self.thread, wanted).await?;
            if steps.is_empty() {
                return Err(self.missing(expected));
            }
            for step in steps.into_iter().rev() {
                if step.number != expected {
                    return Err(self.missing(expected));
                }
                expected = expected.saturating_sub(1);
                newest_first.push(step);
            }
        }
        Ok(newest_first)
    }

    /// The error for an answer to a question that is not open, in a thread that ends at the step `last`.
    pub async fn not_open(
        self,
        id: String,
        is_answered_in_step: bool,
        last: u64,
        is_finished: bool,
    ) -> RunError {
        let took_answer = |_, step: CheckpointRecord<'_>| {
            step.answered
                .iter()
                .any(|(question, _)| question.id == id)
                .then_some(())
        };
        let thread = self.thread.into();
        let answered = if is_answered_in_step {
            Ok(Some(()))
        } else {
            self.find_back(last, took_answer).await
        };
        match answered {
            Err(error) => error,
            Ok(Some(())) => RunError::AlreadyAnswered { thread, id },
            Ok(None) if is_finished => RunError::Finished { thread },
            Ok(None) => RunError::UnknownQuestion { thread, id },
        }
    }

    /// What `test` makes of the newest readable step up to `last` that it makes anything of.
    pub async fn find_back<T>(
        self,
        mut last: u64,
        test: impl Fn(u64, CheckpointRecord<'_>) -> Option<T>,
    ) -> Result<Option<T>, RunError> {
        while last > 0 {
            let first = last.saturating_sub(PAGE - 1).max(1);
            let steps = self.backend.steps(self.thread, first..=last).await?;
            if let Some(found) = steps
                .iter()
                .rev()
                .find_map(|record| test(record.number, self.parse(record).ok()?))
            {
                return Ok(Some(found));
            }
            last = if steps.is_empty() { 0 } else { first - 1 };
        }
        Ok(None)
    }
}
