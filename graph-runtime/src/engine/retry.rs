//! When, and after how long, a failed node is tried again.

use crate::error::catching;
use crate::{Error, Panicked};
use std::time::Duration;

pub struct Retry {
    /// Counting the first.
    pub attempts: u32,
    pub backoff: Duration,
    pub factor: f64,
    pub max_backoff: Duration,
    pub jitter: bool,
    pub when: fn(&Error) -> bool,
}

impl Retry {
    pub const DEFAULT: Self = Self {
        attempts: 3,
        backoff: Duration::from_millis(500),
        factor: 2.0,
        max_backoff: Duration::from_secs(120),
        jitter: true,
        when: |error| !error.is::<Panicked>(),
    };

    /// How long to wait after failed attempt number `attempt`, or `None` to give up.
    pub(super) fn delay(&self, attempt: u32, error: &Error) -> Option<Duration> {
        if attempt >= self.attempts
            || error.is_fatal()
            || !catching(|| (self.when)(error)).unwrap_or(false)
        {
            return None;
        }
        let growth = self.factor.powf(f64::from(attempt - 1));
        let full = Duration::try_from_secs_f64(self.backoff.as_secs_f64() * growth.min(f64::MAX));
        let full = full.unwrap_or(self.max_backoff).min(self.max_backoff);
        Some(if self.jitter {
            full / 2 + (full / 2).mul_f64(fastrand::f64())
        } else {
            full
        })
    }
}
