//! Worker processes with a database and a task queue of their own. Each is this program, started again.

use crate::graph::{Loop, Rounds};
use crate::postgres;
use graph_runtime::prelude::*;
use graph_runtime::temporal::{Client, RemoteThread, Worker};
use std::collections::HashSet;
use std::time::Duration;
use tokio::process::{Child, Command};

const SETTINGS: &str = "GRAPH_BENCH_WORKER";

#[derive(Serialize, Deserialize)]
struct Settings {
    url: String,
    queue: String,
    slots: usize,
    lease: Duration,
}

impl Settings {
    async fn connect(&self) -> (Client, Postgres) {
        let postgres = Postgres::connect(&self.url)
            .await
            .unwrap()
            .with_lease(self.lease);
        let client = Client::connect(&postgres::variable("GRAPH_TEST_TEMPORAL"), postgres.clone())
            .await
            .unwrap();
        (client.with_task_queue(&self.queue), postgres)
    }
}

/// Tells whether this process was one of a fleet's workers.
pub async fn work_if_child() -> bool {
    let Ok(settings) = std::env::var(SETTINGS) else {
        return false;
    };
    let settings: Settings = serde_json::from_str(&settings).unwrap();
    let worker = Worker::new(settings.connect().await.0).graph("loop", async |_| Ok(Loop::new()));
    worker.slots(settings.slots).run().await.unwrap();
    true
}

pub struct Fleet {
    pub postgres: Postgres,
    client: Client,
    workers: Vec<Child>,
}

impl Fleet {
    /// Returns when every worker has run something.
    pub async fn start(workers: usize, slots: usize, lease: Duration) -> Self {
        let settings = Settings {
            url: postgres::fresh_url().await,
            queue: format!("bench-{}", fastrand::u64(..)),
            slots,
            lease,
        };
        let (client, postgres) = settings.connect().await;
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .env(SETTINGS, serde_json::to_string(&settings).unwrap())
            .kill_on_drop(true);
        let fleet = Self {
            postgres,
            client,
            workers: (0..workers).map(|_| command.spawn().unwrap()).collect(),
        };
        let mut seen = HashSet::new();
        while seen.len() < workers {
            let run = fleet
                .thread(format!("warm-{}", fastrand::u64(..)))
                .invoke(Rounds::update().steps(1));
            seen.insert(run.await.unwrap().done().unwrap().process);
        }
        fleet
    }

    pub fn thread(&self, id: impl ToString) -> RemoteThread<Loop> {
        self.client.thread("loop", id.to_string())
    }

    pub fn signal(&self, process: u32, name: &str) {
        assert!(
            self.workers
                .iter()
                .any(|worker| worker.id() == Some(process))
        );
        let kill = std::process::Command::new("kill")
            .args(["-s", name, &process.to_string()])
            .status();
        assert!(kill.unwrap().success());
    }
}
