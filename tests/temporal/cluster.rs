//! A database and a task queue for each test.

use crate::dev_server::ask;
use crate::graphs::{self, Job, Plan, Steps};
use crate::postgres;
use crate::site::Site;
use crate::witness::Witness;
use graph_runtime::PostgresOptions;
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use graph_runtime::temporal::{Client, RemoteThread, Worker};
use serde_json::Value;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;

/// Far longer than anything takes on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(240);
/// For tests that wait for a lease to lapse.
pub const SHORT_LEASE: Duration = Duration::from_secs(3);
/// For tests that must pass without any lease lapsing or any lost signal being made up for.
pub const ENDLESS_LEASE: Duration = Duration::from_secs(3600);

pub type Input = <Steps as graph_runtime::Definition>::Input;

/// Declares a test that needs the servers, and fails where it would hang.
macro_rules! scenario {
    ($(#[patience = $times:literal])? async fn $name:ident() $body:block) => {
        #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
        #[ignore = "needs Temporal and PostgreSQL: set GRAPH_TEST_TEMPORAL and GRAPH_TEST_POSTGRES"]
        async fn $name() {
            let patience = $crate::cluster::PATIENCE $(* $times)?;
            tokio::time::timeout(patience, async $body).await.expect("the test is stuck");
        }
    };
}

pub async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    let looking = async {
        loop {
            match look().await {
                Some(found) => return found,
                None => tokio::time::sleep(Duration::from_millis(20)).await,
            }
        }
    };
    tokio::time::timeout(PATIENCE / 2, looking)
        .await
        .unwrap_or_else(|_| panic!("still waiting for {what}"))
}

/// All that a process needs to join a cluster.
#[derive(Clone, Serialize, Deserialize)]
pub struct Address {
    pub temporal: String,
    pub postgres: String,
    pub queue: String,
    pub lease: Duration,
    pub slots: usize,
}

impl Address {
    pub async fn new(lease: Duration) -> Self {
        Self {
            temporal: postgres::variable("GRAPH_TEST_TEMPORAL"),
            postgres: postgres::fresh_url().await,
            queue: format!("test-{}", fastrand::u64(..)),
            lease,
            slots: 8,
        }
    }

    pub async fn database(&self) -> Postgres {
        let options = PostgresOptions::new().retry_for(self.lease / 3);
        Postgres::connect_with(&self.postgres, options)
            .await
            .unwrap()
            .with_lease(self.lease)
    }

    pub async fn connect(&self) -> Client {
        let database = self.database().await;
        let client = eventually("Temporal", async || {
            Client::connect(&self.temporal, database.clone()).await.ok()
        });
        client.await.with_task_queue(&self.queue)
    }
}

pub struct Cluster {
    pub address: Address,
    pub client: Client,
    pub witness: Witness,
    gates: tempfile::TempDir,
}

impl Cluster {
    pub async fn new(lease: Duration) -> Self {
        Self::at(Address::new(lease).await).await
    }

    pub async fn at(address: Address) -> Self {
        let client = address.connect().await;
        Self {
            address,
            client,
            witness: Witness::default(),
            gates: tempfile::tempdir().unwrap(),
        }
    }

    /// A worker with all the graphs, which has yet to be started.
    pub async fn worker_at(&self, address: &Address) -> Worker {
        let witness = self.witness.clone();
        let report = Arc::new(move |sighting| witness.record(sighting));
        graphs::add_to(Worker::new(address.connect().await), report).slots(address.slots)
    }

    pub async fn start_worker(&self) -> Working {
        Working::start(self.worker_at(&self.address).await)
    }

    pub fn server(&self, client: Client) -> Server {
        graphs::add_to(Server::on_temporal(client), Arc::new(drop))
    }

    /// A server with connections of its own.
    pub async fn replica(&self) -> Site {
        Site::start(self.server(self.address.connect().await)).await
    }

    /// The body of a request for a run that waits until [`open`](Self::open) is called with its name.
    pub fn request(&self, graph: &str, name: &str, modes: &[&str]) -> Value {
        let input = json!({ "name": name, "gate": self.gate(name) });
        json!({ "assistant_id": graph, "input": input, "stream_mode": modes, "if_not_exists": "create" })
    }

    pub fn steps(&self, thread: &str) -> RemoteThread<Steps> {
        self.client.thread("steps", thread)
    }

    /// Input for a run that waits in its second node until [`open`](Self::open) is called with its name.
    pub fn gated(&self, name: &str) -> Input {
        job(name, Plan::Pass).gate(Some(self.gate(name)))
    }

    pub fn gate(&self, name: &str) -> PathBuf {
        self.gates.path().join(name)
    }

    pub fn open(&self, name: &str) {
        std::fs::write(self.gate(name), "").unwrap();
    }

    pub async fn number(&self, sql: &str) -> i64 {
        postgres::client(&self.address.postgres)
            .await
            .query_one(sql, &[])
            .await
            .unwrap()
            .get(0)
    }

    /// Waits until this many of the queue's workflows have the status, and returns their ids.
    pub async fn workflows(&self, status: &str, count: usize) -> Vec<String> {
        let query = format!(
            "TaskQueue = '{}' AND ExecutionStatus = '{status}'",
            self.address.queue
        );
        eventually(&query, async || {
            let listed = self
                .temporal(&["workflow", "list", "--query", &query])
                .await;
            let id = |workflow: &Value| {
                workflow["execution"]["workflowId"]
                    .as_str()
                    .unwrap()
                    .to_owned()
            };
            Some(listed.as_array()?.iter().map(id).collect::<Vec<_>>())
                .filter(|ids| ids.len() == count)
        })
        .await
    }

    pub async fn temporal(&self, arguments: &[&str]) -> Value {
        ask(&self.address.temporal, arguments)
            .await
            .unwrap_or_else(|| panic!("{arguments:?} failed"))
    }
}

pub fn job(name: &str, plan: Plan) -> Input {
    Job::update().name(name).plan(plan).gate(None)
}

/// The labels of a whole run of [`Steps`].
pub fn all_steps(name: &str) -> [String; 3] {
    ["first", "second", "third"].map(|node| format!("{name} {node}"))
}

/// A worker in this process.
pub struct Working {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Working {
    pub fn start(worker: Worker) -> Self {
        let (stop, stopped) = oneshot::channel();
        let task = tokio::spawn(async {
            worker
                .run_until(async { stopped.await.unwrap_or(()) })
                .await
                .unwrap()
        });
        Self { stop, task }
    }

    pub async fn stop(self) {
        drop(self.stop);
        self.task.await.unwrap();
    }
}
