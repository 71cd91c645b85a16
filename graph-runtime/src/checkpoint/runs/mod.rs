//! The run log: which runs a server has accepted, who is working on each, and how each ended.
//!
//! A backend needs it only to be served. The log stores and compares; the server decides what to do with a run.

mod events;
mod record;
mod search;

pub use events::{EventBatch, RunProgress};
pub use record::{Admission, AttemptStart, FencingToken, NewRun, OpenRun, RunRecord, RunStatus};
pub(crate) use record::{check_ending, check_run_name};
pub(crate) use search::{Candidate, scan_threads};
pub use search::{ThreadOrder, ThreadSearch, ThreadStatus};

use super::{Checkpointer, Head, Metadata, Owner, StorageError, When};
use async_trait::async_trait;
use bytes::Bytes;
use std::time::Duration;

/// Storage for runs, beside their threads.
///
/// A run is named by its thread and its id, or by its key. Its thread need not exist. Deleting a thread deletes its
/// ended runs, and deleting a run deletes its events.
///
/// The runs of a thread take turns in the order of their keys. A run is worked on in *attempts*, which its *epoch*
/// counts. Check an implementation with [`check_run_log`](crate::testing::check_run_log).
#[async_trait]
pub trait RunLog: Checkpointer {
    /// Adds a run, durably. Admissions to one thread are atomic across processes, and get rising keys.
    async fn admit(&self, run: &NewRun) -> Result<Admission, StorageError>;

    /// All the writes that start a run, for a backend that can make them one:
    ///
    /// 1. With `new_thread`, make the run's thread with that metadata. If it exists, do nothing and answer `None`.
    /// 2. [Admit](Self::admit) the run.
    /// 3. If that began its first attempt, or the thread is new, [claim](Checkpointer::claim) the thread for `owner`.
    ///    Give its head if the claim is granted. This step may be left out.
    ///
    /// The default makes the first two in turn.
    async fn admit_and_claim(
        &self,
        run: &NewRun,
        new_thread: Option<&Metadata>,
        _owner: Owner,
    ) -> Result<Option<(Admission, Option<Head>)>, StorageError> {
        if let Some(metadata) = new_thread
            && self
                .label(&run.thread, metadata, When::IfAbsent)
                .await?
                .is_none()
        {
            return Ok(None);
        }
        Ok(Some((self.admit(run).await?, None)))
    }

    /// Reads one run.
    async fn run(&self, thread: &str, id: &str) -> Result<Option<RunRecord>, StorageError>;

    /// The thread's runs that have one of these statuses, or all if none is given. Newest first.
    async fn runs(
        &self,
        thread: &str,
        statuses: &[RunStatus],
        offset: usize,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError>;

    /// The thread's oldest unfinished run.
    async fn first_in_line(&self, thread: &str) -> Result<Option<RunRecord>, StorageError>;

    /// The unfinished runs of all threads, oldest first.
    async fn unfinished(&self) -> Result<Vec<OpenRun>, StorageError>;

    /// The run's [`NewRun::spec`], until it has ended.
    async fn spec(&self, run: u64) -> Result<Option<Bytes>, StorageError>;

    /// Begins the next attempt, if the run is unfinished, not cancelled, and still has the epoch that was `seen`.
    ///
    /// The run is then running, and [held](RunRecord::is_held) for one lease. It has one more [loss](RunRecord::losses)
    /// than was seen, since an attempt that is lost cannot say so.
    async fn begin(&self, seen: &RunRecord) -> Result<Option<AttemptStart>, StorageError>;

    /// Ends the attempt's hold and sets the run's losses, unless a later attempt has begun.
    async fn hand_back(&self, attempt: FencingToken, losses: u64) -> Result<(), StorageError>;

    /// Marks the run as [cancelled](RunRecord::is_cancelled), and tells whether it is unfinished.
    async fn cancel_run(&self, run: u64) -> Result<bool, StorageError>;

    /// Ends the run, and drops its spec. The first end stands, and only the call that made it may answer true.
    ///
    /// It must be durable unless the status is done or paused. Those follow a durable commit of the thread, from
    /// which another attempt comes to the same end.
    async fn end(&self, run: u64, status: RunStatus, outcome: Bytes) -> Result<bool, StorageError>;

    /// Removes one ended run, or all of the thread's ended runs.
    async fn forget(&self, thread: &str, id: Option<&str>) -> Result<(), StorageError>;

    /// Adds these bits to what is [watched](RunRecord::watched) of an unfinished run.
    async fn watch(&self, run: u64, modes: u8) -> Result<(), StorageError>;

    /// Stores a batch of events, unless the run has ended or a later attempt has begun. It need not be durable.
    async fn append_events(
        &self,
        attempt: FencingToken,
        batch: &EventBatch,
    ) -> Result<(), StorageError>;

    /// How each of these runs stands, in any order. Those that do not exist are left out.
    async fn progress(&self, runs: &[u64]) -> Result<Vec<RunProgress>, StorageError>;

    /// For each run and event id, the bytes of the first batches that end after that event, in order. That is at
    /// least one if there is any, and should stop after some 256 KB.
    async fn events(&self, after: &[(u64, u64)]) -> Result<Vec<Vec<Bytes>>, StorageError>;

    /// Removes the batches of events whose lifetime is over.
    async fn expire_events(&self) -> Result<(), StorageError>;

    /// The threads of [temporary](NewRun::is_temporary) runs that ended at least `age` ago.
    async fn spent_threads(&self, age: Duration) -> Result<Vec<String>, StorageError>;

    /// The ids and statuses of one page of the threads that match. The default reads through their listing.
    async fn find_threads(
        &self,
        search: &ThreadSearch,
    ) -> Result<Vec<(String, ThreadStatus)>, StorageError> {
        Ok(search.page(scan_threads(self, search, search.needed()).await?))
    }

    /// How many threads match, on all pages. The default reads through their listing.
    async fn count_threads(&self, search: &ThreadSearch) -> Result<u64, StorageError> {
        Ok(scan_threads(self, search, usize::MAX).await?.len() as u64)
    }

    /// Deletes a thread that has no live claim, for a backend that can do so on a full disk. After false, which is
    /// the default, the server claims the thread to delete it.
    async fn delete_if_free(&self, _thread: &str) -> Result<bool, StorageError> {
        Ok(false)
    }

    /// Fails if runs could not be stored just now. The default makes one read.
    async fn check_ready(&self) -> Result<(), StorageError> {
        self.info("").await.map(drop)
    }

    /// Whether what is stored outlasts this process. The default is true.
    fn is_durable(&self) -> bool {
        true
    }
}
