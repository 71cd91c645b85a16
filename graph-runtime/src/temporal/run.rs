//! A run on the workers, to wait for or cancel.

use super::Client;
use super::detail::Detail;
use super::workflow::RunName;
use crate::checkpoint::StorageError;
use crate::checkpoint::runs::RunStatus;
use crate::engine::hosting::HistoryReader;
use crate::server::runs::{RETRY, RunEnd, StoredOutcome};
use crate::{Definition, Error, Outcome, RunError};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// One run of a [`RemoteThread`](super::RemoteThread). The run goes on whether or not a handle is kept.
pub struct RemoteRun<G> {
    client: Client,
    name: RunName,
    graph: PhantomData<fn() -> G>,
}

impl<G> Clone for RemoteRun<G> {
    fn clone(&self) -> Self {
        Self {
            client: self.client.clone(),
            name: self.name.clone(),
            graph: PhantomData,
        }
    }
}

impl<G> fmt::Debug for RemoteRun<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteRun")
            .field("thread", &self.name.thread)
            .field("id", &self.name.id)
            .finish()
    }
}

impl<G: Definition> RemoteRun<G> {
    pub(super) fn new(client: Client, name: RunName) -> Self {
        Self {
            client,
            name,
            graph: PhantomData,
        }
    }

    /// The request id, or the one made in its place. [`RemoteThread::run`](super::RemoteThread::run) takes it.
    pub fn id(&self) -> &str {
        &self.name.id
    }

    /// Waits for the run's end, also through outages, and returns what a local thread would. It can be called
    /// again, from any process, for as long as the thread keeps the checkpoint that the run ended at.
    pub async fn wait(&self) -> Result<Outcome<G::Output>, RunError> {
        let RunName { thread, id } = &self.name;
        let not_found = || RunError::RunNotFound {
            thread: thread.clone(),
            run: id.clone(),
        };
        let run =
            retry_while_unreachable(|| async { Ok(self.client.runs().run(thread, id).await?) });
        let run = run.await?.ok_or_else(not_found)?;
        let RunEnd {
            status, outcome, ..
        } = match run.status.is_unfinished() {
            true => self.wait_for_end(run.key).await?.ok_or_else(not_found)?,
            false => RunEnd::stored(run.status, &run.outcome),
        };
        if status == RunStatus::Cancelled {
            return Err(RunError::Cancelled {
                thread: thread.clone(),
            });
        }
        let StoredOutcome {
            checkpoint,
            failure,
            detail,
        } = outcome;
        let detail = detail.and_then(|detail| serde_json::from_value::<Detail>(detail).ok());
        if let Some(pause) = detail.map_or(Ok(None), |detail| detail.into_pause(checkpoint))? {
            return Ok(Outcome::Paused(pause));
        }
        match (status, checkpoint, failure) {
            (RunStatus::Done, Some(_), _) => {
                let history = || {
                    HistoryReader::<G>::new(
                        self.client.storage().threads.clone(),
                        thread.clone(),
                        checkpoint,
                    )
                };
                Ok(Outcome::Done(G::output(Arc::new(
                    retry_while_unreachable(|| history().state()).await?.values,
                ))))
            }
            (.., Some(failure)) => Err(RunError::Setup {
                source: Error::msg(failure.message),
            }),
            _ => Err(StorageError::Invalid(format!(
                "the outcome of run `{id}` is not one that a worker wrote"
            ))
            .into()),
        }
    }

    /// A wrong task queue or database would otherwise look like a long run.
    async fn wait_for_end(&self, key: u64) -> Result<Option<RunEnd>, StorageError> {
        let client = &self.client;
        if let Ok(end) =
            tokio::time::timeout(client.lease(), client.control.poller.end_of(key)).await
        {
            return end;
        }
        if let Ok(Some(first)) = client.runs().first_in_line(&self.name.thread).await
            && (first.key, first.epoch) == (key, 0)
        {
            tracing::warn!(
                run = self.name.id,
                queue = client.queue(),
                "no worker has taken the run; does one with its graph and a free slot use this queue and database?"
            );
        }
        client.control.poller.end_of(key).await
    }

    /// Stops the run, queued or running, and returns when it has ended. False if it ended in some other way.
    pub async fn cancel(&self) -> Result<bool, RunError> {
        Ok(self.client.cancel(&self.name).await?)
    }
}

/// The run is not affected by an outage, so its caller should not be told that it failed.
async fn retry_while_unreachable<T, F: Future<Output = Result<T, RunError>>>(
    read: impl Fn() -> F,
) -> Result<T, RunError> {
    loop {
        match read().await {
            Err(RunError::Storage(StorageError::Unreachable(_))) => tokio::time::sleep(RETRY).await,
            result => return result,
        }
    }
}
