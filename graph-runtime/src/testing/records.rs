//! What a checkpointer stores.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use futures_util::future::try_join_all;
use serde_json::json;

use super::labels::label;
use super::{checks, like, same};
use crate::checkpoint::{
    Acquired, Checkpointer, Claim, Commit, Head, Lease, Owner, Record, Standing, Status, When,
};

pub(super) type Backend = Arc<dyn Checkpointer>;

checks! { Backend:
    records_come_back_exactly,
    ranges_leave_out_missing_steps,
    steps_and_notes_are_replaced_and_dropped,
    a_repeated_commit_changes_nothing,
    an_overtaken_commit_is_not_applied,
    concurrent_commits_all_land,
    a_head_is_read_at_one_moment,
    thread_ids_are_only_text,
    a_deleted_thread_starts_over,
}

pub(super) fn record(number: u64, text: &str) -> Record {
    Record {
        number,
        bytes: text.to_owned().into(),
    }
}

pub(super) fn step(number: u64, text: &str) -> Commit {
    Commit {
        steps: vec![record(number, text)],
        ..Commit::default()
    }
}

pub(super) fn ending(status: Status, commit: Commit) -> Commit {
    Commit {
        status: Some(status),
        release: true,
        ..commit
    }
}

pub(super) async fn own(backend: &Backend, thread: &str) -> Result<(Lease, Head)> {
    match Lease::acquire(backend.clone(), thread, true, false).await? {
        Acquired::Granted(lease, head) => Ok((lease, head)),
        Acquired::Busy => bail!("a free thread is busy"),
        Acquired::Missing => bail!("a claim did not create its thread"),
    }
}

/// A claim that nobody renews.
pub(super) async fn own_unrenewed(backend: &Backend, thread: &str) -> Result<Owner> {
    let owner = Owner::random();
    like!(backend.claim(thread, owner, true).await?, Claim::Granted(_));
    Ok(owner)
}

pub(super) async fn head(backend: &Backend, thread: &str) -> Result<Head> {
    backend
        .head(thread)
        .await?
        .context("a stored thread has no head")
}

pub(super) async fn all_steps(backend: &Backend, thread: &str) -> Result<Vec<Record>> {
    Ok(backend.steps(thread, 0..=u64::MAX).await?)
}

async fn records_come_back_exactly(backend: Backend, thread: String) -> Result<()> {
    let every_byte = Record {
        number: 2,
        bytes: (0..=u8::MAX).cycle().take(2 << 20).collect(),
    };
    let steps = vec![record(1, ""), every_byte, record(u32::MAX.into(), "last")];
    let notes = vec![
        record(0, ""),
        record(9, "\0"),
        record(10, "ten"),
        record(i64::MAX as u64, "last"),
    ];
    let commit = Commit {
        steps: steps.clone(),
        notes: notes.iter().rev().cloned().collect(),
        ..Commit::default()
    };
    own(&backend, &thread)
        .await?
        .0
        .commit(&ending(Status::Paused, commit))
        .await?;

    anyhow::ensure!(
        all_steps(&backend, &thread).await?.eq(&steps),
        "the steps differ from those committed"
    );
    let read = head(&backend, &thread).await?;
    same!(read.last_step.as_ref(), steps.last());
    same!(read.notes, notes);
    same!((&read.info.id, read.info.status), (&thread, Status::Paused));
    same!(own(&backend, &thread).await?.1, read);
    Ok(())
}

async fn ranges_leave_out_missing_steps(backend: Backend, thread: String) -> Result<()> {
    let steps = [10, 1, 2, 4].map(|number| record(number, "x")).into();
    own(&backend, &thread)
        .await?
        .0
        .commit(&Commit {
            steps,
            ..Commit::default()
        })
        .await?;
    own(&backend, &format!("{thread}-next"))
        .await?
        .0
        .commit(&step(1, "another's"))
        .await?;
    let ranges: [(u64, u64, &[u64]); 6] = [
        (0, u64::MAX, &[1, 2, 4, 10]),
        (2, 4, &[2, 4]),
        (3, 3, &[]),
        (4, 2, &[]),
        (11, u64::MAX, &[]),
        (u64::MAX, u64::MAX, &[]),
    ];
    for (first, last, wanted) in ranges {
        let numbers: Vec<_> = backend
            .steps(&thread, first..=last)
            .await?
            .iter()
            .map(|step| step.number)
            .collect();
        same!(numbers, wanted);
    }
    same!(all_steps(&backend, &format!("{thread}-missing")).await?, []);
    Ok(())
}

fn pruning() -> Commit {
    Commit {
        drop_steps_before: Some(2),
        drop_notes_before: Some(3),
        notes: vec![record(3, "new")],
        ..step(2, "new")
    }
}

async fn steps_and_notes_are_replaced_and_dropped(backend: Backend, thread: String) -> Result<()> {
    let (lease, _) = own(&backend, &thread).await?;
    for number in 1..=4 {
        lease
            .commit(&Commit {
                notes: vec![record(number, "old")],
                ..step(number, "old")
            })
            .await?;
    }
    lease.commit(&pruning()).await?;
    same!(
        all_steps(&backend, &thread).await?,
        [record(2, "new"), record(3, "old"), record(4, "old")]
    );
    same!(
        head(&backend, &thread).await?.notes,
        [record(3, "new"), record(4, "old")]
    );

    let everything = Some(u64::MAX);
    lease
        .commit(&Commit {
            drop_steps_before: everything,
            drop_notes_before: everything,
            ..step(1, "only")
        })
        .await?;
    same!(all_steps(&backend, &thread).await?, [record(1, "only")]);
    same!(head(&backend, &thread).await?.notes, []);
    Ok(())
}

async fn a_repeated_commit_changes_nothing(backend: Backend, thread: String) -> Result<()> {
    let owner = own_unrenewed(&backend, &thread).await?;
    for _ in 0..2 {
        same!(
            backend.commit(&thread, owner, 0, &pruning()).await?,
            Standing::Held
        );
        same!(all_steps(&backend, &thread).await?, [record(2, "new")]);
        same!(head(&backend, &thread).await?.notes, [record(3, "new")]);
    }
    Ok(())
}

async fn an_overtaken_commit_is_not_applied(backend: Backend, thread: String) -> Result<()> {
    let owner = own_unrenewed(&backend, &thread).await?;
    backend.commit(&thread, owner, 2, &step(1, "newer")).await?;
    same!(
        backend.commit(&thread, owner, 1, &step(1, "older")).await?,
        Standing::Overtaken
    );
    same!(all_steps(&backend, &thread).await?, [record(1, "newer")]);

    backend
        .commit(&thread, owner, 3, &ending(Status::Done, Commit::default()))
        .await?;
    let next = own_unrenewed(&backend, &thread).await?;
    same!(
        backend
            .commit(&thread, next, 0, &step(2, "next owner's"))
            .await?,
        Standing::Held
    );
    Ok(())
}

async fn concurrent_commits_all_land(backend: Backend, name: String) -> Result<()> {
    let fill = async |thread: String| {
        let (lease, _) = own(&backend, &thread).await?;
        let commit = async |number| lease.commit(&step(number, &thread)).await;
        let lane = async |first| {
            commit(first).await?;
            commit(first + 1).await
        };
        try_join_all((1..=20).step_by(2).map(lane)).await?;
        same!(
            all_steps(&backend, &thread).await?,
            Vec::from_iter((1..=20).map(|number| record(number, &thread)))
        );
        Ok(())
    };
    try_join_all((0..8).map(|index| fill(format!("{name}-{index}"))))
        .await
        .map(drop)
}

async fn a_head_is_read_at_one_moment(backend: Backend, thread: String) -> Result<()> {
    const LAST: u64 = 50;
    let (lease, _) = own(&backend, &thread).await?;
    let write = async {
        for number in 1..=LAST {
            let notes = vec![record(number, "x")];
            lease
                .commit(&Commit {
                    notes,
                    drop_notes_before: Some(number),
                    ..step(number, "x")
                })
                .await?;
            tokio::task::yield_now().await;
        }
        Ok(())
    };
    let read = async {
        loop {
            tokio::task::yield_now().await;
            let Some(head) = backend.head(&thread).await? else {
                continue;
            };
            same!(head.notes, head.last_step.as_slice());
            if head.last_step.is_some_and(|step| step.number == LAST) {
                return Ok(());
            }
        }
    };
    tokio::try_join!(write, read).map(drop)
}

async fn thread_ids_are_only_text(backend: Backend, name: String) -> Result<()> {
    let longest = "x".repeat(crate::checkpoint::MAX_THREAD_ID_BYTES - name.len());
    let endings = [
        "", " ", "a", "A", "%", "_", "'; --", "\\", "$1?", "대화", &longest,
    ];
    for thread in endings.map(|ending| format!("{name}{ending}")) {
        let (lease, head) = own(&backend, &thread).await?;
        same!((&head.info.id, head.last_step), (&thread, None));
        lease
            .commit(&ending(Status::Done, step(1, &thread)))
            .await?;
        same!(all_steps(&backend, &thread).await?, [record(1, &thread)]);
    }
    Ok(())
}

async fn a_deleted_thread_starts_over(backend: Backend, thread: String) -> Result<()> {
    let neighbour = format!("{thread}-next");
    let (lease, _) = own(&backend, &thread).await?;
    own(&backend, &neighbour)
        .await?
        .0
        .commit(&step(1, "kept"))
        .await?;
    label(&backend, &thread, json!({"name": thread}), When::Always).await?;
    lease.commit(&pruning()).await?;
    lease.delete().await?;

    same!(backend.head(&thread).await?, None);
    like!(
        Lease::acquire(backend.clone(), &thread, false, false).await?,
        Acquired::Missing
    );
    let (_lease, fresh) = own(&backend, &thread).await?;
    same!(
        (
            fresh.last_step,
            fresh.notes.len(),
            fresh.info.metadata.len()
        ),
        (None, 0, 0)
    );
    same!(all_steps(&backend, &thread).await?, []);
    same!(all_steps(&backend, &neighbour).await?, [record(1, "kept")]);
    Ok(())
}
