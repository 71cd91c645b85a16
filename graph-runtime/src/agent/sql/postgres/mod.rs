//! Postgres, through a cursor in a read-only transaction that is always rolled back.
//!
//! A cursor's grammar admits only a query, and the extended protocol only one statement. That leaves no way to
//! write `COMMIT`, `SET`, `COPY` or `DO`.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::BoxFuture;
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Error, SimpleQueryMessage};

use super::rows::Collector;
use super::{Engine, Goal, Limits, Rows, SqlError};
use crate::PostgresOptions;
use crate::backend::postgres::pool::{Pool, Work};
use crate::backend::postgres::url;
use crate::checkpoint::StorageError;

const TABLES: &str = include_str!("tables.sql");
const CONNECTIONS: usize = 4;
const ROWS_PER_FETCH: usize = 128;
/// How long past the server's own timeout the pool waits, before it cancels and drops the connection.
const GRACE: Duration = Duration::from_secs(1);
/// Advisory locks outlive a rollback. They are released inside the transaction, where a pooler cannot have
/// switched servers yet.
const CLEAN_UP: &str =
    "ROLLBACK TO untouched; SELECT pg_catalog.pg_advisory_unlock_all(); ROLLBACK";

pub(super) struct Server(Pool);

impl Server {
    pub fn at(url: &str) -> Result<Self, StorageError> {
        let options = PostgresOptions::new();
        let (config, tls) = url::parse(url, &options)?;
        Ok(Server(
            Pool::new(&config, &tls, CONNECTIONS, &options)?.retrying_for(Duration::ZERO),
        ))
    }
}

#[async_trait]
impl Engine for Server {
    fn dialect(&self) -> &'static str {
        "PostgreSQL"
    }

    fn tables_query(&self) -> String {
        format!(
            "{TABLES} AND NOT relispartition AND nspname !~ '^pg_' AND nspname <> 'information_schema' ORDER BY 1"
        )
    }

    fn lookup_query(&self, name: &str) -> Option<String> {
        // `to_regclass` would take digits for a table's number.
        let is_number = name.bytes().all(|byte| byte.is_ascii_digit());
        let text = name.replace('\\', r"\\").replace('\'', "''");
        (!is_number).then(|| format!("{TABLES} AND class.oid = to_regclass(E'{text}')"))
    }

    fn definition_query(&self, table: i64) -> String {
        include_str!("definition.sql").replace("{table}", &table.to_string())
    }

    async fn run(&self, sql: &str, goal: Goal, limits: Limits) -> Result<Rows, SqlError> {
        self.0
            .with_timeout(limits.time + GRACE)
            .run(Reading {
                sql: sql.into(),
                goal,
                limits,
            })
            .await?
    }
}

struct Reading {
    sql: String,
    goal: Goal,
    limits: Limits,
}

impl Work for Reading {
    type Output = Result<Rows, SqlError>;

    fn run<'a>(
        &'a self,
        client: &'a Client,
        _: bool,
    ) -> BoxFuture<'a, Result<Self::Output, Error>> {
        Box::pin(async move {
            // Privileges are checked each time, since they can be granted while a program runs.
            let begin = format!(
                "BEGIN READ ONLY; {}; SAVEPOINT untouched; SET LOCAL statement_timeout = {}; SAVEPOINT ready",
                include_str!("privileges.sql"),
                self.limits.time.as_millis().max(1)
            );
            let outcome = match fetch(client, &begin)
                .await?
                .pop()
                .and_then(|mut row| row.pop()?)
            {
                Some(privilege) => Err(SqlError::TooPrivileged(privilege)),
                None => self
                    .read(client)
                    .await
                    .or_else(|error| self.blame(error).map(Err))?,
            };
            client.batch_execute(CLEAN_UP).await?;
            Ok(outcome)
        })
    }
}

impl Reading {
    async fn read(&self, client: &Client) -> Result<Result<Rows, SqlError>, Error> {
        client
            .execute_typed(
                &format!("DECLARE whole NO SCROLL CURSOR FOR {}", self.sql),
                &[],
            )
            .await?;
        let columns = match client.simple_query("FETCH 0 FROM whole").await?.first() {
            Some(SimpleQueryMessage::RowDescription(columns)) => {
                columns.iter().map(|column| column.name().into()).collect()
            }
            _ => Vec::new(),
        };
        let width = columns.len();
        let mut collector = match Collector::new(columns, self.limits) {
            Ok(collector) if self.goal == Goal::Fetch => collector,
            checked => return Ok(checked.map(Collector::finish)),
        };
        self.declare_shortened(client, width).await?;
        let batch = ROWS_PER_FETCH.min(self.limits.rows.saturating_add(1));
        loop {
            let rows = fetch(client, &format!("FETCH {batch} FROM shortened")).await?;
            let is_last = rows.len() < batch;
            if !rows.into_iter().all(|row| collector.push(row)) || is_last {
                return Ok(Ok(collector.finish()));
            }
        }
    }

    /// Has the server cut long values, so that they never cross the network. The query is known to be one
    /// whole statement by now, so it cannot reach outside its parentheses.
    async fn declare_shortened(&self, client: &Client, width: usize) -> Result<(), Error> {
        let list =
            |item: &dyn Fn(usize) -> String| (0..width).map(item).collect::<Vec<_>>().join(", ");
        let values = list(&|column| {
            format!(
                "pg_catalog.left(c{column}::text, {})",
                self.limits.cell_bytes + 1
            )
        });
        let names = if width == 0 {
            String::new()
        } else {
            format!("({})", list(&|column| format!("c{column}")))
        };
        let mut query = self.sql.trim_end().trim_end_matches(';');
        loop {
            let sql = format!(
                "DECLARE shortened NO SCROLL CURSOR FOR SELECT {values} FROM ({query}\n) AS q{names}"
            );
            match (
                client.execute_typed(&sql, &[]).await,
                query.rsplit_once(';'),
            ) {
                // A comment follows the closing semicolon. Only the server can tell which one that is.
                (Err(error), Some((shorter, _)))
                    if error.code() == Some(&SqlState::SYNTAX_ERROR) =>
                {
                    query = shorter
                }
                (declared, _) => return declared.map(drop),
            }
            client.batch_execute("ROLLBACK TO ready").await?;
        }
    }

    /// Tells the query's faults from the connection's.
    fn blame(&self, error: Error) -> Result<SqlError, Error> {
        let Some(refusal) = error.as_db_error() else {
            return Err(error);
        };
        let hint = match *refusal.code() {
            SqlState::QUERY_CANCELED => return Ok(SqlError::TimedOut(self.limits.time)),
            SqlState::SYNTAX_ERROR => {
                Some("The database is read-only, and takes one SELECT at a time.")
            }
            _ => refusal.hint(),
        };
        let message = refusal.message();
        Ok(hint.map_or_else(
            || SqlError::rejected(message),
            |hint| SqlError::rejected(&format!("{message}. {hint}")),
        ))
    }
}

async fn fetch(client: &Client, sql: &str) -> Result<Vec<Vec<Option<String>>>, Error> {
    let values = |message| match message {
        SimpleQueryMessage::Row(row) => Some(
            (0..row.len())
                .map(|column| Ok(row.try_get(column)?.map(Into::into)))
                .collect(),
        ),
        _ => None,
    };
    client
        .simple_query(sql)
        .await?
        .into_iter()
        .filter_map(values)
        .collect()
}
