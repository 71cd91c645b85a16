//! JSON that takes a hundred times its size once it is parsed, sent to a server under a cap of 1 GiB.

use crate::graphs::{background, done, job, memory, start_with, with};
use crate::process::Process;
use crate::site::Database;
use graph_runtime::server::Limits;
use reqwest::Method;
use serde_json::{Value, json};

on_every_backend!(small_objects_do_not_exhaust_memory);
on_disk!(queued_runs_do_not_exhaust_memory_at_a_restart);

const CAP: &str = "ulimit -d 1048576";

/// Sends `request` with `[{"a":0}, ..]` of this many bytes in place of each `"BULK"`.
async fn send_bulk(server: &Process, path: &str, request: Value, bytes: usize) -> u16 {
    let bulk = format!("[{}0]", r#"{"a":0},"#.repeat(bytes / 8));
    let body = request.to_string().replace(r#""BULK""#, &bulk);
    let response = server.site.request(Method::POST, path).body(body).send();
    response.await.unwrap().status().as_u16()
}

async fn small_objects_do_not_exhaust_memory(database: Database) {
    let server = Process::start_after(CAP, &database.address()).await;
    let run = with(job("a"), json!({"context": {"bulk": "BULK"}}));
    assert_eq!(send_bulk(&server, "/runs/wait", run, 16_000_000).await, 413);

    // Parsed, these would take more than the cap together.
    for _ in 0..13 {
        let thread = json!({"metadata": {"rank": 1, "bulk": "BULK"}});
        assert_eq!(send_bulk(&server, "/threads", thread, 1_000_000).await, 200);
    }
    for search in [json!({}), json!({"metadata": {"rank": 1}})] {
        assert_eq!(server.site.post("/threads/count", search).await, 13);
    }
}

async fn queued_runs_do_not_exhaust_memory_at_a_restart(database: Database) {
    let mut server = Process::start_after(CAP, &database.address()).await;
    let first = background(&server.site, job("gate")).await;
    for _ in 0..14 {
        let run = with(job("a"), json!({"context": {"bulk": "BULK"}}));
        assert_eq!(
            send_bulk(&server, "/threads/t/runs", run, 1_000_000).await,
            200
        );
    }
    server.child.kill().await.unwrap();

    let server = Process::start_after(CAP, &database.address()).await;
    server
        .site
        .post(&format!("{first}/cancel?wait=1"), Value::Null)
        .await;
    assert_eq!(
        server.site.post("/threads/t/runs/wait", job("b")).await,
        done(&format!("{} b", "a ".repeat(14)))
    );
}

#[tokio::test]
async fn one_users_requests_cannot_take_anothers_memory() {
    let (site, bench) = start_with(&memory(), |server| {
        let server =
            server.auth(async |request| Ok(Some(request.headers["x-user"].to_str()?.to_owned())));
        server.with_limits(Limits::default().memory_bytes_per_user(1 << 20))
    })
    .await;
    let large = |word| {
        with(
            job(word),
            json!({"context": {"notes": "x".repeat(600_000)}}),
        )
    };
    let ada = site.user("ada");
    let run = background(&ada, large("gate")).await;
    ada.refuses("POST /runs/wait", large("a"), 429, "your requests and runs")
        .await;
    assert_eq!(
        site.user("bob").post("/runs/wait", large("a")).await,
        done("a")
    );

    bench.open("gate");
    ada.get(&format!("{run}/join")).await;
    assert_eq!(ada.post("/runs/wait", large("a")).await, done("a"));
}
