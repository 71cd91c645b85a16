//! One worker's attempt at a run: it drives the engine until the run ends, or has to be let go.

use super::detail::Detail;
use super::publisher::Publisher;
use super::worker_state::{RetryableError, WorkerState};
use super::workflow::{AttemptInput, AttemptResult};
use crate::RunError;
use crate::backend::postgres::dispatch::{Dispatch, FencingToken, PollRequest};
use crate::checkpoint::{StorageError, released, settled};
use crate::engine::hosting::{Fence, RunTag};
use crate::server::graphs::Hosted;
use crate::server::runs::{Attempt, Attempted, Fault, Listener, RunSpec};
use futures_util::FutureExt;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// How long a worker that is overdue still tries to pass on a run's last frames.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

/// Why the engine was dropped in the middle of a step.
enum Interruption {
    Cancelled,
    Superseded,
    Overdue,
}

impl WorkerState {
    pub async fn run_attempt(
        &self,
        input: &AttemptInput,
        run: &Dispatch,
        graph: &dyn Hosted,
        first_since: Option<Instant>,
    ) -> Result<AttemptResult, RetryableError> {
        let client = &self.client;
        let thread = &*run.record.thread;
        let id = &*run.record.id;
        let spec = match client
            .storage
            .runs
            .spec(thread, id)
            .await?
            .map(|bytes| RunSpec::decode(&bytes))
        {
            // Whoever waits for the output reads it from the checkpoint.
            Some(Ok(spec)) => RunSpec {
                is_awaited: false,
                ..spec
            },
            Some(Err(error)) if input.is_last_offer() => {
                return self.give_up(run, error.into()).await;
            }
            // A later release may have written it, and its workers may be on their way.
            Some(Err(_)) => return Ok(AttemptResult::Refused),
            None => return self.over(thread).await,
        };
        let start = client
            .postgres
            .begin_attempt(run)
            .await?
            .ok_or(RetryableError::Superseded)?;
        let token = start.token;
        let publisher = Publisher::start(client.postgres.clone(), start, &spec);
        let listener = Some(&publisher as &dyn Listener);
        let attempt = Attempt {
            storage: &client.storage,
            graph,
            thread,
            run: id,
            spec: &spec,
            listener,
            stop: &self.stop,
        };
        let tag = RunTag {
            id: id.into(),
            first_since,
            stop: self.stop.clone(),
            fence: Some(self.fence(token)),
        };

        let result = tokio::select! {
            biased;
            interruption = self.interruption(token, &publisher) => Err(interruption),
            () = self.overdue.cancelled() => Err(Ok(Interruption::Overdue)),
            result = attempt.run_graph(tag, None) => Ok(result),
        };
        // A dropped engine saves its finished tasks and frees the thread in the background.
        match result {
            Err(Ok(Interruption::Cancelled)) => released(&client.storage.threads, thread).await,
            _ => settled(&client.storage.threads, thread).await,
        }
        // Readers stop at the run's end, so its frames come first.
        tokio::select! {
            () = publisher.finish() => {}
            () = self.overdue.cancelled().then(|()| tokio::time::sleep(FLUSH_TIMEOUT)) => {}
        }

        let result = match result {
            Ok(Err(Fault::Run(RunError::Storage(StorageError::ClaimLost)))) => {
                return Err(RetryableError::Superseded);
            }
            Ok(result) => result,
            Err(interruption) => match interruption? {
                Interruption::Cancelled => Err(RunError::Cancelled {
                    thread: thread.into(),
                }
                .into()),
                Interruption::Overdue => Err(RunError::Stopped {
                    thread: thread.into(),
                }
                .into()),
                Interruption::Superseded => return Err(RetryableError::Superseded),
            },
        };
        let detail = result
            .as_ref()
            .map_or_else(|fault| Some(Detail::of_fault(fault)), Detail::of_success);
        let result = match attempt.settle(result, detail).await? {
            Attempted::Ended(_) => return self.over(thread).await,
            Attempted::Stopped => Ok(AttemptResult::HandedBack),
            Attempted::Busy | Attempted::Queued => Err(RetryableError::Held),
        };
        client.postgres.hand_back(token, run.losses).await?;
        result
    }

    /// A worker that froze before it claimed the thread may find it free when it wakes, and its run long over.
    fn fence(&self, token: FencingToken) -> Fence {
        let postgres = self.client.postgres.clone();
        Arc::new(move || {
            let postgres = postgres.clone();
            async move {
                postgres
                    .is_current(token)
                    .await?
                    .then_some(())
                    .ok_or(StorageError::ClaimLost.into())
            }
            .boxed()
        })
    }

    /// Passes on what readers ask for, until there is a reason to stop.
    async fn interruption(
        &self,
        token: FencingToken,
        publisher: &Publisher,
    ) -> Result<Interruption, StorageError> {
        loop {
            let expected = Some((token.epoch, publisher.modes().bits()));
            let notification = self
                .poller
                .wait_for(PollRequest {
                    run: token.run,
                    after_frame: None,
                    expected,
                })
                .await?;
            if notification.epoch != token.epoch
                || notification
                    .status
                    .is_none_or(|status| !status.is_unfinished())
            {
                return Ok(Interruption::Superseded);
            }
            if notification.is_cancelled {
                return Ok(Interruption::Cancelled);
            }
            publisher.set_modes(notification.watched);
        }
    }
}
