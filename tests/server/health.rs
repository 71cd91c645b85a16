//! A server whose nodes block, or whose database fails.

use crate::graphs::{done, job, with};
use crate::process::Process;
use crate::site::{Database, Site};
use serde_json::{Value, json};
use std::time::Duration;

on_disk!(nodes_that_block_hold_up_neither_health_nor_cancel_nor_shutdown);

async fn until_ok_is(site: &Site, status: u16) {
    let polling = async {
        while site.call("GET /ok", Value::Null).await.0 != status {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), polling)
        .await
        .expect("`/ok` changes");
}

async fn nodes_that_block_hold_up_neither_health_nor_cancel_nor_shutdown(database: Database) {
    let mut server = Process::start(&database.address()).await;
    let mut runs = Vec::new();
    for thread in ["one", "two"] {
        let run = server
            .site
            .post(&format!("/threads/{thread}/runs"), job("block"))
            .await;
        runs.push(format!(
            "/threads/{thread}/runs/{}",
            run["run_id"].as_str().unwrap()
        ));
    }
    tokio::time::sleep(Duration::from_millis(500)).await;
    assert_eq!(server.site.get("/ok").await["ok"], true);
    let (status, _) = server
        .site
        .call(&format!("POST {}/cancel", runs[0]), Value::Null)
        .await;
    assert!(matches!(status, 202 | 204), "{status}");

    // The nodes would block for ten minutes.
    server.signal("TERM").await;
    let exit = tokio::time::timeout(Duration::from_secs(60), server.child.wait());
    assert!(exit.await.expect("the server ends").unwrap().success());
    let server = Process::start(&database.address()).await;
    let end = server.site.get(&format!("{}/join", runs[0])).await;
    assert_eq!(end["__error__"]["error"], "CancelledError");
}

#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_server_is_not_ready_while_postgres_is_down() {
    let proxy = crate::proxy::Proxy::start(&crate::postgres::fresh_url().await).await;
    let (site, _) = crate::graphs::start(&Database::Postgres(proxy.url.clone())).await;
    assert_eq!(site.get("/ok").await["ok"], true);
    proxy.set_up(false);
    until_ok_is(&site, 503).await;
    assert_eq!(site.get("/ok?check_db=0").await["ok"], true);
    proxy.set_up(true);
    until_ok_is(&site, 200).await;
}

/// Fills the disk with threads of 100 KB, and then makes room by deleting them.
async fn fill_and_empty(site: &Site) {
    let word = "x".repeat(50_000);
    let mut filled = 0;
    while site
        .call(&format!("POST /threads/{filled}/runs/wait"), job(&word))
        .await
        == (200, done(&word))
    {
        filled += 1;
    }
    assert!(filled > 3, "{filled}");
    until_ok_is(site, 503).await;

    for thread in 0..filled {
        site.ok(&format!("DELETE /threads/{thread}"), Value::Null)
            .await;
    }
    until_ok_is(site, 200).await;
    let request = with(job(&word), json!({"on_completion": "keep"}));
    assert_eq!(site.post("/runs/wait", request).await, done(&word));
}

#[tokio::test]
#[ignore = "needs root, to mount a small disk"]
async fn on_a_full_disk_a_server_is_not_ready_and_can_still_delete() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().display();
    // In a namespace of its own, so that the disk goes with the process.
    let confine = format!(
        r#"exec unshare --mount sh -c 'mount -t tmpfs -o size=16m tmpfs {path} && exec "$0" "$1" --exact --nocapture' "$0" "$1""#
    );
    let server = Process::start_after(&confine, &format!("{path}/test.db")).await;
    fill_and_empty(&server.site).await;
}
