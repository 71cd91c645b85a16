//! Remembers the results of nodes marked `#[cache(key = ..)]`.

use super::Path;
use super::adapt::Callable;
use super::blueprint::Done;
use crate::state::State;
use crate::state::reducer::Reissue;
use hashlink::LruCache;
use parking_lot::Mutex;
use std::any::{Any, TypeId};
use std::collections::BTreeSet;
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
    entries: Arc<Mutex<LruCache<Address, Entry>>>,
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

    pub(super) fn get<S: State>(
        &self,
        address: &Address,
        ttl: Option<Duration>,
        state: &S,
    ) -> Option<Done<S>> {
        let entry = self.entries.lock().get(address).cloned();
        let entry = entry.filter(|entry| ttl.is_none_or(|ttl| entry.made.elapsed() < ttl))?;
        entry.result.downcast_ref::<Reusable<S>>()?.reissue(state)
    }

    /// `state` is the one that the task saw.
    pub(super) fn put<S: State>(&self, address: Address, done: Done<S>, state: &S) {
        let result = Arc::new(Reusable::new(done, state));
        self.entries.lock().insert(
            address,
            Entry {
                made: Instant::now(),
                result,
            },
        );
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
struct Entry {
    made: Instant,
    result: Arc<dyn Any + Send + Sync>,
}

/// A task's result, and what its reducers need to give it again.
struct Reusable<S: State> {
    done: Done<S>,
    by_setter: Vec<(usize, Reissue<S, S::Write>)>,
}

impl<S: State> Reusable<S> {
    fn new(done: Done<S>, state: &S) -> Self {
        let keys = || done.writes.keys();
        // Where the task also replaces the whole value, its updates do not meet the one in the state.
        let replaced: BTreeSet<_> = keys()
            .filter(|key| key.overwrites())
            .map(|key| key.slot)
            .collect();
        let setters: BTreeSet<_> = keys()
            .filter(|key| !replaced.contains(&key.slot))
            .map(|key| key.id)
            .collect();
        let reuse = |id: usize| Some((id, S::SCHEMA.setters[id].reuse(state, &done.writes)?));
        Self {
            by_setter: setters.into_iter().filter_map(reuse).collect(),
            done,
        }
    }

    fn reissue(&self, state: &S) -> Option<Done<S>> {
        let mut done = self.done.clone();
        for (setter, reissue) in &self.by_setter {
            let mut renewed = reissue(state)?.into_iter();
            let renew = |write| {
                if S::setter_id(&write) == *setter {
                    renewed.next()
                } else {
                    Some(write)
                }
            };
            done.writes.0 = done.writes.0.into_iter().filter_map(renew).collect();
        }
        Some(done)
    }
}

#[derive(PartialEq, Eq, Hash)]
pub(super) struct Address {
    /// The outermost graph, and the one that was last entered by a call.
    pub graphs: [TypeId; 2],
    pub path: Path,
    pub node: &'static str,
    pub key: CacheKey,
}

pub struct CachePolicy<S: 'static, D: 'static> {
    pub key: Callable<S, D, CacheKey>,
    pub ttl: Option<Duration>,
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
