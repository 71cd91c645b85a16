//! Requests a second of a three-step `runs/wait`, each on a new thread.

use crate::client::{self, Connection};
use crate::host::Host;
use std::fmt;
use std::time::{Duration, Instant};

pub const QUESTION: &str = "What is 12 times 11?";
const ROUNDS: usize = 5;
const ROUND: Duration = Duration::from_secs(1);

pub struct Rate {
    per_second: f64,
    p50: Duration,
    p99: Duration,
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:.0} | {:.2?} | {:.2?}",
            self.per_second, self.p50, self.p99
        )
    }
}

pub fn percentiles(mut times: Vec<Duration>) -> (Duration, Duration) {
    times.sort_unstable();
    (times[times.len() / 2], times[times.len() * 99 / 100])
}

pub async fn measure(port: u16, connections: usize, duration: Duration) -> Rate {
    let began = Instant::now();
    let clients = (0..connections).map(|_| {
        tokio::spawn(async move {
            let (mut connection, body, mut times) = (
                Connection::open(port).await,
                client::run([QUESTION], &[]),
                Vec::new(),
            );
            while began.elapsed() < duration {
                let (line, sent) = (
                    format!("POST /threads/{}/runs/wait", thread_id()),
                    Instant::now(),
                );
                let answer = connection.call(&line, &body).await;
                assert!(answer.contains("The answer is 132."), "{answer}");
                times.push(sent.elapsed());
            }
            times
        })
    });
    let times = futures::future::try_join_all(clients)
        .await
        .unwrap()
        .concat();
    let per_second = times.len() as f64 / began.elapsed().as_secs_f64();
    let (p50, p99) = percentiles(times);
    Rate {
        per_second,
        p50,
        p99,
    }
}

/// A random UUID, which is what clients use.
fn thread_id() -> String {
    let (a, b, c, d) = (
        fastrand::u32(..),
        fastrand::u16(..),
        fastrand::u16(..4096),
        fastrand::u64(..1 << 48),
    );
    format!("{a:08x}-{b:04x}-4{c:03x}-8000-{d:012x}")
}

/// The servers take turns, so that a change in the machine's speed falls on all alike.
pub async fn compare(backends: &[&str]) {
    let mut hosts: Vec<_> = backends
        .iter()
        .map(|&kind| (kind, Host::start(kind)))
        .collect();
    let mut connection = Connection::open(hosts[0].1.port).await;
    let answer = connection
        .call(
            "POST /threads/first/runs/wait",
            &client::run([QUESTION], &[]),
        )
        .await;
    hosts.insert(0, ("bare axum", Host::start(&format!("bare:{answer}"))));
    let mut servers: Vec<_> = hosts
        .iter()
        .map(|(name, host)| (*name, host.port))
        .collect();
    servers.extend(
        std::env::var("GRAPH_BENCH_PEER_PORT").map(|port| ("langgraph dev", port.parse().unwrap())),
    );

    println!(
        "| Connections | Server | Requests a second | p50 | p99 | Of bare axum |\n|---|---|---|---|---|---|"
    );
    for connections in [1, 32] {
        let mut rates: Vec<Vec<Rate>> = servers.iter().map(|_| Vec::new()).collect();
        for _ in 0..ROUNDS {
            for (rates, (_, port)) in rates.iter_mut().zip(&servers) {
                rates.push(measure(*port, connections, ROUND).await);
            }
        }
        rates
            .iter_mut()
            .for_each(|rates| rates.sort_by(|a, b| a.per_second.total_cmp(&b.per_second)));
        for (rate, (name, _)) in rates.iter().map(|rates| &rates[ROUNDS / 2]).zip(&servers) {
            println!(
                "| {connections} | {name} | {rate} | {:.3} |",
                rate.per_second / rates[0][ROUNDS / 2].per_second
            );
        }
    }
}
