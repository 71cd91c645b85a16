//! How long an owner may rely on its claim without hearing from the backend.

use std::time::{Duration, Instant, SystemTime};

/// How many times a claim is renewed in each lease.
pub(super) const RENEWALS_PER_LEASE: u32 = 5;

/// When a claim or a renewal was sent. The backend starts the lease later than this, so it also ends it later.
#[derive(Clone, Copy)]
pub(super) struct SentAt {
    monotonic: Instant,
    /// The monotonic clock stands still while the machine sleeps, and a database's clock does not.
    wall: SystemTime,
}

impl SentAt {
    pub fn now() -> Self {
        Self {
            monotonic: Instant::now(),
            wall: SystemTime::now(),
        }
    }

    pub fn later(self, other: Self) -> Self {
        if other.monotonic > self.monotonic {
            other
        } else {
            self
        }
    }

    pub fn age(self) -> Duration {
        self.monotonic
            .elapsed()
            .max(self.wall.elapsed().unwrap_or_default())
    }
}

/// The owner gives up one renewal early. That leaves it time to notice, and allows for clocks that drift.
pub(crate) fn usable_part(lease: Duration) -> Duration {
    lease - lease / RENEWALS_PER_LEASE
}
