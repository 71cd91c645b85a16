#![allow(dead_code, reason = "some helpers serve one feature's tests")]

use std::path::PathBuf;

use graph_runtime::checkpoint::{
    Checkpointer, Claim, Commit, Owner, Record, Standing, StorageError,
};
use tempfile::TempDir;

pub fn database_path() -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("test.db");
    (folder, path)
}

pub fn step(number: u64, size: usize) -> Commit {
    Commit {
        steps: vec![Record {
            number,
            bytes: vec![number as u8; size].into(),
        }],
        ..Commit::default()
    }
}

pub async fn claim(backend: &impl Checkpointer, thread: &str) -> Owner {
    let owner = Owner::random();
    let claim = backend.claim(thread, owner, true).await.unwrap();
    assert!(matches!(claim, Claim::Granted(_)), "{claim:?}");
    owner
}

/// Claims `thread`, stores steps 1 to `count` of 1,250 bytes, and releases it.
pub async fn write_steps(backend: &impl Checkpointer, thread: &str, count: u64) {
    let owner = claim(backend, thread).await;
    for number in 1..=count {
        let commit = Commit {
            release: number == count,
            ..step(number, 1250)
        };
        assert_eq!(
            backend
                .commit(thread, owner, number, &commit)
                .await
                .unwrap(),
            Standing::Held
        );
    }
}

pub async fn step_numbers(
    backend: &impl Checkpointer,
    thread: &str,
) -> Result<Vec<u64>, StorageError> {
    Ok(backend
        .steps(thread, 1..=u64::MAX)
        .await?
        .iter()
        .map(|step| step.number)
        .collect())
}
