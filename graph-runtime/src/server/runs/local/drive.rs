//! A run's task: attempts until the run ends, is left to another process, or the server stops.

use super::{ActiveRun, Local};
use crate::backoff::Backoff;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::{AttemptStart, RunStatus};
use crate::server::budget::Reservation;
use crate::server::runs::attempt::Attempt;
use crate::server::runs::{Admitted, Attempted, ErrorBody, Fault, RunEnd};
use futures_util::FutureExt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tracing::instrument::WithSubscriber;

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(20), Duration::from_secs(1));
/// After this many errors in a row, the run is left for a later sweep.
const STORAGE_TRIES: u32 = 8;

impl Local {
    /// `admitted` is `None` for a run that another process accepted.
    pub(super) fn spawn(self: Arc<Self>, run: Arc<ActiveRun>, admitted: Option<Admitted>) {
        let tasks = self.tasks.clone();
        let runtime = self.runtime.clone();
        let task = async move {
            let is_adopted = admitted.is_none();
            let slot = admitted.as_ref().map(|admitted| admitted.slot.clone());
            // A run that lost its task would block its thread.
            let end = match AssertUnwindSafe(self.drive(&run, admitted))
                .catch_unwind()
                .await
            {
                Ok(end) => end,
                Err(_) => {
                    self.fail(&run, ErrorBody::new("InternalError", "the run panicked"))
                        .await
                }
            };
            let end = end.unwrap_or_else(|error| {
                tracing::error!(run = run.id, %error, "a run is left unfinished");
                RunEnd::for_now("StorageError", "the database cannot be reached")
            });
            let has_ended = !end.status.is_unfinished();
            // Before the readers learn of the end, since their next request may follow at once.
            drop(slot);
            self.leave(&run, end);
            if is_adopted && has_ended {
                Box::pin(self.adopt_next(&run.thread)).await;
            }
        };
        tasks.spawn_on(Box::pin(task).with_current_subscriber(), &runtime);
    }

    async fn drive(
        &self,
        run: &ActiveRun,
        admitted: Option<Admitted>,
    ) -> Result<RunEnd, StorageError> {
        let memory = admitted.as_ref().map(|admitted| admitted.memory.clone());
        let exposes_errors = admitted
            .as_ref()
            .map(|admitted| admitted.spec.exposure.errors);
        let mut attempted = match admitted {
            Some(admitted) => self.first_attempt(run, admitted).await,
            None => Box::pin(self.take_up(run)).await,
        };
        let mut retries = 0;
        let mut errors = 0;
        loop {
            errors = if attempted.is_err() { errors + 1 } else { 0 };
            let turn = match attempted {
                Ok(Attempted::Ended(end)) => return Ok(end),
                Ok(Attempted::HandedBack) => return self.stop(run).await,
                Ok(Attempted::Unfit(fault)) => {
                    return self.pass_over(run, fault, exposes_errors).await;
                }
                // A sweep finds it again, if its owner goes away.
                Ok(Attempted::Held | Attempted::Queued(_)) if !run.starter.has_readers() => {
                    return Ok(RunEnd::for_elsewhere());
                }
                Err(error) if errors == STORAGE_TRIES => return Err(error),
                Ok(Attempted::Queued(behind)) => Some(behind),
                Ok(Attempted::Held | Attempted::Suspect) | Err(_) => None,
            };
            let delay = BACKOFF.delay(retries);
            retries += u32::from(turn.is_none());
            Box::pin(self.wait(run, turn, delay, memory.as_deref())).await;
            attempted = Box::pin(self.next_attempt(run)).await;
        }
    }

    /// The attempt that the run's admission began, if it did.
    async fn first_attempt(
        &self,
        run: &ActiveRun,
        admitted: Admitted,
    ) -> Result<Attempted, StorageError> {
        let Admitted {
            record,
            asked,
            spec,
            checked,
            claimed,
            ..
        } = admitted;
        if record.status == RunStatus::Pending {
            drop((spec, checked, claimed));
            return match record.behind {
                Some(other) => Ok(Attempted::Queued(other)),
                None => Box::pin(self.next_attempt(run)).await,
            };
        }
        let attempt = Attempt {
            host: &self.host,
            run: &record,
            spec: &spec,
            asked,
            is_first: true,
            losses: 0,
            starter: Some(&run.starter),
            claimed: Arc::new(claimed.into()),
        };
        attempt
            .make(AttemptStart::new(&record, None), checked)
            .await
    }

    pub(super) async fn next_attempt(&self, run: &ActiveRun) -> Result<Attempted, StorageError> {
        self.hand_back(run).await?;
        if run.starter.cancel.is_cancelled() {
            self.control().storage.runs.cancel_run(run.key).await?;
        } else if self.stopping.is_cancelled() {
            return Ok(Attempted::HandedBack);
        }
        self.host
            .attempt_for(&run.thread, &run.id, Some(&run.starter))
            .await
    }

    /// Gives up the hold of an attempt that could not do so itself.
    pub(super) async fn hand_back(&self, run: &ActiveRun) -> Result<(), StorageError> {
        let hold = *run.starter.hold.lock();
        if let Some((token, losses)) = hold {
            self.control().storage.runs.hand_back(token, losses).await?;
            *run.starter.hold.lock() = None;
        }
        Ok(())
    }

    /// Waits until the run `behind` has ended, or for `delay` if there is none, unless there is news of the run itself.
    /// Its request is not in memory meanwhile.
    async fn wait(
        &self,
        run: &ActiveRun,
        behind: Option<u64>,
        delay: Duration,
        memory: Option<&Reservation>,
    ) {
        let turn = async {
            let parsed = memory.map(Reservation::set_aside);
            match behind.map(|other| (other, self.find(other))) {
                Some((_, Some(other))) => other.left.cancelled().await,
                Some((other, None)) if self.turns.end_of(other).await.is_ok() => {}
                _ => tokio::time::sleep(delay).await,
            }
            if let Some(parsed) = parsed {
                parsed.take_back().await;
            }
        };
        // A cancelled run has to wait for its owner, even through a shutdown.
        let is_cancelled = run.starter.cancel.is_cancelled();
        tokio::select! {
            () = turn => {}
            () = run.starter.cancel.cancelled(), if !is_cancelled => {}
            () = self.stopping.cancelled(), if !is_cancelled => {}
            Ok(_) = self.host.poller.end_of(run.key) => {}
        }
    }

    async fn stop(&self, run: &ActiveRun) -> Result<RunEnd, StorageError> {
        if self.control().storage.runs.is_durable() {
            return Ok(RunEnd::for_shutdown());
        }
        let lost = "the server is shutting down, and the run is lost with it";
        self.fail(run, ErrorBody::new("ServerShuttingDown", lost))
            .await
    }

    /// A run that this server accepted fails, since its caller would otherwise never learn why it does not run. Any
    /// other waits for a build that can read it, such as the one that accepted it.
    async fn pass_over(
        &self,
        run: &ActiveRun,
        fault: Fault,
        exposes_errors: Option<bool>,
    ) -> Result<RunEnd, StorageError> {
        if let Some(exposes_errors) = exposes_errors {
            return self
                .fail(run, fault.into_failure(&run.id, exposes_errors))
                .await;
        }
        tracing::warn!(run = run.id, error = %fault, "a run waits for a build that can read it; cancel it to free its thread");
        self.passed_over.lock().insert(run.key, Instant::now());
        Ok(RunEnd::for_elsewhere())
    }

    async fn fail(&self, run: &ActiveRun, failure: ErrorBody) -> Result<RunEnd, StorageError> {
        self.control().end(run.key, RunEnd::failed(failure)).await
    }
}
