//! A full disk and damaged files give clear errors, and cost nothing that was stored.

use futures::future::join_all;
use graph_runtime::Sqlite;
use graph_runtime::checkpoint::{Checkpointer, Commit, StorageError};
use rusqlite::Connection;

use crate::support::{claim, database_path, step, step_numbers, write_steps};

#[tokio::test]
async fn a_file_that_is_not_a_database_is_left_as_it_is() {
    let (folder, path) = database_path();
    for content in ["Dear diary,\n".repeat(500), "short".into(), "x".into()] {
        std::fs::write(&path, &content).unwrap();
        let error = Sqlite::open(&path).await.unwrap_err();
        assert_eq!(
            error.to_string(),
            format!("{} is not a SQLite database", path.display())
        );
        assert_eq!(std::fs::read_to_string(&path).unwrap(), content);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }
}

#[tokio::test]
async fn steps_before_a_damaged_page_stay_readable() {
    let (_folder, path) = database_path();
    write_steps(&Sqlite::open(&path).await.unwrap(), "t", 100).await;
    let mut file = std::fs::read(&path).unwrap();
    let last_page = file.len() - 4096;
    file[last_page..].fill(0xAB);
    std::fs::write(&path, file).unwrap();

    let database = Sqlite::open(&path).await.unwrap();
    assert!(matches!(
        database.head("t").await,
        Err(StorageError::Damaged(_))
    ));
    assert_eq!(database.steps("t", 1..=90).await.unwrap().len(), 90);
}

#[tokio::test]
async fn a_damaged_row_is_reported() {
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    for (thread, damage) in [
        ("a", "status = 'lost'"),
        ("b", "metadata = '{'"),
        ("c", "created_at = 'noon'"),
    ] {
        write_steps(&database, thread, 1).await;
        let sql = format!("UPDATE graph_threads SET {damage} WHERE id = '{thread}'");
        Connection::open(&path)
            .unwrap()
            .execute_batch(&sql)
            .unwrap();
        assert!(
            matches!(database.head(thread).await, Err(StorageError::Damaged(_))),
            "{damage}"
        );
        assert_eq!(step_numbers(&database, thread).await.unwrap(), [1]);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn a_commit_that_fills_the_disk_fails_alone() {
    if !crate::full_disk::is_nearly_full("a_commit_that_fills_the_disk_fails_alone") {
        return;
    }
    let (_folder, path) = database_path();
    let database = Sqlite::open(&path).await.unwrap();
    let mut commits = Vec::new();
    for (thread, size) in [("a", 10), ("b", 10), ("huge", 8 << 20), ("c", 10)] {
        write_steps(&database, thread, 1).await;
        commits.push((
            thread,
            claim(&database, thread).await,
            Commit {
                release: true,
                ..step(2, size)
            },
        ));
    }
    // Held up behind this lock, the commits end up in one transaction.
    let other = Connection::open(&path).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let all = join_all(
        commits
            .iter()
            .map(|(thread, owner, commit)| database.commit(thread, *owner, 0, commit)),
    );
    let (outcomes, ()) = futures::join!(all, async { other.execute_batch("COMMIT").unwrap() });

    assert!(
        matches!(
            outcomes[..],
            [Ok(_), Ok(_), Err(StorageError::DiskFull(_)), Ok(_)]
        ),
        "{outcomes:?}"
    );
    assert_eq!(step_numbers(&database, "huge").await.unwrap(), [1]);
    assert_eq!(step_numbers(&database, "c").await.unwrap(), [1, 2]);
    database
        .commit("huge", commits[2].1, 1, &step(2, 10))
        .await
        .unwrap();
    assert_eq!(step_numbers(&database, "huge").await.unwrap(), [1, 2]);
}
