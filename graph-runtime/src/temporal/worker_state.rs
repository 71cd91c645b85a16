//! Decides what a worker does with a run that Temporal offers it.

use super::Client;
use super::poller::Poller;
use super::workflow::{AttemptInput, AttemptResult, RunName};
use crate::RunError;
use crate::backend::postgres::dispatch::Dispatch;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::Turn;
use crate::server::graphs::Graphs;
use crate::server::runs::{MAX_LOSSES, RunInfo};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

/// After this many losses a run is a suspect. A worker runs one of those at a time, so that a run which kills its
/// workers does not get those beside it given up too.
const SUSPECT_LOSSES: u64 = 3;

/// All that a worker's attempts share.
pub(super) struct WorkerState {
    pub client: Client,
    pub graphs: Graphs,
    pub poller: Arc<Poller>,
    pub suspects: Semaphore,
    /// The worker is shutting down.
    pub stop: Arc<AtomicBool>,
    /// Its grace period is over too.
    pub overdue: CancellationToken,
}

/// Why Temporal should offer the run again. The text is shown in its list of pending activities.
#[derive(Debug, thiserror::Error)]
pub(super) enum RetryableError {
    #[error("the thread is claimed by another attempt or a local call")]
    Held,
    #[error("another attempt has taken over")]
    Superseded,
    #[error("this worker is running another run that has lost several workers")]
    Suspect,
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl WorkerState {
    pub async fn attempt(
        self: Arc<Self>,
        input: AttemptInput,
    ) -> Result<AttemptResult, RetryableError> {
        let client = &self.client;
        let RunName { thread, id } = &input.run;
        if self.stop.load(Relaxed) {
            return Ok(AttemptResult::HandedBack);
        }
        let run = client.postgres.dispatch(thread, id).await?;
        let Some(run) = run.filter(|run| run.record.status.is_unfinished()) else {
            return self.over(thread).await;
        };
        if run.is_cancelled {
            client.end_as_cancelled(&run).await?;
            return Ok(AttemptResult::Over);
        }
        let name = RunInfo::decode(&run.record.info).graph;
        let Some(graph) = self.graphs.get(&name) else {
            return match input.is_last_offer() && !run.is_held {
                true => {
                    self.give_up(
                        &run,
                        RunError::UnknownGraph {
                            graph: name.to_string(),
                        },
                    )
                    .await
                }
                false => Ok(AttemptResult::Refused),
            };
        };
        let asked = Instant::now();
        let first_since = match client.storage.runs.begin(thread, id).await? {
            Turn::First => Some(asked),
            Turn::Again => None,
            Turn::NotYet => return Ok(AttemptResult::NotYet),
            Turn::Over => return self.over(thread).await,
        };
        if run.is_held {
            return Err(RetryableError::Held);
        }
        if run.losses >= MAX_LOSSES {
            return self
                .give_up(
                    &run,
                    RunError::WorkersLost {
                        thread: thread.clone(),
                        attempts: run.losses,
                    },
                )
                .await;
        }
        let permit = (run.losses >= SUSPECT_LOSSES).then(|| self.suspects.try_acquire());
        let _permit = permit.transpose().map_err(|_| RetryableError::Suspect)?;
        self.run_attempt(&input, &run, &**graph, first_since).await
    }

    /// Whoever ended the run may have died before waking the next.
    pub async fn over(&self, thread: &str) -> Result<AttemptResult, RetryableError> {
        self.client.wake_next(thread).await?;
        Ok(AttemptResult::Over)
    }

    pub async fn give_up(
        &self,
        run: &Dispatch,
        error: RunError,
    ) -> Result<AttemptResult, RetryableError> {
        self.client.fail(run, error).await?;
        Ok(AttemptResult::Over)
    }
}
