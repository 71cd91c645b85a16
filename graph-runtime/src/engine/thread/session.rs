//! One call's hold on a thread: from the claim, through loading, to the last commit.

use super::backup::Backup;
use super::lineage::Lineage;
use super::named::Command;
use super::trail::{Tip, Trail};
use super::{Answer, CheckpointId, Pause, Thread, check_breakpoints, history, releasing_on_error};
use crate::checkpoint::{Head, Owner, Record, Status, StorageError};
use crate::engine::events::Sink;
use crate::engine::ledger::{Book, Ledger, Note, OnThread, Outbox, Release, Saving};
use crate::engine::run::{Frame, Halt, Keeper, Run, Shared};
use crate::engine::{Context, Definition, RunError};
use crate::state::journal::Journal;
use crate::state::key_set::KeySet;
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, stored};
use std::sync::Arc;

#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the server sends commands")
)]
pub(crate) enum Request<S: State> {
    Input(Writes<S>),
    Resume(Vec<Answer>),
    Edit(Writes<S>),
    EditAs(String, Writes<S>),
    Abandon,
    Command(Command<S>),
    /// The thread has accepted the run's request already, and was left paused or not.
    GoOn {
        is_paused: bool,
    },
}

/// Where a run that did not fail has left its thread.
pub(crate) struct Ending<S> {
    #[cfg(feature = "server")]
    pub id: CheckpointId,
    pub state: Arc<S>,
    pub pause: Option<Pause>,
}

pub(super) struct Session<G: Definition> {
    pub thread: Thread<G>,
    pub frame: Arc<Frame>,
    pub trail: Trail,
    pub live: Live<G::State>,
    /// The step that the call starts from, until its state has been loaded.
    start: Option<Record>,
    /// Whether the call has changed the thread, even if it has added no step.
    pub has_begun: bool,
    /// An edit is stored whole or not at all, so until it has succeeded its changes do not count.
    is_draft: bool,
    /// The status that the call ends in, once that is known.
    ending: Option<Status>,
}

/// A decoded state, kept beside the checkpointer for the thread's next run.
struct Warm<S> {
    number: u64,
    seed: [u8; 16],
    live: Live<S>,
}

/// Claims the thread, serves a run on it, and lets it go.
pub(super) async fn run<G: Definition>(
    thread: Thread<G>,
    mut request: Request<G::State>,
    sink: Option<Arc<Sink>>,
    backup: Backup,
) -> Result<Ending<G::State>, RunError> {
    let mut session = Session::open(thread, &mut request, sink).await?;
    let shared = session.frame.shared.clone();
    let _ = backup.send(shared.clone());
    let result = tokio::select! {
        biased;
        error = on_thread(&shared).ended() => Err(error.into()),
        result = session.serve(request) => result,
    };
    let pause = session.close(result, Status::Done).await?;
    session.keep_warm();
    Ok(Ending {
        #[cfg(feature = "server")]
        id: CheckpointId(session.trail.tip.as_ref().map_or(0, |tip| tip.number)),
        state: std::mem::take(&mut session.live.value),
        pause,
    })
}

/// Claims the thread, changes it without running a node, and lets it go.
pub(super) async fn edit<G: Definition>(
    thread: Thread<G>,
    mut request: Request<G::State>,
) -> Result<CheckpointId, RunError> {
    let mut session = Session::open(thread, &mut request, None).await?;
    let result = session.serve(request).await;
    session.is_draft = result.as_ref().is_err_and(|halt| halt.error.is_some());
    let status = match session.ledger().book().is_paused() {
        _ if session.trail.is_finished() => Status::Done,
        true => Status::Paused,
        false => Status::Stopped,
    };
    session.close(result, status).await?;
    session.keep_warm();
    Ok(CheckpointId(session.trail.last))
}

fn on_thread(shared: &Shared) -> &OnThread {
    shared
        .ledger
        .thread()
        .expect("a session's ledger is on a thread")
}

impl<G: Definition> Session<G> {
    async fn open(
        mut thread: Thread<G>,
        request: &mut Request<G::State>,
        sink: Option<Arc<Sink>>,
    ) -> Result<Self, RunError> {
        G::BLUEPRINT
            .check_storable()
            .map_err(RunError::unstorable_type)?;
        check_breakpoints(
            G::BLUEPRINT.wiring,
            thread
                .options
                .pause_before
                .iter()
                .chain(&thread.options.pause_after),
        )?;
        let is_draft = matches!(
            request,
            Request::Edit(_) | Request::EditAs(..) | Request::Abandon
        );
        let creates = matches!(
            request,
            Request::Input(_)
                | Request::Edit(_)
                | Request::EditAs(..)
                | Request::Command(Command::Restart(_))
        );
        let (lease, head) = thread.claim(creates && thread.at.is_none()).await?;
        let found = async {
            let earlier = thread.allow_for_earlier_attempt(&head, request).await?;
            let (start, mut trail, book) =
                Self::find_start(&thread, &head, creates, lease.owner()).await?;
            trail.run = thread
                .options
                .run
                .as_ref()
                .map(|run| run.mark(earlier, request, &trail));
            Ok((start, trail, book))
        };
        let (start, trail, book) = releasing_on_error(&lease, found.await).await?;

        let saving = match (is_draft, thread.options.saves_on_exit) {
            (true, _) => Saving::Atomically,
            (false, true) => Saving::OnExit,
            (false, false) => Saving::EachStep,
        };
        let on_thread = OnThread {
            id: thread.id.clone(),
            outbox: Outbox::new(lease, &head.notes, saving),
            checkpoint: trail.tip.as_ref().map_or(0, |tip| tip.number).into(),
            pause_before: thread.options.pause_before.clone(),
            pause_after: thread.options.pause_after.clone(),
            stop: thread.options.run.as_ref().map(|run| run.stop.clone()),
            started: book.started.clone().into(),
            lanes: tokio::sync::watch::Sender::new(()),
            blocking: tokio::sync::watch::Sender::new(()),
            release: None.into(),
        };
        let ledger = Ledger::on_thread(on_thread, book);
        if let Some(tip) = &trail.tip {
            ledger.set_step_key(tip.key);
        }
        let frame = Frame::outermost::<G>(Shared::new::<G>(
            thread.graph.settings.clone(),
            sink,
            ledger,
        ));
        let mut live = Live::new(G::State::SCHEMA.first_state());
        live.journal = Some(Box::new(Journal::new(KeySet::NONE)));
        Ok(Self {
            thread,
            frame,
            trail,
            live,
            start,
            has_begun: false,
            is_draft,
            ending: None,
        })
    }

    /// The step that the call starts from, and the notes on the step in progress.
    async fn find_start(
        thread: &Thread<G>,
        head: &Head,
        creates: bool,
        owner: Owner,
    ) -> Result<(Option<Record>, Trail, Book), RunError> {
        let (reader, last) = (
            thread.reader(),
            head.last_step.as_ref().map_or(0, |step| step.number),
        );
        head.last_step
            .iter()
            .chain(&head.notes)
            .try_for_each(|record| reader.check_format(last, record))?;
        let is_blank =
            creates && thread.options.run.is_some() && thread.at == Some(CheckpointId::BLANK);
        let start = if is_blank {
            None
        } else {
            reader.chosen(thread.at, head.last_step.clone()).await?
        };
        let tip = match &start {
            Some(start) => Some(Tip::new(start.number, reader.parse(start)?)),
            None if creates => None,
            None => return Err(thread.not_found()),
        };
        let trail = Trail::new(last, tip, thread.key_seed(owner));
        let book = match reader.book(last, &head.notes) {
            // A fork drops the notes, so it is also the way past ones that cannot be read.
            Err(_) if trail.forks() => Book::default(),
            book => book?,
        };
        Ok((start, trail, book))
    }

    pub fn ledger(&self) -> &Ledger {
        &self.frame.shared.ledger
    }

    pub fn context(&self) -> Context<G::Deps> {
        Context::new(self.thread.graph.deps.share(), self.frame.clone())
    }

    pub fn run(&mut self) -> Run<'_, G::State, G::Deps> {
        let cx = self.context();
        Run::new(
            G::BLUEPRINT,
            &mut self.live,
            cx,
            Keeper::Thread(&mut self.trail),
        )
    }

    pub async fn load(&mut self) -> Result<(), RunError> {
        let (Some(start), Some(tip)) = (self.start.take(), &self.trail.tip) else {
            return Ok(());
        };
        let reader = self.thread.reader();
        let warm = reader
            .backend
            .warm_threads()
            .and_then(|warm| warm.take(reader.thread));
        let warm = warm.and_then(|warm| warm.downcast::<Warm<G::State>>().ok());
        let warm = warm.filter(|warm| (warm.number, warm.seed) == (tip.number, tip.key.seed));
        (self.live, self.trail.needs_snapshot) =
            match warm.and_then(|mut warm| warm.live.reload().is_ok().then_some(warm)) {
                Some(warm) => (warm.live, false),
                None => Lineage::read(reader, start)
                    .await?
                    .values(reader, stored::restore)?,
            };
        Ok(())
    }

    /// Leaves the decoded state for the thread's next run, which then need not read its history.
    fn keep_warm(&mut self) {
        let is_as_stored = self
            .live
            .journal
            .as_ref()
            .is_some_and(|journal| !journal.dirty)
            && !self.trail.needs_snapshot;
        let stores_all = G::State::SCHEMA
            .keys
            .iter()
            .all(|key| key.stored_as.is_some());
        // Sharing the state costs the output a copy, which a thread that is only run once would not earn back.
        if self.trail.is_new || self.start.is_some() || !is_as_stored || !stores_all {
            return;
        }
        if let (Some(warm), Some(tip)) =
            (self.thread.reader().backend.warm_threads(), &self.trail.tip)
        {
            let shared = Live::new(self.live.value.clone());
            let mut live = std::mem::replace(&mut self.live, shared);
            let weight =
                tip.wear.state_size() + live.journal.as_mut().map_or(0, |journal| journal.rest());
            warm.put(
                &self.thread.id,
                Box::new(Warm {
                    number: tip.number,
                    seed: tip.key.seed,
                    live,
                }),
                weight,
            );
        }
    }

    /// Saves all that is left and releases the thread, once no task of the run is running.
    async fn close(
        &mut self,
        result: Result<(), Box<Halt>>,
        success: Status,
    ) -> Result<Option<Pause>, RunError> {
        let shared = self.frame.shared.clone();
        let thread = on_thread(&shared);
        thread.lanes.closed().await;
        if result.is_err() && thread.check_lease().is_err() {
            thread.blocking.closed().await;
        }
        shared.ledger.blocking_calls.clear();
        let (status, result) = match result {
            Ok(()) => (success, Ok(None)),
            Err(halt) => self.stopped(*halt),
        };
        self.ending = Some(status);
        let status = self.ending.filter(|_| self.has_changed());
        let last = shared.ledger.closing(
            thread,
            Release {
                status,
                is_finished: self.trail.is_finished(),
            },
        );
        match thread.outbox.lease.commit(&last).await {
            Ok(()) => result,
            Err(error) => {
                // If nothing of this call was stored, the thread is as it was.
                let status = status
                    .filter(|_| thread.outbox.has_saved())
                    .map(|_| Status::Failed);
                thread.outbox.discard();
                thread.outbox.lease.abandon(thread.outbox.closing(status));
                result.and(Err(error.into()))
            }
        }
    }

    fn has_changed(&self) -> bool {
        !self.is_draft && (self.has_begun || self.trail.has_grown)
    }

    fn stopped(
        &self,
        Halt {
            error,
            questions,
            breakpoints,
        }: Halt,
    ) -> (Status, Result<Option<Pause>, RunError>) {
        let (Some(tip), true) = (&self.trail.tip, self.has_changed()) else {
            return (Status::Failed, Err(error.unwrap_or(RunError::CannotPause)));
        };
        let mut result = error.map_or(Ok(()), Err);
        if result.is_ok() || !questions.is_empty() {
            result = result.and(self.ledger().write(Note::Open {
                ids: questions,
                started: None,
            }));
        }
        let hold = |scope| self.ledger().write(Note::Held { scope });
        result = result.and_then(|()| breakpoints.into_iter().try_for_each(hold));
        let book = self.ledger().book();
        let interrupts = book.open_questions();
        let status = match result {
            Err(RunError::Cancelled { .. }) if self.trail.is_finished() => Status::Done,
            Err(RunError::Cancelled { .. }) => Status::Cancelled,
            Err(
                RunError::StepLimit { .. }
                | RunError::Stopped { .. }
                | RunError::Storage(StorageError::ClaimLost),
            ) => Status::Stopped,
            Ok(()) | Err(RunError::InvalidAnswer { .. }) => Status::Paused,
            Err(_) => Status::Failed,
        };
        let next = history::unfinished(G::BLUEPRINT.wiring, &tip.agenda, &book);
        (
            status,
            result.map(|()| {
                Some(Pause {
                    id: CheckpointId(tip.number),
                    next,
                    interrupts,
                })
            }),
        )
    }
}

/// A run that is dropped keeps what its tasks have finished, and frees its thread when none is running.
impl<G: Definition> Drop for Session<G> {
    fn drop(&mut self) {
        let thread = on_thread(&self.frame.shared);
        let is_finished = self.trail.is_finished();
        let status = self.ending.unwrap_or(if is_finished {
            Status::Done
        } else {
            Status::Cancelled
        });
        if thread.has_running_tasks() {
            thread.outbox.lease.begin_draining();
        }
        *thread.release.lock() = Some(Release {
            status: self.has_changed().then_some(status),
            is_finished,
        });
        self.ledger().release_if_idle();
    }
}
