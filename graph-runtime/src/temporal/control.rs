//! Tells Temporal of what happens to a run in the run log: that it is there, has its turn, or has ended.
//!
//! The log is the truth. A workflow only gets a run attempted, so starting or waking one again does no harm.

use super::Client;
use super::detail::Detail;
use super::workflow::{AttemptInput, GraphRun, RunName};
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::server::runs::{Fault, RunEnd};
use crate::{Error, RunError};
use std::time::Duration;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowStartError};
use temporalio_client::tonic::Code;
use temporalio_client::{WorkflowHandle, WorkflowIdReusePolicy, WorkflowStartOptions};

/// How long a caller is kept waiting for Temporal. The call goes on without it, and the audit follows that.
const CALL_TIMEOUT: Duration = Duration::from_secs(2);

fn workflow_id(run: &RunRecord) -> String {
    format!("graph-run-{:032x}", run.token)
}

impl Client {
    pub(super) fn workflow(
        &self,
        run: &RunRecord,
    ) -> WorkflowHandle<temporalio_client::Client, GraphRun> {
        self.temporal.get_workflow_handle(workflow_id(run))
    }

    /// A run has one workflow, however often this is called.
    pub(super) async fn start_workflow(&self, run: &RunRecord) -> Result<(), WorkflowStartError> {
        let input = AttemptInput {
            run: RunName::of(run),
            lease: self.lease(),
            heartbeat_timeout: self.heartbeat_timeout,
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
    pub(super) async fn hand_over(&self, run: RunRecord, is_new: bool) {
        let client = self.clone();
        let handing = tokio::spawn(async move {
            match client.start_workflow(&run).await {
                Ok(()) => {}
                Err(WorkflowStartError::Rpc(status)) if is_new && is_refusal(status.code()) => {
                    let source =
                        Error::msg(format_args!("Temporal refused it: {}", status.message()));
                    if let Err(error) = client.fail(&run, RunError::Setup { source }.into()).await {
                        tracing::warn!(run = run.id, %error, "could not end a run that Temporal refused");
                    }
                }
                Err(error) => {
                    tracing::warn!(run = run.id, %error, "a run waits until Temporal can be reached")
                }
            }
        });
        tokio::time::timeout(CALL_TIMEOUT, handing).await.ok();
    }

    pub(super) async fn fail(&self, run: &RunRecord, fault: Fault) -> Result<(), StorageError> {
        let detail = Detail::of(Err(&fault));
        let mut end = RunEnd::failed(fault.into_failure(&run.id, false));
        end.outcome.detail = detail;
        self.control.give_up(run, end).await?;
        self.wake_next(&run.thread).await
    }

    /// Tells the thread's next run that its turn has come.
    pub(super) async fn wake_next(&self, thread: &str) -> Result<(), StorageError> {
        let next = self.runs().first_in_line(thread).await?;
        if let Some(next) = next.filter(|next| next.status == RunStatus::Pending) {
            self.wake(&next).await;
        }
        Ok(())
    }

    /// A workflow that misses this wakes by itself, only later.
    async fn wake(&self, run: &RunRecord) {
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
        let Some(run) = self.runs().run(thread, id).await? else {
            return Ok(false);
        };
        let is_cancelled = self.control.cancel(&run).await?;
        if is_cancelled {
            // No attempt may have been there to end its workflow, and to wake the next.
            self.wake(&run).await;
            self.wake_next(thread).await?;
        }
        Ok(is_cancelled)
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
