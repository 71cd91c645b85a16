//! Each kind of call, at a usual size and at ten times that.

use crate::client::{self, Connection};
use crate::host::Host;
use crate::load::{QUESTION, percentiles};
use futures::{StreamExt, stream};
use std::time::{Duration, Instant};

const TIMES: usize = 5;

pub async fn report(backends: &[&str]) {
    let mut rows: Vec<(&str, String)> = Vec::new();
    for kind in backends {
        for (index, ((name, usual), (_, large))) in calls(kind, 1)
            .await
            .into_iter()
            .zip(calls(kind, 10).await)
            .enumerate()
        {
            if index == rows.len() {
                rows.push((name, String::new()));
            }
            rows[index].1 += &format!(" {usual:.1?}, {large:.1?} |");
        }
    }
    println!(
        "\n| Call | {} |\n|---|{}",
        backends.join(" | "),
        "---|".repeat(backends.len())
    );
    rows.iter()
        .for_each(|(name, cells)| println!("| {name} |{cells}"));
}

async fn calls(kind: &str, scale: usize) -> Vec<(&'static str, Duration)> {
    let host = Host::start(kind);
    let (mut connection, mut rows) = (Connection::open(host.port).await, Vec::new());
    // `#` in the line stands for the repetition.
    let mut time = async |name, line: &str, body: &str, (part, count): (&str, usize)| {
        let mut times = Vec::new();
        for repetition in 0..TIMES {
            let sent = Instant::now();
            let answer = connection
                .call(&line.replace('#', &repetition.to_string()), body)
                .await;
            times.push(sent.elapsed());
            assert!(
                answer.matches(part).count() >= count,
                "{name}: {answer:.300}"
            );
        }
        rows.push((name, percentiles(times).0));
    };
    let (count, question) = (1000 * scale, client::run([QUESTION], &[]));
    let long = client::run((0..count).map(|number| format!("{number:>1000}")), &[]);
    let tokens = client::run([format!("say {count}")], &["messages-tuple"]);
    let values = client::run([QUESTION], &["values"]);
    time(
        "`runs/stream` of 1,000 tokens",
        "POST /threads/tokens#/runs/stream",
        &tokens,
        ("word ", count),
    )
    .await;
    time(
        "`runs/wait` with an input of 1,000 messages, 1 MB",
        "POST /threads/long#/runs/wait",
        &long,
        ("human", count),
    )
    .await;
    time(
        "One more `runs/wait` on that thread",
        "POST /threads/long0/runs/wait",
        &question,
        ("human", count),
    )
    .await;
    time(
        "The same, streaming `values`",
        "POST /threads/long0/runs/stream",
        &values,
        ("human", 4 * count),
    )
    .await;
    time(
        "Its state",
        "GET /threads/long0/state",
        "",
        ("human", count),
    )
    .await;
    time(
        "Ten states of its history",
        "POST /threads/long0/history",
        "",
        ("human", 10 * count),
    )
    .await;

    let fill = async |_| {
        let mut connection = Connection::open(host.port).await;
        for _ in 0..count / 50 {
            connection
                .call(
                    &format!("POST /threads/{}/runs/wait", fastrand::u64(..)),
                    &question,
                )
                .await;
        }
    };
    stream::iter(0..50).for_each_concurrent(None, fill).await;
    time(
        "A page of 20 from 1,000 threads",
        "POST /threads/search",
        r#"{"limit":20}"#,
        ("132.", 20),
    )
    .await;
    time(
        "Counting them",
        "POST /threads/count",
        "",
        (&(count + 2 * TIMES).to_string(), 1),
    )
    .await;
    rows
}
