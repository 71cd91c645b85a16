mod commit;
pub(crate) mod connection;
mod eraser;
pub(crate) mod query;
mod reserve;
mod rewrite;
mod writer;
mod writes;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::Semaphore;

use self::reserve::Reserve;
use self::writer::{Durability, Space, Writer};
use super::sql::{
    Cell, Database, Dialect, NewThread, Row, Statement, Sweeper, serve_from_database,
};
use crate::checkpoint::runs::{Admission, EventBatch, FencingToken, NewRun, RunStatus};
use crate::checkpoint::{
    Claim, Commit, DEFAULT_LEASE, Owner, Standing, StorageError, ThreadInfo, WarmThreads,
};
use bytes::Bytes;
use std::sync::atomic::AtomicBool;

const MAX_READERS: usize = 8;

/// Threads and store items in one SQLite file, which several processes on one machine may share.
///
/// Clones share their connections, and dropping the last one closes the file. Open a file once and clone the
/// handle: concurrent commits then share their writes to disk.
///
/// ```
/// use graph_runtime::{Sqlite, Store};
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("agent.db");
/// let database = Sqlite::open(path).await?;
/// Store::new(database.clone()).put(["users", "ada"], "city", "London").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Sqlite {
    database: Arc<File>,
    lease: Duration,
    warm: WarmThreads,
}

struct File {
    /// Closed before the writer, whose connection then folds the write-ahead log into the file.
    readers: Arc<Readers>,
    writer: Writer,
    serials: commit::Serials,
    item_sweeper: Sweeper,
}

struct Readers {
    path: PathBuf,
    idle: Mutex<Vec<Connection>>,
    slots: Arc<Semaphore>,
}

impl Sqlite {
    /// Opens the file, and creates it or its tables if they are missing. A new file is private to the user.
    ///
    /// # Errors
    ///
    /// [`StorageError::Unreachable`] if the file cannot be opened. [`StorageError::NotADatabase`] if it is
    /// something else, and [`StorageError::NewerSchema`] if a later release wrote it; the file is then left as
    /// it was.
    pub async fn open(path: impl AsRef<Path>) -> Result<Self, StorageError> {
        let path = connection::resolve(path.as_ref())?;
        let writer = Writer::start(path.clone()).await?;
        let readers = Arc::new(Readers {
            path,
            idle: Mutex::default(),
            slots: Arc::new(Semaphore::new(MAX_READERS)),
        });
        let file = File {
            readers,
            writer,
            serials: commit::Serials::default(),
            item_sweeper: Sweeper::default(),
        };
        Ok(Self {
            database: Arc::new(file),
            lease: DEFAULT_LEASE,
            warm: WarmThreads::default(),
        })
    }

    /// Sets how long a dead process keeps its threads from others. The default is 15 seconds.
    pub fn with_lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }
}

impl fmt::Debug for Sqlite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sqlite")
            .field("path", &self.database.readers.path)
            .field("lease", &self.lease)
            .finish()
    }
}

serve_from_database!(Sqlite);

impl Readers {
    fn read(&self, statement: &Statement) -> Result<Vec<Row>, StorageError> {
        let idle = self.idle.lock().pop();
        let reader = idle.map_or_else(|| connection::open(&self.path), Ok)?;
        let rows = query::run(&reader, statement);
        self.idle.lock().push(reader);
        rows.map_err(|error| query::explain(&error, &self.path))
    }
}

impl File {
    async fn run_all(
        &self,
        durability: Durability,
        space: Space,
        statements: Vec<Statement>,
    ) -> Result<Vec<Row>, StorageError> {
        let run = move |connection: &Connection| {
            statements
                .iter()
                .try_fold(Vec::new(), |_, statement| query::run(connection, statement))
        };
        self.writer.run(durability, space, run).await
    }
}

#[async_trait]
impl Database for File {
    const DIALECT: Dialect = Dialect {
        counter: "INTEGER PRIMARY KEY AUTOINCREMENT CHECK (key < 1 << 31)",
        bytes: "BLOB",
        migrations: [
            include_str!("schema_1.sql"),
            include_str!("schema_2.sql"),
            "",
            include_str!("schema_4.sql"),
        ],
        last_step: "SELECT s.id & 4294967295 AS number, bytes FROM graph_threads t, graph_steps s
                    WHERE t.id = $1 AND s.id BETWEEN key << 32 AND (key << 32) + 4294967295
                    ORDER BY s.id DESC LIMIT 1",
        head: "SELECT 0, id, status, metadata, created_at, updated_at, has_content, owner, expires_at - graph_now(),
                      NULL, NULL
               FROM graph_threads WHERE id = $1
               UNION ALL SELECT 1, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, * FROM (
                   SELECT s.id & 4294967295, bytes FROM graph_threads t, graph_steps s
                   WHERE t.id = $1 AND s.id BETWEEN key << 32 AND (key << 32) + 4294967295 ORDER BY s.id DESC LIMIT 1)
               UNION ALL SELECT 2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, number, bytes FROM graph_notes
               WHERE thread = (SELECT key FROM graph_threads WHERE id = $1)",
        steps: "SELECT s.id & 4294967295, bytes FROM graph_threads t, graph_steps s
                WHERE t.id = $1 AND s.id BETWEEN (key << 32) + $2 AND (key << 32) + $3 ORDER BY s.id",
        bytewise: "",
        for_update: "",
        position: "instr",
        similarity: "graph_similarity(vectors, $1)",
        vectors: "BLOB",
        encode_vectors: |vectors| {
            Cell::from(vectors.iter().flatten().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>())
        },
    };

    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        let readers = self.readers.clone();
        let slot = readers
            .slots
            .clone()
            .acquire_owned()
            .await
            .map_err(StorageError::backend)?;
        let read = move || {
            let _slot = slot;
            readers.read(&statement)
        };
        tokio::task::spawn_blocking(read)
            .await
            .map_err(StorageError::backend)?
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<Vec<Row>, StorageError> {
        self.run_all(Durability::Process, Space::Needed, statements)
            .await
    }

    async fn transact(
        &self,
        _: &str,
        statements: Vec<Statement>,
    ) -> Result<Vec<Row>, StorageError> {
        self.run_all(Durability::Disk, Space::Grows, statements)
            .await
    }

    async fn change(&self, statement: Statement) -> Result<bool, StorageError> {
        let run =
            move |connection: &Connection| Ok(!query::run(connection, &statement)?.is_empty());
        self.writer.run(Durability::Disk, Space::Grows, run).await
    }

    async fn shrink(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.run_all(Durability::Disk, Space::Needed, vec![statement])
            .await
    }

    async fn create_thread(
        &self,
        thread: NewThread<'_>,
    ) -> Result<Option<ThreadInfo>, StorageError> {
        writes::create_thread(self, thread).await
    }

    async fn claim(
        &self,
        thread: &str,
        owner: Owner,
        create: bool,
        lease: Duration,
    ) -> Result<Claim, StorageError> {
        writes::claim(self, thread, owner, create, lease).await
    }

    async fn admit(&self, run: &NewRun, lease: Duration) -> Result<Admission, StorageError> {
        writes::admit(self, run, lease).await
    }

    async fn end_run(
        &self,
        run: u64,
        status: RunStatus,
        outcome: Bytes,
    ) -> Result<bool, StorageError> {
        writes::end_run(self, run, status, outcome).await
    }

    async fn append_events(
        &self,
        attempt: FencingToken,
        batch: &EventBatch,
    ) -> Result<(), StorageError> {
        writes::append_events(self, attempt, batch).await
    }

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError> {
        let pending = commit::Pending::new(thread, owner, serial, commit, &self.serials)?;
        self.writer
            .run(pending.durability(), pending.space(), move |connection| {
                pending.apply(connection)
            })
            .await
    }

    fn forget(&self, owner: Owner) {
        self.serials.forget(owner);
    }

    /// Only a server asks, so only a server's file has a reserve.
    async fn check_reachable(&self) -> Result<(), StorageError> {
        let reserve = Reserve::beside(&self.readers.path);
        tokio::task::spawn_blocking(move || reserve.make())
            .await
            .map_err(StorageError::backend)?;
        self.read(Statement::new("SELECT version FROM graph_schema", []))
            .await
            .map(drop)
    }

    fn was_full(&self) -> &AtomicBool {
        &self.writer.was_full
    }

    fn item_sweeper(&self) -> &Sweeper {
        &self.item_sweeper
    }
}
