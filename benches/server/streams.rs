//! What open streams cost, and what stalled ones do to other clients.

use crate::client::{self, Connection};
use crate::host::Host;
use crate::load::{measure, percentiles};
use futures::{StreamExt, stream};
use std::time::{Duration, Instant};

const OPEN: usize = 2000;
const STALLED: usize = 20;
const MODES: &[&str] = &["values", "updates", "messages-tuple"];

/// Each stream's run has had its model's reply, and is in a tool call that outlasts the measurement.
pub async fn hold_open(backends: &[&str]) {
    println!(
        "\n| {OPEN} open streams | Peak memory | First update, p50 | p99 |\n|---|---|---|---|"
    );
    for kind in backends {
        let (host, body) = (Host::start(kind), client::run(["wait 55"], MODES));
        let open = async |number| {
            let (sent, mut connection) = (Instant::now(), Connection::open(host.port).await);
            connection
                .send(&format!("POST /threads/{number}/runs/stream"), &body)
                .await;
            while !connection.text().contains("event: updates") {
                assert!(connection.chunk().await, "{}", connection.text());
            }
            (connection, sent.elapsed())
        };
        let (_held, times): (Vec<_>, Vec<_>) = stream::iter(0..OPEN)
            .map(open)
            .buffer_unordered(32)
            .unzip()
            .await;
        let mut asking = Connection::open(host.port).await;
        assert_eq!(
            asking
                .call("POST /threads/count", r#"{"status":"busy"}"#)
                .await,
            OPEN.to_string()
        );
        let (p50, p99) = percentiles(times);
        println!(
            "| {kind} | {:.0} MB | {p50:.2?} | {p99:.2?} |",
            host.peak_megabytes()
        );
    }
}

/// The second measurement falls in the seconds when the stalled clients' runs are waiting for them.
pub async fn stall(backends: &[&str]) {
    println!("\n| 32 connections | Requests a second | p50 | p99 |\n|---|---|---|---|");
    for kind in backends {
        let (host, mut stalled) = (Host::start(kind), Vec::new());
        println!(
            "| {kind} | {} |",
            measure(host.port, 32, Duration::from_secs(2)).await
        );
        for number in 0..STALLED {
            let mut connection = Connection::open(host.port).await;
            connection
                .send(
                    &format!("POST /threads/{number}/runs/stream"),
                    &client::run(["say 100000"], MODES),
                )
                .await;
            stalled.push(connection);
        }
        tokio::time::sleep(Duration::from_secs(2)).await;
        println!(
            "| {kind}, beside {STALLED} stalled clients | {} |",
            measure(host.port, 32, Duration::from_secs(2)).await
        );
    }
}
