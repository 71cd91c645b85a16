//! The servers under test.

use axum::serve::ListenerExt;
use graph_runtime::model::{Endpoint, Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;
use graph_runtime::server::{Caller, Server};
use serde_json::Value;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

pub struct Host {
    process: Child,
    pub port: u16,
}

impl Host {
    /// `kind` is a backend, or `bare:` and the JSON to answer with. After a backend, `:` and a URL name a provider.
    pub fn start(kind: &str) -> Self {
        let mut command = Command::new(std::env::current_exe().unwrap());
        let mut process = command
            .args(["host", kind])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(process.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            process,
            port: port.parse().unwrap(),
        }
    }

    /// The processor time that the process has used.
    pub fn cpu_time(&self) -> Duration {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.process.id())).unwrap();
        let ticks = stat
            .split(' ')
            .skip(13)
            .take(2)
            .map(|ticks| ticks.parse::<u64>().unwrap());
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    /// The most that the process has had resident.
    pub fn peak_megabytes(&self) -> f64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        self.process.wait().unwrap();
    }
}

/// Serves on a runtime with tokio's defaults, until its standard input is closed.
pub fn run(kind: String) {
    let (runtime, folder) = (
        tokio::runtime::Runtime::new().unwrap(),
        tempfile::tempdir().unwrap(),
    );
    let file = folder.path().join("bench.db");
    runtime.spawn(async move {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let listener = socket.listen(4096).unwrap();
        println!("{}", listener.local_addr().unwrap().port());
        let (kind, argument) = kind.split_once(':').unwrap_or((&kind, ""));
        let server = match kind {
            "bare" => return bare(listener, serde_json::from_str(argument).unwrap()).await,
            "memory" => Server::new(InMemory::new()),
            "sqlite" => Server::new(Sqlite::open(file).await.unwrap()),
            _ => Server::new(
                Postgres::connect(&crate::postgres::fresh_url().await)
                    .await
                    .unwrap(),
            ),
        };
        let agent = Agent::new(
            Scripted::from_fn(model),
            ToolNode::new(tools![multiply, wait]).unwrap(),
        );
        let remote = (!argument.is_empty()).then(|| {
            let model = Endpoint::new("openai-chat:small")
                .with_base_url(argument)
                .with_key("none")
                .model()
                .unwrap();
            Agent::new(model, ToolNode::new(tools![multiply, wait]).unwrap())
        });
        let choose = async move |caller: Caller| {
            let remote = remote.filter(|_| caller.config().contains_key("remote"));
            Ok(ReAct::new(remote.unwrap_or(agent)))
        };
        server
            .graph("agent", choose)
            .serve_on(listener)
            .await
            .unwrap();
    });
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
    runtime.shutdown_background();
}

async fn bare(listener: tokio::net::TcpListener, answer: Value) {
    let answer: &'static Value = Box::leak(Box::new(answer));
    let handler = async move |axum::Json(request): axum::Json<Value>| {
        std::hint::black_box(request);
        axum::Json(answer)
    };
    let app =
        axum::Router::new().route("/threads/{thread}/runs/wait", axum::routing::post(handler));
    axum::serve(
        listener.tap_io(|socket| socket.set_nodelay(true).unwrap()),
        app,
    )
    .await
    .unwrap();
}

/// Multiplies.
#[tool]
async fn multiply(a: i64, b: i64) -> i64 {
    a * b
}

/// Waits.
#[tool]
async fn wait(seconds: u64) -> &'static str {
    tokio::time::sleep(Duration::from_secs(seconds)).await;
    "done"
}

/// Answers at once. `say N` gives N words, `wait N` a tool call of N seconds, and a product a tool call.
fn model(request: &Request) -> ScriptedReply {
    let last = request.messages.iter().last().unwrap();
    match (last.role(), last.text().split_once(' ')) {
        (Role::Tool, _) => say(format!("The answer is {}.", last.text())),
        (_, Some(("say", words))) => say("word ".repeat(words.parse().unwrap())),
        (_, Some(("wait", seconds))) => call("wait", format!(r#"{{"seconds":{seconds}}}"#)),
        _ => call("multiply", r#"{"a":12,"b":11}"#),
    }
}
