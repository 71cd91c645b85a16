//! Owning a thread: claiming it, keeping the claim alive, and giving it up whatever becomes of the run.

mod acquire;
mod clock;
mod renewer;
mod state;
#[cfg(test)]
mod tests;
mod wait_queue;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use acquire::{Acquired, ClaimRequest, cancel, released, settled};
pub(crate) use clock::usable_part;
pub(crate) use state::Ended;
use state::LeaseState;

use super::{Commit, Owner, Standing, StorageError};

/// The right to write to one thread. It is renewed in the background until it is released or dropped.
pub(crate) struct Lease {
    state: Arc<LeaseState>,
    /// Grows whenever a commit returns or is dropped, so that a stray copy of it cannot land on top of a later one.
    serial: AtomicU64,
}

impl Lease {
    pub(crate) fn owner(&self) -> Owner {
        self.state.owner
    }

    /// Fails with [`StorageError::ClaimLost`] for a former owner. Several commits may be under way at once.
    pub(crate) async fn commit(&self, commit: &Commit) -> Result<(), StorageError> {
        commit.check_limits()?;
        let lease = &self.state;
        if commit.release {
            lease.expect_release();
        }
        loop {
            let serial = self.serial.load(Ordering::Acquire);
            let _advance = AdvanceOnDrop(&self.serial);
            match lease
                .backend
                .commit(&lease.thread, lease.owner, serial, commit)
                .await?
            {
                Standing::Overtaken if !lease.is_abandoned() => continue,
                Standing::Lost | Standing::Overtaken => {
                    lease.end(Ended::Lost);
                    return Err(StorageError::ClaimLost);
                }
                _ if commit.release => lease.finish(),
                standing => lease.learn(standing),
            }
            return Ok(());
        }
    }

    /// Resolves when the run should stop. Cancel-safe.
    pub(crate) async fn ended(&self) -> Ended {
        self.state.ended().await
    }

    /// Why the run should stop now, if it should. This looks at the clock, so it is right even straight after
    /// the process was frozen.
    pub(crate) fn ending(&self) -> Option<Ended> {
        self.state.ending()
    }

    /// Tells the process's other callers that [`Lease::abandon`] follows when the run's last task has ended.
    pub(crate) fn begin_draining(&self) {
        self.state.begin_draining();
    }

    pub(crate) async fn delete(self) -> Result<(), StorageError> {
        let lease = &self.state;
        lease.backend.delete(&lease.thread, lease.owner).await?;
        if let Some(warm) = lease.backend.warm_threads() {
            warm.take(&lease.thread);
        }
        lease.finish();
        Ok(())
    }

    /// Commits `last` and releases, in the background. Does nothing if the lease was released or abandoned before.
    pub(crate) fn abandon(&self, last: impl FnOnce() -> Commit) {
        if self.state.begin_abandoning() {
            let lease = self.state.clone();
            let last = last();
            renewer::detach(async move { lease.release(last).await });
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.abandon(Commit::default);
    }
}

struct AdvanceOnDrop<'a>(&'a AtomicU64);

impl Drop for AdvanceOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }
}
