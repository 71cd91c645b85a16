mod events;
mod items;
mod runs;
mod threads;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, RwLock};

use crate::checkpoint::{DEFAULT_LEASE, WarmThreads};

/// Threads and store items that last as long as the process. Clones share their content.
///
/// ```
/// use graph_runtime::{InMemory, Store};
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let store = Store::new(InMemory::new());
/// store.put(["users", "ada"], "city", "London").await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct InMemory {
    shared: Arc<Shared>,
    lease: Duration,
}

#[derive(Default)]
struct Shared {
    threads: Mutex<threads::Threads>,
    runs: Mutex<runs::Runs>,
    items: RwLock<items::Items>,
    warm: WarmThreads,
}

impl InMemory {
    /// An empty backend.
    pub fn new() -> Self {
        Self {
            shared: Arc::default(),
            lease: DEFAULT_LEASE,
        }
    }

    /// Sets how long a claim on a thread lasts without renewal, in real time. The default is 15 seconds.
    pub fn with_lease(mut self, lease: Duration) -> Self {
        self.lease = lease;
        self
    }
}

impl Default for InMemory {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("InMemory")
            .field("lease", &self.lease)
            .finish_non_exhaustive()
    }
}
