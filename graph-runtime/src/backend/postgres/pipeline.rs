//! The ways in which statements go to the server together.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use futures_util::future::{BoxFuture, join_all};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error};

use super::pool::Work;
use super::query::Query;
use crate::backend::sql::{Row, Statement};

/// Queries that are sent together. The last one's rows are the answer.
pub(super) struct Pipeline(Vec<Query>);

impl Pipeline {
    pub(super) fn of(queries: impl IntoIterator<Item = impl Into<Query>>) -> Self {
        Self(queries.into_iter().map(Into::into).collect())
    }
}

impl Work for Pipeline {
    type Output = Vec<Row>;

    fn run<'a>(&'a self, client: &'a Client, _: bool) -> BoxFuture<'a, Result<Vec<Row>, Error>> {
        Box::pin(async move {
            Ok(run_together(&self.0, client)
                .await?
                .pop()
                .unwrap_or_default())
        })
    }
}

/// Statements between a `BEGIN` and a `COMMIT`, all sent together. Read committed lets them see what the lock's
/// last holder wrote, whatever the server's default.
pub(super) struct Transaction(Vec<Query>);

impl Transaction {
    pub(super) fn locking(thread: &str, statements: Vec<Statement>) -> Self {
        let lock = "SELECT 1 FROM pg_advisory_xact_lock(hashtextextended($1, 7454127460279084151))";
        let lock = Statement::new(lock, [thread.into()]);
        Self(
            [lock]
                .into_iter()
                .chain(statements)
                .map(Into::into)
                .collect(),
        )
    }
}

impl Work for Transaction {
    type Output = Vec<Row>;

    fn run<'a>(&'a self, client: &'a Client, _: bool) -> BoxFuture<'a, Result<Vec<Row>, Error>> {
        Box::pin(run_read_committed(&self.0, client))
    }
}

/// A query that refuses to run at a stricter level than read committed. On most servers it can so do without the
/// `BEGIN` and `COMMIT`, whose answers would each wake the client.
pub(super) struct ReadCommitted {
    pub(super) query: Query,
    pub(super) needs_begin: Arc<AtomicBool>,
}

impl Work for ReadCommitted {
    type Output = Vec<Row>;

    fn run<'a>(&'a self, client: &'a Client, _: bool) -> BoxFuture<'a, Result<Vec<Row>, Error>> {
        Box::pin(async move {
            if !self.needs_begin.load(Relaxed) {
                match self.query.run(client).await {
                    Err(error) if error.code() == Some(&SqlState::INVALID_TRANSACTION_STATE) => {
                        self.needs_begin.store(true, Relaxed);
                    }
                    result => return result,
                }
            }
            run_read_committed(std::slice::from_ref(&self.query), client).await
        })
    }
}

/// Returns the last query's rows.
async fn run_read_committed(queries: &[Query], client: &Client) -> Result<Vec<Row>, Error> {
    let begin = Statement::new("BEGIN ISOLATION LEVEL READ COMMITTED", []).into();
    let commit = Statement::new("COMMIT", []).into();
    let all = [&begin].into_iter().chain(queries).chain([&commit]);
    Ok(run_together(all, client)
        .await?
        .into_iter()
        .nth_back(1)
        .unwrap_or_default())
}

async fn run_together(
    queries: impl IntoIterator<Item = &Query>,
    client: &Client,
) -> Result<Vec<Vec<Row>>, Error> {
    join_all(queries.into_iter().map(|query| query.run(client)))
        .await
        .into_iter()
        .collect()
}

/// A write that leaves a receipt. A second copy of it is undone by the receipt's key, and where the first copy has
/// spoilt its condition, the receipt shows that it was the first copy.
pub(super) struct Receipted {
    pub(super) query: Query,
    pub(super) lookup: Query,
}

impl Work for Receipted {
    type Output = bool;

    fn run<'a>(&'a self, client: &'a Client, is_retry: bool) -> BoxFuture<'a, Result<bool, Error>> {
        Box::pin(async move {
            match self.query.run(client).await {
                Ok(rows) if !rows.is_empty() || !is_retry => return Ok(!rows.is_empty()),
                Err(error) if !is_retry || error.code() != Some(&SqlState::UNIQUE_VIOLATION) => {
                    return Err(error);
                }
                _ => {}
            }
            Ok(!self.lookup.run(client).await?.is_empty())
        })
    }
}
