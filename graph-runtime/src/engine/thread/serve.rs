//! What each kind of call does to a thread that it has claimed.

use super::session::{Request, Session};
use super::trail::NewStep;
use super::{Answer, Origin};
use crate::Error;
use crate::engine::ledger::Note;
use crate::engine::run::{Agenda, Halt, StoredAgenda};
use crate::engine::subgraph::{salvage_step, without_conflicts};
use crate::engine::{Definition, Path, RunError};
use crate::state::StateError;
use crate::state::abandoned::Abandoned;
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
        let open = self
            .ledger()
            .book()
            .open_questions()
            .into_iter()
            .filter(|_| !self.trail.forks());
        open.map(|question| question.id).collect()
    }

    fn refuse_while_asking(&self) -> Result<(), RunError> {
        match self.open_questions().into_iter().next() {
            Some(id) => Err(RunError::QuestionOpen {
                thread: self.thread.id.clone(),
                id,
            }),
            None => Ok(()),
        }
    }

    pub(super) async fn take_input(&mut self, input: Writes<G::State>) -> Result<(), Box<Halt>> {
        self.load().await?;
        self.give_up_step().await?;
        self.permit_writes(&input)?;
        let mut run = self.run();
        run.begin(input).await?;
        run.drive().await
    }

    pub(super) async fn resume(&mut self, mut answers: Vec<Note>) -> Result<(), Box<Halt>> {
        if self.trail.is_finished() {
            return Err(RunError::Finished {
                thread: self.thread.id.clone(),
            }
            .into());
        }
        self.permit_replay()?;
        let agenda = self.take_up_step().await?;
        let (
            StoredAgenda {
                unrouted: is_unrouted,
                ..
            },
            step,
        ) = self.position();
        let mark = self.trail.run.as_ref().map(|(mark, _)| mark.clone());
        let taken = mark
            .as_ref()
            .map_or(0, |mark| step.saturating_sub(mark.from));
        answers.extend(mark.map(|run| Note::Resumed { run }));
        answers
            .into_iter()
            .try_for_each(|answer| self.ledger().write(answer))?;
        self.has_begun = true;
        self.store_resumption().await?;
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

    /// Stores the answers, and withdraws the note on what has started, which a crash would leave untrue.
    async fn store_resumption(&self) -> Result<(), RunError> {
        let ledger = self.ledger();
        let Some(started) = ledger.book().started.take() else {
            return ledger.flush().await;
        };
        ledger.write_started(None)?;
        // A tool call commits before it starts, in every saving mode. A node that runs calls by itself does not.
        if started.steps == 0 {
            ledger.flush_for_effect().await
        } else {
            ledger.flush().await
        }
    }

    /// Takes all of the answers or none.
    pub(super) async fn check_answers(&self, answers: Vec<Answer>) -> Result<Vec<Note>, RunError> {
        let mut open: HashSet<String> = self.open_questions().into_iter().collect();
        let mut notes = Vec::new();
        for Answer { id, value } in answers {
            if open.remove(&id) {
                let answer = value.map_err(|source| RunError::InvalidAnswer {
                    id: id.clone(),
                    source,
                })?;
                notes.push(Note::Answered { id, answer });
                continue;
            }
            let in_this_call = notes
                .iter()
                .any(|note| matches!(note, Note::Answered { id: other, .. } if *other == id));
            let in_this_step = in_this_call || self.ledger().book().is_answered(&id);
            return Err(self
                .thread
                .reader()
                .not_open(id, in_this_step, self.trail.last, self.trail.is_finished())
                .await);
        }
        Ok(notes)
    }

    pub(super) async fn abandon(&mut self) -> Result<(), RunError> {
        if self.trail.is_finished() {
            return Err(RunError::Finished {
                thread: self.thread.id.clone(),
            });
        }
        self.load().await?;
        self.give_up_step().await?;
        self.live
            .validate()
            .map_err(|source| self.state_error(source))?;
        self.append(Origin::Abandon, StoredAgenda::default(), false)
    }

    /// Keeps what has already happened in a step that will never commit: the steps of its subgraphs over
    /// this state, and its finished tool calls. Reducers then close what was left open.
    async fn give_up_step(&mut self) -> Result<(), RunError> {
        if self.trail.is_finished() {
            return Ok(());
        }
        let mut abandoned = Abandoned::default();
        if !self.trail.forks() && fits(Box::pin(self.check_waiting_updates(false)).await)?.is_some()
        {
            let started = self
                .ledger()
                .thread()
                .and_then(|thread| thread.started.lock().clone());
            abandoned = started
                .map(|started| started.abandoned())
                .unwrap_or_default();
            let mut pending = Vec::new();
            let stored = self.ledger().book().pending_writes(false);
            for (place, writes) in stored {
                pending.push((
                    place.scope,
                    writes
                        .decode()
                        .map_err(|cause| self.ledger().unreadable(cause))?,
                ));
            }
            let mut salvaged = without_conflicts(pending, &mut abandoned);
            match fits(Box::pin(self.current_step()).await)? {
                Some(current) => {
                    salvaged.append(self.salvage_subgraphs(&current.agenda, &mut abandoned))
                }
                None => abandoned = Abandoned::default(),
            }
            // They may be the very writes that the step failed on, and must not block the thread for good.
            if self.live.would_accept(&salvaged).is_ok() {
                self.live
                    .apply(salvaged)
                    .map_err(|source| self.state_error(source))?;
            } else {
                abandoned = Abandoned::default();
            }
        }
        self.live
            .apply(self.live.settling(&abandoned))
            .map_err(|source| self.state_error(source))
    }

    /// Nothing if the step no longer fits the graph, since giving it up is the way past such a step.
    fn salvage_subgraphs(
        &self,
        stored: &StoredAgenda,
        abandoned: &mut Abandoned,
    ) -> Writes<G::State> {
        let step = self.position().1;
        let salvaged = self.decode(stored).map_err(Error::from).and_then(|agenda| {
            salvage_step(
                G::BLUEPRINT,
                &mut self.context(),
                &agenda,
                step + 1,
                &self.live.value,
                abandoned,
            )
        });
        salvaged.unwrap_or_else(|error| {
            tracing::warn!(%error, "a subgraph's unfinished work is dropped");
            *abandoned = Abandoned::default();
            Writes::default()
        })
    }

    /// What runs next, and the number of the step before it.
    pub(super) fn position(&self) -> (StoredAgenda, u64) {
        self.trail
            .tip
            .as_ref()
            .map_or_else(Default::default, |tip| (tip.agenda.clone(), tip.step))
    }

    pub(super) fn decode(&self, stored: &StoredAgenda) -> Result<Agenda, RunError> {
        stored
            .decode(G::BLUEPRINT)
            .map_err(|cause| self.ledger().unreadable(cause))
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
            NewStep {
                origin,
                step,
                agenda,
                keep_notes,
            },
        )
    }

    pub(super) fn state_error(&self, source: StateError) -> RunError {
        RunError::State {
            path: Path::default(),
            step: self.position().1,
            node: None,
            source,
        }
    }
}

/// `None` for what no longer fits the program, since giving a step up is the way past that.
fn fits<T>(result: Result<T, RunError>) -> Result<Option<T>, RunError> {
    match result {
        Err(error @ RunError::Unreadable { .. }) => {
            tracing::warn!(%error, "unfinished work of a step that is given up is dropped");
            Ok(None)
        }
        result => result.map(Some),
    }
}
