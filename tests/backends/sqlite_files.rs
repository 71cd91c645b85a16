//! How `Sqlite` treats its file.

use std::process::{Command, Stdio};
use std::time::Duration;

use futures::future::try_join_all;
use graph_runtime::checkpoint::{Checkpointer, Claim, Commit, Owner, StorageError, When};
use graph_runtime::store::Put;
use graph_runtime::{Sqlite, Store};
use rusqlite::Connection;

use crate::support::{database_path, step, step_numbers, write_steps};

fn number(connection: &Connection, sql: &str) -> i64 {
    connection.query_row(sql, [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn the_last_handle_leaves_one_small_complete_file() {
    let (folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    write_steps(&database.clone(), "t", 2000).await;
    database.head("t").await.unwrap();
    drop(database);

    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    assert!(path.metadata().unwrap().len() < 5_000_000);
    assert_eq!(
        step_numbers(&Sqlite::open(&path).await.unwrap(), "t")
            .await
            .unwrap(),
        Vec::from_iter(1..=2000)
    );
}

#[cfg(unix)]
#[tokio::test]
async fn new_files_are_private() {
    use std::os::unix::fs::PermissionsExt;
    let (folder, path) = database_path();
    let _database = Sqlite::open(&path).await.unwrap();
    let modes = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap().permissions().mode());
    assert_eq!(Vec::from_iter(modes.map(|mode| mode & 0o777)), [0o600; 3]);
}

#[tokio::test]
async fn the_users_own_tables_are_left_alone() {
    let (_folder, path) = database_path();
    let own = Connection::open(&path).unwrap();
    own.execute_batch(
        "CREATE TABLE threads (n); INSERT INTO threads VALUES (7); PRAGMA user_version = 42",
    )
    .unwrap();
    write_steps(&Sqlite::open(&path).await.unwrap(), "t", 1).await;
    assert_eq!(
        [
            number(&own, "SELECT n FROM threads"),
            number(&own, "PRAGMA user_version")
        ],
        [7, 42]
    );
}

#[tokio::test]
async fn a_newer_schema_is_refused_untouched() {
    let (_folder, path) = database_path();
    drop(Sqlite::open(&path).await.unwrap());
    let upgrade = "UPDATE graph_schema SET version = 99; PRAGMA journal_mode = DELETE";
    Connection::open(&path)
        .unwrap()
        .execute_batch(upgrade)
        .unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(matches!(
        Sqlite::open(&path).await,
        Err(StorageError::NewerSchema { found: 99, .. })
    ));
    assert!(std::fs::read(&path).unwrap() == before);
}

#[tokio::test]
async fn a_path_that_cannot_be_a_database_is_named() {
    let (folder, _) = database_path();
    for path in [folder.path().join("missing/test.db"), folder.path().into()] {
        let error = Sqlite::open(&path).await.unwrap_err().to_string();
        assert!(error.contains(path.to_str().unwrap()), "{error}");
    }
    assert!(
        Sqlite::open(":memory:")
            .await
            .unwrap_err()
            .to_string()
            .contains("InMemory")
    );
}

#[tokio::test]
async fn handles_that_open_a_new_file_at_once_all_succeed() {
    for _ in 0..10 {
        let (_folder, path) = database_path();
        let handles = try_join_all((0..6).map(|_| Sqlite::open(&path)))
            .await
            .unwrap();
        write_steps(&handles[0], "t", 1).await;
        assert_eq!(step_numbers(&handles[5], "t").await.unwrap(), [1]);
    }
}

/// Each child adds its steps to one thread of a new file, claiming it for each.
#[tokio::test]
async fn processes_that_share_a_thread_lose_no_step() {
    const FILE: &str = "GRAPH_TEST_SHARED_FILE";
    if let Some(path) = std::env::var_os(FILE) {
        let database = Sqlite::open(path).await.unwrap();
        let mut added = 0;
        while added < 50 {
            let owner = Owner::random();
            if let Claim::Granted(head) = database.claim("t", owner, true).await.unwrap() {
                let next = step(head.last_step.map_or(1, |last| last.number + 1), 10);
                database
                    .commit(
                        "t",
                        owner,
                        0,
                        &Commit {
                            release: true,
                            ..next
                        },
                    )
                    .await
                    .unwrap();
                added += 1;
            }
        }
        return;
    }
    let (_folder, path) = database_path();
    let mut child = Command::new(std::env::current_exe().unwrap());
    child
        .arg("processes_that_share_a_thread_lose_no_step")
        .env(FILE, &path)
        .stdout(Stdio::null());
    for mut child in [(); 4].map(|()| child.spawn().unwrap()) {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(
        step_numbers(&Sqlite::open(&path).await.unwrap(), "t")
            .await
            .unwrap(),
        Vec::from_iter(1..=200)
    );
}

#[tokio::test]
async fn reads_go_on_and_writes_wait_while_another_connection_writes() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    write_steps(&database, "t", 1).await;
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    tokio::join!(write_steps(&database, "t", 2), async {
        tokio::time::sleep(Duration::from_millis(100)).await;
        assert_eq!(step_numbers(&database, "t").await.unwrap(), [1]);
        other.execute_batch("COMMIT").unwrap();
    });
    assert_eq!(step_numbers(&database, "t").await.unwrap(), [1, 2]);
}

#[test]
fn a_handle_outlives_the_runtime_that_opened_it() {
    let (_folder, path) = database_path();
    let runtime = || {
        tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap()
    };
    let database = runtime().block_on(Sqlite::open(path)).unwrap();
    runtime().block_on(write_steps(&database, "t", 1));
    assert_eq!(
        runtime().block_on(step_numbers(&database, "t")).unwrap(),
        [1]
    );
}

#[tokio::test]
async fn deleted_threads_and_expired_items_leave_no_rows() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    let owner = crate::support::claim(&database, "t").await;
    database
        .label(
            "t",
            &[("k".into(), 1.into())].into_iter().collect(),
            When::Always,
        )
        .await
        .unwrap();
    let commit = Commit {
        notes: step(1, 1).steps,
        ..step(1, 1)
    };
    database.commit("t", owner, 0, &commit).await.unwrap();
    database.delete("t", owner).await.unwrap();

    let store = Store::new(database);
    store
        .put_with(["a"], "brief", &1, Put::new().expires_in(Duration::ZERO))
        .await
        .unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    store.delete(["b"], "other").await.unwrap();

    let file = Connection::open(&path).unwrap();
    for table in ["threads", "steps", "notes", "tags", "items"] {
        assert_eq!(
            number(&file, &format!("SELECT count(*) FROM graph_{table}")),
            0,
            "{table}"
        );
    }
}
