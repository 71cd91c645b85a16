//! Finding, sorting and counting threads, which a backend may do by itself.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::runs::{Log, queue};
use super::{checks, same};
use crate::checkpoint::runs::{ThreadOrder, ThreadSearch, ThreadStatus};
use crate::checkpoint::{Commit, Owner, Status, When};

checks!(Log: threads_are_found_sorted_and_counted);

async fn threads_are_found_sorted_and_counted(log: Log, prefix: String) -> Result<()> {
    let label = async |name: &str, metadata: Value| {
        // Times are kept to the millisecond.
        tokio::time::sleep(Duration::from_millis(3)).await;
        let thread = format!("{prefix}{name}");
        log.label(&thread, &serde_json::from_value(metadata)?, When::Always)
            .await?;
        Ok::<_, anyhow::Error>(thread)
    };
    let threads = [
        ("c", json!({"team": "red", "rank": 1}), Status::Paused),
        (
            "a",
            json!({"team": "blue", "inner": {"team": "red"}}),
            Status::Failed,
        ),
        ("D", json!({"team": "red", "rank": 1.0}), Status::Paused),
        ("b", json!({"team": "red", "open": true}), Status::Stopped),
    ];
    for (name, metadata, status) in threads {
        let thread = label(name, metadata).await?;
        let owner = Owner::random();
        log.claim(&thread, owner, false).await?;
        log.commit(
            &thread,
            owner,
            0,
            &Commit {
                status: Some(status),
                release: true,
                ..Commit::default()
            },
        )
        .await?;
    }
    queue(&log, &format!("{prefix}D"), "run").await?;
    label("a", json!({"seen": true})).await?;

    let all = || ThreadSearch {
        prefix: prefix.clone(),
        limit: 9,
        ..ThreadSearch::default()
    };
    let with = |metadata: Value| ThreadSearch {
        metadata: metadata.as_object().cloned().unwrap_or_default(),
        ..all()
    };
    let by = |order| ThreadSearch {
        order,
        is_ascending: true,
        ..all()
    };
    let only = |status| ThreadSearch {
        status: Some(status),
        ..all()
    };
    let searches = [
        (all(), "bDac"),
        (by(ThreadOrder::CreatedAt), "caDb"),
        (by(ThreadOrder::UpdatedAt), "cDba"),
        (by(ThreadOrder::ThreadId), "Dabc"),
        (by(ThreadOrder::Status), "Dabc"),
        (only(ThreadStatus::Busy), "D"),
        (only(ThreadStatus::Error), "a"),
        (only(ThreadStatus::Idle), "b"),
        (only(ThreadStatus::Interrupted), "c"),
        (with(json!({"team": "red"})), "bDc"),
        (with(json!({"team": "red", "open": true})), "b"),
        (with(json!({"rank": 1})), "Dc"),
    ];
    let names = async |search: &ThreadSearch| {
        let found = log.find_threads(search).await?.into_iter();
        Ok::<String, anyhow::Error>(found.map(|(id, _)| id.replace(&prefix, "")).collect())
    };
    for (search, wanted) in searches {
        same!(
            (names(&search).await?, log.count_threads(&search).await?),
            (wanted.to_owned(), wanted.len() as u64)
        );
    }
    same!(
        names(&ThreadSearch {
            offset: 1,
            limit: 2,
            ..all()
        })
        .await?,
        "Da"
    );
    let statuses = log
        .find_threads(&by(ThreadOrder::Status))
        .await?
        .into_iter()
        .map(|(_, status)| status);
    same!(
        Vec::from_iter(statuses),
        [
            ThreadStatus::Busy,
            ThreadStatus::Error,
            ThreadStatus::Idle,
            ThreadStatus::Interrupted
        ]
    );
    Ok(())
}
