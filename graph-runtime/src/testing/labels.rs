//! How a checkpointer keeps a thread's metadata.

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::records::{Backend, ending, head, own, step};
use super::{checks, like, same};
use crate::checkpoint::{Commit, Metadata, Status, StorageError, ThreadInfo, When};

checks! { Backend:
    labels_are_merged,
    conditions_decide_a_label,
    concurrent_labels_all_land,
    one_of_many_creates_a_thread,
    labels_need_no_claim,
    metadata_is_limited_as_merged,
}

pub(super) async fn label(
    backend: &Backend,
    thread: &str,
    labels: Value,
    when: When,
) -> Result<Option<ThreadInfo>, StorageError> {
    backend
        .label(thread, labels.as_object().unwrap_or(&Metadata::new()), when)
        .await
}

async fn stored(backend: &Backend, thread: &str) -> Result<Value> {
    Ok(head(backend, thread).await?.info.metadata.into())
}

async fn labels_are_merged(backend: Backend, thread: String) -> Result<()> {
    label(
        &backend,
        &thread,
        json!({"kept": 1, "gone": 2, "whole": {"a": 1}}),
        When::Always,
    )
    .await?;
    let changes = json!({"gone": null, "never": null, "whole": {"b": null}, "new": 3});
    let info = label(&backend, &thread, changes, When::Always)
        .await?
        .context("`Always` did not hold")?;
    same!(
        stored(&backend, &thread).await?,
        json!({"kept": 1, "whole": {"b": null}, "new": 3})
    );
    same!(info.status, Status::Done);
    same!(head(&backend, &thread).await?.info, info);
    same!(backend.info(&thread).await?, Some(info));
    Ok(())
}

async fn conditions_decide_a_label(backend: Backend, thread: String) -> Result<()> {
    same!(
        label(&backend, &thread, json!({"a": 1}), When::IfPresent).await?,
        None
    );
    same!(backend.info(&thread).await?, None);
    like!(
        label(&backend, &thread, json!({}), When::IfAbsent).await?,
        Some(ThreadInfo { .. })
    );
    same!(
        label(&backend, &thread, json!({"b": 1}), When::IfAbsent).await?,
        None
    );
    like!(
        label(&backend, &thread, json!({"c": 1}), When::IfPresent).await?,
        Some(ThreadInfo { .. })
    );
    same!(stored(&backend, &thread).await?, json!({"c": 1}));
    Ok(())
}

async fn concurrent_labels_all_land(backend: Backend, thread: String) -> Result<()> {
    let add = |number: u8| {
        label(
            &backend,
            &thread,
            json!({number.to_string(): number}),
            When::Always,
        )
    };
    try_join_all((0..12).map(add)).await?;
    same!(head(&backend, &thread).await?.info.metadata.len(), 12);
    Ok(())
}

async fn one_of_many_creates_a_thread(backend: Backend, thread: String) -> Result<()> {
    let answers =
        try_join_all((0..12).map(|_| label(&backend, &thread, json!({}), When::IfAbsent))).await?;
    same!(answers.iter().flatten().count(), 1);
    Ok(())
}

async fn labels_need_no_claim(backend: Backend, thread: String) -> Result<()> {
    let (lease, _) = own(&backend, &thread).await?;
    same!(backend.info(&thread).await?, None);
    let info = label(&backend, &thread, json!({"a": 1}), When::IfAbsent).await?;
    same!(info.map(|info| info.status), Some(Status::Running));
    lease
        .commit(&Commit {
            release: true,
            ..Commit::default()
        })
        .await?;
    same!(head(&backend, &thread).await?.info.status, Status::Done);

    let (lease, _) = own(&backend, &thread).await?;
    label(&backend, &thread, json!({"b": 2}), When::IfPresent).await?;
    lease.commit(&ending(Status::Paused, step(1, "x"))).await?;
    let info = label(&backend, &thread, json!({"c": 3}), When::Always).await?;
    same!(info.map(|info| info.status), Some(Status::Paused));
    same!(
        stored(&backend, &thread).await?,
        json!({"a": 1, "b": 2, "c": 3})
    );
    Ok(())
}

async fn metadata_is_limited_as_merged(backend: Backend, thread: String) -> Result<()> {
    let half = "x".repeat(600_000);
    label(&backend, &thread, json!({"a": half}), When::Always).await?;
    like!(
        label(&backend, &thread, json!({"b": half}), When::Always).await,
        Err(StorageError::Invalid(_))
    );
    same!(head(&backend, &thread).await?.info.metadata.len(), 1);
    label(&backend, &thread, json!({"a": null}), When::Always).await?;
    Ok(())
}
