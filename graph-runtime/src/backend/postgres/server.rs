//! The shared SQL's view of Postgres. Every write is one round trip, and safe to send again.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use tokio_postgres::types::Type;

use super::batch::{Pipeline, Receipted, Transaction};
use super::pool::Pool;
use super::query::Query;
use super::setup::Setup;
use super::{PostgresOptions, url};
use crate::backend::sql::{self, Cell, Database, Dialect, Row, Statement, Sweeper};
use crate::checkpoint::{Commit, Owner, Record, Standing, StorageError};

const RENEWAL_CONNECTIONS: usize = 2;
const RECEIPT_SWEEP_INTERVAL: Duration = Duration::from_secs(60);
/// Well past the longest time for which a call is retried.
const RECEIPT_LIFETIME: Duration = Duration::from_secs(15 * 60);

const COMMIT: &str = "graph_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)";

pub(super) struct Server {
    pool: Pool,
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
        pool.without_retries().run(Setup::Tables).await??;
        Ok(Self {
            pool,
            renewals: Pool::new(&config, &tls, RENEWAL_CONNECTIONS, options)?,
            has_vectors: AtomicBool::new(false),
            item_sweeper: Sweeper::default(),
            receipt_sweeper: Sweeper::default(),
        })
    }

    /// Runs a query that returns one row if it took effect, and tells whether it did.
    async fn once(&self, mut query: Query) -> Result<bool, StorageError> {
        if self.receipt_sweeper.is_due(RECEIPT_SWEEP_INTERVAL) {
            let sql = "DELETE FROM graph_receipts WHERE written_at < graph_now() - $1";
            drop(self.pool.run(Pipeline::of([Statement::new(
                sql,
                [RECEIPT_LIFETIME.into()],
            )])));
        }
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
        migrations: [include_str!("schema_1.sql"), include_str!("schema_2.sql"), ""],
        last_step:
            "SELECT number, bytes FROM graph_steps
                    WHERE thread = (SELECT key FROM graph_threads WHERE id = $1) ORDER BY number DESC LIMIT 1",
        steps: "SELECT number, bytes FROM graph_steps
                WHERE thread = (SELECT key FROM graph_threads WHERE id = $1) AND number BETWEEN $2 AND $3
                ORDER BY number",
        position: "strpos",
        similarity: "(SELECT -min(v <#> (SELECT (CAST($1 AS vector[]))[1])) FROM (SELECT unnest(vectors) AS v) AS own)",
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

    async fn commit(
        &self,
        thread: &str,
        owner: Owner,
        serial: u64,
        commit: &Commit,
    ) -> Result<Standing, StorageError> {
        let query = |sql| commit_query(sql, thread, owner, serial, commit);
        // Once released, the thread's row no longer shows that this owner's commit landed.
        if commit.release
            && self
                .once(query(format!("SELECT 1 WHERE {COMMIT} < 2")))
                .await?
        {
            return Ok(Standing::Held);
        }
        // A release that was refused is refused again here, and says why.
        let mut rows = self
            .pool
            .run(Pipeline::of([query(format!("SELECT {COMMIT}"))]))
            .await?;
        Ok(match rows.first_mut().map(Row::int).transpose()? {
            Some(0) => Standing::Held,
            Some(1) => Standing::CancelRequested,
            Some(3) => Standing::Overtaken,
            _ => Standing::Lost,
        })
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

fn commit_query(sql: String, thread: &str, owner: Owner, serial: u64, commit: &Commit) -> Query {
    let parameters = [
        thread.into(),
        owner.into(),
        serial.into(),
        commit.drop_steps_before.into(),
        commit.drop_notes_before.into(),
        commit.status.map(sql::status_name).into(),
        commit.has_content().into(),
        commit.always_touches().into(),
        commit.release.into(),
    ];
    let columns = |records: &[Record]| {
        let (numbers, bytes) = records
            .iter()
            .map(|record| (Cell::from(record.number), Cell::Bytes(record.bytes.clone())))
            .unzip();
        [(Type::INT8_ARRAY, numbers), (Type::BYTEA_ARRAY, bytes)]
    };
    let arrays = columns(&commit.steps)
        .into_iter()
        .chain(columns(&commit.notes));
    Query {
        statement: Statement::new(sql, parameters),
        arrays: arrays.collect(),
    }
}
