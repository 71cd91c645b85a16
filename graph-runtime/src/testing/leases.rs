//! Who may write to a thread.

use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use serde_json::json;

use super::listing::{group, join_group, listed};
use super::records::{Backend, all_steps, ending, head, own, own_unrenewed, record, step};
use super::{checks, like, same};
use crate::checkpoint::{
    Acquired, Claim, Commit, Ended, Lease, Owner, Standing, Status, StorageError, cancel, settled,
};

checks! { Backend:
    one_of_many_claims_is_granted,
    a_former_owner_cannot_write,
    a_dead_owners_thread_frees_itself,
    a_blocked_owner_keeps_its_claim,
    many_claims_are_renewed_together,
    an_owner_learns_that_its_claim_is_gone,
    a_cancel_reaches_an_idle_owner_by_renewal,
    a_cancel_reaches_a_busy_owner_by_commit,
    cancel_returns_once_the_owner_has_released,
    a_dropped_run_frees_its_thread_at_once,
    a_dropped_claim_leaves_the_thread_free,
    queued_runs_take_turns_in_order,
    a_queued_run_follows_another_process,
}

fn past_the_lease(backend: &Backend) -> Duration {
    backend.lease_duration().mul_f64(1.2)
}

async fn queue(backend: &Backend, thread: &str) -> Result<(Lease, u64)> {
    match Lease::acquire(backend.clone(), thread, true, true).await? {
        Acquired::Granted(lease, head) => Ok((lease, head.last_step.map_or(0, |step| step.number))),
        Acquired::Busy | Acquired::Missing => bail!("a queued run was turned away"),
    }
}

async fn one_of_many_claims_is_granted(backend: Backend, thread: String) -> Result<()> {
    // First on a thread that is new, then on one that exists.
    for _ in 0..2 {
        let claims =
            try_join_all((0..8).map(|_| Lease::acquire(backend.clone(), &thread, true, false)))
                .await?;
        let granted = claims.into_iter().filter_map(|claim| match claim {
            Acquired::Granted(lease, _) => Some(lease),
            Acquired::Busy | Acquired::Missing => None,
        });
        let granted: Vec<_> = granted.collect();
        same!(granted.len(), 1);
        granted[0]
            .commit(&ending(Status::Done, step(1, "x")))
            .await?;
    }
    Ok(())
}

async fn a_former_owner_cannot_write(backend: Backend, thread: String) -> Result<()> {
    let (former, _) = own(&backend, &thread).await?;
    former
        .commit(&ending(Status::Done, step(1, "first")))
        .await?;
    like!(
        former.commit(&step(1, "late")).await,
        Err(StorageError::ClaimLost)
    );

    let (_current, _) = own(&backend, &thread).await?;
    like!(
        former
            .commit(&ending(Status::Failed, step(2, "late")))
            .await,
        Err(StorageError::ClaimLost)
    );
    like!(former.delete().await, Err(StorageError::ClaimLost));
    same!(all_steps(&backend, &thread).await?, [record(1, "first")]);
    same!(head(&backend, &thread).await?.info.status, Status::Running);
    Ok(())
}

async fn a_dead_owners_thread_frees_itself(backend: Backend, name: String) -> Result<()> {
    let untaken = format!("{name}-untaken");
    let (dead, slow) = (
        own_unrenewed(&backend, &name).await?,
        own_unrenewed(&backend, &untaken).await?,
    );
    join_group(&backend, &name, &name, json!({})).await?;
    backend
        .commit(
            &name,
            dead,
            0,
            &Commit {
                status: Some(Status::Running),
                ..Commit::default()
            },
        )
        .await?;
    tokio::time::sleep(past_the_lease(&backend)).await;

    same!(
        listed(&backend, &name, group(&name).status(Status::Stopped)).await?,
        [""]
    );
    same!(
        listed(&backend, &name, group(&name).status(Status::Running))
            .await?
            .len(),
        0
    );
    same!(cancel(&backend, &name).await?, false);
    let (_heir, found) = own(&backend, &name).await?;
    same!(found.info.status, Status::Stopped);
    same!(
        backend.commit(&name, dead, 1, &step(1, "late")).await?,
        Standing::Lost
    );
    same!(
        backend.renew(&[(&name, dead), (&untaken, slow)]).await?,
        [Standing::Lost, Standing::Held]
    );
    same!(all_steps(&backend, &name).await?, []);
    Ok(())
}

async fn a_blocked_owner_keeps_its_claim(backend: Backend, thread: String) -> Result<()> {
    let (lease, _) = own(&backend, &thread).await?;
    std::thread::sleep(past_the_lease(&backend));
    like!(
        backend.claim(&thread, Owner::random(), true).await?,
        Claim::Busy(_)
    );
    same!(lease.ending(), None);
    Ok(lease.commit(&step(1, "x")).await?)
}

async fn many_claims_are_renewed_together(backend: Backend, name: String) -> Result<()> {
    let threads = Vec::from_iter((0..1100).map(|index| format!("{name}-{index}")));
    let (mut claims, mut wanted) = (Vec::new(), Vec::new());
    for (index, thread) in threads.iter().enumerate() {
        let is_held = index % 90 == 0;
        claims.push((
            &**thread,
            if is_held {
                own_unrenewed(&backend, thread).await?
            } else {
                Owner::random()
            },
        ));
        wanted.push(if is_held {
            Standing::Held
        } else {
            Standing::Lost
        });
    }
    ensure!(
        backend.renew(&claims).await?.eq(&wanted),
        "the answers do not match the claims"
    );
    Ok(())
}

async fn an_owner_learns_that_its_claim_is_gone(backend: Backend, thread: String) -> Result<()> {
    let (lease, _) = own(&backend, &thread).await?;
    let Claim::Busy(owner) = backend.claim(&thread, Owner::random(), true).await? else {
        bail!("a live claim was taken")
    };
    backend.delete(&thread, owner).await?;
    same!(
        tokio::time::timeout(past_the_lease(&backend), lease.ended()).await,
        Ok(Ended::Lost)
    );
    Ok(())
}

async fn a_cancel_reaches_an_idle_owner_by_renewal(backend: Backend, thread: String) -> Result<()> {
    let (lease, _) = own(&backend, &thread).await?;
    same!(backend.request_cancel(&thread, None).await?.is_some(), true);
    same!(
        tokio::time::timeout(past_the_lease(&backend), lease.ended()).await,
        Ok(Ended::Cancelled)
    );
    Ok(())
}

async fn a_cancel_reaches_a_busy_owner_by_commit(backend: Backend, thread: String) -> Result<()> {
    let owner = own_unrenewed(&backend, &thread).await?;
    same!(
        backend
            .request_cancel(&thread, Some(Owner::random()))
            .await?,
        None
    );
    same!(
        backend.commit(&thread, owner, 0, &step(1, "x")).await?,
        Standing::Held
    );
    backend.renew(&[(&thread, owner)]).await?;
    same!(backend.request_cancel(&thread, None).await?, Some(owner));
    same!(
        backend.commit(&thread, owner, 1, &step(2, "x")).await?,
        Standing::CancelRequested
    );
    same!(all_steps(&backend, &thread).await?.len(), 2);

    backend
        .commit(
            &thread,
            owner,
            2,
            &ending(Status::Cancelled, Commit::default()),
        )
        .await?;
    let next = own_unrenewed(&backend, &thread).await?;
    same!(backend.renew(&[(&thread, next)]).await?, [Standing::Held]);
    Ok(())
}

async fn cancel_returns_once_the_owner_has_released(
    backend: Backend,
    thread: String,
) -> Result<()> {
    same!(cancel(&backend, &thread).await?, false);
    let (lease, _) = own(&backend, &thread).await?;
    let run = async {
        same!(lease.ended().await, Ended::Cancelled);
        tokio::time::sleep(Duration::from_millis(50)).await;
        Ok(lease
            .commit(&ending(Status::Cancelled, step(1, "x")))
            .await?)
    };
    let ask = async {
        same!(cancel(&backend, &thread).await?, true);
        same!(
            head(&backend, &thread).await?.info.status,
            Status::Cancelled
        );
        Ok(())
    };
    tokio::try_join!(run, ask).map(drop)
}

async fn a_dropped_run_frees_its_thread_at_once(backend: Backend, thread: String) -> Result<()> {
    for number in 1..=20 {
        let (lease, found) = own(&backend, &thread).await?;
        same!(
            found.last_step,
            (number > 1).then(|| record(number - 1, "last"))
        );
        lease.commit(&step(number, "dropped midway")).now_or_never();
        lease.abandon(|| Commit {
            status: Some(Status::Cancelled),
            ..step(number, "last")
        });
    }
    settled(&backend, &thread).await;
    same!(
        head(&backend, &thread).await?.info.status,
        Status::Cancelled
    );
    same!(
        all_steps(&backend, &thread).await?,
        Vec::from_iter((1..=20).map(|number| record(number, "last")))
    );
    Ok(())
}

async fn a_dropped_claim_leaves_the_thread_free(backend: Backend, thread: String) -> Result<()> {
    for _ in 0..20 {
        drop(Lease::acquire(backend.clone(), &thread, true, false).now_or_never());
        own(&backend, &thread).await?;
    }
    settled(&backend, &thread).await;
    same!(backend.request_cancel(&thread, None).await?, None);
    Ok(())
}

async fn queued_runs_take_turns_in_order(backend: Backend, thread: String) -> Result<()> {
    let turn = async |index: u64| {
        let (lease, last) = queue(&backend, &thread).await?;
        tokio::task::yield_now().await;
        anyhow::Ok(
            lease
                .commit(&ending(Status::Done, step(last + 1, &index.to_string())))
                .await?,
        )
    };
    try_join_all((1..=12).map(turn)).await?;
    same!(
        all_steps(&backend, &thread).await?,
        Vec::from_iter((1..=12).map(|n| record(n, &n.to_string())))
    );
    Ok(())
}

async fn a_queued_run_follows_another_process(backend: Backend, thread: String) -> Result<()> {
    let other = own_unrenewed(&backend, &thread).await?;
    let mut waiting = pin!(queue(&backend, &thread));
    let early = tokio::time::timeout(backend.lease_duration() / 20, &mut waiting).await;
    ensure!(early.is_err(), "a queued run did not wait");
    backend
        .commit(&thread, other, 0, &ending(Status::Done, step(1, "x")))
        .await?;
    same!(waiting.await?.1, 1);
    Ok(())
}
