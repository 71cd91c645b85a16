//! Changes to a thread's state that no node made.

use super::deploy::CurrentStep;
use super::session::{Phase, Session};
use crate::engine::blueprint::TaskOutput;
use crate::engine::format::Note;
use crate::engine::run::{Frontier, saved};
use crate::engine::scope::Scope;
use crate::engine::stop_reason::StopReason;
use crate::engine::wiring::NodeId;
use crate::engine::{Definition, Origin, Path, RunError};
use crate::state::key::KeyInfo;
use crate::state::schema;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;

impl<G: Definition> Session<G> {
    pub(super) async fn edit(&mut self, update: Writes<G::State>) -> Result<(), RunError> {
        self.permit_edit(&update)?;
        let CurrentStep {
            frontier,
            migration,
        } = self.current_step().await?;
        let keep_notes = !self.writer.forks();
        if keep_notes {
            self.override_waiting_writes(&update)?;
        }
        let applied = self.live.apply(update).and_then(|()| self.live.validate());
        applied.map_err(|source| self.state_error(source))?;
        self.append(Origin::Edit, frontier, keep_notes)?;
        self.pending().write_all(migration.unwrap_or_default())
    }

    /// Where a finished task has set a key that the edit sets too, the edit came later and wins. One that
    /// only adds to such a key would be lost, and is refused.
    fn override_waiting_writes(&self, update: &Writes<G::State>) -> Result<(), RunError> {
        let is_edited =
            |key: &KeyInfo| key.overwrites() && update.keys().any(|edit| edit.slot == key.slot);
        let is_set = |key: &KeyInfo| {
            update
                .keys()
                .any(|edit| edit.slot == key.slot && edit.overwrites())
        };
        let pending = self.pending().index().waiting_writes(true);
        for (place, stored) in pending {
            // Decoded, because a migration may have renamed the keys.
            let mut writes = stored
                .decode::<G::State>()
                .map_err(|cause| self.claimed.unreadable(cause))?;
            if let Some(key) = writes.keys().find(|key| is_edited(key) && !is_set(key)) {
                let step = self.step() + 1;
                return Err(RunError::Conflict {
                    path: Path::default(),
                    step,
                    key: key.name,
                    first: "a finished task's `replace`".into(),
                    second: "the edit".into(),
                });
            }
            if writes.keys().any(is_edited) {
                writes
                    .0
                    .retain(|write| !is_edited(schema::setter::<G::State>(write).info()));
                let writes =
                    StoredWrites::encode(&writes).map_err(|source| self.state_error(source))?;
                self.pending().write(Note::Rewritten { place, writes })?;
            }
        }
        Ok(())
    }

    pub(super) async fn edit_as(
        &mut self,
        name: &str,
        update: Writes<G::State>,
    ) -> Result<(), Box<StopReason>> {
        let blueprint = G::BLUEPRINT;
        let unknown = || RunError::UnknownNode {
            graph: blueprint.wiring.name,
            node: name.into(),
        };
        let node = blueprint.wiring.node_called(name).map_err(|_| unknown())?;
        if blueprint.chooses(node) {
            return Err(RunError::ChoosesItself {
                node: blueprint.name(node),
            }
            .into());
        }
        let mut stored = self.stored_frontier();
        let step = self.step();
        let is_due = stored.tasks.iter().any(|(name, _)| {
            blueprint
                .wiring
                .node_called(name)
                .is_ok_and(|due| due == node)
        });
        let frontier = if is_due {
            let frontier = self.take_up_step().await?;
            if !self.finish_tasks(&frontier, node, update.clone())? {
                return Ok(());
            }
            frontier
        } else {
            stored.tasks.clear();
            if self.writer.is_finished() {
                Frontier::default()
            } else {
                self.decode(&stored)?
            }
        };
        let mut run = self.run();
        run.restore(frontier, step);
        if is_due {
            run.commit_finished().await
        } else {
            run.reroute_as(node, update).await
        }
    }

    /// Stands in for the node's unfinished tasks, or for all of them if they have finished. The first gets
    /// the update. Returns whether the step has no task left to run.
    fn finish_tasks(
        &mut self,
        frontier: &Frontier,
        node: NodeId,
        mut update: Writes<G::State>,
    ) -> Result<bool, RunError> {
        let mut own = Vec::new();
        let mut has_others_left = false;
        for (index, task) in frontier.tasks.iter().enumerate() {
            let has_finished = self
                .pending()
                .index()
                .has_finished(&Scope::outermost(index));
            if task.node == node {
                own.push((index, has_finished));
            } else {
                has_others_left |= !has_finished;
            }
        }
        if own.iter().any(|(_, has_finished)| !has_finished) {
            own.retain(|(_, has_finished)| !has_finished);
        }
        // The race check has allowed for the node's write set alone. With no sibling, there is nothing to race with.
        let allowed = &G::BLUEPRINT.nodes[node].writes;
        let unlisted = update
            .keys()
            .find(|key| !allowed.allows(key))
            .filter(|_| frontier.tasks.len() > 1);
        if has_others_left || unlisted.is_some() {
            self.live
                .would_accept(&update)
                .map_err(|source| self.state_error(source))?;
        }
        if let Some(key) = unlisted {
            let reason = format!(
                "it shares its step with other tasks, and its return type does not list `{}`; set that with \
                 `update_state`",
                key.setter
            );
            return Err(RunError::InvalidEdit {
                node: G::BLUEPRINT.name(node),
                reason,
            });
        }

        let mut cx = self.context();
        let step = self.step() + 1;
        for &(index, _) in &own {
            cx.current.enter(G::BLUEPRINT.name(node), step, index);
            saved::replace(
                G::BLUEPRINT,
                node,
                &cx.current,
                &TaskOutput::plain(std::mem::take(&mut update)),
            )?;
        }
        let ids = self
            .pending()
            .index()
            .open_outside(&own.iter().map(|&(index, _)| index).collect());
        self.phase = Phase::Changed;
        self.pending()
            .write(Note::Open { ids, started: None })
            .map(|()| !has_others_left)
    }
}
