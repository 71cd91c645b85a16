//! When, and after how long, a failed node is tried again.

use crate::backoff::Backoff;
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
        let backoff = Backoff::new(self.backoff, self.max_backoff)
            .with_factor(self.factor)
            .with_jitter(if self.jitter { 0.5 } else { 0.0 });
        Some(backoff.delay(attempt - 1))
    }
}
