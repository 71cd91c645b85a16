use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// Spaces out a chore that rides along with writes.
#[derive(Default)]
pub(in crate::backend) struct Sweeper(Mutex<Option<Instant>>);

impl Sweeper {
    /// True for one caller in each interval.
    pub(in crate::backend) fn is_due(&self, interval: Duration) -> bool {
        let mut last = self.0.lock();
        let is_due = last.is_none_or(|last| last.elapsed() >= interval);
        if is_due {
            *last = Some(Instant::now());
        }
        is_due
    }

    pub(super) fn make_due(&self) {
        *self.0.lock() = None;
    }
}
