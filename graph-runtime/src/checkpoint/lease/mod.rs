//! Owning a thread: claiming it, keeping the claim alive, and giving it up whatever becomes of the run.

mod acquire;
mod clock;
mod holder;
mod keeper;
mod line;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

pub(crate) use acquire::released;
pub(crate) use acquire::{Acquired, cancel, settled};
pub(crate) use holder::Ended;
use holder::Holder;

use super::{Commit, Owner, Standing, StorageError};

/// The right to write to one thread. It is renewed in the background until it is released or dropped.
pub(crate) struct Lease {
    holder: Arc<Holder>,
    /// Grows whenever a commit returns or is dropped, so that a stray copy of it cannot land on top of a later one.
    serial: AtomicU64,
}

impl Lease {
    pub(crate) fn owner(&self) -> Owner {
        self.holder.owner
    }

    /// Fails with [`StorageError::ClaimLost`] for a former owner. Several commits may be under way at once.
    pub(crate) async fn commit(&self, commit: &Commit) -> Result<(), StorageError> {
        commit.check_limits()?;
        let holder = &self.holder;
        if commit.release {
            holder.expect_release();
        }
        loop {
            let serial = self.serial.load(Ordering::Acquire);
            let _advance = AdvanceOnDrop(&self.serial);
            match holder
                .backend
                .commit(&holder.thread, holder.owner, serial, commit)
                .await?
            {
                Standing::Overtaken if !holder.is_abandoned() => continue,
                Standing::Lost | Standing::Overtaken => {
                    holder.end(Ended::Lost);
                    return Err(StorageError::ClaimLost);
                }
                _ if commit.release => holder.finish(),
                standing => holder.learn(standing),
            }
            return Ok(());
        }
    }

    /// Resolves when the run should stop. Cancel-safe.
    pub(crate) async fn ended(&self) -> Ended {
        self.holder.ended().await
    }

    /// Why the run should stop now, if it should. This looks at the clock, so it is right even straight after
    /// the process was frozen.
    pub(crate) fn ending(&self) -> Option<Ended> {
        self.holder.ending()
    }

    /// Tells the process's other callers that [`Lease::abandon`] follows when the run's last task has ended.
    pub(crate) fn begin_draining(&self) {
        self.holder.begin_draining();
    }

    pub(crate) async fn delete(self) -> Result<(), StorageError> {
        let holder = &self.holder;
        holder.backend.delete(&holder.thread, holder.owner).await?;
        if let Some(warm) = holder.backend.warm_threads() {
            warm.take(&holder.thread);
        }
        holder.finish();
        Ok(())
    }

    /// Commits `last` and releases, in the background. Does nothing if the lease was released or abandoned before.
    pub(crate) fn abandon(&self, last: Commit) {
        if self.holder.begin_abandoning() {
            let holder = self.holder.clone();
            keeper::detach(async move { holder.release(last).await });
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.abandon(Commit::default());
    }
}

struct AdvanceOnDrop<'a>(&'a AtomicU64);

impl Drop for AdvanceOnDrop<'_> {
    fn drop(&mut self) {
        self.0.fetch_add(1, Ordering::AcqRel);
    }
}
