//! What each kind of call does to a thread that it has claimed.

use super::session::{Request, Session};
use super::trail::NewStep;
use super::{Answer, Origin};
use crate::engine::blueprint::Done;
use crate::engine::ledger::{Note, scope};
use crate::engine::run::{Agenda, Halt, StoredAgenda, node_called, saved};
use crate::engine::subgraph::check_stored_step;
use crate::engine::{Definition, Path, RunError};
use crate::state::update::Writes;
use crate::state::{State, StateError};
use std::collections::HashSet;

impl<G: Definition> Session<G> {
    pub async fn serve(&mut self, request: Request<G::State>) -> Result<(), Box<Halt>> {
        match request {
            Request::Input(input) => self.take_input(input).await,
            Request::Resume(answers) => self.resume(answers).await,
            Request::Edit(update) => Ok(self.edit(update).await?),
            Request::EditAs(node, update) => self.edit_as(&node, update).await,
            Request::Abandon => Ok(self.abandon().await?),
        }
    }

    async fn take_input(&mut self, input: Writes<G::State>) -> Result<(), Box<Halt>> {
        let open = self.ledger().book().open_questions().into_iter().next();
        if let Some(question) = open.filter(|_| !self.trail.forks()) {
            return Err(RunError::QuestionOpen { thread: self.thread.id.clone(), id: question.id }.into());
        }
        self.load().await?;
        self.give_up_step()?;
        self.announce_running();
        let mut run = self.run();
        run.begin(input).await?;
        run.drive().await
    }

    async fn resume(&mut self, answers: Vec<Answer>) -> Result<(), Box<Halt>> {
        let answers = self.check_answers(answers).await?;
        if self.trail.is_finished() {
            return Err(RunError::Finished { thread: self.thread.id.clone() }.into());
        }
        let (stored, step) = self.position();
        let agenda = self.decode(&stored)?;
        self.load().await?;
        if self.trail.forks() {
            self.append(Origin::Fork, stored, false)?;
        } else {
            check_stored_step(G::BLUEPRINT, &mut self.context(), &agenda, step + 1)?;
        }
        answers.into_iter().try_for_each(|answer| self.ledger().write(answer))?;
        self.announce_running();
        self.has_begun = true;
        self.ledger().flush().await?;
        let mut run = self.run();
        (run.agenda, run.step) = (agenda, step);
        run.drive().await
    }

    /// Takes all of the answers or none.
    async fn check_answers(&self, answers: Vec<Answer>) -> Result<Vec<Note>, RunError> {
        let open = self.ledger().book().open_questions().into_iter().filter(|_| !self.trail.forks());
        let mut open: HashSet<String> = open.map(|question| question.id).collect();
        let mut notes = Vec::new();
        for Answer { id, value } in answers {
            if open.remove(&id) {
                let answer = value.map_err(|source| RunError::InvalidAnswer { id: id.clone(), source })?;
                notes.push(Note::Answered { id, answer });
                continue;
            }
            let in_this_call =
                notes.iter().any(|note| matches!(note, Note::Answered { id: other, .. } if *other == id));
            let in_this_step = in_this_call || self.ledger().book().is_answered(&id);
            let thread = self.thread.id.clone();
            return Err(if in_this_step || self.thread.reader().was_answered(&id, self.trail.last).await? {
                RunError::AlreadyAnswered { thread, id }
            } else if self.trail.is_finished() {
                RunError::Finished { thread }
            } else {
                RunError::UnknownQuestion { thread, id }
            });
        }
        Ok(notes)
    }

    async fn edit(&mut self, update: Writes<G::State>) -> Result<(), RunError> {
        self.load().await?;
        let keep_notes = !self.trail.forks();
        let overridden = if keep_notes { self.overridden_by(&update)? } else { Vec::new() };
        self.live
            .apply(update)
            .and_then(|()| self.live.validate())
            .map_err(|source| self.state_error(source))?;
        self.append(Origin::Edit, self.position().0, keep_notes)?;
        if !overridden.is_empty() {
            self.ledger().write(Note::Overridden { keys: overridden })?;
        }
        Ok(())
    }

    /// The stored names of the keys that finished tasks have set and the edit sets too. The edit came
    /// later, so it wins. One that only adds to such a key would be lost, and is refused.
    fn overridden_by(&self, update: &Writes<G::State>) -> Result<Vec<String>, RunError> {
        let mut overridden = Vec::new();
        let pending = self.ledger().book().pending_writes(true);
        for write in
            pending.iter().flat_map(|pending| &pending.writes).filter(|write| write.reducer.is_none())
        {
            let Some(key) = G::State::SCHEMA.find(&write.key) else { continue };
            let mut edits = update.keys().filter(|edit| edit.slot == key.slot).peekable();
            if edits.peek().is_none() {
                continue;
            }
            if !edits.any(|edit| edit.overwrites()) {
                let (first, second) = ("a finished task's `replace`".into(), "the edit".into());
                let step = self.position().1 + 1;
                return Err(RunError::Conflict { path: Path::default(), step, key: key.name, first, second });
            }
            overridden.push(write.key.clone());
        }
        Ok(overridden)
    }

    async fn edit_as(&mut self, name: &str, update: Writes<G::State>) -> Result<(), Box<Halt>> {
        let blueprint = G::BLUEPRINT;
        let unknown = || RunError::UnknownNode { graph: blueprint.wiring.name, node: name.into() };
        let node = node_called(blueprint.wiring, name).map_err(|_| unknown())?;
        if blueprint.chooses(node) {
            return Err(RunError::ChoosesItself { node: blueprint.name(node) }.into());
        }
        let (stored, step) = self.position();
        let mut agenda = if stored.is_finished() { Agenda::default() } else { self.decode(&stored)? };
        self.load().await?;

        let mut own =
            agenda.jobs.iter().enumerate().filter(|(_, job)| job.node == node).map(|(index, _)| index);
        let place = own.next().filter(|_| own.next().is_none());
        if let Some(index) = place.filter(|_| agenda.jobs.len() > 1) {
            if self.trail.forks() {
                self.append(Origin::Fork, stored, false)?;
            }
            return Ok(self.finish_for(node, index, update)?);
        }
        agenda.jobs.clear();
        agenda.pause_after = None;
        if place.is_none() {
            agenda.ghosts.clear();
        }
        let mut run = self.run();
        (run.agenda, run.step) = (agenda, step + 1);
        run.act_as(node, update).await
    }

    /// Stands in for one task of a parallel step. Its siblings stay as they are.
    fn finish_for(&mut self, node: usize, index: usize, update: Writes<G::State>) -> Result<(), RunError> {
        self.live.would_accept(&update).map_err(|source| self.state_error(source))?;
        let mut cx = self.context();
        cx.seat.enter(G::BLUEPRINT.name(node), self.position().1 + 1, index);
        saved::replace(G::BLUEPRINT, node, &cx.seat, &Done::plain(update))?;
        let ids = self.ledger().book().open_outside(&scope::task("", 0, index, false));
        self.has_begun = true;
        self.ledger().write(Note::Open { ids })
    }

    async fn abandon(&mut self) -> Result<(), RunError> {
        if self.trail.is_finished() {
            return Err(RunError::Finished { thread: self.thread.id.clone() });
        }
        self.load().await?;
        self.give_up_step()?;
        self.live.validate().map_err(|source| self.state_error(source))?;
        self.append(Origin::Abandon, StoredAgenda::default(), false)
    }

    /// Keeps what has already happened in a step that will never commit: the steps of its subgraphs over
    /// this state, and its finished tool calls. Reducers then close what was left open.
    fn give_up_step(&mut self) -> Result<(), RunError> {
        if self.trail.is_finished() {
            return Ok(());
        }
        let pending =
            if self.trail.forks() { Vec::new() } else { self.ledger().book().pending_writes(false) };
        let mut salvaged = Writes::default();
        for writes in pending {
            salvaged.append(writes.decode().map_err(|cause| self.ledger().unreadable(cause))?);
        }
        // They may be the very writes that the step failed on, and must not block the thread for good.
        if self.live.would_accept(&salvaged).is_ok() {
            self.live.apply(salvaged).map_err(|source| self.state_error(source))?;
        }
        self.live.settle().map_err(|source| self.state_error(source))
    }

    /// What runs next, and the number of the step before it.
    fn position(&self) -> (StoredAgenda, u64) {
        self.trail.tip.as_ref().map_or_else(Default::default, |tip| (tip.agenda.clone(), tip.step))
    }

    fn decode(&self, stored: &StoredAgenda) -> Result<Agenda, RunError> {
        stored.decode(G::BLUEPRINT).map_err(|cause| self.ledger().unreadable(cause))
    }

    fn append(&mut self, origin: Origin, agenda: StoredAgenda, keep_notes: bool) -> Result<(), RunError> {
        let step = self.position().1;
        self.trail.append(
            &self.frame.shared.ledger,
            &mut self.live,
            NewStep { origin, step, agenda, keep_notes },
        )
    }

    fn state_error(&self, source: StateError) -> RunError {
        RunError::State { path: Path::default(), step: self.position().1, node: None, source }
    }
}
