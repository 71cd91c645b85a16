//! First come, first served, among the runs of one handle that queue for one thread.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use crate::checkpoint::HandleId;

type Key = (HandleId, Box<str>);

#[derive(Default)]
struct WaitQueue {
    front: Arc<tokio::sync::Mutex<()>>,
    length: usize,
}

static QUEUES: LazyLock<Mutex<HashMap<Key, WaitQueue>>> = LazyLock::new(Mutex::default);

/// A place in a queue, given up on drop.
pub(super) struct Place {
    key: Key,
    front: Option<OwnedMutexGuard<()>>,
}

pub(super) async fn reach_front(backend: HandleId, thread: &str) -> Place {
    let mut place = Place {
        key: (backend, thread.into()),
        front: None,
    };
    let front = {
        let mut queues = QUEUES.lock();
        let queue = queues.entry(place.key.clone()).or_default();
        queue.length += 1;
        queue.front.clone()
    };
    place.front = Some(front.lock_owned().await);
    place
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut queues = QUEUES.lock();
        if let Some(queue) = queues.get_mut(&self.key) {
            queue.length -= 1;
            if queue.length == 0 {
                queues.remove(&self.key);
            }
        }
    }
}
