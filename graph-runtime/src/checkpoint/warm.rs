use std::any::Any;
use std::fmt;
use std::sync::Arc;

use hashlink::LinkedHashMap;
use parking_lot::Mutex;

use super::HandleId;

const MAX_WEIGHT_BYTES: usize = 64 << 20;
const MAX_THREADS: usize = 4096;

type Decoded = Box<dyn Any + Send + Sync>;

/// Decoded threads kept between runs, so that a turn does not reread its whole thread.
///
/// It holds up to 64 MB and 4,096 threads, and forgets the least recently used first. Clones share their content.
#[derive(Default, Clone)]
pub struct WarmThreads(Arc<Mutex<Lru>>);

#[derive(Default)]
struct Lru {
    oldest_first: LinkedHashMap<Box<str>, (Decoded, usize)>,
    weight: usize,
}

impl WarmThreads {
    pub(crate) fn put(&self, thread: &str, value: Decoded, weight_bytes: usize) {
        if weight_bytes > MAX_WEIGHT_BYTES {
            self.take(thread);
            return;
        }
        // Declared before the guard, so that large states are freed outside the lock.
        let mut evicted = Vec::new();
        let mut lru = self.0.lock();
        lru.weight += weight_bytes;
        let mut leaving = lru
            .oldest_first
            .insert(thread.into(), (value, weight_bytes));
        loop {
            if let Some((value, weight)) = leaving {
                lru.weight -= weight;
                evicted.push(value);
            }
            if lru.weight <= MAX_WEIGHT_BYTES && lru.oldest_first.len() <= MAX_THREADS {
                return;
            }
            leaving = lru.oldest_first.pop_front().map(|(_, entry)| entry);
        }
    }

    pub(crate) fn take(&self, thread: &str) -> Option<Decoded> {
        let mut lru = self.0.lock();
        let (value, weight) = lru.oldest_first.remove(thread)?;
        lru.weight -= weight;
        Some(value)
    }

    /// The same for all clones of a backend's handle, and for no other live handle.
    pub(crate) fn id(&self) -> HandleId {
        HandleId(Arc::as_ptr(&self.0).addr())
    }
}

impl fmt::Debug for WarmThreads {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WarmThreads").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forgets_the_least_recently_used_past_either_bound() {
        let warm = WarmThreads::default();
        for thread in ["a", "b", "a", "c"] {
            warm.put(thread, Box::new(()), MAX_WEIGHT_BYTES / 2);
        }
        warm.put("huge", Box::new(()), MAX_WEIGHT_BYTES + 1);
        assert_eq!(
            ["a", "b", "c", "huge"].map(|thread| warm.take(thread).is_some()),
            [true, false, true, false]
        );

        for thread in 0..=MAX_THREADS {
            warm.put(&thread.to_string(), Box::new(()), 1);
        }
        assert_eq!(
            ["0", "1"].map(|thread| warm.take(thread).is_some()),
            [false, true]
        );
    }
}
