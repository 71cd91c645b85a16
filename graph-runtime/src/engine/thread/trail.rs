//! Appends steps to a thread.

use super::Origin;
use super::record::{RunMark, StepRecord, Wear};
use crate::engine::ledger::{Ledger, Note, Started, StepKey, envelope, scope};
use crate::engine::run::StoredAgenda;
use crate::engine::{Path, RunError};
use crate::state::live::Live;
use crate::state::{State, stored};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Instant, SystemTime, UNIX_EPOCH};

pub(in crate::engine) struct Trail {
    /// The highest step number in the thread.
    pub(super) last: u64,
    /// The step that the next one follows. It is not the last if the run forks.
    pub(super) tip: Option<Tip>,
    /// Whether the next step must store every key.
    pub(super) needs_snapshot: bool,
    /// Whether this run has appended anything.
    pub(super) has_grown: bool,
    /// Whether this run created the thread.
    pub(super) is_new: bool,
    /// A named run's mark, and when it began its current step.
    pub(super) run: Option<(RunMark, Instant)>,
    /// Differs for each call, so that no two ever give out the same idempotency key.
    seed: u128,
}

/// What is needed of a step to go on from it.
#[derive(Clone)]
pub(super) struct Tip {
    pub number: u64,
    pub since: u64,
    pub step: u64,
    pub key: StepKey,
    pub version: u32,
    pub wear: Wear,
    pub agenda: StoredAgenda,
}

impl Tip {
    pub fn new(number: u64, record: StepRecord<'_>) -> Self {
        let StepRecord {
            since,
            step,
            key,
            keyed,
            version,
            wear,
            next,
            ..
        } = record;
        let key = StepKey {
            seed: key,
            covers_effects: keyed,
        };
        Self {
            number,
            since,
            step,
            key,
            version,
            wear,
            agenda: next,
        }
    }
}

pub(in crate::engine) struct NewStep {
    pub origin: Origin,
    pub step: u64,
    pub agenda: StoredAgenda,
    /// For an edit that leaves the step in progress as it is.
    pub keep_notes: bool,
}

impl Trail {
    pub(super) fn new(last: u64, tip: Option<Tip>, seed: u128) -> Self {
        Self {
            last,
            is_new: tip.is_none(),
            needs_snapshot: tip.is_none(),
            tip,
            has_grown: false,
            run: None,
            seed,
        }
    }

    pub(super) fn forks(&self) -> bool {
        self.tip.as_ref().map_or(0, |tip| tip.number) != self.last
    }

    pub(super) fn is_finished(&self) -> bool {
        self.tip.as_ref().is_none_or(|tip| tip.agenda.is_finished())
    }

    /// A step's key follows from its parent's, so a run that lost unsaved steps in a crash comes to the same keys
    /// again. Input, forks and edits begin a new series.
    fn next_key(&self, origin: Origin, keep_notes: bool) -> StepKey {
        let seed = match &self.tip {
            Some(tip) if keep_notes => return tip.key,
            Some(tip) if origin == Origin::Step && !self.forks() => {
                u128::from_be_bytes(tip.key.seed).wrapping_add(1)
            }
            // Far enough from the series that an earlier step of this call began.
            _ => self.seed.wrapping_add(u128::from(self.last) << 64),
        };
        StepKey {
            seed: seed.to_be_bytes(),
            covers_effects: true,
        }
    }

    /// Queues the state's changes as the thread's next step.
    pub fn append<S: State>(
        &mut self,
        ledger: &Ledger,
        live: &mut Live<S>,
        new: NewStep,
    ) -> Result<(), RunError> {
        let (Some(thread), Some(journal)) = (ledger.thread(), live.journal.as_deref_mut()) else {
            return Ok(());
        };
        let NewStep {
            origin,
            step,
            agenda,
            keep_notes,
        } = new;
        let (number, forks, tip) = (self.last + 1, self.forks(), self.tip.as_ref());
        let unstorable = |source| RunError::State {
            path: Path::default(),
            step,
            node: None,
            source,
        };

        journal
            .close(&mut live.value, self.needs_snapshot)
            .map_err(unstorable)?;
        let mut wear = tip.map_or(Wear::default(), |tip| tip.wear);
        wear = wear.after_step(journal.size(), journal.grown, journal.shrunk, forks);
        let mut snapshot = self.needs_snapshot;
        if !snapshot && wear.may_need_snapshot() {
            (wear, snapshot) = wear.measured(stored::size(&*live.value).map_err(unstorable)?);
        }
        if snapshot {
            if !self.needs_snapshot {
                journal.close(&mut live.value, true).map_err(unstorable)?;
            }
            wear = Wear::of_snapshot(journal.size());
        }

        let (mut answered, mut abandoned) = (Vec::new(), Vec::new());
        if !keep_notes && ledger.has_entries() {
            (answered, abandoned) = ledger.book().closing_questions();
        }
        let key = self.next_key(origin, keep_notes);
        let record = StepRecord {
            parent: tip.map(|tip| tip.number),
            since: tip
                .filter(|_| !snapshot && !forks)
                .map_or(number, |tip| tip.since),
            snapshot,
            origin,
            step,
            at: SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .map_or(0, |time| time.as_millis() as u64),
            key: key.seed,
            keyed: key.covers_effects,
            version: S::SCHEMA.version,
            wear,
            changes: journal.changes::<S>().collect(),
            next: agenda,
            answered,
            abandoned,
            run: self.run.as_mut().map(|(mark, began)| {
                let before = std::mem::replace(began, Instant::now());
                RunMark {
                    micros: (*began - before).as_micros() as u64,
                    ..mark.clone()
                }
            }),
        };
        thread
            .outbox
            .add_step(envelope::seal(number, &record, journal.size())?, keep_notes);
        let tip = Tip::new(number, record);
        journal.clear();

        thread.checkpoint.store(number, Relaxed);
        if !keep_notes {
            ledger.turn_page();
            *thread.started.lock() = Some(Started::default());
            // Whoever edits or forks has seen what runs next, and expects `resume` to run it.
            if matches!(origin, Origin::Edit | Origin::Fork) && !tip.agenda.is_finished() {
                ledger.write(Note::Held {
                    scope: scope::breakpoint("", step),
                })?;
            }
        }
        ledger.set_step_key(tip.key);
        (self.last, self.tip, self.needs_snapshot, self.has_grown) =
            (number, Some(tip), false, true);
        Ok(())
    }
}
