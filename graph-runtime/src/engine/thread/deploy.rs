//! Takes up a step in progress that an earlier version of the program may have stored.

use super::ancestors::Ancestors;
use super::session::Session;
use crate::engine::format::{Note, StoredFrontier};
use crate::engine::persistence::PendingIndex;
use crate::engine::run::{Frontier, StoredStep, migrate_step};
use crate::engine::scope::Scope;
use crate::engine::subgraph::check_stored_step;
use crate::engine::{Definition, Origin, RunError, Unreadable};
use crate::state::migration;

/// The step in progress, as today's program means it.
pub(super) struct CurrentStep {
    pub frontier: StoredFrontier,
    /// If it was migrated, the notes that replace stored ones.
    pub migration: Option<Vec<Note>>,
}

impl<G: Definition> Session<G> {
    /// Changes nothing.
    pub(super) async fn current_step(&self) -> Result<CurrentStep, RunError> {
        let frontier = self.stored_frontier();
        let Some(version) = self.outdated_version().filter(|_| !frontier.is_finished()) else {
            return Ok(CurrentStep {
                frontier,
                migration: None,
            });
        };
        Box::pin(self.check_waiting_updates(true)).await?;
        let stored = StoredStep {
            graph: &Scope::default(),
            number: self.step() + 1,
            frontier,
            version,
        };
        let migrated = match self.writer.forks() {
            true => migrate_step(G::BLUEPRINT, &PendingIndex::default(), stored),
            false => migrate_step(G::BLUEPRINT, &self.pending().index(), stored),
        };
        let (frontier, notes) = migrated.map_err(|cause| self.claimed.unreadable(cause))?;
        Ok(CurrentStep {
            frontier,
            migration: Some(notes),
        })
    }

    fn outdated_version(&self) -> Option<u32> {
        let version = self.writer.parent.as_ref()?.version;
        migration::needed::<G::State>(version).map(|_| version)
    }

    /// Fails if the migration cannot do justice to an update that waits for the step.
    pub(super) async fn check_waiting_updates(&self, with_tasks: bool) -> Result<(), RunError> {
        if self.outdated_version().is_none() || self.writer.forks() {
            return Ok(());
        }
        let reader = self.thread.reader();
        let last = reader
            .step(self.writer.last)
            .await?
            .ok_or_else(|| reader.missing(self.writer.last))?;
        let ancestors = Ancestors::read(reader, last).await?;
        let updates = self
            .pending()
            .index()
            .waiting_writes(with_tasks)
            .into_iter()
            .map(|(_, writes)| writes);
        ancestors.values(reader, |state, version| {
            migration::check_updates::<G::State>(state, version, updates)
        })
    }

    /// Makes the step ready to go on, in a fork if the call starts from an earlier snapshot. Any error ends the
    /// call before it has changed the thread.
    pub(super) async fn take_up_step(&mut self) -> Result<Frontier, RunError> {
        let CurrentStep {
            frontier: stored,
            migration,
        } = self.current_step().await?;
        let reroutes = self.writer.forks() && self.must_reroute_replay();
        let stored = if reroutes {
            StoredFrontier::unrouted()
        } else {
            stored
        };
        let frontier = self.decode(&stored)?;
        if self.writer.forks() {
            self.check_hazards(&frontier)?;
            self.append(Origin::Fork, stored, false)?;
            return Ok(frontier);
        }
        check_stored_step(
            G::BLUEPRINT,
            &mut self.context(),
            &frontier,
            self.step() + 1,
        )?;
        // A full checkpoint under today's version, so that what the step stores from now on is not migrated again.
        if let Some(notes) = migration {
            self.append(Origin::Edit, stored, true)?;
            self.pending().write_all(notes)?;
        }
        Ok(frontier)
    }

    fn check_hazards(&self, frontier: &Frontier) -> Result<(), RunError> {
        match frontier.hazard(G::BLUEPRINT) {
            Some(detail) => Err(self.claimed.unreadable(Unreadable::GraphChanged { detail })),
            None => Ok(()),
        }
    }
}
