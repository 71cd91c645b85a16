//! A server's database in each released schema, whose runs every later version must list and finish.
//!
//! A file in `fixtures/` is never written again. For a new schema, add its file with
//! `GRAPH_TEST_NEW_FIXTURE=tests/server/fixtures/schema-N.sqlite cargo test --test server fixtures::today`.

use crate::graphs::{background, done, go_on, job, start, with};
use crate::restarts::begin_shutdown;
use crate::site::Database;
use serde_json::{Value, json};
use std::path::PathBuf;

/// Each file, and what its last run does after its edit. Since schema 3 a run records where its thread was when it
/// was accepted, and does not pass a breakpoint that was reached later.
const FIXTURES: [(&str, &str); 3] = [
    ("schema-2.sqlite", "d"),
    ("schema-3.sqlite", ""),
    ("schema-4.sqlite", ""),
];

fn empty_database() -> (Database, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.db");
    (Database::Sqlite(folder.into()), path)
}

/// Long enough for the list that holds it to be stored by patches.
fn long_word() -> String {
    "long".repeat(500)
}

/// Leaves a run that failed, one that paused, one that is half done, and two that wait behind it.
async fn write_runs(database: &Database) {
    let (site, bench) = start(database).await;
    site.post(
        "/threads/t/runs/wait",
        with(job("refuse"), json!({"metadata": {"from": "mail"}})),
    )
    .await;
    site.post(
        "/threads/t/runs/wait",
        job(&format!("a ask gate b {}", long_word())),
    )
    .await;
    background(&site, go_on(json!({"command": {"resume": "yes"}}))).await;
    background(
        &site,
        with(
            job("c d"),
            json!({"context": {"tone": "dry"}, "interrupt_after": ["work"]}),
        ),
    )
    .await;
    background(
        &site,
        go_on(json!({"command": {"update": {"done": ["edit"]}}})),
    )
    .await;
    bench.reached("gate", 1).await;
    let shutdown = begin_shutdown(&site).await;
    bench.open("gate");
    shutdown.await.unwrap();
}

/// `last_step` is what the last run does after its edit.
async fn finish_runs(database: &Database, last_step: &str) {
    let (site, bench) = start(database).await;
    let last = site.get("/threads/t/runs").await[0]["run_id"].clone();
    let output = site
        .get(&format!("/threads/t/runs/{}/join", last.as_str().unwrap()))
        .await;
    assert_eq!(
        output,
        done(&format!("a yes gate b {} c edit {last_step}", long_word()))
    );
    assert_eq!(
        bench.begun().join(" "),
        format!("b {} c {last_step}", long_word()).trim()
    );
    assert!(
        bench
            .callers()
            .iter()
            .any(|caller| caller.config().get("tone") == Some(&json!("dry")))
    );

    let runs = site.get("/threads/t/runs").await;
    let statuses: Vec<&Value> = runs
        .as_array()
        .unwrap()
        .iter()
        .map(|run| &run["status"])
        .collect();
    assert_eq!(
        statuses,
        ["success", "success", "success", "success", "error"]
    );
    assert_eq!(
        (&runs[4]["metadata"]["from"], &runs[4]["error"]["message"]),
        (&json!("mail"), &json!("not on your plan"))
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn todays_runs_go_on() {
    let (database, path) = empty_database();
    write_runs(&database).await;
    if let Ok(fixture) = std::env::var("GRAPH_TEST_NEW_FIXTURE") {
        rusqlite::Connection::open(path)
            .unwrap()
            .execute("VACUUM INTO ?", [fixture])
            .unwrap();
    }
    // The last run was accepted before the breakpoint was reached, so it does not pass it.
    finish_runs(&database, "").await;
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn released_runs_go_on() {
    for (fixture, last_step) in FIXTURES {
        let (database, path) = empty_database();
        std::fs::copy(
            format!(
                "{}/tests/server/fixtures/{fixture}",
                env!("CARGO_MANIFEST_DIR")
            ),
            path,
        )
        .unwrap();
        finish_runs(&database, last_step).await;
    }
}

/// The rows of the released file, in the released tables.
#[cfg(feature = "postgres")]
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn released_runs_go_on_in_postgres() {
    use rusqlite::types::Value as Cell;
    let (_folder, path) = empty_database();
    let fixture = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/server/fixtures/schema-2.sqlite"
    );
    std::fs::copy(fixture, &path).unwrap();
    let file = rusqlite::Connection::open(path).unwrap();
    let literal = |cell: Cell| match cell {
        Cell::Null => "NULL".into(),
        Cell::Integer(number) => number.to_string(),
        Cell::Real(number) => number.to_string(),
        Cell::Text(text) => format!("$text${text}$text$"),
        Cell::Blob(bytes) => format!(
            "'\\x{}'",
            String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))
        ),
    };
    let mut script = String::new();
    for table in ["threads", "steps", "notes", "tags", "runs"] {
        let columns = if table == "steps" {
            "id >> 32, id & 4294967295, bytes"
        } else {
            "*"
        };
        let mut select = file
            .prepare(&format!("SELECT {columns} FROM graph_{table}"))
            .unwrap();
        let width = select.column_count();
        let rows = select.query_map([], |row| {
            (0..width).map(|at| row.get(at).map(literal)).collect()
        });
        for cells in rows.unwrap() {
            let cells: Vec<String> = cells.unwrap();
            script += &format!(
                "INSERT INTO graph_{table} OVERRIDING SYSTEM VALUE VALUES ({});",
                cells.join(",")
            );
        }
    }
    let url = crate::postgres::url_in_schema_2().await;
    crate::postgres::client(&url)
        .await
        .batch_execute(&script)
        .await
        .unwrap();
    finish_runs(&Database::Postgres(url), "d").await;
}
