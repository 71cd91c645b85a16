//! What SQLite and Postgres have in common: the tables, and every statement except the writes that each run makes.
//!
//! Times are milliseconds since 1970, from the SQL function `graph_now()` that each database provides.

mod claims;
mod events;
mod handle;
mod items;
pub(super) mod labels;
mod namespace;
mod readiness;
pub(super) mod runs;
mod schema;
mod search;
mod statement;
mod sweeper;
mod thread_search;
pub(super) mod threads;

use async_trait::async_trait;

pub(super) use claims::{delete_thread, renew, request_cancel};
pub(super) use handle::OnDatabase;
pub(super) use handle::serve_from_database;
pub(super) use items::{delete_item, get, put};
pub(super) use labels::{NewThread, label};
pub(super) use namespace::namespaces;
pub(super) use schema::{SCHEMA_VERSION, migrations};
pub(super) use search::{samples, search, similarity};
pub(super) use statement::{Cell, Row, Statement};
pub(super) use sweeper::Sweeper;
pub(super) use threads::{head, info, status_name, steps, threads};

use crate::checkpoint::runs::{Admission, EventBatch, FencingToken, NewRun, RunStatus};
use crate::checkpoint::{Claim, Commit, Head, Owner, Standing, StorageError, ThreadInfo};
use bytes::Bytes;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// The pieces of SQL that differ between the databases.
pub(super) struct Dialect {
    /// The type of a primary key that counts up and is never reused.
    pub(super) counter: &'static str,
    pub(super) bytes: &'static str,
    /// For each schema version, what follows the shared statements.
    pub(super) migrations: [&'static str; SCHEMA_VERSION as usize],
    /// Selects `number, bytes` of the last step of the thread with id `$1`.
    pub(super) last_step: &'static str,
    /// Selects a kind, the [`threads::THREAD_COLUMNS`], `number` and `bytes`. The row of kind 0 is the thread with id
    /// `$1`, that of kind 1 its last step, and those of kind 2 its notes.
    pub(super) head: &'static str,
    /// Selects `number, bytes` of the steps `$2` to `$3` of the thread with id `$1`, in order.
    pub(super) steps: &'static str,
    /// Follows a text, to sort it by its bytes.
    pub(super) bytewise: &'static str,
    /// Ends a `SELECT` of rows that are about to be updated, to lock them in its order.
    pub(super) for_update: &'static str,
    /// The function that finds one text in another.
    pub(super) position: &'static str,
    /// An item's score against the vectors in `$1`.
    pub(super) similarity: &'static str,
    /// The type of the `vectors` column.
    pub(super) vectors: &'static str,
    pub(super) encode_vectors: fn(&[Vec<f32>]) -> Cell,
}

#[async_trait]
pub(super) trait Database: Send + Sync {
    const DIALECT: Dialect;

    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StorageError>;

    /// Runs statements that may be repeated and need not outlast a power cut, and returns the last one's rows.
    async fn write(&self, statements: Vec<Statement>) -> Result<Vec<Row>, StorageError>;

    /// Like `write`, but never kept waiting by a backlog of other calls for a connection.
    async fn write_urgently(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.write(vec![statement]).await
    }

    /// Runs statements that may be repeated as one durable transaction, and returns the last one's rows. Such
    /// transactions on one thread take turns, and each sees all that those before it wrote.
    async fn transact(
        &self,
        thread: &str,
        statements: Vec<Statement>,
    ) -> Result<Vec<Row>, StorageError>;

    /// Runs a durable statement that may be repeated and that makes room, also on a disk that is full.
    async fn shrink(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.write(vec![statement]).await
    }

    /// Runs a statement durably and exactly once, and tells whether it returned its one row.
    async fn change(&self, statement: Statement) -> Result<bool, StorageError>;

    /// `None` if readers can see the thread already. One without content is taken over, with its claim if it has one.
    async fn create_thread(
        &self,
        thread: NewThread<'_>,
    ) -> Result<Option<ThreadInfo>, StorageError>;

    async fn claim(
        &self,
        thread: &str,
        owner: Owner,
        create: bool,
        lease: Duration,
    ) -> Result<Claim, StorageError>;

    async fn admit(&self, run: &NewRun, lease: Duration) -> Result<Admission, StorageError>;

    /// The default makes no claim.
    async fn admit_and_claim(
        &self,
        run: &NewRun,
        thread: Option<NewThread<'_>>,
        _owner: Owner,
        lease: Duration,
    ) -> Result<Option<(Admission, Option<Head>)>, StorageError> {
        if let Some(thread) = thread
            && self.create_thread(thread).await?.is_none()
        {
            return Ok(None);
        }
        Ok(Some((self.admit(run, lease).await?, None)))
    }

    async fn end_run(
        &self,
        run: u64,
        status: RunStatus,
        outcome: Bytes,
    ) -> Result<bool, StorageError>;

    async fn append_events(
        &self,
        attempt: FencingToken,
        batch: &EventBatch,
    ) -> Result<(), StorageError>;

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError>;

    /// Called when an owner is gone without a release.
    fn forget(&self, _owner: Owner) {}

    /// Makes sure that `graph_items` has its `vectors` column.
    async fn prepare_vectors(&self) -> Result<(), StorageError> {
        Ok(())
    }

    /// Fails at once if the database is out of reach, or takes no writes.
    async fn check_reachable(&self) -> Result<(), StorageError>;

    /// Set by any write that finds the disk full.
    fn was_full(&self) -> &AtomicBool;

    fn item_sweeper(&self) -> &Sweeper;
}
