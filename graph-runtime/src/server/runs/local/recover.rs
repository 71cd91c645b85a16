//! Takes up runs that were accepted and that nobody runs.

use super::Local;
use crate::checkpoint::runs::OpenRun;
use crate::checkpoint::{Status, StorageError};
use crate::server::runs::broadcast::Broadcast;
use crate::server::runs::{RunInfo, RunSpec};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// How often the log is searched for the runs of a replica that has died, and how old they must be.
const SWEEP: Duration = Duration::from_secs(20);

impl Local {
    /// Adopts every unfinished run now, and stray ones from then on.
    pub(super) async fn recover(self: &Arc<Self>) -> Result<(), StorageError> {
        for run in self.storage.runs.unfinished().await? {
            self.adopt(run).await?;
        }
        let local = Arc::downgrade(self);
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(SWEEP).await;
                let Some(local) = local.upgrade().filter(|local| !local.stop.load(Relaxed)) else {
                    return;
                };
                if let Err(error) = local.sweep().await {
                    tracing::warn!(%error, "could not search for stray runs");
                }
            }
        });
        Ok(())
    }

    async fn sweep(self: &Arc<Self>) -> Result<(), StorageError> {
        for run in self.storage.runs.unfinished().await? {
            let is_old = run.updated_at.elapsed().is_ok_and(|age| age > SWEEP);
            if is_old && self.find(&run.thread, &run.id).is_none() {
                let thread = self.storage.threads.info(&run.thread).await?;
                if thread.is_none_or(|thread| thread.status != Status::Running) {
                    self.adopt(run).await?;
                }
            }
        }
        Ok(())
    }

    /// A run of another graph is left to the servers that have it, and so is one that a later release wrote. A run
    /// on a queue is left to its workers.
    async fn adopt(self: &Arc<Self>, run: OpenRun) -> Result<(), StorageError> {
        let Some(record) = self.storage.runs.run(&run.thread, &run.id).await? else {
            return Ok(());
        };
        let info = RunInfo::decode(&record.info);
        if info.queue.is_some() || self.graphs.get(&info.graph).is_none() {
            return Ok(());
        }
        match self
            .storage
            .runs
            .spec(&record.thread, &record.id)
            .await?
            .map(|bytes| RunSpec::decode(&bytes))
        {
            // Nobody waits for it here. Its events are not kept either, since their ids would start over.
            Some(Ok(spec)) if self.graphs.get(&spec.graph).is_some() => {
                let run = self.enter(record, Broadcast::new(None), true);
                self.clone().spawn(
                    run,
                    RunSpec {
                        is_awaited: false,
                        ..spec
                    },
                    None,
                    None,
                );
            }
            Some(Err(error)) => {
                tracing::error!(run = record.id, %error, "a run cannot be taken up; cancel it to free its thread")
            }
            _ => {}
        }
        Ok(())
    }
}
