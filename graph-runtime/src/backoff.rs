//! How long to wait before trying again.

use std::time::Duration;

/// Delays that grow from `first` to `max`. The caller counts its retries, and decides when to give up.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    first: Duration,
    max: Duration,
    factor: f64,
    jitter: f64,
}

impl Backoff {
    /// Each delay is twice the one before, with no jitter.
    pub const fn new(first: Duration, max: Duration) -> Self {
        Self {
            first,
            max,
            factor: 2.0,
            jitter: 0.0,
        }
    }

    pub const fn with_factor(self, factor: f64) -> Self {
        Self { factor, ..self }
    }

    /// Takes up to this share off each delay, at random, so that callers who failed together do not come back
    /// together.
    pub const fn with_jitter(self, jitter: f64) -> Self {
        Self { jitter, ..self }
    }

    /// The wait before the next retry, when `retries` have been made already.
    pub fn delay(&self, retries: u32) -> Duration {
        let growth = self.factor.powf(retries.into()).min(f64::MAX);
        let full = Duration::try_from_secs_f64(self.first.as_secs_f64() * growth)
            .map_or(self.max, |full| full.min(self.max));
        full.saturating_sub(full.mul_f64(self.jitter * fastrand::f64()))
    }
}
