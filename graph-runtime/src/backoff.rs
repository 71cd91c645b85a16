//! How long to wait before trying again.

use backon::{BackoffBuilder, ExponentialBuilder};
use std::time::Duration;

/// Delays that grow from `first` to `max`. The caller counts its retries, and decides when to give up.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    delays: ExponentialBuilder,
    jitter: f64,
}

impl Backoff {
    /// Each delay is twice the one before, with no jitter.
    pub const fn new(first: Duration, max: Duration) -> Self {
        let delays = ExponentialBuilder::new()
            .with_min_delay(first)
            .with_max_delay(max)
            .without_max_times();
        Self {
            delays,
            jitter: 0.0,
        }
    }

    pub const fn with_factor(mut self, factor: f64) -> Self {
        self.delays = self.delays.with_factor(factor as f32);
        self
    }

    /// Takes up to this share off each delay, at random, so that callers who failed together do not come back
    /// together. backon's own jitter adds to a delay, which would take it past `max`.
    pub const fn with_jitter(mut self, share: f64) -> Self {
        self.jitter = share;
        self
    }

    /// The wait before the next retry, when `retries` have been made already.
    pub fn delay(&self, retries: u32) -> Duration {
        let full = self.delays.build().nth(retries as usize);
        let full = full.expect("the delays have no limit in number or in total");
        full - full.mul_f64(self.jitter * fastrand::f64())
    }
}
