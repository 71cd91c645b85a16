//! What any process can do to a run that is in the run log: hand it to Temporal, wait for it, end it or cancel it.
//!
//! The log is the truth. A workflow only gets a run attempted, so starting or waking one again does no harm.

use super::Client;
use super::detail::Detail;
use super::workflow::{AttemptInput, GraphRun, RunName};
use crate::backend::postgres::dispatch::{Dispatch, Notification, PollRequest};
use crate::checkpoint::runs::RunStatus;
use crate::checkpoint::{Acquired, Commit, Lease, StorageError};
use crate::server::runs::{Fault, StoredOutcome};
use crate::{Error, RunError};
use std::time::Duration;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::tonic::Code;
use temporalio_client::{WorkflowHandle, WorkflowIdReusePolicy, WorkflowStartOptions};

/// How long a caller is kept waiting for Temporal. The call goes on without it, and the audit follows that.
const CALL_TIMEOUT: Duration = Duration::from_secs(2);
/// How often a cancel looks whether the run's worker is still there to confirm it.
const CANCEL_CHECK: Duration = Duration::from_secs(1);

fn workflow_id(run: &Dispatch) -> String {
    format!("graph-run-{:032x}", run.unique_id)
}

impl Client {
    pub(super) fn workflow(
        &self,
        run: &Dispatch,
    ) -> WorkflowHandle<temporalio_client::Client, GraphRun> {
        self.temporal.get_workflow_handle(workflow_id(run))
    }

    /// A run has one workflow, however often this is called.
    pub(super) async fn start_workflow(&self, run: &Dispatch) -> Result<(), WorkflowStartError> {
        let input = AttemptInput {
            run: RunName::of(run),
            lease: self.lease(),
            refusals: 0,
        };
        let options = WorkflowStartOptions::new(&*self.task_queue, workflow_id(run))
            .id_reuse_policy(WorkflowIdReusePolicy::RejectDuplicate);
        match self
            .temporal
            .start_workflow(GraphRun::run, input, options.build())
            .await
        {
            Ok(_) | Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(()),
            Err(error) => Err(error),
        }
    }

    /// If Temporal is out of reach, the run waits in the log for the audit. A new run that it refuses has failed.
    pub(super) async fn hand_over(&self, run: Dispatch, is_new: bool) {
        let client = self.clone();
        let handing = tokio::spawn(async move {
            match client.start_workflow(&run).await {
                Ok(()) => {}
                Err(WorkflowStartError::Rpc(status)) if is_new && is_refusal(status.code()) => {
                    let source =
                        Error::msg(format_args!("Temporal refused it: {}", status.message()));
                    if let Err(error) = client.fail(&run, RunError::Setup { source }).await {
                        tracing::warn!(run = run.record.id, %error, "could not end a run that Temporal refused");
                    }
                }
                Err(error) => {
                    tracing::warn!(run = run.record.id, %error, "a run waits until Temporal can be reached")
                }
            }
        });
        tokio::time::timeout(CALL_TIMEOUT, handing).await.ok();
    }

    pub(super) async fn wait_for_end(&self, run: i64) -> Result<Notification, StorageError> {
        self.poller
            .wait_for(PollRequest {
                run,
                after_frame: None,
                expected: None,
            })
            .await
    }

    pub(super) async fn fail(&self, run: &Dispatch, error: RunError) -> Result<(), StorageError> {
        let fault = Fault::Run(error);
        let detail = Some(Detail::of_fault(&fault));
        let failure = Some(fault.into_failure(&run.record.id, false));
        self.end(
            run,
            RunStatus::Failed,
            StoredOutcome {
                failure,
                detail,
                ..StoredOutcome::default()
            },
        )
        .await
    }

    pub(super) async fn end_as_cancelled(&self, run: &Dispatch) -> Result<(), StorageError> {
        self.end(run, RunStatus::Cancelled, StoredOutcome::default())
            .await
    }

    async fn end(
        &self,
        run: &Dispatch,
        status: RunStatus,
        outcome: StoredOutcome,
    ) -> Result<(), StorageError> {
        if run.epoch > 0 && !run.is_held {
            self.evict(&run.record.thread).await?;
        }
        self.storage
            .runs
            .end(
                &run.record.thread,
                &run.record.id,
                status,
                outcome.encode()?,
            )
            .await?;
        self.wake_next(&run.record.thread).await
    }

    /// A claim that has lapsed is good until it is taken, and its owner may only be frozen.
    async fn evict(&self, thread: &str) -> Result<(), StorageError> {
        match Lease::acquire(self.storage.threads.clone(), thread, false, false).await? {
            Acquired::Granted(lease, _) => {
                lease
                    .commit(&Commit {
                        release: true,
                        ..Commit::default()
                    })
                    .await
            }
            Acquired::Busy | Acquired::Missing => Ok(()),
        }
    }

    /// Tells the thread's next run that its turn has come.
    pub(super) async fn wake_next(&self, thread: &str) -> Result<(), StorageError> {
        let next = self.postgres.first_in_line(thread).await?;
        if let Some(next) = next.filter(|next| next.record.status == RunStatus::Pending) {
            self.wake(&next).await;
        }
        Ok(())
    }

    /// A workflow that misses this wakes by itself, only later.
    async fn wake(&self, run: &Dispatch) {
        let workflow = self.workflow(run);
        let waking = tokio::spawn(async move {
            match workflow
                .signal(GraphRun::wake, (), Default::default())
                .await
            {
                Ok(()) | Err(WorkflowInteractionError::NotFound(_)) => {}
                Err(error) => tracing::warn!(%error, "could not wake a queued run"),
            }
        });
        tokio::time::timeout(CALL_TIMEOUT, waking).await.ok();
    }

    /// Returns when the run has ended, and tells whether it was unfinished and has ended as cancelled.
    pub(super) async fn cancel(
        &self,
        RunName { thread, id }: &RunName,
    ) -> Result<bool, StorageError> {
        if !self.postgres.mark_cancelled(thread, id).await? {
            return Ok(false);
        }
        let Some(run) = self.postgres.dispatch(thread, id).await? else {
            return Ok(false);
        };
        if run.epoch == 0 {
            self.end_as_cancelled(&run).await?;
            self.wake(&run).await;
        }
        let is_deserted = |run: &Dispatch| run.record.status.is_unfinished() && !run.is_held;
        loop {
            if let Ok(notification) =
                tokio::time::timeout(CANCEL_CHECK, self.wait_for_end(run.key)).await
            {
                return Ok(notification?
                    .status
                    .is_none_or(|status| status == RunStatus::Cancelled));
            }
            if let Some(run) = self
                .postgres
                .dispatch(thread, id)
                .await?
                .filter(is_deserted)
            {
                self.end_as_cancelled(&run).await?;
            }
        }
    }
}

/// Whether asking again would get the same answer.
fn is_refusal(code: Code) -> bool {
    use Code::*;
    matches!(
        code,
        InvalidArgument | NotFound | PermissionDenied | Unauthenticated
    )
}
