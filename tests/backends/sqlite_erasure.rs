//! What is removed from a `Sqlite` is gone from its files.
//!
//! The files are read while the handle is open, so they are as a kill at that moment would leave them.

use std::path::Path;
use std::time::Duration;

use graph_runtime::checkpoint::{Checkpointer, Commit, Record, When};
use graph_runtime::store::Put;
use graph_runtime::{Sqlite, Store};
use rusqlite::Connection;
use rusqlite::types::Value;

use crate::support::{claim, database_path, step_numbers, write_steps};

/// All the files beside the database, and the database itself.
fn files(path: &Path) -> String {
    let files = path.parent().unwrap().read_dir().unwrap();
    files
        .map(|file| {
            String::from_utf8_lossy(&std::fs::read(file.unwrap().path()).unwrap()).into_owned()
        })
        .collect()
}

async fn until_gone(path: &Path, text: &str) {
    let gone = async {
        while files(path).contains(text) {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), gone)
        .await
        .unwrap_or_else(|_| panic!("{text} is still there"));
}

fn record(number: u64, text: &str) -> Record {
    Record {
        number,
        bytes: text.to_owned().into(),
    }
}

async fn commit(database: &Sqlite, thread: &str, commit: Commit) {
    let owner = claim(database, thread).await;
    database
        .commit(
            thread,
            owner,
            0,
            &Commit {
                release: true,
                ..commit
            },
        )
        .await
        .unwrap();
}

async fn add_step(database: &Sqlite, thread: &str, number: u64, text: &str) {
    commit(
        database,
        thread,
        Commit {
            steps: vec![record(number, text)],
            ..Commit::default()
        },
    )
    .await;
}

async fn delete(database: &Sqlite, thread: &str) {
    database
        .delete(thread, claim(database, thread).await)
        .await
        .unwrap();
}

#[tokio::test]
async fn a_delete_or_a_prune_is_gone_when_it_returns() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    let store = Store::new(database.clone());
    add_step(&database, "secret-id", 1, &"secret-step".repeat(3000)).await;
    commit(
        &database,
        "secret-id",
        Commit {
            notes: vec![record(1, "secret-note")],
            ..Commit::default()
        },
    )
    .await;
    let labels = [("user".into(), "secret-label".into())]
        .into_iter()
        .collect();
    database
        .label("secret-id", &labels, When::Always)
        .await
        .unwrap();
    add_step(&database, "pruned", 1, "early-step").await;
    add_step(&database, "pruned", 2, "late-step").await;
    store
        .put(["private-place"], "private-key", "private-value")
        .await
        .unwrap();
    // Reopening moves all this from the log into the database.
    drop((database, store));
    let database = Sqlite::open(&path).await.unwrap();
    add_step(&database, "secret-id", 2, "secret-and-still-in-the-log").await;

    assert!(files(&path).contains("secret"));
    delete(&database, "secret-id").await;
    assert!(!files(&path).contains("secret"));

    assert!(files(&path).contains("early-step"));
    commit(
        &database,
        "pruned",
        Commit {
            drop_steps_before: Some(2),
            ..Commit::default()
        },
    )
    .await;
    assert!(!files(&path).contains("early-step"));

    assert!(files(&path).contains("private"));
    Store::new(database.clone())
        .delete(["private-place"], "private-key")
        .await
        .unwrap();
    assert!(!files(&path).contains("private") && files(&path).contains("late-step"));
}

#[tokio::test]
async fn what_is_replaced_or_expires_goes_with_no_further_call() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    let store = Store::new(database.clone());
    store
        .put(["a"], "k", &"old-value".repeat(1000))
        .await
        .unwrap();
    store.put(["a"], "k", "new-value").await.unwrap();
    until_gone(&path, "old-value").await;

    add_step(&database, "t", 1, "step").await;
    commit(
        &database,
        "t",
        Commit {
            notes: vec![record(1, "old-note")],
            ..Commit::default()
        },
    )
    .await;
    commit(
        &database,
        "t",
        Commit {
            drop_notes_before: Some(2),
            ..Commit::default()
        },
    )
    .await;
    until_gone(&path, "old-note").await;

    store
        .put_with(
            ["a"],
            "brief",
            "brief-value",
            Put::new().expires_in(Duration::from_millis(600)),
        )
        .await
        .unwrap();
    until_gone(&path, "brief-value").await;
    assert!(files(&path).contains("new-value"));
}

#[tokio::test]
async fn closing_erases_though_another_connection_stays() {
    let (_folder, path) = database_path();
    let store = Store::new(Sqlite::open(&path).await.unwrap());
    let other = Connection::open(&path).unwrap();
    other.execute_batch("CREATE TABLE own (n)").unwrap();
    store.put(["a"], "k", "old-value").await.unwrap();
    store
        .put_with(
            ["a"],
            "k",
            "brief-value",
            Put::new().expires_in(Duration::ZERO),
        )
        .await
        .unwrap();
    drop(store);
    assert!(!files(&path).contains("-value"));
}

#[tokio::test]
async fn a_long_read_delays_the_erasing_but_not_the_writes() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    add_step(&database, "t", 1, "secret").await;
    let reader = Connection::open(&path).unwrap();
    reader.execute_batch("BEGIN").unwrap();
    let read = || {
        reader
            .query_row("SELECT bytes FROM graph_steps", [], |row| {
                row.get::<_, Vec<u8>>(0)
            })
            .unwrap()
    };
    read();
    delete(&database, "t").await;
    write_steps(&database, "next", 3).await;
    assert_eq!(read(), b"secret");
    reader.execute_batch("COMMIT").unwrap();
    until_gone(&path, "secret").await;
}

/// Rows that move between pages as their neighbours come and go may leave copies behind.
#[tokio::test]
async fn threads_that_shared_pages_leave_nothing_among_those_that_stay() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    let mut random = fastrand::Rng::with_seed(7);
    let mut threads: Vec<_> = (0..200)
        .map(|n| format!("<{}-{n}>", ["kept", "doomed"][n % 2]))
        .collect();
    for number in 1..=10 {
        random.shuffle(&mut threads);
        let texts: Vec<_> = threads
            .iter()
            .map(|thread| thread.repeat(random.usize(5..60)))
            .collect();
        let steps = threads
            .iter()
            .zip(&texts)
            .map(|(thread, text)| add_step(&database, thread, number, text));
        futures::future::join_all(steps).await;
    }
    for thread in threads.iter().filter(|thread| thread.contains("doomed")) {
        delete(&database, thread).await;
    }
    drop(database);
    assert_eq!(files(&path).matches("doomed").count(), 0);
    assert_eq!(
        step_numbers(&Sqlite::open(&path).await.unwrap(), "<kept-0>")
            .await
            .unwrap()
            .len(),
        10
    );
}

#[tokio::test]
async fn opening_erases_what_an_earlier_release_deleted_and_keeps_the_rest() {
    let (_folder, path) = database_path();
    std::fs::copy(
        concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/server/fixtures/schema-2.sqlite"
        ),
        &path,
    )
    .unwrap();
    let old = Connection::open(&path).unwrap();
    old.execute_batch(
        "CREATE TABLE own (n); INSERT INTO own (rowid, n) VALUES (5, 'five'), (9, 'nine');
         WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300)
         INSERT INTO graph_steps SELECT (9 << 32) + i, replace(hex(zeroblob(i * i / 10)), '00', 'secret') FROM n;
         DELETE FROM graph_steps WHERE id > 9 << 32;
         INSERT INTO graph_items (namespace, key, version, created_at, updated_at, dimensions, value)
         VALUES (x'00', x'00', x'00', 0, 0, 0, 'a secret in a page that is still in use');
         DELETE FROM graph_items WHERE key = x'00'",
    )
    .unwrap();
    drop(old);
    let rows = || {
        let file = Connection::open(&path).unwrap();
        [
            "rowid, n FROM own",
            "id, bytes FROM graph_steps",
            "key, work FROM graph_runs",
            "key, id FROM graph_threads",
        ]
        .map(|query| {
            let mut statement = file.prepare(&format!("SELECT {query} ORDER BY 1")).unwrap();
            let rows = statement
                .query_map([], |row| <(Value, Value)>::try_from(row))
                .unwrap();
            rows.map(Result::unwrap).collect::<Vec<_>>()
        })
    };
    let before = rows();
    assert!(files(&path).contains("secret"));

    let database = Sqlite::open(&path).await.unwrap();
    assert_eq!(files(&path).matches("secret").count(), 0);
    assert_eq!(rows(), before);
    delete(&database, "t").await;
    assert_eq!(rows()[1], [], "triggers are back on");
}
