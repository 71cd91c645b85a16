//! Changes to a thread's state that no node made.

use super::Origin;
use super::deploy::CurrentStep;
use super::session::Session;
use crate::engine::blueprint::Done;
use crate::engine::ledger::{Note, scope};
use crate::engine::run::{Agenda, Halt, node_called, saved};
use crate::engine::wiring::NodeId;
use crate::engine::{Definition, Path, RunError};
use crate::state::key::KeyInfo;
use crate::state::schema;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;

impl<G: Definition> Session<G> {
    pub(super) async fn edit(&mut self, update: Writes<G::State>) -> Result<(), RunError> {
        self.load().await?;
        self.permit_edit(&update)?;
        let CurrentStep { agenda, migration } = self.current_step().await?;
        let keep_notes = !self.trail.forks();
        if keep_notes {
            self.override_waiting_writes(&update)?;
        }
        let applied = self.live.apply(update).and_then(|()| self.live.validate());
        applied.map_err(|source| self.state_error(source))?;
        self.append(Origin::Edit, agenda, keep_notes)?;
        self.ledger().write_all(migration.unwrap_or_default())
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
        let pending = self.ledger().book().pending_writes(true);
        for (place, stored) in pending {
            // Decoded, because a migration may have renamed the keys.
            let mut writes = stored
                .decode::<G::State>()
                .map_err(|cause| self.ledger().unreadable(cause))?;
            if let Some(key) = writes.keys().find(|key| is_edited(key) && !is_set(key)) {
                let (first, second) = ("a finished task's `replace`".into(), "the edit".into());
                let step = self.position().1 + 1;
                return Err(RunError::Conflict {
                    path: Path::default(),
                    step,
                    key: key.name,
                    first,
                    second,
                });
            }
            if writes.keys().any(is_edited) {
                writes
                    .0
                    .retain(|write| !is_edited(schema::setter::<G::State>(write).info()));
                let writes =
                    StoredWrites::encode(&writes).map_err(|source| self.state_error(source))?;
                self.ledger().write(Note::Rewritten { place, writes })?;
            }
        }
        Ok(())
    }

    pub(super) async fn edit_as(
        &mut self,
        name: &str,
        update: Writes<G::State>,
    ) -> Result<(), Box<Halt>> {
        let blueprint = G::BLUEPRINT;
        let unknown = || RunError::UnknownNode {
            graph: blueprint.wiring.name,
            node: name.into(),
        };
        let node = node_called(blueprint.wiring, name).map_err(|_| unknown())?;
        if blueprint.chooses(node) {
            return Err(RunError::ChoosesItself {
                node: blueprint.name(node),
            }
            .into());
        }
        let (mut stored, step) = self.position();
        let is_due = stored
            .tasks
            .iter()
            .any(|(name, _)| node_called(blueprint.wiring, name).is_ok_and(|due| due == node));
        let agenda = if is_due {
            let agenda = self.take_up_step().await?;
            if !self.finish_tasks(&agenda, node, update.clone())? {
                return Ok(());
            }
            agenda
        } else {
            self.load().await?;
            stored.tasks.clear();
            if self.trail.is_finished() {
                Agenda::default()
            } else {
                self.decode(&stored)?
            }
        };
        let mut run = self.run();
        run.restore(agenda, step);
        if is_due {
            run.commit_finished().await
        } else {
            run.act_as(node, update).await
        }
    }

    /// Stands in for the node's unfinished tasks, or for all of them if they have finished. The first gets
    /// the update. Returns whether the step has no task left to run.
    fn finish_tasks(
        &mut self,
        agenda: &Agenda,
        node: NodeId,
        update: Writes<G::State>,
    ) -> Result<bool, RunError> {
        let task = |index: usize| scope::task("", 0, index, false);
        let (mut own, mut has_others_left) = (Vec::new(), false);
        for (index, job) in agenda.jobs.iter().enumerate() {
            let has_finished = self.ledger().book().has_finished(&task(index));
            if job.node == node {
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
            .filter(|_| agenda.jobs.len() > 1);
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

        let (mut cx, mut update, step) = (self.context(), update, self.position().1 + 1);
        for &(index, _) in &own {
            cx.seat.enter(G::BLUEPRINT.name(node), step, index);
            saved::replace(
                G::BLUEPRINT,
                node,
                &cx.seat,
                &Done::plain(std::mem::take(&mut update)),
            )?;
        }
        let ids = self
            .ledger()
            .book()
            .open_outside(&own.iter().map(|&(index, _)| task(index)).collect());
        self.has_begun = true;
        self.ledger()
            .write(Note::Open { ids, started: None })
            .map(|()| !has_others_left)
    }
}
