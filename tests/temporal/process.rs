//! A worker in a process of its own, which is this test binary started again.

use crate::cluster::{Address, Cluster};
use crate::graphs;
use crate::witness::Sighting;
use graph_runtime::temporal::Worker;
use std::process::{ExitStatus, Stdio};
use std::sync::Arc;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::task::JoinHandle;

const ADDRESS: &str = "GRAPH_TEST_CHILD_ADDRESS";
/// What the witness is told when a worker begins to shut down.
pub const STOPPING: &str = "the worker is shutting down";
const TOLD: &str = "child saw: ";

/// Not a test: it does nothing unless [`Process::start`] runs it.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "the body of a child process"]
async fn worker() {
    let Ok(address) = std::env::var(ADDRESS) else {
        return;
    };
    let address: Address = serde_json::from_str(&address).unwrap();
    let report = Arc::new(|sighting| println!("{TOLD}{}", serde_json::json!(sighting)));
    // The worker's own log is the only sign that it has had a signal.
    tracing_subscriber::fmt()
        .with_max_level(tracing::Level::INFO)
        .init();
    graphs::add_to(Worker::new(address.connect().await), report)
        .slots(address.slots)
        .run()
        .await
        .unwrap();
}

pub struct Process {
    pub id: u32,
    child: Child,
    listener: JoinHandle<()>,
}

impl Process {
    pub fn start(cluster: &Cluster) -> Self {
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["process::worker", "--exact", "--ignored", "--nocapture"])
            .env(ADDRESS, serde_json::to_string(&cluster.address).unwrap())
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let id = child.id().unwrap();
        let (mut lines, witness) = (
            BufReader::new(child.stdout.take().unwrap()).lines(),
            cluster.witness.clone(),
        );
        let listener = tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                if let Some((_, sighting)) = line.split_once(TOLD) {
                    witness.record(serde_json::from_str(sighting).unwrap());
                } else if line.contains(STOPPING) {
                    witness.record(Sighting {
                        label: STOPPING.into(),
                        attempt: 0,
                        process: id,
                    });
                } else {
                    println!("{id}: {line}");
                }
            }
        });
        Self {
            id,
            child,
            listener,
        }
    }

    pub fn signal(&self, name: &str) {
        let kill = std::process::Command::new("kill")
            .args(["-s", name, &self.id.to_string()])
            .status();
        assert!(kill.unwrap().success());
    }

    /// Waits for its end, and for the witness to have heard all that it said.
    pub async fn ended(mut self) -> ExitStatus {
        let status = self.child.wait().await.unwrap();
        self.listener.await.unwrap();
        status
    }

    pub async fn kill(self) {
        self.signal("KILL");
        self.ended().await;
    }
}
