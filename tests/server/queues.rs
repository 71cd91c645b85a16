//! Several runs on one thread, and cancelling them.

use crate::graphs::{background, done, go_on, job, start, with};
use crate::site::{Database, column};
use serde_json::{Value, json};

on_every_backend!(
    a_busy_thread_rejects_or_queues_in_order,
    runs_that_arrive_together_each_run_once,
    a_cancel_stops_one_run_and_the_queue_moves_on,
    a_run_can_interrupt_the_others,
    deleting_a_thread_ends_its_runs,
    of_runs_that_interrupt_at_once_the_last_wins,
    a_run_does_not_bring_back_a_deleted_thread,
);

async fn a_busy_thread_rejects_or_queues_in_order(database: Database) {
    let (site, bench) = start(&database).await;
    background(&site, job("gate")).await;
    site.refuses(
        "POST /threads/t/runs",
        with(job("no"), json!({"multitask_strategy": "reject"})),
        409,
        "busy",
    )
    .await;
    site.refuses(
        "POST /threads/t/state",
        json!({"values": {"done": ["no"]}}),
        409,
        "busy",
    )
    .await;
    let mut last = String::new();
    for word in ["1", "2", "3", "4", "5"] {
        last = background(&site, job(word)).await;
    }
    assert_eq!(site.get(&last).await["status"], "pending");
    assert_eq!(
        site.ok("PATCH /threads/t", json!({"metadata": {"title": "x"}}))
            .await["status"],
        "busy"
    );
    bench.open("gate");
    assert_eq!(
        site.get(&format!("{last}/join")).await,
        done("gate 1 2 3 4 5")
    );
    let next = with(job("6"), json!({"multitask_strategy": "reject"}));
    assert_eq!(
        site.post("/threads/t/runs/wait", next).await,
        done("gate 1 2 3 4 5 6")
    );
}

async fn runs_that_arrive_together_each_run_once(database: Database) {
    let (site, _) = start(&database).await;
    let runs =
        (0..30).map(|number| site.post("/threads/t/runs/wait", job(&format!("{number} {number}"))));
    let mut lengths: Vec<_> = futures::future::join_all(runs)
        .await
        .iter()
        .map(|output| output["done"].as_array().unwrap().len())
        .collect();
    lengths.sort_unstable();
    assert_eq!(lengths, (1..=30).map(|runs| 2 * runs).collect::<Vec<_>>());
    let state = site.get("/threads/t/state").await;
    assert!(
        state["values"]["done"]
            .as_array()
            .unwrap()
            .chunks(2)
            .all(|pair| pair[0] == pair[1])
    );
}

async fn a_cancel_stops_one_run_and_the_queue_moves_on(database: Database) {
    let (site, bench) = start(&database).await;
    let running = background(&site, job("a gate b")).await;
    let (queued, last) = (
        background(&site, job("never")).await,
        background(&site, job("last")).await,
    );
    bench.reached("gate", 1).await;
    site.post(
        &format!("{queued}/cancel?wait=1&action=interrupt"),
        Value::Null,
    )
    .await;
    assert_eq!(site.get(&running).await["status"], "running");
    site.refuses(
        &format!("POST {running}/cancel?action=rollback"),
        Value::Null,
        422,
        "rollback",
    )
    .await;
    site.post(&format!("{running}/cancel"), Value::Null).await;
    assert_eq!(site.get(&format!("{last}/join")).await, done("a last"));
    assert_eq!(
        site.get(&format!("{running}/join")).await["__error__"]["error"],
        "CancelledError"
    );
    assert_eq!(
        column(&site.get("/threads/t/runs").await, "status"),
        json!(["success", "interrupted", "interrupted"])
    );
    assert_eq!(
        column(&site.get("/threads/t/runs?status=success").await, "status"),
        json!(["success"])
    );
}

async fn a_run_can_interrupt_the_others(database: Database) {
    let (site, bench) = start(&database).await;
    background(&site, job("a gate b")).await;
    background(&site, job("never")).await;
    bench.reached("gate", 1).await;
    let interrupting = site
        .send(
            "POST /threads/t/runs/wait",
            go_on(json!({"multitask_strategy": "interrupt"})),
        )
        .await;
    bench.open("gate");
    assert_eq!(
        interrupting.json::<Value>().await.unwrap(),
        done("a gate b")
    );
    assert_eq!(bench.begun(), ["a", "gate", "gate", "b"]);
}

async fn deleting_a_thread_ends_its_runs(database: Database) {
    let (site, bench) = start(&database).await;
    let events = site
        .stream("POST /threads/t/runs/stream", job("a gate"))
        .await;
    background(&site, job("never")).await;
    bench.reached("gate", 1).await;
    site.ok("DELETE /threads/t", Value::Null).await;
    assert_eq!(
        events.rest().await.last().unwrap().data["status"],
        "interrupted"
    );
    site.refuses("GET /threads/t", Value::Null, 404, "does not exist")
        .await;
    assert_eq!(
        site.post("/threads/t/runs/wait", job("anew")).await,
        done("anew")
    );
    assert_eq!(
        site.get("/threads/t/runs").await.as_array().unwrap().len(),
        1
    );
}

async fn of_runs_that_interrupt_at_once_the_last_wins(database: Database) {
    let (site, bench) = start(&database).await;
    let first = background(&site, job("gate")).await;
    bench.reached("gate", 1).await;
    let interrupting = || with(job("gate"), json!({"multitask_strategy": "interrupt"}));
    let astray = with(interrupting(), json!({"checkpoint_id": "99"}));
    site.refuses("POST /threads/t/runs", astray, 404, "no checkpoint")
        .await;
    assert_eq!(site.get(&first).await["status"], "running");

    futures::future::join_all((0..4).map(|_| background(&site, interrupting()))).await;
    let statuses = column(&site.get("/threads/t/runs").await, "status");
    assert!(
        statuses[0] != "interrupted" && statuses.as_array().unwrap()[1..] == ["interrupted"; 4],
        "{statuses}"
    );
}

async fn a_run_does_not_bring_back_a_deleted_thread(database: Database) {
    let (site, _) = start(&database).await;
    for _ in 0..10 {
        background(&site, job("gate")).await;
        let late = with(job("a"), json!({"if_not_exists": "reject"}));
        tokio::join!(
            site.ok("DELETE /threads/t", Value::Null),
            site.call("POST /threads/t/runs/wait", late)
        );
        site.refuses("GET /threads/t", Value::Null, 404, "does not exist")
            .await;
    }
}
