//! One try at a run, from when the log has let it begin until the run ends or is let go.

use super::broadcast::Broadcast;
use super::poller::PollRequest;
use super::publisher::Publisher;
use super::{Attempted, Fault, RunEnd, RunHost, RunSpec, StoredOutcome};
use crate::checkpoint::runs::{AttemptStart, FencingToken, RunRecord, RunStatus};
use crate::checkpoint::{Head, Lease, StorageError, When, released, settled, usable_part};
use crate::engine::hosting::{Fence, RunTag};
use crate::server::graphs::{Checked, Job, RunSuccess};
use crate::server::storage::{Storage, graph_metadata, needs_binding};
use crate::server::wire::{Frame, Modes, Retractions};
use crate::{Error, RunError, Unreadable};
use futures_util::FutureExt;
use parking_lot::Mutex;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio_util::sync::CancellationToken;

/// How long a process that is overdue still tries to pass on a run's last events.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// What a server that attempts a run itself has beside it.
#[derive(Default)]
pub(super) struct Starter {
    /// `None` for a run that another process accepted, whose readers all go through the log.
    pub broadcast: Option<Broadcast>,
    /// Spares a cancel the way through the log.
    pub cancel: CancellationToken,
    /// The attempt that has not been handed back, and the run's losses before it.
    pub hold: Mutex<Option<(FencingToken, u64)>>,
}

impl Starter {
    pub fn has_readers(&self) -> bool {
        self.broadcast.is_some()
    }
}

/// Takes a run's events as they are made.
#[derive(Clone, Copy)]
pub(crate) struct Listener<'a> {
    broadcast: Option<&'a Broadcast>,
    publisher: &'a Publisher,
}

impl Listener<'_> {
    /// What is worth rendering just now.
    pub fn modes(&self) -> Modes {
        self.publisher.modes() | self.broadcast.map_or(Modes::empty(), Broadcast::modes)
    }

    /// The run waits for this.
    pub async fn send(&self, frame: Frame) {
        let id = self.publisher.send(&frame).await;
        if let Some(broadcast) = self.broadcast {
            broadcast.send(id, frame).await;
        }
    }

    /// Only while there are readers that could outlast this attempt.
    pub fn retractions(&self) -> Option<&Mutex<Retractions>> {
        self.publisher.retractions()
    }
}

pub(super) struct Attempt<'a> {
    pub host: &'a RunHost,
    pub run: &'a RunRecord,
    pub spec: &'a RunSpec,
    /// When the log was asked to begin it.
    pub asked: Instant,
    pub is_first: bool,
    /// Those before this attempt.
    pub losses: u64,
    pub starter: Option<&'a Starter>,
    /// The thread's lease and head, if the run's admission claimed it.
    pub claimed: Arc<Mutex<Option<(Lease, Head)>>>,
}

/// Why the engine was dropped in the middle of a step.
enum Interruption {
    Cancelled,
    Superseded,
    Overdue,
}

impl Attempt<'_> {
    fn storage(&self) -> &Storage {
        &self.host.control.storage
    }

    pub async fn make(
        &self,
        start: AttemptStart,
        checked: Checked,
    ) -> Result<Attempted, StorageError> {
        let Storage { threads, runs, .. } = self.storage();
        let thread = &*self.run.thread;
        let token = start.token;
        self.note_hold(Some((token, self.losses)));
        let publisher = Publisher::new(runs.clone(), start, self.spec);
        let result = tokio::select! {
            biased;
            () = self.cancelled_here() => Err(Ok(Interruption::Cancelled)),
            result = self.run_graph(token, checked, &publisher) => Ok(result),
            () = self.host.overdue.cancelled() => Err(Ok(Interruption::Overdue)),
            interruption = self.interruption(token, &publisher) => Err(interruption),
        };
        // It is still here if the attempt never got as far as the engine.
        let unused = self.claimed.lock().take();
        if let Some(claimed) = unused {
            drop(claimed);
            Box::pin(released(threads, thread)).await;
        }
        // A dropped engine saves its finished tasks and frees the thread in the background.
        match result {
            Ok(_) => {}
            Err(Ok(Interruption::Cancelled)) => Box::pin(released(threads, thread)).await,
            Err(_) => Box::pin(settled(threads, thread)).await,
        }
        // Readers stop at the run's end, so its events come first.
        tokio::select! {
            biased;
            () = publisher.finish() => {}
            () = self.host.overdue.cancelled().then(|()| tokio::time::sleep(FLUSH_TIMEOUT)) => {}
        }

        let attempted = match result
            .or_else(|interruption| interruption.map(|why| Err(why.as_fault(thread))))?
        {
            // It counts as a loss, since the process may have been frozen by the run itself.
            Err(Fault::Run(RunError::Storage(StorageError::ClaimLost))) => {
                self.note_hold(None);
                return Ok(Attempted::Held);
            }
            result => self.settle(result).await?,
        };
        if !matches!(attempted, Attempted::Ended(_)) {
            runs.hand_back(token, self.losses).await?;
        }
        self.note_hold(None);
        Ok(attempted)
    }

    fn note_hold(&self, hold: Option<(FencingToken, u64)>) {
        if let Some(starter) = self.starter {
            *starter.hold.lock() = hold;
        }
    }

    async fn cancelled_here(&self) {
        match self.starter {
            Some(starter) => starter.cancel.cancelled().await,
            None => std::future::pending().await,
        }
    }

    /// Passes on what readers ask for, until there is a reason to stop.
    async fn interruption(
        &self,
        token: FencingToken,
        publisher: &Publisher,
    ) -> Result<Interruption, StorageError> {
        loop {
            let request = PollRequest {
                run: token.run,
                after_event: None,
                expected: Some((token.epoch, publisher.watched())),
            };
            let progress = self.host.poller.wait_for(request).await?.progress;
            match progress.filter(|run| run.epoch == token.epoch && run.status.is_unfinished()) {
                None => return Ok(Interruption::Superseded),
                Some(run) if run.is_cancelled => return Ok(Interruption::Cancelled),
                Some(run) => publisher.set_watched(run.watched),
            }
        }
    }

    /// Ends the run, if that is what the result calls for.
    async fn settle(&self, result: Result<RunSuccess, Fault>) -> Result<Attempted, StorageError> {
        let end = match result {
            Ok(success) => {
                let status = if success.pause.is_some() {
                    RunStatus::Paused
                } else {
                    RunStatus::Done
                };
                let detail = (self.host.describe)(Ok(&success));
                let outcome = StoredOutcome {
                    checkpoint: Some(success.checkpoint),
                    failure: None,
                    detail,
                };
                RunEnd {
                    status,
                    outcome,
                    output: success.output,
                }
            }
            Err(Fault::Run(RunError::Busy { .. })) => return Ok(Attempted::Held),
            Err(Fault::Run(RunError::Stopped { .. })) => return Ok(Attempted::HandedBack),
            Err(Fault::Run(RunError::Storage(error @ StorageError::Unreachable(_)))) => {
                return Err(error);
            }
            Err(Fault::Run(RunError::Cancelled { .. })) => RunEnd::cancelled(),
            Err(fault) if is_for_another_build(&fault) => return Ok(Attempted::Unfit(fault)),
            Err(fault) => self
                .host
                .failure(&self.run.id, fault, self.spec.exposure.errors),
        };
        self.host
            .control
            .end(self.run.key, end)
            .await
            .map(Attempted::Ended)
    }

    async fn run_graph(
        &self,
        token: FencingToken,
        checked: Checked,
        publisher: &Publisher,
    ) -> Result<RunSuccess, Fault> {
        let storage = self.storage();
        let thread = &*self.run.thread;
        let spec = self.spec;
        let unknown = || RunError::UnknownGraph {
            graph: spec.graph.to_string(),
        };
        let graph = self.host.graphs.get(&spec.graph).ok_or_else(unknown)?;
        if spec.binds_thread {
            Box::pin(self.bind_thread()).await?;
        }
        let tag = RunTag {
            id: self.run.id.as_str().into(),
            is_first: self.is_first,
            held_until: self
                .asked
                .checked_add(usable_part(storage.threads.lease_duration())),
            stop: self.host.stop.clone(),
            fence: self.fence(token),
            claimed: self.claimed.clone(),
        };
        let broadcast = self.starter.and_then(|starter| starter.broadcast.as_ref());
        let listener = (!spec.is_awaited).then_some(Listener {
            broadcast,
            publisher,
        });
        // The `Serialize` of a user's type runs here, outside any node.
        let run = AssertUnwindSafe(graph.run(Job {
            storage,
            thread,
            spec,
            checked,
            tag,
            listener,
        }));
        match run.catch_unwind().await {
            Ok(result) => result,
            Err(panic) => {
                // The thread is freed in the background, and the next run may follow this one's end at once.
                Box::pin(released(&storage.threads, thread)).await;
                Err(Fault::Unwritable(serde::ser::Error::custom(
                    Error::from_panic(panic),
                )))
            }
        }
    }

    /// A process that froze before it claimed the thread may find it free when it wakes, and its run long over.
    fn fence(&self, token: FencingToken) -> Fence {
        let runs = self.storage().runs.clone();
        Arc::new(move || {
            let runs = runs.clone();
            Box::pin(async move {
                let run = runs.progress(&[token.run]).await?.pop();
                let is_current = run.is_some_and(|run| {
                    run.epoch == token.epoch && run.status.is_unfinished() && !run.is_cancelled
                });
                is_current
                    .then_some(())
                    .ok_or(StorageError::ClaimLost.into())
            })
        })
    }

    /// Done in the run's own turn, so that two graphs cannot both take the thread. One could otherwise show what
    /// the other keeps private.
    async fn bind_thread(&self) -> Result<(), Fault> {
        let threads = &self.storage().threads;
        let name = &*self.spec.graph;
        if let Some(thread) = threads.info(&self.run.thread).await?
            && needs_binding(&thread, name)?
        {
            threads
                .label(&self.run.thread, &graph_metadata(name), When::IfPresent)
                .await?;
        }
        Ok(())
    }
}

impl Interruption {
    fn as_fault(&self, thread: &str) -> Fault {
        let thread = thread.into();
        match self {
            Self::Cancelled => RunError::Cancelled { thread }.into(),
            Self::Overdue => RunError::Stopped { thread }.into(),
            Self::Superseded => StorageError::ClaimLost.into(),
        }
    }
}

/// Such an error comes before the run has changed anything.
fn is_for_another_build(fault: &Fault) -> bool {
    matches!(fault, Fault::Run(RunError::Unreadable { source, .. }) if !matches!(source, Unreadable::Damaged { .. }))
}
