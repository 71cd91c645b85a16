//! Many chats at once on Postgres, each with a long history, whose replies stream from a provider.
//!
//! The provider writes its first token at once, so all the time until a client has it is the server's.

use crate::client::{self, Connection};
use crate::host::Host;
use crate::load::percentiles;
use crate::provider::{self, TOKEN, TOKENS};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

const CHATS: usize = 2000;
const EARLIER_TURNS: usize = 50;
/// How often each chat sends a message. A reply takes two seconds, so with the last all are streaming all the time.
const SECONDS_PER_TURN: [u64; 4] = [20, 10, 5, 2];
const MEASURED: Duration = Duration::from_secs(20);

pub async fn report() {
    let host = Host::start(&format!("postgres:{}", provider::start()));
    let port = host.port;
    let add_history = async |chat| {
        let mut connection = Connection::open(port).await;
        let turn = client::run(["say 60"], &[]);
        for _ in 0..EARLIER_TURNS {
            connection
                .call(&format!("POST /threads/{chat}/runs/wait"), &turn)
                .await;
        }
    };
    stream::iter(0..CHATS)
        .for_each_concurrent(64, add_history)
        .await;

    println!(
        "\n| {CHATS} chats, a message every | Tokens a second | First token, p50 | p99 | Server's CPU a token | Peak memory |\n\
         |---|---|---|---|---|---|"
    );
    for seconds in SECONDS_PER_TURN {
        let began = Instant::now();
        let cpu_before = host.cpu_time();
        let chats =
            (0..CHATS).map(|chat| tokio::spawn(talk(port, chat, Duration::from_secs(seconds))));
        let delays = futures::future::try_join_all(chats).await.unwrap().concat();
        let tokens = (delays.len() * TOKENS) as u32;
        let (p50, p99) = percentiles(delays);
        println!(
            "| {seconds} s | {:.0} | {p50:.1?} | {p99:.1?} | {:.1?} | {:.0} MB |",
            f64::from(tokens) / began.elapsed().as_secs_f64(),
            (host.cpu_time() - cpu_before) / tokens,
            host.peak_megabytes()
        );
    }
}

/// Returns the time to the first token of each turn. Chats begin at random moments of the first period.
async fn talk(port: u16, chat: usize, period: Duration) -> Vec<Duration> {
    let mut request: Value =
        serde_json::from_str(&client::run(["And then?"], &["values", "messages-tuple"])).unwrap();
    request["context"] = json!({"remote": true});
    let request = request.to_string();
    let line = format!("POST /threads/{chat}/runs/stream");

    let end = tokio::time::Instant::now() + MEASURED;
    let mut next = end - MEASURED + period.mul_f64(fastrand::Rng::with_seed(chat as u64).f64());
    let mut delays = Vec::new();
    while next.max(tokio::time::Instant::now()) < end {
        tokio::time::sleep_until(next).await;
        next += period;
        let sent = Instant::now();
        let mut connection = Connection::open(port).await;
        connection.send(&line, &request).await;
        let mut tokens = 0;
        while connection.chunk().await {
            let text = connection.text();
            let is_token = text.starts_with("event: messages") && text.contains(TOKEN);
            if is_token && tokens == 0 {
                delays.push(sent.elapsed());
            }
            tokens += usize::from(is_token);
            connection.body.clear();
        }
        assert!(tokens >= TOKENS, "chat {chat} got {tokens} tokens");
    }
    delays
}
