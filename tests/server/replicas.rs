//! Two servers on one database.

use crate::graphs::{background, done, job, start, with};
use crate::restarts::begin_shutdown;
use crate::site::{Database, Events, Site, names};
use graph_runtime::prelude::*;
use reqwest::Method;
use serde_json::Value;
use std::time::Duration;

on_disk!(
    a_stream_is_joined_through_another_server,
    a_resumable_stream_is_replayed_by_another_server,
    runs_that_come_through_both_take_turns_in_order,
    a_run_waits_for_a_build_that_can_read_it,
);

fn words(events: &[crate::site::Sent]) -> Vec<&str> {
    events
        .iter()
        .filter_map(|event| event.data["begun"].as_str())
        .collect()
}

async fn a_stream_is_joined_through_another_server(database: Database) {
    let (owner, bench) = start(&database).await;
    let (other, _) = start(&database).await;
    let run = background(&owner, job(&format!("{} gate", "nap ".repeat(100)))).await;
    let mut events = other
        .stream(&format!("GET {run}/stream?stream_mode=custom"), Value::Null)
        .await;
    assert_eq!(events.find("custom").await.data["begun"], "nap");
    assert!(!bench.begun().contains(&"gate".into()));
    other
        .post(&format!("{run}/cancel?wait=1"), Value::Null)
        .await;
    assert_eq!(
        events.rest().await.last().unwrap().data["status"],
        "interrupted"
    );
}

async fn a_resumable_stream_is_replayed_by_another_server(database: Database) {
    let (owner, bench) = start(&database).await;
    let (other, _) = start(&database).await;
    let request = with(
        job("a b gate c"),
        json!({"stream_mode": "custom", "stream_resumable": true}),
    );
    let mut first = owner.stream("POST /threads/t/runs/stream", request).await;
    let seen = first.find("custom").await.id.unwrap();
    let path = format!("{}/stream", first.run);
    let rejoin = async || {
        let request = other
            .request(Method::GET, &path)
            .header("last-event-id", &seen);
        Events::of(request.send().await.unwrap()).await
    };

    let mut during = rejoin().await;
    assert_eq!(during.find("custom").await.data["begun"], "b");
    bench.open("gate");
    assert_eq!(words(&during.rest().await), ["gate", "c"]);
    let after = rejoin().await.rest().await;
    assert_eq!(names(&after), ["custom", "custom", "custom", "end"]);
    assert_eq!(after, first.rest().await);
}

async fn runs_that_come_through_both_take_turns_in_order(database: Database) {
    let (one, bench) = start(&database).await;
    let (other, other_bench) = start(&database).await;
    let mut last = background(&one, job("gate")).await;
    for number in 0..10 {
        last = background([&other, &one][number % 2], job(&number.to_string())).await;
    }
    bench.open("gate");
    assert_eq!(
        other.get(&format!("{last}/join")).await,
        done("gate 0 1 2 3 4 5 6 7 8 9")
    );
    assert_eq!(bench.begun().len() + other_bench.begun().len(), 11);
}

/// The `job` graph as it was before its state had the key `scratch`.
async fn start_earlier_build(database: &Database) -> Site {
    #[derive(State, Clone, Default)]
    struct Job {
        todo: Vec<String>,
        #[reducer(append)]
        done: Vec<String>,
    }
    graph! { Worker<Job> { input: [todo]; node work = pass; START -> work -> END; } }
    Site::start(
        database
            .server()
            .await
            .graph("job", async |_| Ok(Worker::new())),
    )
    .await
}

async fn a_run_waits_for_a_build_that_can_read_it(database: Database) {
    let earlier = start_earlier_build(&database).await;
    let (later, bench) = start(&database).await;
    let running = background(&later, job("a gate b")).await;
    let queued = background(&later, job("c")).await;
    bench.reached("gate", 1).await;
    let shutdown = begin_shutdown(&later).await;
    bench.open("gate");
    shutdown.await.unwrap();

    // The time changes when an attempt begins.
    let left_at = earlier.get(&running).await["updated_at"].clone();
    while earlier.get(&running).await["updated_at"] == left_at {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    tokio::time::sleep(Duration::from_millis(500)).await;
    let (later, _) = start(&database).await;
    assert_eq!(
        later.get(&format!("{queued}/join")).await,
        done("a gate b c")
    );
    assert_eq!(later.get(&running).await["status"], "success");
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_cancel_that_comes_as_its_run_ends_spares_the_next_run() {
    let url = crate::postgres::fresh_url().await;
    let (owner, bench) = start(&Database::Postgres(url.clone())).await;
    let slow = crate::proxy::Proxy::with_lag(&url, Duration::from_millis(10)).await;
    let (other, _) = start(&Database::Postgres(slow.url.clone())).await;
    let trial = async |delay: u64| {
        let runs = format!("/threads/{delay}/runs");
        let gate = format!("gate{delay}");
        let mut paths = Vec::new();
        for words in [&*gate, "nap"] {
            paths.push(format!(
                "{runs}/{}",
                owner.post(&runs, job(words)).await["run_id"]
                    .as_str()
                    .unwrap()
            ));
        }
        bench.reached(&gate, 1).await;
        let open = async {
            tokio::time::sleep(Duration::from_millis(delay)).await;
            bench.open(&gate);
        };
        let cancel = format!("{}/cancel?wait=1", paths[0]);
        tokio::join!(other.post(&cancel, Value::Null), open);
        owner.get(&format!("{}/join", paths[1])).await;
        assert_eq!(
            owner.get(&paths[1]).await["status"],
            "success",
            "{delay} ms"
        );
    };
    futures::future::join_all((0..100).step_by(2).map(trial)).await;
}
