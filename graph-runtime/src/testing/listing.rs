//! How a checkpointer lists threads.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::labels::label;
use super::records::{Backend, ending, head, own, step};
use super::{checks, like, same};
use crate::checkpoint::{Acquired, Commit, Lease, Status, ThreadQuery, When};

checks! { Backend:
    threads_are_listed_by_status,
    threads_are_listed_by_metadata,
    pages_are_not_shifted_by_writes,
    a_thread_without_content_is_not_listed,
    times_follow_creation_and_runs,
}

/// Labels a thread, and puts it in a check's own group.
pub(super) async fn join_group(
    backend: &Backend,
    group: &str,
    thread: &str,
    mut labels: Value,
) -> Result<()> {
    labels["check"] = group.into();
    Ok(label(backend, thread, labels, When::Always)
        .await
        .map(drop)?)
}

pub(super) fn group(name: &str) -> ThreadQuery {
    ThreadQuery::new().metadata("check", name)
}

/// The listed ids, without the group's name in front.
pub(super) async fn listed(
    backend: &Backend,
    name: &str,
    query: ThreadQuery,
) -> Result<Vec<String>> {
    Ok(backend
        .threads(&query)
        .await?
        .threads
        .iter()
        .map(|thread| thread.id.replace(name, ""))
        .collect())
}

async fn add(
    backend: &Backend,
    name: &str,
    id: &str,
    status: Status,
    metadata: Value,
) -> Result<()> {
    let thread = format!("{name}{id}");
    let (lease, _) = own(backend, &thread).await?;
    join_group(backend, name, &thread, metadata).await?;
    Ok(lease.commit(&ending(status, Commit::default())).await?)
}

async fn threads_are_listed_by_status(backend: Backend, name: String) -> Result<()> {
    use Status::{Cancelled, Done, Failed, Paused, Running, Stopped};
    let stored = [
        ("p", Paused),
        ("d", Done),
        ("f", Failed),
        ("c", Cancelled),
        ("s", Stopped),
        ("left", Running),
    ];
    for (id, status) in stored.into_iter().chain([("claimed", Done)]) {
        add(&backend, &name, id, status, json!({})).await?;
    }
    let (_lease, before) = own(&backend, &format!("{name}claimed")).await?;
    same!(before.info.status, Done);

    let reported: [(_, &[_]); 6] = [
        (Running, &["claimed"]),
        (Paused, &["p"]),
        (Done, &["d"]),
        (Failed, &["f"]),
        (Cancelled, &["c"]),
        (Stopped, &["left", "s"]),
    ];
    for (status, ids) in reported {
        same!(
            listed(&backend, &name, group(&name).status(status)).await?,
            ids
        );
        same!(
            head(&backend, &format!("{name}{}", ids[0]))
                .await?
                .info
                .status,
            status
        );
    }
    Ok(())
}

async fn threads_are_listed_by_metadata(backend: Backend, name: String) -> Result<()> {
    let odd = json!({"k\0'": "v\0%", "n": (1_u64 << 53) + 1, "list": [1, {"a": null}]});
    add(&backend, &name, "odd", Status::Done, odd.clone()).await?;
    add(
        &backend,
        &name,
        "near",
        Status::Done,
        json!({"k\0'": "v", "n": 1_u64 << 53, "list": [1]}),
    )
    .await?;
    add(
        &backend,
        &name,
        "one",
        Status::Done,
        json!({"n": 1, "old": true}),
    )
    .await?;
    add(&backend, &name, "one", Status::Done, json!({"old": null})).await?;
    let mut stored = head(&backend, &format!("{name}odd")).await?.info.metadata;
    stored.remove("check");
    same!(Value::from(stored), odd);

    for (key, value) in odd.as_object().into_iter().flatten() {
        same!(
            listed(
                &backend,
                &name,
                group(&name).metadata(key, value.clone()).limit(1)
            )
            .await?,
            ["odd"]
        );
    }
    same!(
        listed(&backend, &name, group(&name).metadata("n", 1.0)).await?,
        ["one"]
    );
    same!(
        listed(&backend, &name, group(&name).metadata("n", "1"))
            .await?
            .len(),
        0
    );
    same!(
        listed(&backend, &name, group(&name).metadata("old", true))
            .await?
            .len(),
        0
    );
    Ok(())
}

async fn pages_are_not_shifted_by_writes(backend: Backend, name: String) -> Result<()> {
    for id in ["a", "e", "b", "d", "c", "f"] {
        add(&backend, &name, id, Status::Done, json!({})).await?;
    }
    same!(
        listed(&backend, &name, group(&name).limit(3)).await?,
        ["f", "c", "d"]
    );
    let cursor = backend
        .threads(&group(&name).limit(3))
        .await?
        .next
        .unwrap_or_default();

    add(&backend, &name, "new", Status::Done, json!({})).await?;
    add(&backend, &name, "a", Status::Failed, json!({})).await?;
    own(&backend, &format!("{name}d")).await?.0.delete().await?;
    let rest = group(&name).limit(3).after(cursor);
    same!(backend.threads(&rest).await?.next, None);
    same!(listed(&backend, &name, rest).await?, ["b", "e", "a"]);
    same!(
        listed(&backend, &name, group(&name).limit(usize::MAX))
            .await?
            .len(),
        6
    );
    same!(
        listed(&backend, &name, group(&name).limit(0)).await?.len(),
        0
    );
    Ok(())
}

async fn a_thread_without_content_is_not_listed(backend: Backend, thread: String) -> Result<()> {
    like!(
        Lease::acquire(backend.clone(), &thread, false, false).await?,
        Acquired::Missing
    );
    let (lease, _) = own(&backend, &thread).await?;
    same!(backend.head(&thread).await?, None);
    lease
        .commit(&ending(Status::Failed, Commit::default()))
        .await?;

    like!(
        Lease::acquire(backend.clone(), &thread, false, false).await?,
        Acquired::Missing
    );
    same!(backend.head(&thread).await?, None);
    let newest = backend.threads(&ThreadQuery::new()).await?.threads;
    ensure!(
        newest.iter().all(|info| info.id != thread),
        "the thread is listed"
    );
    Ok(())
}

async fn times_follow_creation_and_runs(backend: Backend, thread: String) -> Result<()> {
    own(&backend, &thread)
        .await?
        .0
        .commit(&ending(Status::Done, step(1, "x")))
        .await?;
    let first = head(&backend, &thread).await?.info;
    tokio::time::sleep(Duration::from_millis(20)).await;
    own(&backend, &thread)
        .await?
        .0
        .commit(&ending(Status::Done, step(2, "x")))
        .await?;
    let second = head(&backend, &thread).await?.info;
    same!(second.created_at, first.created_at);
    ensure!(
        first.created_at <= first.updated_at && first.updated_at < second.updated_at,
        "{first:?}, {second:?}"
    );
    Ok(())
}
