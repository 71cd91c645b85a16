//! A process's share of the runs on a task queue.

use super::detail::Detail;
use super::offer::WorkerState;
use super::{Client, TemporalError, sdk};
use crate::Store;
use crate::server::graphs::Graphs;
use crate::server::limits::DEFAULT_GRACE;
use crate::server::runs::RunHost;
use crate::server::signal::termination;
use crate::server::{Factory, Server};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use tokio::sync::Semaphore;

const DEFAULT_SLOTS: usize = 100;

/// What graphs are added to. A function that takes any `Host` gives a server and its workers the same graphs.
///
/// ```
/// use graph_runtime::prelude::*;
/// use graph_runtime::temporal::Host;
///
/// fn with_graphs<H: Host>(host: H, agent: Agent) -> H {
///     host.graph("agent", async move |_| Ok(ReAct::new(agent)))
/// }
/// ```
pub trait Host: Sealed {
    /// [`Server::graph`] or [`Worker::graph`].
    #[must_use]
    fn graph(self, name: &str, factory: impl Factory) -> Self;
}

/// Cannot be named outside this crate, so [`Host`] can gain methods.
pub trait Sealed: Sized {}

impl Sealed for Server {}
impl Sealed for Worker {}

impl Host for Server {
    fn graph(self, name: &str, factory: impl Factory) -> Self {
        Server::graph(self, name, factory)
    }
}

impl Host for Worker {
    fn graph(self, name: &str, factory: impl Factory) -> Self {
        Worker::graph(self, name, factory)
    }
}

/// Runs the graphs that it is given, for the clients and servers of one task queue. See the [module](super).
#[must_use = "a worker does nothing until `run` is called"]
pub struct Worker {
    client: Client,
    graphs: Graphs,
    slots: usize,
    grace: Duration,
}

impl Worker {
    /// A worker on the client's task queue and database.
    pub fn new(client: Client) -> Self {
        Self {
            client,
            graphs: Graphs::default(),
            slots: DEFAULT_SLOTS,
            grace: DEFAULT_GRACE,
        }
    }

    /// Runs a graph under `name`. As for [`Server::graph`], `factory` builds it from who is calling and with what
    /// config. It is called again when a run moves to this worker from another.
    pub fn graph(mut self, name: &str, factory: impl Factory) -> Self {
        self.graphs.add(name, factory);
        self
    }

    /// Gives graphs this store in place of the database's plain one, for instance to give it an embedder.
    pub fn with_store(mut self, store: impl Into<Store>) -> Self {
        self.client.control.storage.store = store.into();
        self
    }

    /// Runs at most this many runs at a time. The default is 100, and zero counts as one.
    pub fn slots(self, slots: usize) -> Self {
        Self {
            slots: slots.clamp(1, Semaphore::MAX_PERMITS),
            ..self
        }
    }

    /// How long a shutdown waits for running steps, before it drops them to be run again elsewhere. The default
    /// is 25 seconds.
    pub fn shutdown_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Works until SIGTERM or Ctrl-C. Each run then stops at its next step boundary, and another worker goes on.
    pub async fn run(self) -> Result<(), TemporalError> {
        self.run_until(termination()?).await
    }

    /// [`run`](Self::run), until a signal of your own. Dropping the future is a shutdown with no grace.
    pub async fn run_until(self, signal: impl Future<Output = ()>) -> Result<(), TemporalError> {
        let Self {
            client,
            graphs,
            slots,
            grace,
        } = self;
        graphs.check().map_err(TemporalError::Invalid)?;
        if graphs.all().len() == 0 {
            return Err(TemporalError::Invalid(
                "the worker has no graphs: add one with `Worker::graph`".into(),
            ));
        }
        let host = RunHost::new(client.control.clone(), graphs, Detail::of);
        let state = Arc::new(WorkerState { client, host });
        let _overdue = state.host.overdue.clone().drop_guard();
        let stopping = state.host.overdue.child_token();
        let mut ended = std::pin::pin!(sdk::start(state.clone(), slots, stopping.clone())?);
        tokio::select! {
            result = &mut ended => return result,
            () = signal => {}
            () = state.client.keep_auditing() => {}
        }
        state.host.stop.store(true, Relaxed);
        stopping.cancel();
        tracing::info!("the worker is shutting down");
        if let Ok(result) = tokio::time::timeout(grace, &mut ended).await {
            return result;
        }
        state.host.overdue.cancel();
        ended.await
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graphs: Vec<_> = self.graphs.all().map(|graph| graph.name()).collect();
        f.debug_struct("Worker")
            .field("graphs", &graphs)
            .field("slots", &self.slots)
            .finish_non_exhaustive()
    }
}
