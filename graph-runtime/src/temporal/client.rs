//! A process's connections to Temporal and to the database.

use super::{RemoteThread, TemporalError};
use crate::checkpoint::Checkpointer;
use crate::checkpoint::runs::RunLog;
use crate::server::runs::Control;
use crate::server::storage::Storage;
use crate::{Definition, Postgres};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use temporalio_client::envconfig::ClientConfigProfile;
use temporalio_client::{ClientOptions, ConnectionOptions};

const DEFAULT_TASK_QUEUE: &str = "graph-runtime";
const DEFAULT_NAMESPACE: &str = "default";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Temporal's timers are no finer than the first.
const LEASES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(24 * 60 * 60));

/// Starts runs on the workers of one task queue. It needs the graphs' types, and none of their `Deps`.
///
/// Clones share their connections. All clients and workers of a task queue must use one database.
#[derive(Clone)]
pub struct Client {
    pub(super) temporal: temporalio_client::Client,
    pub(super) task_queue: Arc<str>,
    pub(super) postgres: Postgres,
    pub(super) control: Control,
    pub(super) heartbeat_timeout: Option<Duration>,
}

impl Client {
    /// Connects to the namespace `default` at `host:port`, without TLS or credentials.
    pub async fn connect(address: &str, postgres: Postgres) -> Result<Self, TemporalError> {
        let mut profile = ClientConfigProfile::default();
        profile.address = Some(address.into());
        let connection = ConnectionOptions::try_from(profile).map_err(invalid)?;
        Self::open(
            connection,
            ClientOptions::new(DEFAULT_NAMESPACE).build(),
            postgres,
        )
        .await
    }

    /// Connects as Temporal's own tools do: by `TEMPORAL_ADDRESS`, `TEMPORAL_NAMESPACE`, `TEMPORAL_API_KEY` and
    /// `TEMPORAL_TLS_*`, or a profile in `temporal.toml`. With none of them, that is to `localhost:7233`.
    pub async fn from_env(postgres: Postgres) -> Result<Self, TemporalError> {
        let (connection, options) =
            ClientOptions::load_from_config(Default::default()).map_err(invalid)?;
        Self::open(connection, options, postgres).await
    }

    /// Uses a connection that you have set up with Temporal's SDK.
    pub fn new(temporal: temporalio_client::Client, postgres: Postgres) -> Self {
        Self {
            temporal,
            task_queue: DEFAULT_TASK_QUEUE.into(),
            control: Control::new(Storage::new(postgres.clone())),
            heartbeat_timeout: None,
            postgres,
        }
    }

    async fn open(
        mut connection: ConnectionOptions,
        options: ClientOptions,
        postgres: Postgres,
    ) -> Result<Self, TemporalError> {
        connection.connect_timeout.get_or_insert(CONNECT_TIMEOUT);
        let address = connection
            .target
            .authority()
            .rsplit('@')
            .next()
            .unwrap_or_default()
            .to_owned();
        match temporalio_client::Client::connect(connection, options).await {
            Ok(temporal) => Ok(Self::new(temporal, postgres)),
            Err(cause) => Err(TemporalError::Connect {
                address,
                cause: cause.into(),
            }),
        }
    }

    /// Uses another task queue than `graph-runtime`. Workers with different graphs belong on different queues.
    #[must_use]
    pub fn with_task_queue(self, name: &str) -> Self {
        Self {
            task_queue: name.into(),
            ..self
        }
    }

    /// Has Temporal give the runs that this client starts to another worker after this much silence, in place of the
    /// database's lease. A run sends five heartbeats in that time, and Temporal Cloud bills each.
    ///
    /// A longer one makes a failover as slow. It does not slow a cancel, or a worker's shutdown.
    #[must_use]
    pub fn with_heartbeat_timeout(self, timeout: Duration) -> Self {
        Self {
            heartbeat_timeout: Some(timeout.clamp(LEASES.0, LEASES.1)),
            ..self
        }
    }

    /// The thread `id` of the graph that the workers have as `graph`. It is created by its first input.
    pub fn thread<G: Definition>(&self, graph: &str, id: impl Into<String>) -> RemoteThread<G> {
        RemoteThread::new(self.clone(), graph, id.into())
    }

    pub(super) fn storage(&self) -> &Storage {
        &self.control.storage
    }

    pub(super) fn runs(&self) -> &dyn RunLog {
        &*self.storage().runs
    }

    /// How the run log names the queue.
    pub(super) fn queue(&self) -> String {
        format!("{}/{}", self.temporal.options().namespace, self.task_queue)
    }

    /// How long a worker may be silent before it counts as lost.
    pub(super) fn lease(&self) -> Duration {
        self.postgres.lease_duration().clamp(LEASES.0, LEASES.1)
    }
}

fn invalid(error: impl fmt::Display) -> TemporalError {
    TemporalError::Invalid(format!("cannot use the settings for Temporal: {error}"))
}

/// Leaves out the connection, which may hold a key.
impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("queue", &self.queue())
            .finish_non_exhaustive()
    }
}
