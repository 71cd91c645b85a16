//! One try at a run, from taking its turn to writing its outcome.

use super::{Fault, Listener, RunEnd, RunSpec, StoredOutcome};
use crate::checkpoint::runs::{RunStatus, Turn};
use crate::checkpoint::{StorageError, When, released};
use crate::engine::hosting::{Fence, RunTag};
use crate::server::graphs::{Checked, Hosted, Job, RunSuccess};
use crate::server::storage::{Storage, graph_metadata, needs_binding};
use crate::{Error, RunError};
use futures_util::FutureExt;
use serde_json::Value;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

/// After this many lost attempts at one step, a run is given up.
pub(crate) const MAX_LOSSES: u64 = 5;

/// Any number of attempts may be made at a run, also at once. Its request takes effect once.
pub(crate) struct Attempt<'a> {
    pub storage: &'a Storage,
    pub graph: &'a dyn Hosted,
    pub thread: &'a str,
    pub run: &'a str,
    pub spec: &'a RunSpec,
    pub listener: Option<&'a dyn Listener>,
    /// Once set, the attempt ends at the next step boundary.
    pub stop: &'a Arc<AtomicBool>,
}

pub(crate) enum Attempted {
    /// The log has the run's end, from this attempt or another.
    Ended(RunEnd),
    /// An earlier run on the thread is unfinished.
    Queued,
    /// Someone else has claimed the thread: perhaps an earlier attempt, dead or alive.
    Busy,
    Stopped,
}

impl Attempt<'_> {
    /// After an error the run is unfinished, and worth another attempt.
    pub async fn make(&self, checked: &mut Option<Checked>) -> Result<Attempted, StorageError> {
        let asked = Instant::now();
        let first_since = match self.storage.runs.begin(self.thread, self.run).await? {
            Turn::First => Some(asked),
            Turn::Again => None,
            Turn::NotYet => return Ok(Attempted::Queued),
            Turn::Over => return self.logged_end().await.map(Attempted::Ended),
        };
        let fence = self
            .storage
            .is_durable
            .then(|| self.fence(first_since.is_none()));
        let tag = RunTag {
            id: self.run.into(),
            first_since,
            stop: self.stop.clone(),
            fence,
        };
        self.settle(self.run_graph(tag, checked.take()).await, None)
            .await
    }

    /// Another process may have cancelled the run before it had a claim to take away. And a run that crashes its
    /// process would otherwise do so at every start.
    fn fence(&self, takes_over: bool) -> Fence {
        let runs = self.storage.runs.clone();
        let thread = self.thread.to_owned();
        let id = self.run.to_owned();
        Arc::new(move || {
            let runs = runs.clone();
            let thread = thread.clone();
            let id = id.clone();
            Box::pin(async move {
                let losses = match takes_over {
                    true => runs.count_loss(&thread, &id).await?,
                    false => runs
                        .run(&thread, &id)
                        .await?
                        .filter(|run| run.status.is_unfinished())
                        .map(|_| 0),
                };
                match losses {
                    None => Err(RunError::Cancelled { thread }),
                    Some(attempts @ MAX_LOSSES..) => {
                        Err(RunError::WorkersLost { thread, attempts })
                    }
                    Some(_) => Ok(()),
                }
            })
        })
    }

    /// Ends the run, if that is what the result of [`run_graph`](Self::run_graph) calls for.
    pub async fn settle(
        &self,
        result: Result<RunSuccess, Fault>,
        detail: Option<Value>,
    ) -> Result<Attempted, StorageError> {
        let (status, outcome, output) = match result {
            Ok(RunSuccess {
                checkpoint,
                pause,
                output,
            }) => {
                let status = if pause.is_some() {
                    RunStatus::Paused
                } else {
                    RunStatus::Done
                };
                (
                    status,
                    StoredOutcome {
                        checkpoint: Some(checkpoint),
                        ..StoredOutcome::default()
                    },
                    output,
                )
            }
            Err(Fault::Run(RunError::Busy { .. } | RunError::Storage(StorageError::ClaimLost))) => {
                return Ok(Attempted::Busy);
            }
            Err(Fault::Run(RunError::Stopped { .. })) => return Ok(Attempted::Stopped),
            Err(Fault::Run(RunError::Storage(error @ StorageError::Unreachable(_)))) => {
                return Err(error);
            }
            Err(Fault::Run(RunError::Cancelled { .. })) => {
                (RunStatus::Cancelled, StoredOutcome::default(), None)
            }
            Err(fault) => {
                let failure = fault.into_failure(self.run, self.spec.exposure.errors);
                (
                    RunStatus::Failed,
                    StoredOutcome {
                        failure: Some(failure),
                        ..StoredOutcome::default()
                    },
                    None,
                )
            }
        };
        self.end(RunEnd {
            status,
            outcome: StoredOutcome { detail, ..outcome },
            output,
        })
        .await
        .map(Attempted::Ended)
    }

    /// Returns the end that counts, which is the first.
    pub async fn end(&self, end: RunEnd) -> Result<RunEnd, StorageError> {
        let is_first = self
            .storage
            .runs
            .end(self.thread, self.run, end.status, end.outcome.encode()?)
            .await?;
        if is_first {
            Ok(end)
        } else {
            self.logged_end().await
        }
    }

    async fn logged_end(&self) -> Result<RunEnd, StorageError> {
        Ok(RunEnd::of(
            self.storage.runs.run(self.thread, self.run).await?.as_ref(),
        ))
    }

    /// Only once the run has its turn.
    pub async fn run_graph(
        &self,
        tag: RunTag,
        mut checked: Option<Checked>,
    ) -> Result<RunSuccess, Fault> {
        let Self {
            storage,
            graph,
            thread,
            spec,
            listener,
            ..
        } = *self;
        if spec.binds_thread {
            // A run that was meant for another graph must not tie the thread to this one.
            checked = Some(checked.map_or_else(|| graph.check(spec), Ok)?);
            Box::pin(self.bind_thread()).await?;
        }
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
                Box::pin(released(&self.storage.threads, thread)).await;
                Err(Fault::Unwritable(serde::ser::Error::custom(
                    Error::from_panic(panic),
                )))
            }
        }
    }

    /// Done in the run's own turn, so that two graphs cannot both take the thread. One could otherwise show what
    /// the other keeps private.
    async fn bind_thread(&self) -> Result<(), Fault> {
        let threads = &self.storage.threads;
        let name = &*self.spec.graph;
        if let Some(thread) = threads.info(self.thread).await?
            && needs_binding(&thread, name)?
        {
            threads
                .label(self.thread, &graph_metadata(name), When::IfPresent)
                .await?;
        }
        Ok(())
    }
}
