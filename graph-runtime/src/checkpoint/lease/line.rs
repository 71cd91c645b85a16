//! First come, first served, among the runs of this process that queue for one thread.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

type Key = (usize, Box<str>);

#[derive(Default)]
struct Line {
    front: Arc<tokio::sync::Mutex<()>>,
    length: usize,
}

static LINES: LazyLock<Mutex<HashMap<Key, Line>>> = LazyLock::new(Mutex::default);

/// A place in a line, given up on drop.
pub(super) struct Place {
    key: Key,
    front: Option<OwnedMutexGuard<()>>,
}

pub(super) async fn reach_front(backend: usize, thread: &str) -> Place {
    let mut place = Place {
        key: (backend, thread.into()),
        front: None,
    };
    let front = {
        let mut lines = LINES.lock();
        let line = lines.entry(place.key.clone()).or_default();
        line.length += 1;
        line.front.clone()
    };
    place.front = Some(front.lock_owned().await);
    place
}

impl Drop for Place {
    fn drop(&mut self) {
        let mut lines = LINES.lock();
        if let Some(line) = lines.get_mut(&self.key) {
            line.length -= 1;
            if line.length == 0 {
                lines.remove(&self.key);
            }
        }
    }
}
