//! Read-only access to a database, for a model.

mod catalog;
mod error;
#[cfg(feature = "postgres")]
mod postgres;
mod rows;
#[cfg(feature = "sqlite")]
mod sqlite;
mod tools;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;

pub use self::error::SqlError;
use self::rows::Limits;
pub use self::rows::Rows;
pub use self::tools::SqlTool;

const MAX_QUERY_BYTES: usize = 100_000;
const LONGEST_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

/// One kind of database.
#[async_trait]
trait Engine: Send + Sync {
    fn dialect(&self) -> &'static str;

    /// A query for each table's name, its name as SQL spells it, and a number that identifies it.
    fn tables_query(&self) -> String;

    /// The same for the one table that `name` would mean in a query. `None` if it cannot mean any.
    fn lookup_query(&self, name: &str) -> Option<String>;

    /// A query for the statements that define the table of this number.
    fn definition_query(&self, table: i64) -> String;

    async fn run(&self, sql: &str, goal: Goal, limits: Limits) -> Result<Rows, SqlError>;
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Compile the query, and return no rows.
    Check,
    Fetch,
}

/// A database that a model may read and cannot change. It is cheap to clone.
///
/// The database itself refuses anything but one reading statement. Results are capped in rows, bytes and time.
///
/// ```no_run
/// use graph_runtime::agent::SqlDatabase;
///
/// # #[cfg(feature = "sqlite")]
/// # async fn example() -> anyhow::Result<()> {
/// let database = SqlDatabase::sqlite("shop.db").await?.with_max_rows(20);
/// println!("{}", database.query("SELECT count(*) FROM orders").await?);
/// assert!(database.query("DELETE FROM orders").await.is_err());
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct SqlDatabase {
    engine: Arc<dyn Engine>,
    limits: Limits,
    sample_rows: usize,
}

impl SqlDatabase {
    /// Opens a SQLite file. A missing one is an error, and is not created.
    #[cfg(feature = "sqlite")]
    pub async fn sqlite(path: impl AsRef<std::path::Path>) -> Result<Self, SqlError> {
        Self::open(sqlite::File::at(path.as_ref())?).await
    }

    /// Connects to a `postgres://` URL, which is read as [`Postgres::connect`](crate::Postgres::connect) reads it.
    ///
    /// A superuser, or any other role that can reach the server's files or programs, is refused.
    #[cfg(feature = "postgres")]
    pub async fn postgres(url: impl AsRef<str>) -> Result<Self, SqlError> {
        Self::open(postgres::Server::at(url.as_ref())?).await
    }

    async fn open(engine: impl Engine + 'static) -> Result<Self, SqlError> {
        let limits = Limits {
            rows: 100,
            bytes: 32_000,
            cell_bytes: 2000,
            time: Duration::from_secs(30),
        };
        let database = SqlDatabase {
            engine: Arc::new(engine),
            limits,
            sample_rows: 3,
        };
        database.check(&database.engine.tables_query()).await?;
        Ok(database)
    }

    /// Caps a result's rows. The default is 100.
    pub fn with_max_rows(mut self, rows: usize) -> Self {
        self.limits.rows = rows.max(1);
        self
    }

    /// Caps a result's text, apart from the notes on what was cut. The default is 32,000 bytes.
    pub fn with_max_bytes(mut self, bytes: usize) -> Self {
        self.limits.bytes = bytes;
        self
    }

    /// Caps each value of a result. The default is 2,000 bytes.
    pub fn with_max_value_bytes(mut self, bytes: usize) -> Self {
        self.limits.cell_bytes = bytes.min(1 << 28);
        self
    }

    /// Sets how long a query may run. The default is 30 seconds.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.limits.time = timeout.min(LONGEST_TIMEOUT);
        self
    }

    /// Sets how many rows [`schema`](Self::schema) shows of each table. The default is 3.
    pub fn with_sample_rows(self, sample_rows: usize) -> Self {
        SqlDatabase {
            sample_rows,
            ..self
        }
    }

    /// `SQLite` or `PostgreSQL`, for a prompt.
    pub fn dialect(&self) -> &'static str {
        self.engine.dialect()
    }

    /// Has the database compile a query without running it.
    pub async fn check(&self, sql: &str) -> Result<(), SqlError> {
        self.run(sql, Goal::Check, self.limits).await.map(drop)
    }

    /// Runs one query.
    ///
    /// # Errors
    ///
    /// [`SqlError::Rejected`] if the query is wrong or does more than read, and [`SqlError::TimedOut`] if it
    /// runs too long. A result that is past a limit on rows or bytes is cut, and is not an error.
    pub async fn query(&self, sql: &str) -> Result<Rows, SqlError> {
        self.run(sql, Goal::Fetch, self.limits).await
    }

    async fn run(&self, sql: &str, goal: Goal, limits: Limits) -> Result<Rows, SqlError> {
        if sql.len() > MAX_QUERY_BYTES {
            return Err(SqlError::Rejected(format!(
                "it is longer than {MAX_QUERY_BYTES} bytes"
            )));
        }
        if sql.contains('\0') {
            return Err(SqlError::rejected("it holds a NUL character"));
        }
        let rows = tokio::time::timeout(limits.time, self.engine.run(sql, goal, limits)).await;
        rows.unwrap_or(Err(SqlError::TimedOut(limits.time)))
    }
}

impl fmt::Debug for SqlDatabase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SqlDatabase")
            .field("dialect", &self.dialect())
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
