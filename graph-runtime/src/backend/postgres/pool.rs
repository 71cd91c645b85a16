//! Connections, timeouts and retries.
//!
//! All of it runs on a runtime of its own. A caller's runtime that is blocked, paused or gone can then neither
//! stall a connection nor keep one out of the pool.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use deadpool_postgres::{Manager, ManagerConfig, Object, PoolError, QueueMode, TimeoutType};
use futures_util::future::BoxFuture;
use tokio::runtime::{Builder, Runtime};
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::PostgresOptions;
use super::query::{describe, explain, is_transient};
use crate::backoff::Backoff;
use crate::checkpoint::StorageError;

const BACKOFF: Backoff =
    Backoff::new(Duration::from_millis(5), Duration::from_secs(1)).with_jitter(0.5);

pub(super) static RUNTIME: LazyLock<Result<Runtime, StorageError>> = LazyLock::new(|| {
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(4));
    let mut builder = Builder::new_multi_thread();
    builder
        .worker_threads(workers)
        .thread_name("graph-postgres")
        .enable_all()
        .build()
        .map_err(StorageError::backend)
});

/// What to do with a connection. It is started over on another when that one fails.
pub(crate) trait Work: Send + Sync + 'static {
    type Output: Send + 'static;

    fn run<'a>(
        &'a self,
        client: &'a Client,
        is_retry: bool,
    ) -> BoxFuture<'a, Result<Self::Output, tokio_postgres::Error>>;
}

#[derive(Clone)]
pub(crate) struct Pool {
    connections: deadpool_postgres::Pool,
    tls: MakeRustlsConnect,
    statement_timeout: Duration,
    retry_for: Duration,
    pub(super) was_full: Arc<AtomicBool>,
    /// The server's default isolation level is not read committed.
    pub(super) needs_begin: Arc<AtomicBool>,
}

struct AttemptError {
    error: StorageError,
    is_transient: bool,
}

impl AttemptError {
    fn timeout(of_what: &str) -> Self {
        Self {
            error: StorageError::Unreachable(format!("timed out {of_what}")),
            is_transient: true,
        }
    }
}

impl From<PoolError> for AttemptError {
    fn from(error: PoolError) -> Self {
        match error {
            PoolError::Backend(error) => Self {
                error: StorageError::Unreachable(describe(&error)),
                is_transient: is_transient(&error),
            },
            PoolError::Timeout(TimeoutType::Wait) => Self::timeout("waiting for a free connection"),
            PoolError::Timeout(_) => Self::timeout("connecting to Postgres"),
            other => Self {
                error: StorageError::backend(other.to_string()),
                is_transient: false,
            },
        }
    }
}

impl Pool {
    pub(crate) fn new(
        config: &Config,
        tls: &MakeRustlsConnect,
        size: usize,
        options: &PostgresOptions,
    ) -> Result<Self, StorageError> {
        // The driver's own timeout covers only TCP, and applies to each host in turn.
        let hosts = config.get_hosts().len().max(1) as u32;
        let connect_timeout = config
            .get_connect_timeout()
            .map(|timeout| timeout.saturating_mul(hosts));
        let manager = Manager::from_config(config.clone(), tls.clone(), ManagerConfig::default());
        let connections = deadpool_postgres::Pool::builder(manager)
            .max_size(size)
            // The server process that was used last still has its code and plans in the processor's caches.
            .queue_mode(QueueMode::Lifo)
            .runtime(deadpool_postgres::Runtime::Tokio1)
            .create_timeout(connect_timeout)
            .wait_timeout(Some(options.statement_timeout))
            .build()
            .map_err(StorageError::backend)?;
        let PostgresOptions {
            statement_timeout,
            retry_for,
            ..
        } = *options;
        Ok(Self {
            connections,
            tls: tls.clone(),
            statement_timeout,
            retry_for,
            was_full: Arc::default(),
            needs_begin: Arc::default(),
        })
    }

    /// The same connections, for work that should give up sooner.
    pub(crate) fn retrying_for(&self, retry_for: Duration) -> Self {
        Self {
            retry_for,
            ..self.clone()
        }
    }

    /// The same connections, for work that may take this long.
    pub(crate) fn with_timeout(&self, statement_timeout: Duration) -> Self {
        Self {
            statement_timeout,
            ..self.clone()
        }
    }

    /// Starts `work` at once. It runs to its end even if the returned future is dropped.
    pub(crate) fn run<W: Work>(
        &self,
        work: W,
    ) -> impl Future<Output = Result<W::Output, StorageError>> + use<W> {
        let pool = self.clone();
        let task = RUNTIME
            .as_ref()
            .map(|runtime| runtime.spawn(async move { pool.persist(work).await }));
        async move {
            task.map_err(Clone::clone)?
                .await
                .map_err(StorageError::backend)?
        }
    }

    /// Only on the pool's own runtime.
    pub(super) async fn persist<W: Work>(&self, work: W) -> Result<W::Output, StorageError> {
        let started = Instant::now();
        let mut retries = 0;
        loop {
            match self.attempt(&work, retries > 0).await {
                Ok(output) => return Ok(output),
                Err(failure) if failure.is_transient && started.elapsed() < self.retry_for => {
                    tracing::debug!(error = %failure.error, "retrying a call to Postgres");
                }
                Err(failure) => {
                    if let StorageError::DiskFull(_) = failure.error {
                        self.was_full.store(true, Relaxed);
                    }
                    return Err(failure.error);
                }
            }
            tokio::time::sleep(BACKOFF.delay(retries)).await;
            retries += 1;
        }
    }

    async fn attempt<W: Work>(&self, work: &W, is_retry: bool) -> Result<W::Output, AttemptError> {
        let client = self.connections.get().await?;
        let failure =
            match tokio::time::timeout(self.statement_timeout, work.run(&client, is_retry)).await {
                Ok(Ok(output)) => return Ok(output),
                Ok(Err(error)) => AttemptError {
                    error: explain(&error),
                    is_transient: is_transient(&error),
                },
                Err(_) => {
                    // Setting the server's `statement_timeout` would be session state, which poolers do not keep.
                    let token = client.cancel_token();
                    let tls = self.tls.clone();
                    let cancel = async move { token.cancel_query(tls).await };
                    tokio::spawn(tokio::time::timeout(self.statement_timeout, cancel));
                    AttemptError::timeout("waiting for Postgres to answer")
                }
            };
        // The connection may be broken, busy, or inside a failed transaction.
        drop(Object::take(client));
        Err(failure)
    }
}
