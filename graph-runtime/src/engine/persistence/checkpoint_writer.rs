//! Appends checkpoints to a thread.

use super::pending_writes::StepKey;
use super::{ClaimedThread, PendingWrites};
use crate::engine::format::{
    CheckpointRecord, Note, ReplayCost, RunMark, Started, StoredFrontier, envelope,
};
use crate::engine::scope::Scope;
use crate::engine::{Origin, Path, RunError};
use crate::state::journal::Journal;
use crate::state::live::Live;
use crate::state::{State, StateError, stored};
use std::sync::Arc;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

pub(in crate::engine) struct CheckpointWriter {
    thread: Arc<ClaimedThread>,
    /// The thread's highest checkpoint number when the call began, and now.
    found: u64,
    pub last: u64,
    /// The checkpoint that the next one follows. It is not the last if the run forks.
    pub parent: Option<Parent>,
    /// A hosted run's mark, and when it began its current step.
    run: Option<(RunMark, Instant)>,
    /// Differs for each call, so that no two ever give out the same idempotency key.
    key_seed: u128,
}

/// What is needed of a checkpoint to go on from it.
pub(in crate::engine) struct Parent {
    pub number: u64,
    pub step: u64,
    pub key: StepKey,
    pub version: u32,
    pub replay_cost: ReplayCost,
    pub frontier: StoredFrontier,
    /// Whether today's program stores the state in another shape, so that no changes can be stacked on this one's.
    pub is_outdated: bool,
    since: u64,
}

impl Parent {
    pub fn new(number: u64, record: CheckpointRecord<'_>) -> Self {
        Self {
            number,
            step: record.step,
            key: StepKey {
                seed: record.key,
                has_effect_keys: record.has_effect_keys,
            },
            version: record.version,
            replay_cost: record.replay_cost,
            frontier: record.next,
            is_outdated: false,
            since: record.since,
        }
    }

    pub fn outdated_if(self, is_outdated: bool) -> Self {
        Self {
            is_outdated,
            ..self
        }
    }
}

pub(in crate::engine) struct NewCheckpoint {
    pub origin: Origin,
    pub step: u64,
    pub frontier: StoredFrontier,
    /// For an edit that leaves the step in progress as it is.
    pub keep_notes: bool,
}

impl CheckpointWriter {
    pub fn new(
        thread: Arc<ClaimedThread>,
        pending: &PendingWrites,
        last: u64,
        parent: Option<Parent>,
        run: Option<RunMark>,
        key_seed: u128,
    ) -> Self {
        if let Some(parent) = &parent {
            thread.set_checkpoint(parent.number);
            pending.set_step_key(parent.key);
        }
        let run = run.map(|mark| (mark, Instant::now()));
        Self {
            thread,
            found: last,
            last,
            parent,
            run,
            key_seed,
        }
    }

    pub fn forks(&self) -> bool {
        self.parent.as_ref().map_or(0, |parent| parent.number) != self.last
    }

    pub fn is_finished(&self) -> bool {
        self.parent
            .as_ref()
            .is_none_or(|parent| parent.frontier.is_finished())
    }

    pub fn has_appended(&self) -> bool {
        self.last > self.found
    }

    pub fn has_created_thread(&self) -> bool {
        self.found == 0
    }

    pub fn run_mark(&self) -> Option<RunMark> {
        self.run.as_ref().map(|(mark, _)| mark.clone())
    }

    /// Buffers the state's changes as the thread's next checkpoint.
    pub fn append<S: State>(
        &mut self,
        pending: &PendingWrites,
        live: &mut Live<S>,
        new: NewCheckpoint,
    ) -> Result<(), RunError> {
        let NewCheckpoint {
            origin,
            step,
            frontier,
            keep_notes,
        } = new;
        let Some(journal) = live.journal.as_deref_mut() else {
            return Ok(());
        };
        let unstorable = |source| RunError::State {
            path: Path::default(),
            step,
            node: None,
            source,
        };
        let (replay_cost, is_full) = self
            .close_journal(journal, &mut live.value)
            .map_err(unstorable)?;
        let (answered, abandoned) = match !keep_notes && pending.has_entries() {
            true => pending.index().closing_questions(),
            false => Default::default(),
        };
        let number = self.last + 1;
        let key = self.next_key(origin, keep_notes);
        let parent = self.parent.as_ref();
        let record = CheckpointRecord {
            parent: parent.map(|parent| parent.number),
            since: parent
                .filter(|_| !is_full && !self.forks())
                .map_or(number, |parent| parent.since),
            is_full,
            origin,
            step,
            at: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_millis() as u64),
            key: key.seed,
            has_effect_keys: key.has_effect_keys,
            version: S::SCHEMA.version,
            replay_cost,
            changes: journal.changes::<S>().collect(),
            next: frontier,
            answered,
            abandoned,
            run: self.timed_run_mark(),
        };
        self.thread
            .buffer
            .add_checkpoint(envelope::seal(number, &record, journal.size())?, keep_notes);
        self.parent = Some(Parent::new(number, record));
        self.last = number;
        journal.clear();

        self.thread.set_checkpoint(number);
        if !keep_notes {
            pending.end_step();
            self.thread.set_started(Some(Started::default()));
            // Whoever edits or forks has seen what runs next, and expects `resume` to run it.
            if matches!(origin, Origin::Edit | Origin::Fork) && !self.is_finished() {
                pending.write(Note::Held {
                    scope: Scope::default().breakpoint(),
                })?;
            }
        }
        pending.set_step_key(key);
        Ok(())
    }

    /// Leaves in the journal what the checkpoint stores. Returns its replay cost, and whether it holds every key.
    fn close_journal<S: State>(
        &self,
        journal: &mut Journal,
        state: &mut Arc<S>,
    ) -> Result<(ReplayCost, bool), StateError> {
        if let Some(parent) = self.parent.as_ref().filter(|parent| !parent.is_outdated) {
            journal.close(state, false)?;
            let cost = parent.replay_cost.after_step(
                journal.size(),
                journal.grown,
                journal.shrunk,
                self.forks(),
            );
            if !cost.may_need_full_checkpoint() {
                return Ok((cost, false));
            }
            if let (cost, false) = cost.measured(stored::size(&**state)?) {
                return Ok((cost, false));
            }
        }
        journal.close(state, true)?;
        Ok((ReplayCost::of_full_checkpoint(journal.size()), true))
    }

    /// A step's key follows from its parent's, so a run that lost unsaved steps in a crash comes to the same keys
    /// again. Input, forks and edits begin a new series.
    fn next_key(&self, origin: Origin, keep_notes: bool) -> StepKey {
        let seed = match &self.parent {
            Some(parent) if keep_notes => return parent.key,
            Some(parent) if origin == Origin::Step && !self.forks() => {
                u128::from_be_bytes(parent.key.seed).wrapping_add(1)
            }
            // Far enough from the series that an earlier checkpoint of this call began.
            _ => self.key_seed.wrapping_add(u128::from(self.last) << 64),
        };
        StepKey {
            seed: seed.to_be_bytes(),
            has_effect_keys: true,
        }
    }

    fn timed_run_mark(&mut self) -> Option<RunMark> {
        let (mark, began) = self.run.as_mut()?;
        let before = std::mem::replace(began, Instant::now());
        Some(RunMark {
            micros: (*began - before).as_micros() as u64,
            ..mark.clone()
        })
    }
}
