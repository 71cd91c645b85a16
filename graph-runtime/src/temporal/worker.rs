//! A process's share of the runs on a task queue.

use super::crew::Crew;
use super::poller::{Pace, Poller};
use super::workflow::{Activities, GraphRun};
use super::{Client, TemporalError};
use crate::server::graphs::Graphs;
use crate::server::{Factory, Server, termination};
use crate::{Error, Store};
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, WorkerOptions};
use tokio::sync::{Semaphore, oneshot};
use tokio_util::sync::CancellationToken;

const DEFAULT_SLOTS: usize = 100;
const DEFAULT_GRACE: Duration = Duration::from_secs(25);
/// How long a worker still waits for Postgres and Temporal, once its runs have been dropped.
const FAREWELL: Duration = Duration::from_secs(4);
/// For the tasks that are not runs, each of which is over in a moment.
const OTHER_SLOTS: usize = 100;
/// The SDK would otherwise hold a heartbeat back until just before it is due.
const HEARTBEAT_THROTTLE: Duration = Duration::from_millis(100);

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
pub trait Host: Sized {
    /// [`Server::graph`] or [`Worker::graph`].
    #[must_use]
    fn graph(self, name: &str, factory: impl Factory) -> Self;
}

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
        Self { client, graphs: Graphs::default(), slots: DEFAULT_SLOTS, grace: DEFAULT_GRACE }
    }

    /// Runs a graph under `name`. As for [`Server::graph`], `factory` builds it from who is calling and with what
    /// config. It is called again when a run moves to this worker from another.
    pub fn graph(mut self, name: &str, factory: impl Factory) -> Self {
        self.graphs.add(name, factory);
        self
    }

    /// Gives graphs this store in place of the database's plain one, for instance to give it an embedder.
    pub fn with_store(mut self, store: impl Into<Store>) -> Self {
        self.client.storage.store = store.into();
        self
    }

    /// Runs at most this many runs at a time. The default is 100, and zero counts as one.
    pub fn slots(self, slots: usize) -> Self {
        Self { slots: slots.clamp(1, Semaphore::MAX_PERMITS), ..self }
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
        let Self { client, graphs, slots, grace } = self;
        graphs.check().map_err(TemporalError::Invalid)?;
        if graphs.all().len() == 0 {
            return Err(TemporalError::Invalid(
                "the worker has no graphs: add one with `Worker::graph`".into(),
            ));
        }
        let crew = Arc::new(Crew {
            poller: Poller::new(client.postgres.clone(), Pace::WORKER),
            client,
            graphs,
            suspects: Semaphore::new(1),
            stop: Arc::default(),
            overdue: CancellationToken::new(),
        });
        let _overdue = crew.overdue.clone().drop_guard();
        let stopping = crew.overdue.child_token();
        let mut ended = std::pin::pin!(start_sdk(crew.clone(), slots, stopping.clone())?);
        tokio::select! {
            result = &mut ended => return result,
            () = signal => {}
            () = crew.client.keep_auditing() => {}
        }
        crew.stop.store(true, Relaxed);
        stopping.cancel();
        tracing::info!("the worker is shutting down");
        if let Ok(result) = tokio::time::timeout(grace, &mut ended).await {
            return result;
        }
        crew.overdue.cancel();
        ended.await
    }
}

impl fmt::Debug for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graphs: Vec<_> = self.graphs.all().map(|graph| graph.name()).collect();
        f.debug_struct("Worker").field("graphs", &graphs).field("slots", &self.slots).finish_non_exhaustive()
    }
}

/// The SDK's future cannot move between threads, so it gets one of its own.
fn start_sdk(
    crew: Arc<Crew>,
    slots: usize,
    stopping: CancellationToken,
) -> Result<impl Future<Output = Result<(), TemporalError>>, TemporalError> {
    let activities = Activities { crew, runtime: tokio::runtime::Handle::current() };
    let (sender, ended) = oneshot::channel();
    std::thread::Builder::new().name("graph-temporal".into()).spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let result = runtime
            .map_err(Error::from)
            .and_then(|runtime| runtime.block_on(poll(activities, slots, stopping)));
        sender.send(result).ok();
    })?;
    Ok(async {
        ended.await.unwrap_or_else(|_| Err("Temporal's SDK panicked".into())).map_err(TemporalError::Worker)
    })
}

async fn poll(activities: Activities, slots: usize, stopping: CancellationToken) -> crate::Result<()> {
    let crew = activities.crew.clone();
    let tuner = TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(slots))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(OTHER_SLOTS))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
    let options = WorkerOptions::new(&*crew.client.task_queue)
        .register_activities(activities)
        .register_workflow::<GraphRun>()?
        .tuner(tuner.build())
        // Replaying so short a history costs little, and a cached workflow would wait for its dead worker.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(HEARTBEAT_THROTTLE);
    let runtime = Runtime::from_current_tokio(Default::default())?;
    let mut worker = temporalio_sdk::Worker::new(&runtime, crew.client.temporal.clone(), options.build())?;
    let shut_down = worker.shutdown_handle();
    let out_of_time = async {
        stopping.cancelled().await;
        shut_down();
        crew.overdue.cancelled().await;
        tokio::time::sleep(FAREWELL).await;
    };
    tokio::select! {
        result = worker.run() => Ok(result?),
        () = out_of_time => Ok(()),
    }
}
