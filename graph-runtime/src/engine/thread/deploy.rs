//! Takes up a step in progress that an earlier version of the program may have stored.

use super::Origin;
use super::lineage::Lineage;
use super::session::Session;
use crate::engine::ledger::{Book, Note};
use crate::engine::run::{Agenda, StoredAgenda, StoredStep, migrate_step};
use crate::engine::subgraph::check_stored_step;
use crate::engine::{Definition, RunError};
use crate::state::migration;

/// The step in progress, as today's program means it.
pub(super) struct CurrentStep {
    pub agenda: StoredAgenda,
    /// If it was migrated, the notes that replace stored ones.
    pub migration: Option<Vec<Note>>,
}

impl<G: Definition> Session<G> {
    /// Changes nothing.
    pub(super) async fn current_step(&self) -> Result<CurrentStep, RunError> {
        let (agenda, step) = self.position();
        let Some(version) = self.outdated_version().filter(|_| !agenda.is_finished()) else {
            return Ok(CurrentStep {
                agenda,
                migration: None,
            });
        };
        Box::pin(self.check_waiting_updates(true)).await?;
        let stored = StoredStep {
            graph: "",
            number: step + 1,
            agenda,
            version,
        };
        let migrated = match self.trail.forks() {
            true => migrate_step(G::BLUEPRINT, &Book::default(), stored),
            false => migrate_step(G::BLUEPRINT, &self.ledger().book(), stored),
        };
        let (agenda, notes) = migrated.map_err(|cause| self.ledger().unreadable(cause))?;
        Ok(CurrentStep {
            agenda,
            migration: Some(notes),
        })
    }

    fn outdated_version(&self) -> Option<u32> {
        let version = self.trail.tip.as_ref()?.version;
        migration::needed::<G::State>(version).map(|_| version)
    }

    /// Fails if the migration cannot do justice to an update that waits for the step.
    pub(super) async fn check_waiting_updates(&self, with_tasks: bool) -> Result<(), RunError> {
        if self.outdated_version().is_none() || self.trail.forks() {
            return Ok(());
        }
        let reader = self.thread.reader();
        let tip = reader
            .step(self.trail.last)
            .await?
            .ok_or_else(|| reader.missing(self.trail.last))?;
        let lineage = Lineage::read(reader, tip).await?;
        let updates = self
            .ledger()
            .book()
            .pending_writes(with_tasks)
            .into_iter()
            .map(|(_, writes)| writes);
        lineage.values(reader, |state, version| {
            migration::check_updates::<G::State>(state, version, updates)
        })
    }

    /// Makes the step ready to go on, in a fork if the call starts from an earlier snapshot. Any error ends the
    /// call before it has changed the thread.
    pub(super) async fn take_up_step(&mut self) -> Result<Agenda, RunError> {
        let CurrentStep {
            agenda: stored,
            migration,
        } = self.current_step().await?;
        let agenda = self.decode(&stored)?;
        self.load().await?;
        if self.trail.forks() {
            self.check_hazards(&agenda)?;
            self.append(Origin::Fork, stored, false)?;
            return Ok(agenda);
        }
        check_stored_step(
            G::BLUEPRINT,
            &mut self.context(),
            &agenda,
            self.position().1 + 1,
        )?;
        // A snapshot under today's version, so that what the step stores from now on is not migrated again.
        if let Some(notes) = migration {
            self.append(Origin::Edit, stored, true)?;
            self.ledger().write_all(notes)?;
        }
        Ok(agenda)
    }

    fn check_hazards(&self, agenda: &Agenda) -> Result<(), RunError> {
        let changed = |detail| {
            Err(self
                .ledger()
                .unreadable(crate::Unreadable::GraphChanged { detail }))
        };
        agenda.hazard(G::BLUEPRINT).map_or(Ok(()), changed)
    }
}
