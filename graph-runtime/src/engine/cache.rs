//! Remembers the results of nodes marked `#[cache(key = ..)]`.

use super::Path;
use hashlink::LruCache;
use parking_lot::Mutex;
use std::any::{Any, TypeId};
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// Results of cached nodes, in memory. Clones share them.
///
/// Each graph value has a cache of its own. Give several the same one with `with_cache` when they are
/// built per request. A result is only ever reused by the same node of the same graph type.
#[derive(Clone)]
pub struct Cache {
    capacity: usize,
    entries: Arc<Mutex<LruCache<CacheAddress, Cached>>>,
}

impl Cache {
    /// A cache of up to 10,000 results.
    pub fn new() -> Self {
        Self::with_capacity(10_000)
    }

    /// A cache of up to this many results. Those used least recently make room for new ones.
    pub fn with_capacity(results: usize) -> Self {
        Self {
            capacity: results,
            entries: Arc::new(Mutex::new(LruCache::new(results))),
        }
    }

    /// Forgets every result.
    pub fn clear(&self) {
        self.entries.lock().clear();
    }

    pub(super) fn get(
        &self,
        address: &CacheAddress,
        ttl: Option<Duration>,
    ) -> Option<Arc<dyn Any + Send + Sync>> {
        let cached = self.entries.lock().get(address).cloned()?;
        ttl.is_none_or(|ttl| cached.made.elapsed() < ttl)
            .then_some(cached.result)
    }

    pub(super) fn put(&self, address: CacheAddress, result: Arc<dyn Any + Send + Sync>) {
        let made = Instant::now();
        self.entries.lock().insert(address, Cached { made, result });
    }
}

impl Default for Cache {
    fn default() -> Self {
        Self::new()
    }
}

impl std::fmt::Debug for Cache {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Cache")
            .field("capacity", &self.capacity)
            .finish_non_exhaustive()
    }
}

#[derive(Clone)]
struct Cached {
    made: Instant,
    result: Arc<dyn Any + Send + Sync>,
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct CacheAddress {
    /// The outermost graph, and the one that was last entered by a call.
    pub graphs: [TypeId; 2],
    pub path: Path,
    pub node: &'static str,
    pub key: CacheKey,
}

/// A user's key. It is kept whole, so that two keys with one hash never share a result.
pub struct CacheKey(Box<dyn ErasedKey>);

impl CacheKey {
    pub(super) fn new(key: impl Hash + Eq + Send + Sync + 'static) -> Self {
        Self(Box::new(key))
    }
}

trait ErasedKey: Any + Send + Sync {
    fn equals(&self, other: &dyn Any) -> bool;
    fn hash_into(&self, hasher: &mut dyn Hasher);
}

impl<K: Hash + Eq + Send + Sync + 'static> ErasedKey for K {
    fn equals(&self, other: &dyn Any) -> bool {
        other.downcast_ref() == Some(self)
    }

    fn hash_into(&self, mut hasher: &mut dyn Hasher) {
        self.hash(&mut hasher);
    }
}

impl PartialEq for CacheKey {
    fn eq(&self, other: &Self) -> bool {
        self.0.equals(&*other.0)
    }
}

impl Eq for CacheKey {}

impl Hash for CacheKey {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash_into(hasher);
    }
}
