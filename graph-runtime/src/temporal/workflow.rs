//! All that Temporal sees of a run: one workflow, which has workers attempt the run until it is over.
//!
//! A workflow that is under way is replayed by whichever release is deployed, so a change to the order of its
//! commands needs a new workflow name.

use super::offer::WorkerState;
use crate::backoff::Backoff;
use crate::checkpoint::runs::RunRecord;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use std::time::Duration;
use temporalio_client::RetryPolicy;
use temporalio_sdk::activities::{ActivityContext, ActivityError, activities};
use temporalio_sdk::workflows::{select, workflow, workflow_methods};
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, CancellableFuture, SyncWorkflowContext,
    WorkflowCancellationToken, WorkflowContext, WorkflowResult, WorkflowTermination,
};

/// Temporal wants a limit. Heartbeats are what detects a lost attempt.
const LONGEST_ATTEMPT: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);
const FIRST_RETRY: Duration = Duration::from_millis(50);
/// A queued run is woken when its turn comes. It looks for itself only in case that signal is lost.
const MAX_QUEUE_BACKOFF: Duration = Duration::from_secs(120);
/// Enough for a rolling deploy to offer the run to a worker that has its graph.
const MAX_REFUSALS: u32 = 20;
const CANCEL_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_HISTORY_EVENTS: u32 = 500;
const HEARTBEATS_PER_TIMEOUT: u32 = 5;
const RETRIES_PER_LEASE: u32 = 5;

/// Names a run in the run log.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RunName {
    pub thread: String,
    pub id: String,
}

impl RunName {
    pub(super) fn of(run: &RunRecord) -> Self {
        Self {
            thread: run.thread.clone(),
            id: run.id.clone(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AttemptInput {
    pub run: RunName,
    pub lease: Duration,
    /// How long a worker may be silent before it counts as lost, if not for the lease.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heartbeat_timeout: Option<Duration>,
    /// How many times in a row a worker has refused the run.
    pub refusals: u32,
}

impl AttemptInput {
    fn heartbeat_timeout(&self) -> Duration {
        self.heartbeat_timeout.unwrap_or(self.lease)
    }

    pub fn is_last_offer(&self) -> bool {
        self.refusals >= MAX_REFUSALS
    }
}

/// What came of an attempt. The run's own outcome is in the run log.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttemptResult {
    Over,
    /// An earlier run on the thread is unfinished.
    NotYet,
    /// The worker does not have the graph, or cannot read the run or its thread.
    Refused,
    /// The worker is shutting down.
    HandedBack,
}

/// How long Temporal waits, at most, before it offers a run again.
fn retry_interval(lease: Duration) -> Duration {
    lease / RETRIES_PER_LEASE
}

#[workflow]
#[derive(Default)]
pub struct GraphRun {
    is_woken: bool,
}

#[workflow_methods]
impl GraphRun {
    #[run(name = "GraphRun")]
    pub async fn run(
        cx: &mut WorkflowContext<Self>,
        mut input: AttemptInput,
    ) -> WorkflowResult<()> {
        // Without jitter, since a workflow must replay the same way.
        let backoff = Backoff::new(input.lease, MAX_QUEUE_BACKOFF);
        let mut waits = 0;
        while !cx.cancellation_token().is_cancelled() {
            if cx.history_length() > MAX_HISTORY_EVENTS {
                cx.continue_as_new(input.clone(), Default::default())?;
            }
            cx.state_mut(|run| run.is_woken = false);
            let delay = match cx
                .execute_activity(Activities::attempt, input.clone(), retried(&input))
                .await
            {
                Ok(AttemptResult::Over) => return Ok(()),
                Ok(AttemptResult::HandedBack) => {
                    input.refusals = 0;
                    continue;
                }
                Ok(AttemptResult::NotYet) => {
                    waits += 1;
                    backoff.delay(waits)
                }
                Ok(AttemptResult::Refused) => {
                    input.refusals += 1;
                    retry_interval(input.lease)
                }
                Err(ActivityExecutionError::Cancelled(_)) => break,
                Err(error) => return Err(error.into()),
            };
            let mut timer = std::pin::pin!(cx.timer(delay));
            select! {
                _ = timer => {}
                _ = cx.wait_condition(|run| run.is_woken) => timer.cancel(),
            }
        }
        // Someone cancelled the workflow in Temporal itself. If no worker has a slot to pass that on, the audit does.
        // A local activity would need none, but the SDK can lose those when it caches no workflows.
        let options = ActivityOptions::with_schedule_to_close_timeout(CANCEL_TIMEOUT)
            .cancellation_token(WorkflowCancellationToken::new());
        cx.execute_activity(Activities::cancel, input.run, options.build())
            .await
            .ok();
        Err(WorkflowTermination::cancelled())
    }

    /// The run's turn has come, or it has been cancelled.
    #[signal]
    pub fn wake(&mut self, _: &mut SyncWorkflowContext<Self>, _input: ()) {
        self.is_woken = true;
    }
}

/// Retries add nothing to the history. They have no limit here, since the attempts count their own losses.
fn retried(input: &AttemptInput) -> ActivityOptions {
    let retries = RetryPolicy::builder()
        .initial_interval(FIRST_RETRY)
        .maximum_interval(retry_interval(input.lease).max(FIRST_RETRY));
    ActivityOptions::with_start_to_close_timeout(LONGEST_ATTEMPT)
        .heartbeat_timeout(input.heartbeat_timeout())
        .retry_policy(retries.build())
        .build()
}

pub struct Activities {
    pub state: Arc<WorkerState>,
    /// Where nodes run. They cannot hold up the SDK, which has a thread of its own.
    pub runtime: tokio::runtime::Handle,
}

#[activities]
impl Activities {
    /// It takes no notice of Temporal's cancellation, which also follows an outage of Temporal. For as long as
    /// the attempt owns its thread, it is the one to go on.
    #[activity(name = "attempt")]
    pub async fn attempt(
        self: Arc<Self>,
        cx: ActivityContext,
        input: AttemptInput,
    ) -> Result<AttemptResult, ActivityError> {
        let interval = input.heartbeat_timeout() / HEARTBEATS_PER_TIMEOUT;
        let mut attempt = self.runtime.spawn(self.state.clone().attempt(input));
        loop {
            match tokio::time::timeout(interval, &mut attempt).await {
                Ok(result) => return Ok(result??),
                Err(_) => cx.record_heartbeat(()).await?,
            }
        }
    }

    #[activity(name = "cancel")]
    pub async fn cancel(
        self: Arc<Self>,
        _cx: ActivityContext,
        run: RunName,
    ) -> Result<(), ActivityError> {
        let client = self.state.client.clone();
        Ok(self
            .runtime
            .spawn(async move { client.cancel(&run).await })
            .await?
            .map(drop)?)
    }
}
