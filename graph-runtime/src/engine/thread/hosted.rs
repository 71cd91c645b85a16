//! Runs that have an id, as a server's and a worker's do. One can be attempted again after a crash, and its
//! request still takes effect once.

use super::request::{Answers, Command, Request};
use super::session::{self, FinalState, Phase, Session};
use super::waiting::Position;
use super::{Thread, cancel_watcher};
use crate::checkpoint::{Head, Lease, Owner, Status};
use crate::engine::format::{CheckpointRecord, RunMark};
use crate::engine::persistence::Parent;
use crate::engine::stop_reason::StopReason;
use crate::engine::{Answer, CheckpointId, Definition, Events, RunError};
use crate::state::State;
use crate::state::update::Writes;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;
use uuid::Uuid;

/// Asked once the thread is claimed, if another attempt could have begun by then. Its error ends the attempt before anything is written.
pub(crate) type Fence = Arc<dyn Fn() -> BoxFuture<'static, Result<(), RunError>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct RunTag {
    pub id: Arc<str>,
    /// Whether no attempt has come before this one.
    pub is_first: bool,
    /// Until then no other attempt can begin.
    pub held_until: Option<Instant>,
    /// Once set, the run ends at its next step boundary with [`RunError::Stopped`].
    pub stop: Arc<AtomicBool>,
    pub fence: Fence,
    /// The thread's lease and head, if the host has claimed it already. The call takes them out.
    pub claimed: Arc<Mutex<Option<(Lease, Head)>>>,
}

impl RunTag {
    /// `earlier` is the step after which an earlier attempt began.
    pub(super) fn mark<S: State>(
        &self,
        earlier: Option<u64>,
        request: &Request<S>,
        parent: Option<&Parent>,
    ) -> RunMark {
        let now = parent
            .filter(|_| !request.is_input())
            .map_or(0, |parent| parent.step);
        RunMark {
            id: self.id.clone(),
            from: earlier.unwrap_or(now),
            micros: 0,
        }
    }
}

impl<G: Definition> Thread<G> {
    /// Confines the handle to the thread that its host made. It may be deleted, or made anew for another graph,
    /// while a request is on its way.
    pub(crate) fn requiring_metadata(mut self, key: &'static str, value: Arc<str>) -> Self {
        self.options.required_metadata = Some((key, value));
        self
    }

    pub(crate) fn run_hosted(
        mut self,
        run: RunTag,
        request: Request<G::State>,
    ) -> impl Future<Output = Result<FinalState<G::State>, RunError>> + Send + 'static {
        self.options.run = Some(run);
        cancel_watcher::watched(|claimed| session::run(self, request, None, claimed))
    }

    pub(crate) fn stream_hosted(
        mut self,
        run: RunTag,
        request: Request<G::State>,
    ) -> Events<G::State, FinalState<G::State>> {
        self.options.run = Some(run);
        Events::new(|sink| {
            cancel_watcher::watched(|claimed| session::run(self, request, Some(sink), claimed))
        })
    }

    /// What the idempotency keys of the call's first step derive from. A run that saves on exit may be attempted
    /// again with nothing stored, so its keys go by its id. Only a server makes such runs, and its ids are unique.
    pub(super) fn key_seed(&self, claim: Owner) -> u128 {
        match &self.options.run {
            Some(run) if self.options.saves_on_exit => {
                Uuid::new_v5(&Uuid::nil(), run.id.as_bytes()).as_u128()
            }
            _ => claim.0,
        }
    }

    /// If the thread has taken this run's request before, turns the request into one to go on, and returns the
    /// step after which the run began.
    pub(super) async fn allow_for_earlier_attempt(
        &mut self,
        head: &Head,
        request: &mut Request<G::State>,
    ) -> Result<Option<u64>, RunError> {
        let Some(RunTag {
            id,
            is_first,
            held_until,
            fence,
            ..
        }) = &self.options.run
        else {
            return Ok(None);
        };
        let is_held = held_until.is_some_and(|until| Instant::now() < until);
        if !is_held {
            fence().await?;
        }
        if let Request::Command(Command::Continue { answers, .. }) = request
            && matches!(answers, Answers::PassPause(seen) if *seen != Position::of(head))
            && head.info.status == Status::Paused
            && self.at.is_none()
        {
            *answers = Answers::StayPaused;
        }
        let Some(last) = head.last_step.as_ref().filter(|_| !(*is_first && is_held)) else {
            return Ok(None);
        };
        let reader = self.reader();
        let latest = reader
            .notes(last.number, &head.notes)?
            .run
            .or(reader.parse(last)?.run);
        if let Some(mark) = latest.filter(|mark| mark.id == *id) {
            self.at = None;
            *request = Request::GoOn {
                is_paused: head.info.status == Status::Paused,
            };
            return Ok(Some(mark.from));
        }
        let is_own = |number, step: CheckpointRecord<'_>| {
            (step.run?.id == *id).then(|| (number, step.next.is_finished()))
        };
        match Box::pin(reader.find_back(last.number, is_own)).await? {
            Some((_, false)) => {
                return Err(RunError::Cancelled {
                    thread: self.id.clone(),
                });
            }
            Some((number, true)) => {
                self.at = Some(CheckpointId(number));
                *request = Request::Command(Command::End {
                    edit: Writes::default(),
                });
            }
            None => {}
        }
        Ok(None)
    }
}

impl<G: Definition> Session<G> {
    pub(super) async fn dispatch_command(
        &mut self,
        command: Command<G::State>,
    ) -> Result<(), Box<StopReason>> {
        let (edit, answers) = match command {
            Command::Restart(input) => return self.take_input(input).await,
            Command::Continue {
                edit,
                answers: Answers::StayPaused,
            } => {
                if !edit.is_empty() {
                    self.edit(edit).await.map_err(as_input)?;
                }
                return self.go_on(true).await;
            }
            Command::Continue { edit, answers } => (
                edit,
                Some(self.check_answers(self.addressed(answers)?).await?),
            ),
            Command::End { edit } => (edit, None),
        };
        if !edit.is_empty() {
            self.edit(edit).await.map_err(as_input)?;
        }
        match answers {
            _ if self.writer.is_finished() => Ok(()),
            Some(answers) => self.resume(answers).await,
            None => Ok(self.abandon().await?),
        }
    }

    fn addressed(&self, answers: Answers) -> Result<Vec<Answer>, RunError> {
        match (answers, &self.open_questions()[..]) {
            (Answers::ById(answers), _) => Ok(answers),
            (Answers::PassPause(_) | Answers::StayPaused, _) => Ok(Vec::new()),
            (Answers::Sole(answer), [id]) => Ok(vec![Answer::new(id, answer)]),
            (Answers::Sole(_), open) => Err(RunError::NoSoleQuestion {
                thread: self.thread.id.clone(),
                open: open.len(),
            }),
        }
    }

    pub(super) async fn go_on(&mut self, is_paused: bool) -> Result<(), Box<StopReason>> {
        if !is_paused && !self.writer.is_finished() {
            return self.resume(Vec::new()).await;
        }
        // The run has ended, and only the news of it was lost.
        self.phase = Phase::Changed;
        if is_paused {
            Err(StopReason::for_questions(self.open_questions()))
        } else {
            Ok(())
        }
    }
}

/// A command's edit is the caller's own, so it fails as input does: at no step.
fn as_input(error: RunError) -> RunError {
    match error {
        RunError::State {
            path,
            node: None,
            source,
            ..
        } => RunError::State {
            path,
            step: 0,
            node: None,
            source,
        },
        other => other,
    }
}
