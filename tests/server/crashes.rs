//! Servers that die or freeze.

use crate::graphs::{background, done, go_on, job, with};
use crate::process::Process;
use crate::site::{Database, Site};
use futures::future::join_all;
use serde_json::{Value, json};
use std::time::Duration;

on_disk!(
    only_the_run_that_aborts_its_server_is_given_up,
    kills_among_shared_commits_lose_and_repeat_no_step,
    a_frozen_server_loses_its_run_and_then_stores_nothing,
    a_temporary_thread_is_deleted_though_its_server_dies,
);

/// Returns the run's path.
async fn start_on(site: &Site, thread: impl std::fmt::Display, request: Value) -> String {
    let runs = format!("/threads/{thread}/runs");
    let run = site.post(&runs, request).await;
    format!("{runs}/{}", run["run_id"].as_str().unwrap())
}

async fn only_the_run_that_aborts_its_server_is_given_up(database: Database) {
    let mut server = Process::start(&database.address()).await;
    let healthy = join_all((0..4).map(|thread| start_on(&server.site, thread, job("nap a")))).await;
    // It may abort before it has answered.
    let request = server
        .site
        .request(reqwest::Method::POST, "/threads/t/runs");
    request.json(&job("abort")).send().await.ok();
    // Its first attempt stores the input, and five more get nowhere.
    for _ in 0..6 {
        assert!(!server.child.wait().await.unwrap().success());
        server = Process::start(&database.address()).await;
    }

    for run in healthy {
        assert_eq!(server.site.get(&format!("{run}/join")).await, done("nap a"));
    }
    let guilty = server.site.get("/threads/t/runs").await[0]["run_id"].clone();
    let end = server
        .site
        .get(&format!(
            "/threads/t/runs/{}/join",
            guilty.as_str().unwrap()
        ))
        .await;
    assert_eq!(end["__error__"]["error"], "WorkerError");
    let ended = server.site.post(
        "/threads/t/runs/wait",
        go_on(json!({"command": {"goto": "__end__"}})),
    );
    assert_eq!(ended.await, done(""));
}

async fn kills_among_shared_commits_lose_and_repeat_no_step(database: Database) {
    let mut random = fastrand::Rng::with_seed(1);
    let words = String::from_iter((0..6).map(|number| format!("{number} blink ")));
    let mut runs = Vec::new();
    for round in 0..4 {
        let mut server = Process::start(&database.address()).await;
        let start = |thread| start_on(&server.site, format!("{round}-{}", thread / 2), job(&words));
        runs.extend(join_all((0..24).map(start)).await);
        tokio::time::sleep(Duration::from_millis(random.u64(..40))).await;
        server.child.kill().await.unwrap();
    }

    let server = Process::start(&database.address()).await;
    for pair in runs.chunks(2) {
        let mut ends = Vec::new();
        for run in pair {
            ends.push(server.site.get(&format!("{run}/join")).await);
        }
        assert!(
            ends.contains(&done(&words)) && ends.contains(&done(&words.repeat(2))),
            "{pair:?}: {ends:?}"
        );
    }
}

async fn a_frozen_server_loses_its_run_and_then_stores_nothing(database: Database) {
    let frozen = Process::start(&database.address()).await;
    let other = Process::start(&database.address()).await;
    let mut events = frozen
        .site
        .stream(
            "POST /threads/t/runs/stream",
            with(job("a nap b"), json!({"stream_mode": "custom"})),
        )
        .await;
    while events.find("custom").await.data["begun"] != "nap" {}
    frozen.signal("STOP").await;

    let join = format!("{}/join", events.run);
    // On SQLite it may have been frozen in a renewal, and then holds the file's lock until it goes on.
    tokio::time::timeout(Duration::from_secs(10), other.site.get(&join))
        .await
        .ok();
    frozen.signal("CONT").await;
    assert_eq!(
        events.rest().await.last().unwrap().data["status"],
        "success"
    );
    background(&other.site, job("c")).await;
    assert_eq!(
        frozen.site.post("/threads/t/runs/wait", job("d")).await,
        done("a nap b c d")
    );
}

async fn a_temporary_thread_is_deleted_though_its_server_dies(database: Database) {
    let mut first = Process::start(&database.address()).await;
    first
        .site
        .post(
            "/runs",
            with(job("nap"), json!({"on_completion": "delete"})),
        )
        .await;
    assert_eq!(first.site.post("/threads/count", json!({})).await, 1);
    first.child.kill().await.unwrap();

    let second = Process::start(&database.address()).await;
    let deleted = async {
        while second.site.post("/threads/count", json!({})).await != 0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(90), deleted)
        .await
        .expect("the thread stays");
}
