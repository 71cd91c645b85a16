mod audit;
mod group_commit;
mod options;
mod pipeline;
pub(crate) mod pool;
mod query;
mod server;
mod setup;
mod tls;
pub(crate) mod url;
mod writes;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use options::PostgresOptions;

use self::server::Server;
use super::sql::serve_from_database;
use crate::checkpoint::{DEFAULT_LEASE, StorageError, WarmThreads};

/// Threads and store items in PostgreSQL, which processes on many machines may share.
///
/// Clones share one pool of connections. The pool runs on threads of its own, so a handle works from any runtime.
///
/// ```no_run
/// use graph_runtime::Postgres;
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let database = Postgres::connect("postgres://agent@db.example.com/agents").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Postgres {
    database: Arc<Server>,
    lease: Duration,
    warm: WarmThreads,
}

impl Postgres {
    /// Connects to a `postgres://` URL, and creates or migrates the tables in its current schema.
    ///
    /// Unless the server is on this machine or `sslmode` says otherwise, TLS is required and the server's certificate
    /// is verified, against `sslrootcert` or the system's roots.
    ///
    /// # Errors
    ///
    /// [`StorageError::Invalid`] for a malformed URL, [`StorageError::Unreachable`] if the server cannot be
    /// reached or refuses the login, and [`StorageError::NewerSchema`] if a later release made the tables. It
    /// tries to connect only once.
    pub async fn connect(url: impl AsRef<str>) -> Result<Self, StorageError> {
        Self::connect_with(url, PostgresOptions::new()).await
    }

    /// Like [`connect`](Self::connect), with other settings.
    pub async fn connect_with(
        url: impl AsRef<str>,
        options: PostgresOptions,
    ) -> Result<Self, StorageError> {
        let server = Server::connect(url.as_ref(), &options).await?;
        Ok(Self {
            database: Arc::new(server),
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

impl fmt::Debug for Postgres {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Postgres")
            .field("lease", &self.lease)
            .finish_non_exhaustive()
    }
}

serve_from_database!(Postgres);
