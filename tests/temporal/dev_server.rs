//! Temporal's command line, and a server that one test has to itself.

use crate::cluster::eventually;
use crate::postgres::variable;
use serde_json::Value;
use std::process::Stdio;
use tokio::process::{Child, Command};

fn temporal() -> Command {
    let mut command = Command::new(variable("GRAPH_TEST_TEMPORAL_CLI"));
    command.kill_on_drop(true);
    command
}

/// What a command prints, if it succeeds.
pub async fn ask(address: &str, arguments: &[&str]) -> Option<Value> {
    let output = temporal()
        .args(arguments)
        .args(["--address", address, "--output", "json"])
        .output()
        .await
        .unwrap();
    output
        .status
        .success()
        .then(|| serde_json::from_slice(&output.stdout).unwrap_or_default())
}

/// It keeps its workflows in a file, so that they outlast a restart.
pub struct DevServer {
    pub address: String,
    folder: tempfile::TempDir,
    process: Option<Child>,
}

impl DevServer {
    pub async fn new() -> Self {
        let address = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .to_string();
        let mut server = Self {
            address,
            folder: tempfile::tempdir().unwrap(),
            process: None,
        };
        server.start().await;
        server
    }

    pub async fn start(&mut self) {
        let (ip, port) = self.address.split_once(':').unwrap();
        let mut command = temporal();
        command.args([
            "server",
            "start-dev",
            "--headless",
            "--ip",
            ip,
            "--port",
            port,
            "--db-filename",
        ]);
        command
            .arg(self.folder.path().join("temporal.db"))
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // Only the process is killed, so nothing is gained by waiting for the disk.
        command.args([
            "--sqlite-pragma",
            "journal_mode=wal",
            "--sqlite-pragma",
            "synchronous=off",
        ]);
        self.process = Some(command.spawn().unwrap());
        eventually("Temporal to answer", async || {
            ask(&self.address, &["workflow", "count"]).await
        })
        .await;
    }

    pub async fn kill(&mut self) {
        self.process.take().unwrap().kill().await.unwrap();
    }
}
