//! Keeps Temporal in step with the run log, since no write reaches both at once.

use super::Client;
use super::workflow::RunName;
use crate::checkpoint::runs::RunRecord;
use crate::server::runs::RunInfo;
use crate::{Error, Result, RunError};
use std::time::Duration;
use temporalio_client::WorkflowExecutionStatus::{
    Canceled, Completed, Failed, Terminated, TimedOut,
};
use temporalio_client::errors::WorkflowInteractionError;

const PAGE: usize = 100;
const LONGEST_INTERVAL: Duration = Duration::from_secs(15);

impl Client {
    /// Every worker does this. What one has looked at, the others leave alone.
    pub(super) async fn keep_auditing(&self) {
        loop {
            tokio::time::sleep(
                self.lease()
                    .min(LONGEST_INTERVAL)
                    .mul_f64(0.5 + fastrand::f64() / 2.0),
            )
            .await;
            self.control.tidy().await;
            if let Err(error) = self.audit().await {
                tracing::warn!(%error, "could not compare the run log with Temporal");
            }
        }
    }

    async fn audit(&self) -> Result<()> {
        let queue = Some(self.queue());
        let mut after_key = 0;
        loop {
            let due = self
                .postgres
                .due_for_audit(self.lease(), after_key, PAGE)
                .await?;
            let Some(last) = due.last() else {
                return Ok(());
            };
            after_key = last.key;
            let own = due
                .into_iter()
                .filter(|run| RunInfo::decode(&run.info).queue == queue);
            // One at a time, since Temporal may be slow for having too much to do.
            for run in own {
                if self.postgres.begin_audit(self.lease(), run.key).await?
                    && let Err(error) = self.check(&run).await
                {
                    self.postgres.undo_audit(run.key).await?;
                    return Err(error);
                }
            }
        }
    }

    async fn check(&self, run: &RunRecord) -> Result<()> {
        match self
            .workflow(run)
            .describe(Default::default())
            .await
            .map(|workflow| workflow.status())
        {
            // Its client died or could not reach Temporal, or Temporal has lost its data.
            Err(WorkflowInteractionError::NotFound(_)) => self.start_workflow(run).await?,
            Err(error) => return Err(error.into()),
            Ok(Canceled | Terminated) => {
                self.cancel(&RunName::of(run)).await?;
            }
            Ok(status @ (Completed | Failed | TimedOut)) => {
                // Most likely the run has ended too, since it was read.
                let now = self.runs().run(&run.thread, &run.id).await?;
                if now.is_some_and(|now| now.key == run.key && now.status.is_unfinished()) {
                    let source = Error::msg(format_args!(
                        "its workflow ended as {status:?} without it; do all workers of the queue use one database?"
                    ));
                    self.fail(run, RunError::Setup { source }.into()).await?;
                }
            }
            Ok(_) => {}
        }
        Ok(())
    }
}
