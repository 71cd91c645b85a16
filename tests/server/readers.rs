//! Clients that leave, stall and come back.

use crate::graphs::{done, job, memory, start, with};
use crate::site::{Events, names};
use reqwest::Method;
use serde_json::{Value, json};

const STREAM: &str = "POST /threads/t/runs/stream";

#[tokio::test]
async fn a_run_outlives_its_client_unless_it_asked_otherwise() {
    let (site, bench) = start(&memory()).await;
    let run = site.stream(STREAM, job("gate1 a")).await.run;
    bench.open("gate1");
    assert_eq!(site.get(&format!("{run}/join")).await, done("gate1 a"));

    for manner in ["stream", "wait"] {
        let request = with(job("gate2 b"), json!({"on_disconnect": "cancel"}));
        let response = site
            .send(&format!("POST /threads/t/runs/{manner}"), request)
            .await;
        let run = response.headers()["content-location"]
            .to_str()
            .unwrap()
            .to_owned();
        drop(response);
        site.until(&run, "status", "interrupted").await;
    }
    assert!(!bench.begun().contains(&"b".into()));
}

#[tokio::test]
async fn a_resumable_stream_goes_on_from_its_last_event() {
    let (site, bench) = start(&memory()).await;
    let mut first = site
        .stream(
            STREAM,
            with(
                job("a gate b"),
                json!({"stream_mode": "custom", "stream_resumable": true}),
            ),
        )
        .await;
    assert_eq!(first.find("metadata").await.id.unwrap(), "0");
    let seen = first.find("custom").await.id.unwrap();
    let rejoin = async |id: &str| {
        let request = site
            .request(Method::GET, &format!("{}/stream", first.run))
            .header("last-event-id", id);
        Events::of(request.send().await.unwrap()).await
    };
    let during = rejoin(&seen).await;
    bench.open("gate");
    let during = during.rest().await;
    let words: Vec<_> = during
        .iter()
        .filter_map(|event| event.data["begun"].as_str())
        .collect();
    assert_eq!(words, ["gate", "b"]);
    assert_eq!(rejoin(&seen).await.rest().await, during);
    assert_eq!(
        names(&rejoin("-1").await.rest().await),
        ["metadata", "custom", "custom", "custom", "end"]
    );
    assert_eq!(
        names(&rejoin("0").await.rest().await),
        ["custom", "custom", "custom", "end"]
    );
    site.refuses(
        "POST /runs/stream",
        with(job("a"), json!({"stream_resumable": true})),
        422,
        "keep",
    )
    .await;
}

#[tokio::test]
async fn events_that_are_no_longer_kept_are_a_gap() {
    let (site, _) = start(&memory()).await;
    let events = site
        .stream(
            STREAM,
            with(
                job(&"shout ".repeat(350)),
                json!({"stream_mode": "custom", "stream_resumable": true}),
            ),
        )
        .await;
    let path = format!("{}/stream", events.run);
    let whole = events.rest().await;
    assert_eq!(whole.len(), 702);
    let replayed = Events::of(
        site.request(Method::GET, &path)
            .header("last-event-id", "1")
            .send()
            .await
            .unwrap(),
    )
    .await
    .rest()
    .await;
    assert_eq!(replayed[0].name, "gap");
    assert!(replayed.len() > 30 && whole.ends_with(&replayed[1..]));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_client_that_stops_reading_is_dropped_and_the_others_miss_nothing() {
    let (site, bench) = start(&memory()).await;
    // 30 MB, which is more than the sockets and the backlog hold together.
    let stalled = site
        .stream(
            STREAM,
            with(
                job(&format!("gate {}", "shout ".repeat(150))),
                json!({"stream_mode": "custom"}),
            ),
        )
        .await;
    bench.reached("gate", 1).await;
    let reading = site
        .stream(&format!("GET {}/stream", stalled.run), Value::Null)
        .await;
    bench.open("gate");
    assert_eq!(
        site.post("/threads/other/runs/wait", job("a")).await,
        done("a")
    );

    let read = reading.rest().await;
    assert_eq!(
        read.iter().filter(|event| event.data.is_string()).count(),
        150
    );
    assert_eq!(read.last().unwrap().data["status"], "success");
    assert_eq!(
        stalled.rest().await.last().unwrap().data["error"],
        "ReaderTooSlow"
    );
}
