//! What the rest of the process can see of a lease.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::clock::{SentAt, usable_part};
use super::renewer;
use crate::checkpoint::{Checkpointer, Commit, Owner, Standing};

/// Why a run should stop.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ended {
    Cancelled,
    Lost,
}

/// Above those of all commits that may still be on their way.
const LAST_SERIAL: u64 = i64::MAX as u64;

const GRANTED: u8 = 1;
const CANCELLED: u8 = 1 << 1;
const LOST: u8 = 1 << 2;
/// The owner has sent its release, so a claim that is gone is no news.
const RELEASING: u8 = 1 << 3;
/// The release is in the background's hands, so it is worth waiting for.
const ABANDONED: u8 = 1 << 4;
const FINISHED: u8 = 1 << 5;
/// The run was dropped, and the lease is abandoned once the last of its tasks has ended.
const DRAINING: u8 = 1 << 6;

pub(super) struct LeaseState {
    pub(super) backend: Arc<dyn Checkpointer>,
    pub(super) thread: Box<str>,
    pub(super) owner: Owner,
    pub(super) duration: Duration,
    /// The last claim or renewal that the backend granted.
    confirmed: Mutex<SentAt>,
    flags: AtomicU8,
    changed: Notify,
}

impl LeaseState {
    /// Registers before the claim is sent, so that whoever meets this owner in the database can find it here.
    pub(super) fn register(backend: Arc<dyn Checkpointer>, thread: &str) -> Arc<Self> {
        let lease = Arc::new(Self {
            duration: backend.lease_duration(),
            backend,
            thread: thread.into(),
            owner: Owner::random(),
            confirmed: Mutex::new(SentAt::now()),
            flags: AtomicU8::new(0),
            changed: Notify::new(),
        });
        renewer::insert(lease.clone());
        lease
    }

    fn has(&self, flags: u8) -> bool {
        self.flags.load(Ordering::Acquire) & flags != 0
    }

    /// Returns the flags from before.
    fn set(&self, flag: u8) -> u8 {
        self.flags.fetch_or(flag, Ordering::AcqRel)
    }

    async fn wait_for(&self, flags: u8) {
        loop {
            let changed = self.changed.notified();
            if self.has(flags) {
                return;
            }
            changed.await;
        }
    }

    pub(super) fn grant(&self) {
        self.set(GRANTED);
    }

    pub(super) fn is_granted(&self) -> bool {
        self.has(GRANTED)
    }

    pub(super) fn expect_release(&self) {
        self.set(RELEASING);
    }

    pub(super) fn age(&self) -> Duration {
        self.confirmed.lock().age()
    }

    pub(super) fn renewed(&self, sent: SentAt, standing: Standing) {
        if standing != Standing::Lost {
            let mut confirmed = self.confirmed.lock();
            *confirmed = confirmed.later(sent);
        }
        self.learn(standing);
    }

    /// An owner that is frozen or cut off never hears that its claim was taken, so it goes by its own clock.
    pub(super) fn end_if_expired(&self) {
        if self.age() >= usable_part(self.duration) {
            self.learn(Standing::Lost);
        }
    }

    pub(super) fn learn(&self, standing: Standing) {
        match standing {
            Standing::CancelRequested => self.end(Ended::Cancelled),
            Standing::Lost if !self.has(RELEASING) => self.end(Ended::Lost),
            Standing::Lost | Standing::Held | Standing::Overtaken => {}
        }
    }

    pub(super) fn end(&self, why: Ended) {
        self.set(match why {
            Ended::Cancelled => CANCELLED,
            Ended::Lost => LOST,
        });
        self.changed.notify_waiters();
    }

    pub(super) fn ending(&self) -> Option<Ended> {
        self.end_if_expired();
        self.has(CANCELLED | LOST).then(|| self.reason())
    }

    pub(super) async fn ended(&self) -> Ended {
        self.wait_for(CANCELLED | LOST).await;
        self.reason()
    }

    fn reason(&self) -> Ended {
        if self.has(LOST) {
            Ended::Lost
        } else {
            Ended::Cancelled
        }
    }

    pub(super) fn begin_draining(&self) {
        if self.set(DRAINING) & FINISHED == 0 {
            renewer::note_abandoned(self.owner);
        }
    }

    pub(super) async fn drained(&self) {
        self.wait_for(ABANDONED | FINISHED).await;
    }

    /// Whether the run was dropped, so that the release is only a matter of time.
    pub(super) fn is_leaving(&self) -> bool {
        self.has(DRAINING | ABANDONED)
    }

    /// True for the one caller that must go on to release.
    pub(super) fn begin_abandoning(&self) -> bool {
        let is_first = self.set(ABANDONED | RELEASING) & (ABANDONED | FINISHED) == 0;
        if is_first {
            renewer::note_abandoned(self.owner);
            self.changed.notify_waiters();
        }
        is_first
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.has(ABANDONED)
    }

    /// Commits `last` with a release. If that fails, frees the thread without it.
    pub(super) async fn release(&self, last: Commit) {
        let _finish = FinishOnDrop(self);
        let attempt = async |serial, commit: Commit| {
            commit.check_limits()?;
            self.backend
                .commit(
                    &self.thread,
                    self.owner,
                    serial,
                    &Commit {
                        release: true,
                        ..commit
                    },
                )
                .await
        };
        let Err(error) = attempt(LAST_SERIAL - 1, last).await else {
            return;
        };
        tracing::warn!(thread = &*self.thread, %error, "could not save the end of a dropped run");
        if let Err(error) = attempt(LAST_SERIAL, Commit::default()).await {
            tracing::warn!(thread = &*self.thread, %error, "could not release a thread; its claim will lapse");
        }
    }

    /// Stops renewals and wakes whoever waits for the thread.
    pub(super) fn finish(&self) {
        renewer::remove(self.owner);
        self.set(FINISHED);
        self.changed.notify_waiters();
    }

    pub(super) async fn finished(&self) {
        self.wait_for(FINISHED).await;
    }
}

/// Keeps a backend that panics from leaving waiters stuck behind a claim that is renewed for ever.
pub(super) struct FinishOnDrop<'a>(pub(super) &'a LeaseState);

impl Drop for FinishOnDrop<'_> {
    fn drop(&mut self) {
        self.0.finish();
    }
}
