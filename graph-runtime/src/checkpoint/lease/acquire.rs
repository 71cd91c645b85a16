//! Getting a thread, and getting its owner off it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::clock::SentAt;
use super::state::{Ended, FinishOnDrop, LeaseState};
use super::{Lease, renewer, wait_queue};
use crate::backoff::Backoff;
use crate::checkpoint::{
    Checkpointer, Claim, Commit, HandleId, Head, Owner, StorageError, check_thread_id,
};

const SLOWEST_POLL: Duration = Duration::from_millis(500);
const POLLS: Backoff = Backoff::new(Duration::from_millis(5), SLOWEST_POLL).with_jitter(0.5);
/// How long a read waits for the tasks of a dropped run. Those that are aborted end well within it.
const DRAIN_WAIT: Duration = Duration::from_millis(500);

pub(crate) enum Acquired {
    /// The head's status is the one from before this claim.
    Granted(Lease, Head),
    Busy,
    Missing,
}

impl Lease {
    fn new(state: Arc<LeaseState>) -> Self {
        Self {
            state,
            serial: AtomicU64::new(0),
        }
    }

    /// With `queue`, waits for its turn and never answers [`Acquired::Busy`]. Cancel-safe.
    pub(crate) async fn acquire(
        backend: Arc<dyn Checkpointer>,
        thread: &str,
        create: bool,
        queue: bool,
    ) -> Result<Acquired, StorageError> {
        check_thread_id(thread)?;
        renewer::start()?;
        let _place = if queue {
            Some(wait_queue::reach_front(HandleId::of(&backend), thread).await)
        } else {
            None
        };
        let mut waiter = Waiter::new();
        let mut looked_twice = false;
        loop {
            let lease = LeaseState::register(backend.clone(), thread);
            let rival = match PendingClaim::start(&lease, create).answer().await? {
                Claim::Granted(head) => return Ok(Acquired::Granted(Lease::new(lease), head)),
                Claim::Missing => return Ok(Acquired::Missing),
                Claim::Busy(rival) => rival,
            };
            match renewer::find(rival) {
                Some(local) if local.is_leaving() => local.finished().await,
                // The rival may have been one of ours, whose release landed just after the claim was refused.
                None if !looked_twice => looked_twice = true,
                _ if queue => waiter.wait_for(rival).await,
                _ => return Ok(Acquired::Busy),
            }
        }
    }
}

/// A claim that its maker sends as part of another write. Dropping it unanswered releases the thread.
pub(crate) struct ClaimRequest(PendingClaim);

impl ClaimRequest {
    pub(crate) fn new(backend: Arc<dyn Checkpointer>, thread: &str) -> Result<Self, StorageError> {
        renewer::start()?;
        Ok(Self(PendingClaim {
            lease: LeaseState::register(backend, thread),
            claim: None,
            may_have_landed: true,
        }))
    }

    pub(crate) fn owner(&self) -> Owner {
        self.0.lease.owner
    }

    /// `head` is there if the claim was granted. One that cannot be kept is given up, to be made again.
    pub(crate) async fn answer(mut self, head: Option<Head>) -> Option<(Lease, Head)> {
        self.0.settle(head.is_some()).await.ok()?;
        head.map(|head| (Lease::new(self.0.lease.clone()), head))
    }
}

/// Asks the thread's owner to stop, and returns once it has released or its lease has lapsed. False if the thread
/// had no owner.
pub(crate) async fn cancel(
    backend: &Arc<dyn Checkpointer>,
    thread: &str,
) -> Result<bool, StorageError> {
    check_thread_id(thread)?;
    let Some(owner) = backend.request_cancel(thread, None).await? else {
        return Ok(false);
    };
    if let Some(local) = renewer::find(owner) {
        local.end(Ended::Cancelled);
    }
    let mut waiter = Waiter::new();
    while backend.request_cancel(thread, Some(owner)).await?.is_some() {
        waiter.wait_for(owner).await;
    }
    Ok(true)
}

/// Waits for the background release of any run on this thread that this handle dropped, so that a read which
/// follows sees its last commit. A run with a task that blocks is still running, and is read as such.
pub(crate) async fn settled(backend: &Arc<dyn Checkpointer>, thread: &str) {
    for lease in renewer::abandoned(backend, thread) {
        if lease.is_abandoned()
            || tokio::time::timeout(DRAIN_WAIT, lease.drained())
                .await
                .is_ok()
        {
            lease.finished().await;
        }
    }
}

/// As [`settled`], but also waits for the tasks that block.
pub(crate) async fn released(backend: &Arc<dyn Checkpointer>, thread: &str) {
    for lease in renewer::abandoned(backend, thread) {
        lease.finished().await;
    }
}

/// A claim on its way. If its caller goes away it may still land, so the background sees it through and undoes it.
struct PendingClaim {
    lease: Arc<LeaseState>,
    claim: Option<BoxFuture<'static, Result<Claim, StorageError>>>,
    may_have_landed: bool,
}

impl PendingClaim {
    fn start(lease: &Arc<LeaseState>, create: bool) -> Self {
        let claimant = lease.clone();
        let claim = Box::pin(async move {
            claimant
                .backend
                .claim(&claimant.thread, claimant.owner, create)
                .await
        });
        Self {
            lease: lease.clone(),
            claim: Some(claim),
            may_have_landed: true,
        }
    }

    async fn answer(mut self) -> Result<Claim, StorageError> {
        let answer = self
            .claim
            .as_mut()
            .expect("only this call and drop take the claim")
            .await;
        self.claim = None;
        let claim = answer?;
        self.settle(matches!(claim, Claim::Granted(_))).await?;
        Ok(claim)
    }

    async fn settle(&mut self, is_granted: bool) -> Result<(), StorageError> {
        if is_granted {
            renew_if_slow(&self.lease).await?;
            self.lease.grant();
        } else {
            self.lease.finish();
        }
        self.may_have_landed = false;
        Ok(())
    }
}

/// The owner's clock runs from when the claim was sent, so a claim that had to wait has little time left.
async fn renew_if_slow(lease: &LeaseState) -> Result<(), StorageError> {
    if lease.age() > renewer::interval(lease) {
        let sent = SentAt::now();
        for standing in lease.backend.renew(&[(&lease.thread, lease.owner)]).await? {
            lease.renewed(sent, standing);
        }
    }
    Ok(())
}

impl Drop for PendingClaim {
    fn drop(&mut self) {
        if self.may_have_landed && self.lease.begin_abandoning() {
            let (lease, claim) = (self.lease.clone(), self.claim.take());
            renewer::detach(async move {
                let _finish = FinishOnDrop(&lease);
                if let Some(claim) = claim
                    && let Ok(Claim::Busy(_) | Claim::Missing) = claim.await
                {
                    return;
                }
                lease.release(Commit::default()).await;
            });
        }
    }
}

/// Paces the looks at another owner's claim.
struct Waiter {
    polls: u32,
}

impl Waiter {
    fn new() -> Self {
        Self { polls: 0 }
    }

    /// Returns when it is worth asking the backend again: at once when an owner in this process finishes.
    async fn wait_for(&mut self, owner: Owner) {
        match renewer::find(owner) {
            // Bounded, since a lease whose claim was taken may never be polled again.
            Some(local) => drop(tokio::time::timeout(SLOWEST_POLL, local.finished()).await),
            None => {
                tokio::time::sleep(POLLS.delay(self.polls)).await;
                self.polls += 1;
            }
        }
    }
}
