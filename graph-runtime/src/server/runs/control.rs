//! What any process can do to a run that is in the log: read it, end it or cancel it.

use super::poller::{PollInterval, Poller};
use super::reader::FrameReader;
use super::{RunEnd, RunStream, Watch};
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::checkpoint::{Acquired, Commit, Lease, StorageError};
use crate::server::storage::Storage;
use std::sync::Arc;
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// How often a cancel looks whether the run's owner is still there to confirm it.
const CANCEL_CHECK: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Control {
    pub storage: Storage,
    pub poller: Arc<Poller>,
}

impl Control {
    pub fn new(storage: Storage) -> Self {
        Self {
            poller: Poller::new(storage.runs.clone(), PollInterval::READER),
            storage,
        }
    }

    /// Has the run's owner publish what the reader wants. The items end early once `closing` is cancelled.
    pub async fn watch(
        &self,
        run: &RunRecord,
        reader: Watch,
        closing: &CancellationToken,
    ) -> Result<RunStream, StorageError> {
        if run.status.is_unfinished() && run.watched | reader.modes.bits() != run.watched {
            self.storage
                .runs
                .watch(run.key, reader.modes.bits())
                .await?;
        }
        Ok(self.read(run, reader, closing))
    }

    /// For a reader whose modes are watched already.
    pub fn read(&self, run: &RunRecord, reader: Watch, closing: &CancellationToken) -> RunStream {
        FrameReader::items(self.poller.clone(), closing.clone(), run, reader)
    }

    /// Returns the end that counts, which is the first.
    pub async fn end(&self, run: u64, end: RunEnd) -> Result<RunEnd, StorageError> {
        let runs = &self.storage.runs;
        if runs.end(run, end.status, end.outcome.encode()?).await? {
            return Ok(end);
        }
        let stored = runs.progress(&[run]).await?.pop();
        Ok(stored.map_or_else(RunEnd::cancelled, |run| {
            RunEnd::stored(run.status, &run.outcome)
        }))
    }

    /// Ends a run from outside its attempts.
    pub async fn give_up(&self, run: &RunRecord, end: RunEnd) -> Result<RunEnd, StorageError> {
        if run.status == RunStatus::Running && !run.is_held {
            self.evict(&run.thread).await?;
        }
        self.end(run.key, end).await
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

    /// Returns when the run has ended, and tells whether it was unfinished and has ended as cancelled.
    ///
    /// It marks the run and leaves the thread's claim alone, since that may be the next run's by then.
    pub async fn cancel(&self, run: &RunRecord) -> Result<bool, StorageError> {
        let runs = &self.storage.runs;
        if !runs.cancel_run(run.key).await? {
            return Ok(false);
        }
        while let Some(now) = runs
            .run(&run.thread, &run.id)
            .await?
            .filter(|now| now.key == run.key)
        {
            let status = match now.status {
                RunStatus::Running if now.is_held => {
                    match tokio::time::timeout(CANCEL_CHECK, self.poller.end_of(run.key)).await {
                        Ok(end) => end?.map_or(RunStatus::Cancelled, |end| end.status),
                        Err(_) => continue,
                    }
                }
                status if status.is_unfinished() => {
                    self.give_up(&now, RunEnd::cancelled()).await?.status
                }
                status => status,
            };
            return Ok(status == RunStatus::Cancelled);
        }
        Ok(true)
    }

    /// Deletes expired events, and the temporary threads whose own servers have not done so.
    pub async fn tidy(&self) {
        let Storage { runs, threads, .. } = &self.storage;
        let tidy = async {
            runs.expire_events().await?;
            for thread in runs.spent_threads(threads.lease_duration()).await? {
                if runs.first_in_line(&thread).await?.is_none() {
                    self.storage.delete_thread(&thread).await?;
                }
            }
            Ok::<_, StorageError>(())
        };
        if let Err(error) = tidy.await {
            tracing::warn!(%error, "could not delete expired events and temporary threads");
        }
    }
}
