//! How much a server takes on.

use std::time::Duration;

/// Short of the 30 seconds that Kubernetes allows before it kills a process.
pub(crate) const DEFAULT_GRACE: Duration = Duration::from_secs(25);

/// The limits that a server can change.
///
/// ```
/// let limits = graph_runtime::server::Limits::default().body_bytes(64 << 20).runs_per_user(10);
/// ```
#[derive(Debug, Clone, Copy)]
#[must_use]
pub struct Limits {
    pub(super) body_bytes: usize,
    pub(super) runs: usize,
    pub(super) runs_per_user: usize,
    pub(super) memory: usize,
    pub(super) memory_per_user: usize,
    pub(super) grace: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            body_bytes: 16 << 20,
            runs: 10_000,
            runs_per_user: 1000,
            memory: 512 << 20,
            memory_per_user: 256 << 20,
            grace: DEFAULT_GRACE,
        }
    }
}

impl Limits {
    /// The size of a request's body. The default is 16 MiB; a larger one is a 413.
    pub fn body_bytes(self, body_bytes: usize) -> Self {
        Self { body_bytes, ..self }
    }

    /// The runs that are running, queued or being read, counting each further reader as one more. The default
    /// is 10,000; the next is a 429.
    pub fn runs(self, runs: usize) -> Self {
        Self { runs, ..self }
    }

    /// The same for each user that the auth hook names. The default is 1,000.
    pub fn runs_per_user(self, runs_per_user: usize) -> Self {
        Self {
            runs_per_user,
            ..self
        }
    }

    /// The bytes that parsing may add to the bodies of all requests and running runs, by an estimate. The default is
    /// 512 MiB; the next request is a 429.
    pub fn memory_bytes(self, memory: usize) -> Self {
        Self { memory, ..self }
    }

    /// The same for each user that the auth hook names, and with the bodies themselves. The default is 256 MiB. A body
    /// whose parsing alone would take half of the lower limit is a 413.
    pub fn memory_bytes_per_user(self, memory_per_user: usize) -> Self {
        Self {
            memory_per_user,
            ..self
        }
    }

    /// How long a shutdown waits for running steps, before it drops them to be run again. The default is
    /// 25 seconds.
    pub fn shutdown_grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }
}
