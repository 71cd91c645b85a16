//! The shared SQL's view of Postgres. Every write is one round trip, and safe to send again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use super::group_commit::GroupCommit;
use super::pipeline::{Pipeline, Receipted, Transaction};
use super::pool::Pool;
use super::query::Query;
use super::setup::Setup;
use super::{PostgresOptions, url, writes};
use crate::backend::sql::{Cell, Database, Dialect, NewThread, Row, Statement, Sweeper};
use crate::checkpoint::runs::{Admission, EventBatch, FencingToken, NewRun, RunStatus};
use crate::checkpoint::{Claim, Commit, Head, Owner, Standing, StorageError, ThreadInfo};

const RENEWAL_CONNECTIONS: usize = 2;
const RECEIPT_SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Well past the longest time for which a call is retried.
const RECEIPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

/// Long enough to get past connections that a restart has left dead.
const READINESS_RETRIES: Duration = Duration::from_millis(500);

pub(super) struct Server {
    pool: Pool,
    pub group_commit: GroupCommit,
    renewals: Pool,
    has_vectors: AtomicBool,
    item_sweeper: Sweeper,
    receipt_sweeper: Sweeper,
}

impl Server {
    pub(super) async fn connect(
        url: &str,
        options: &PostgresOptions,
    ) -> Result<Self, StorageError> {
        let (config, tls) = url::parse(url, options)?;
        let pool = Pool::new(&config, &tls, options.pool_size, options)?;
        pool.retrying_for(Duration::ZERO)
            .run(Setup::Tables)
            .await??;
        Ok(Self {
            group_commit: GroupCommit::start(pool.clone(), options.pool_size)?,
            pool,
            renewals: Pool::new(&config, &tls, RENEWAL_CONNECTIONS, options)?,
            has_vectors: AtomicBool::new(false),
            item_sweeper: Sweeper::default(),
            receipt_sweeper: Sweeper::default(),
        })
    }

    fn sweep_receipts_if_due(&self) {
        if self.receipt_sweeper.is_due(RECEIPT_SWEEP_INTERVAL) {
            let sql = "DELETE FROM graph_receipts WHERE written_at < graph_now() - $1";
            drop(self.pool.run(Pipeline::of([Statement::new(
                sql,
                [RECEIPT_LIFETIME.into()],
            )])));
        }
    }

    /// Runs a query that returns one row if it took effect, and tells whether it did.
    async fn once(&self, mut query: Query) -> Result<bool, StorageError> {
        self.sweep_receipts_if_due();
        let receipt = format!("decode('{}', 'hex')", uuid::Uuid::new_v4().simple());
        query.statement.sql = format!(
            "WITH done AS ({}) INSERT INTO graph_receipts (token) SELECT {receipt} FROM done RETURNING 1",
            query.statement.sql
        )
        .into();
        let lookup = Statement::new(
            format!("SELECT 1 FROM graph_receipts WHERE token = {receipt}"),
            [],
        )
        .into();
        self.pool.run(Receipted { query, lookup }).await
    }
}

#[async_trait]
impl Database for Server {
    const DIALECT: Dialect = Dialect {
        counter: "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        bytes: "bytea",
        migrations: [
            include_str!("schema_1.sql"),
            include_str!("schema_2.sql"),
            "",
            include_str!("schema_4.sql"),
        ],
        last_step:
            "SELECT number, bytes FROM graph_steps
                    WHERE thread = (SELECT key FROM graph_threads WHERE id = $1) ORDER BY number DESC LIMIT 1",
        head: "SELECT * FROM graph_head($1)",
        steps: "SELECT * FROM graph_steps_between($1, $2, $3)",
        bytewise: "COLLATE \"C\"",
        for_update: "FOR NO KEY UPDATE",
        position: "strpos",
        similarity: "CASE cardinality(vectors) WHEN 1 THEN -(vectors[1] <#> (SELECT (CAST($1 AS vector[]))[1]))
            ELSE (SELECT -min(v <#> (SELECT (CAST($1 AS vector[]))[1])) FROM (SELECT unnest(vectors) AS v) AS own) END",
        vectors: "vector[]",
        encode_vectors: |vectors| {
            let quoted: Vec<_> = vectors.iter().map(|vector| format!("\"{vector:?}\"")).collect();
            Cell::Text(format!("{{{}}}", quoted.join(",")))
        },
    };

    async fn read(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.pool.run(Pipeline::of([statement])).await
    }

    async fn write(&self, statements: Vec<Statement>) -> Result<Vec<Row>, StorageError> {
        self.pool.run(Pipeline::of(statements)).await
    }

    async fn write_urgently(&self, statement: Statement) -> Result<Vec<Row>, StorageError> {
        self.renewals.run(Pipeline::of([statement])).await
    }

    async fn transact(
        &self,
        thread: &str,
        statements: Vec<Statement>,
    ) -> Result<Vec<Row>, StorageError> {
        self.pool
            .run(Transaction::locking(thread, statements))
            .await
    }

    async fn change(&self, statement: Statement) -> Result<bool, StorageError> {
        self.once(statement.into()).await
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

    async fn admit_and_claim(
        &self,
        run: &NewRun,
        thread: Option<NewThread<'_>>,
        owner: Owner,
        lease: Duration,
    ) -> Result<Option<(Admission, Option<Head>)>, StorageError> {
        match thread {
            Some(thread) => writes::create_and_admit(self, thread, run, owner, lease).await,
            None => writes::admit_and_claim(self, run, owner, lease)
                .await
                .map(Some),
        }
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
        if commit.release {
            self.sweep_receipts_if_due();
        }
        writes::commit(self, thread, owner, serial, commit).await
    }

    async fn check_reachable(&self) -> Result<(), StorageError> {
        let sql = "SELECT 1 WHERE current_setting('transaction_read_only') = 'off'";
        let check = Pipeline::of([Statement::new(sql, [])]);
        match self
            .pool
            .retrying_for(READINESS_RETRIES)
            .run(check)
            .await?
            .is_empty()
        {
            true => Err(StorageError::Unreachable("Postgres takes no writes".into())),
            false => Ok(()),
        }
    }

    fn was_full(&self) -> &AtomicBool {
        &self.pool.was_full
    }

    async fn prepare_vectors(&self) -> Result<(), StorageError> {
        if !self.has_vectors.load(Ordering::Relaxed) {
            self.pool.run(Setup::Vectors).await.map_err(|error| match error {
                StorageError::Backend(cause) => StorageError::backend(format!(
                    "similarity search needs the pgvector extension, which could not be set up: {cause}"
                )),
                other => other,
            })??;
            self.has_vectors.store(true, Ordering::Relaxed);
        }
        Ok(())
    }

    fn item_sweeper(&self) -> &Sweeper {
        &self.item_sweeper
    }
}
