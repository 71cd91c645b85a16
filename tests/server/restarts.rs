//! Shutdowns, restarts, and two servers on one database.

use crate::graphs::{Bench, background, done, go_on, job, start, start_with, with};
use crate::site::{Database, Site};
use graph_runtime::server::Limits;
use serde_json::{Value, json};
use std::time::Duration;

on_disk!(
    a_shutdown_finishes_the_step_and_a_restart_the_runs,
    a_step_that_outlasts_the_grace_runs_again_and_its_answer_holds,
    the_step_limit_counts_across_a_restart,
    a_second_server_does_not_repeat_the_firsts_runs,
    a_run_is_cancelled_through_another_server,
    a_run_that_is_cancelled_elsewhere_before_its_claim_never_starts,
    clean_restarts_during_one_step_are_no_losses,
    a_temporary_thread_is_deleted_after_a_restart,
);

/// Returns once the server refuses runs, with what is left of its shutdown.
pub async fn begin_shutdown(site: &Site) -> tokio::task::JoinHandle<()> {
    let service = site.service().clone();
    let shutdown = tokio::spawn(async move { service.shut_down().await });
    while site.call("POST /runs/wait", job("")).await.0 != 503 {}
    shutdown
}

async fn a_shutdown_finishes_the_step_and_a_restart_the_runs(database: Database) {
    let (site, bench) = start(&database).await;
    let events = site
        .stream("POST /threads/t/runs/stream", job("a gate b"))
        .await;
    let queued = background(&site, with(job("c"), json!({"context": {"tone": "dry"}}))).await;
    bench.reached("gate", 1).await;
    let shutdown = begin_shutdown(&site).await;
    bench.open("gate");
    shutdown.await.unwrap();
    assert_eq!(
        events.rest().await.last().unwrap().data["error"],
        "ServerShuttingDown"
    );
    assert_eq!(bench.begun(), ["a", "gate"]);

    let (site, bench) = start(&database).await;
    assert_eq!(
        site.get(&format!("{queued}/join")).await,
        done("a gate b c")
    );
    assert_eq!(bench.begun(), ["b", "c"]);
    assert_eq!(bench.callers().last().unwrap().config()["tone"], "dry");
}

async fn a_step_that_outlasts_the_grace_runs_again_and_its_answer_holds(database: Database) {
    let limits = Limits::default().shutdown_grace(Duration::from_millis(20));
    let (site, bench) = start_with(&database, |server| server.with_limits(limits)).await;
    site.post("/threads/t/runs/wait", job("ask gate ask")).await;
    let run = background(
        &site,
        go_on(json!({"command": {"resume": "first", "update": {"done": ["edit"]}}})),
    )
    .await;
    bench.reached("gate", 1).await;
    site.service().shut_down().await;

    let (site, bench) = start(&database).await;
    bench.open("gate");
    let paused = site.get(&format!("{run}/join")).await;
    assert_eq!(paused["done"], json!(["edit", "first", "gate"]));
    assert_eq!(paused["__interrupt__"][0]["value"], "Which word?");
}

async fn the_step_limit_counts_across_a_restart(database: Database) {
    let (site, bench) = start(&database).await;
    let run = background(
        &site,
        with(job("a gate b c"), json!({"config": {"recursion_limit": 3}})),
    )
    .await;
    bench.reached("gate", 1).await;
    let shutdown = begin_shutdown(&site).await;
    bench.open("gate");
    shutdown.await.unwrap();

    let (site, bench) = start(&database).await;
    assert_eq!(
        site.get(&format!("{run}/join")).await["__error__"]["error"],
        "GraphRecursionError"
    );
    assert_eq!(site.get("/threads/t").await["status"], "error");
    assert_eq!(bench.begun(), ["b"]);
}

async fn a_second_server_does_not_repeat_the_firsts_runs(database: Database) {
    let bench = Bench::default();
    let first = Site::start(bench.serve(database.server().await)).await;
    let mut runs = Vec::new();
    for words in ["a gate b", "c d", "e", "f"] {
        runs.push(background(&first, job(words)).await);
    }
    bench.reached("gate", 1).await;
    let second = Site::start(bench.serve(database.server().await)).await;
    let last = background(&second, job("g")).await;
    bench.open("gate");
    assert_eq!(
        first.get(&format!("{last}/join")).await,
        done("a gate b c d e f g")
    );
    assert_eq!(
        second.get(&format!("{}/join", runs[1])).await,
        done("a gate b c d")
    );
    assert_eq!(bench.begun(), ["a", "gate", "b", "c", "d", "e", "f", "g"]);
}

async fn a_run_is_cancelled_through_another_server(database: Database) {
    let ((first, bench), (second, _)) = (start(&database).await, start(&database).await);
    let events = first
        .stream("POST /threads/t/runs/stream", job("gate never"))
        .await;
    bench.reached("gate", 1).await;
    second
        .post(&format!("{}/cancel", events.run), Value::Null)
        .await;
    assert_eq!(
        events.rest().await.last().unwrap().data["status"],
        "interrupted"
    );
    assert_eq!(second.get("/threads/t").await["status"], "idle");
}

async fn a_run_that_is_cancelled_elsewhere_before_its_claim_never_starts(database: Database) {
    let ((first, bench), (second, _)) = (start(&database).await, start(&database).await);
    let request = with(job("never"), json!({"context": {"factory": "gate"}}));
    let events = first.stream("POST /threads/t/runs/stream", request).await;
    bench.reached("gate", 1).await;
    second
        .post(&format!("{}/cancel", events.run), Value::Null)
        .await;
    bench.open("gate");
    assert_eq!(
        events.rest().await.last().unwrap().data["status"],
        "interrupted"
    );
    assert_eq!(bench.begun(), ["gate"]);
}

/// A server that drops its runs as soon as it is shut down.
async fn start_abrupt(database: &Database) -> (Site, Bench) {
    start_with(database, |server| {
        server.with_limits(Limits::default().shutdown_grace(Duration::ZERO))
    })
    .await
}

async fn clean_restarts_during_one_step_are_no_losses(database: Database) {
    let (mut site, mut bench) = start_abrupt(&database).await;
    let run = background(&site, job("a gate b")).await;
    for _ in 0..7 {
        bench.reached("gate", 1).await;
        site.service().shut_down().await;
        (site, bench) = start_abrupt(&database).await;
    }
    bench.open("gate");
    assert_eq!(site.get(&format!("{run}/join")).await, done("a gate b"));
}

async fn a_temporary_thread_is_deleted_after_a_restart(database: Database) {
    let (site, bench) = start_abrupt(&database).await;
    site.post(
        "/runs",
        with(job("gate a"), json!({"on_completion": "delete"})),
    )
    .await;
    bench.reached("gate", 1).await;
    site.service().shut_down().await;

    let (site, bench) = start(&database).await;
    assert_eq!(site.post("/threads/count", json!({})).await, 1);
    bench.open("gate");
    bench.reached("a", 1).await;
    while site.post("/threads/count", json!({})).await != 0 {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}
