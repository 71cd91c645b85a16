//! A server in a process of its own, which a test can kill, freeze or confine.

use crate::graphs::{Bench, done, job};
use crate::site::Site;
use graph_runtime::prelude::*;
use graph_runtime::server::{Limits, Server};
use std::process::Stdio;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

const ADDRESS: &str = "GRAPH_TEST_SERVED_DATABASE";
const LEASE: Duration = Duration::from_secs(1);

pub struct Process {
    pub site: Site,
    pub child: Child,
}

impl Process {
    /// `database` is a path or a URL.
    pub async fn start(database: &str) -> Self {
        Self::start_after("true", database).await
    }

    /// Runs a shell command first, such as a `ulimit`.
    pub async fn start_after(setup: &str, database: &str) -> Self {
        let test = "process::a_server_answers_from_a_process_of_its_own";
        let mut child = Command::new("sh")
            .args([
                "-c",
                &format!(r#"ulimit -c 0; {setup}; exec "$0" "$1" --exact --nocapture"#),
            ])
            .arg(std::env::current_exe().unwrap())
            .arg(test)
            .envs([
                (ADDRESS, database),
                ("TOKIO_WORKER_THREADS", "2"),
                ("MALLOC_ARENA_MAX", "2"),
            ])
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let address = loop {
            let line = lines.next_line().await.unwrap().expect("the server starts");
            if let Some((_, address)) = line.split_once("listening on ") {
                break address.parse().unwrap();
            }
        };
        tokio::spawn(async move { while let Ok(Some(_)) = lines.next_line().await {} });
        Self {
            site: Site::at(address),
            child,
        }
    }

    pub async fn signal(&self, name: &str) {
        let command = format!("kill -{name} {}", self.child.id().unwrap());
        assert!(
            Command::new("sh")
                .args(["-c", &command])
                .status()
                .await
                .unwrap()
                .success()
        );
    }
}

async fn serve(database: &str) -> Result<()> {
    let server = match database {
        "memory" => Server::new(InMemory::new()),
        #[cfg(feature = "postgres")]
        url if url.starts_with("postgres") => {
            Server::new(Postgres::connect(url).await?.with_lease(LEASE))
        }
        path => Server::new(Sqlite::open(path).await?.with_lease(LEASE)),
    };
    let server = server.with_limits(Limits::default().shutdown_grace(Duration::from_millis(100)));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("listening on {}", listener.local_addr()?);
    Ok(Bench::default().serve(server).serve_on(listener).await?)
}

/// Each child runs this test too, as the server.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_server_answers_from_a_process_of_its_own() {
    if let Ok(database) = std::env::var(ADDRESS) {
        return serve(&database).await.unwrap();
    }
    let process = Process::start("memory").await;
    assert_eq!(process.site.post("/runs/wait", job("a")).await, done("a"));
}
