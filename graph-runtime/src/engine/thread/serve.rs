//! What each kind of call does to a thread that it has claimed.

use super::session::{Request, Session};
use super::trail::NewStep;
use super::{Answer, Origin};
use crate::engine::ledger::Note;
use crate::engine::run::{Agenda, Halt, StoredAgenda};
use crate::engine::subgraph::{check_stored_step, salvage_step};
use crate::engine::{Definition, Path, RunError};
use crate::state::StateError;
use crate::state::update::Writes;
use std::collections::HashSet;

impl<G: Definition> Session<G> {
    pub async fn serve(&mut self, request: Request<G::State>) -> Result<(), Box<Halt>> {
        match request {
            Request::Input(input) => {
                self.refuse_while_asking()?;
                self.take_input(input).await
            }
            Request::Command(command) => Box::pin(self.obey(command)).await,
            Request::GoOn { is_paused } => Box::pin(self.go_on(is_paused)).await,
            Request::Resume(answers) => self.resume(self.check_answers(answers).await?).await,
            Request::Edit(update) => Ok(self.edit(update).await?),
            Request::EditAs(node, update) => self.edit_as(&node, update).await,
            Request::Abandon => Ok(self.abandon().await?),
        }
    }

    /// A fork has none, since it leaves the step in progress behind.
    pub(super) fn open_questions(&self) -> Vec<String> {
        let open = self.ledger().book().open_questions().into_iter().filter(|_| !self.trail.forks());
        open.map(|question| question.id).collect()
    }

    fn refuse_while_asking(&self) -> Result<(), RunError> {
        match self.open_questions().into_iter().next() {
            Some(id) => Err(RunError::QuestionOpen { thread: self.thread.id.clone(), id }),
            None => Ok(()),
        }
    }

    pub(super) async fn take_input(&mut self, input: Writes<G::State>) -> Result<(), Box<Halt>> {
        self.load().await?;
        self.give_up_step()?;
        let mut run = self.run();
        run.begin(input).await?;
        run.drive().await
    }

    pub(super) async fn resume(&mut self, mut answers: Vec<Note>) -> Result<(), Box<Halt>> {
        if self.trail.is_finished() {
            return Err(RunError::Finished { thread: self.thread.id.clone() }.into());
        }
        let (stored, step) = self.position();
        let agenda = self.decode(&stored)?;
        self.load().await?;
        let is_unrouted = stored.unrouted;
        if self.trail.forks() {
            self.append(Origin::Fork, stored, false)?;
        } else {
            check_stored_step(G::BLUEPRINT, &mut self.context(), &agenda, step + 1)?;
        }
        let mark = self.trail.run.as_ref().map(|(mark, _)| mark.clone());
        let taken = mark.as_ref().map_or(0, |mark| step.saturating_sub(mark.from));
        answers.extend(mark.map(|run| Note::Resumed { run }));
        answers.into_iter().try_for_each(|answer| self.ledger().write(answer))?;
        self.has_begun = true;
        self.ledger().flush().await?;
        let mut run = self.run();
        run.restore(agenda, step);
        run.count_taken(taken);
        if is_unrouted {
            run.leave_start(Origin::Step).await?;
        }
        run.drive().await?;
        drop(run);
        // All that was left was a breakpoint after the last node.
        if !self.trail.is_finished() {
            self.append(Origin::Step, StoredAgenda::default(), false)?;
        }
        Ok(())
    }

    /// Takes all of the answers or none.
    pub(super) async fn check_answers(&self, answers: Vec<Answer>) -> Result<Vec<Note>, RunError> {
        let mut open: HashSet<String> = self.open_questions().into_iter().collect();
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

    pub(super) async fn abandon(&mut self) -> Result<(), RunError> {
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
        for (_, writes) in pending {
            salvaged.append(writes.decode().map_err(|cause| self.ledger().unreadable(cause))?);
        }
        salvaged.append(self.salvage_subgraphs());
        // They may be the very writes that the step failed on, and must not block the thread for good.
        if self.live.would_accept(&salvaged).is_ok() {
            self.live.apply(salvaged).map_err(|source| self.state_error(source))?;
        }
        self.live.apply(self.live.settling()).map_err(|source| self.state_error(source))
    }

    /// Nothing if the step no longer fits the graph, since giving it up is the way past such a step.
    fn salvage_subgraphs(&self) -> Writes<G::State> {
        let (stored, step) = self.position();
        let Some(agenda) = self.decode(&stored).ok().filter(|_| !self.trail.forks()) else {
            return Writes::default();
        };
        salvage_step(G::BLUEPRINT, &mut self.context(), &agenda, step + 1, &self.live.value)
            .inspect_err(|error| tracing::warn!(%error, "a subgraph's unfinished work is dropped"))
            .unwrap_or_default()
    }

    /// What runs next, and the number of the step before it.
    pub(super) fn position(&self) -> (StoredAgenda, u64) {
        self.trail.tip.as_ref().map_or_else(Default::default, |tip| (tip.agenda.clone(), tip.step))
    }

    pub(super) fn decode(&self, stored: &StoredAgenda) -> Result<Agenda, RunError> {
        stored.decode(G::BLUEPRINT).map_err(|cause| self.ledger().unreadable(cause))
    }

    pub(super) fn append(
        &mut self,
        origin: Origin,
        agenda: StoredAgenda,
        keep_notes: bool,
    ) -> Result<(), RunError> {
        let step = self.position().1;
        self.trail.append(
            &self.frame.shared.ledger,
            &mut self.live,
            NewStep { origin, step, agenda, keep_notes },
        )
    }

    pub(super) fn state_error(&self, source: StateError) -> RunError {
        RunError::State { path: Path::default(), step: self.position().1, node: None, source }
    }
}
