//! What each kind of call does to a thread that it has claimed.

use super::request::Request;
use super::session::{Phase, Session};
use crate::engine::format::{Note, StoredFrontier};
use crate::engine::stop_reason::StopReason;
use crate::engine::{Answer, Definition, Origin, RunError};
use crate::state::update::Writes;
use std::collections::HashSet;

impl<G: Definition> Session<G> {
    pub async fn dispatch(&mut self, request: Request<G::State>) -> Result<(), Box<StopReason>> {
        match request {
            Request::Input(input) => {
                self.refuse_while_asking()?;
                self.take_input(input).await
            }
            Request::Command(command) => Box::pin(self.dispatch_command(command)).await,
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
            .pending()
            .index()
            .open_questions()
            .into_iter()
            .filter(|_| !self.writer.forks());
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

    pub(super) async fn take_input(
        &mut self,
        input: Writes<G::State>,
    ) -> Result<(), Box<StopReason>> {
        self.give_up_step().await?;
        self.permit_writes(&input)?;
        let mut run = self.run();
        run.begin(input).await?;
        run.drive().await
    }

    pub(super) async fn resume(&mut self, mut answers: Vec<Note>) -> Result<(), Box<StopReason>> {
        if self.writer.is_finished() {
            return Err(RunError::Finished {
                thread: self.thread.id.clone(),
            }
            .into());
        }
        self.permit_replay()?;
        let frontier = self.take_up_step().await?;
        let is_unrouted = self.stored_frontier().unrouted;
        let step = self.step();
        let mark = self.writer.run_mark();
        let taken = mark
            .as_ref()
            .map_or(0, |mark| step.saturating_sub(mark.from));
        answers.extend(mark.map(|run| Note::Resumed { run }));
        answers
            .into_iter()
            .try_for_each(|answer| self.pending().write(answer))?;
        self.phase = Phase::Changed;
        self.store_resumption().await?;
        let mut run = self.run();
        run.restore(frontier, step);
        run.count_taken(taken);
        if is_unrouted {
            run.leave_start(Origin::Step).await?;
        }
        run.drive().await?;
        drop(run);
        // All that was left was a breakpoint after the last node.
        if !self.writer.is_finished() {
            self.append(Origin::Step, StoredFrontier::default(), false)?;
        }
        Ok(())
    }

    /// Stores the answers, and withdraws the note on what has started, which a crash would leave untrue.
    async fn store_resumption(&self) -> Result<(), RunError> {
        let pending = self.pending();
        let Some(started) = pending.index().started.take() else {
            return self.claimed.flush().await;
        };
        pending.write_started(None)?;
        // A tool call commits before it starts, in every saving mode. A node that runs calls by itself does not.
        if started.steps == 0 {
            self.claimed.flush_for_effect().await
        } else {
            self.claimed.flush().await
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
            let in_this_step = in_this_call || self.pending().index().is_answered(&id);
            return Err(self
                .thread
                .reader()
                .not_open(
                    id,
                    in_this_step,
                    self.writer.last,
                    self.writer.is_finished(),
                )
                .await);
        }
        Ok(notes)
    }
}
