use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::time::SystemTime;

use async_trait::async_trait;
use serde_json::Value;

use super::InMemory;
use crate::store::{
    Item, Namespace, NamespaceQuery, Search, StoreBackend, StoreError, Version, Write,
    best_similarity, samples_of,
};

#[derive(Default)]
pub(super) struct Items {
    namespaces: BTreeMap<Namespace, BTreeMap<String, Stored>>,
    by_expiry: BTreeSet<(SystemTime, Namespace, String)>,
}

struct Stored {
    value: Value,
    version: Version,
    created_at: SystemTime,
    updated_at: SystemTime,
    expires_at: Option<SystemTime>,
    vectors: Vec<f32>,
    dimensions: usize,
    origin: Option<String>,
}

type Found<'a> = (&'a Namespace, &'a String, &'a Stored);

impl Stored {
    fn is_live(&self, now: SystemTime) -> bool {
        self.expires_at.is_none_or(|expiry| now < expiry)
    }
}

fn item((namespace, key, stored): Found<'_>, score: Option<f32>) -> Item {
    let Stored {
        version,
        created_at,
        updated_at,
        expires_at,
        ..
    } = *stored;
    let namespace = namespace.clone();
    let key = key.clone();
    let value = stored.value.clone();
    Item {
        namespace,
        key,
        value,
        version,
        created_at,
        updated_at,
        expires_at,
        score,
        origin: stored.origin.clone(),
    }
}

impl Items {
    fn remove(&mut self, namespace: &Namespace, key: &str) -> Option<Stored> {
        let items = self.namespaces.get_mut(namespace)?;
        let (key, stored) = items.remove_entry(key)?;
        if items.is_empty() {
            self.namespaces.remove(namespace);
        }
        if let Some(expiry) = stored.expires_at {
            self.by_expiry.remove(&(expiry, namespace.clone(), key));
        }
        Some(stored)
    }

    fn remove_expired(&mut self, now: SystemTime) {
        while let Some((_, namespace, key)) = self
            .by_expiry
            .first()
            .filter(|(expiry, ..)| *expiry <= now)
            .cloned()
        {
            self.remove(&namespace, &key);
        }
    }

    fn under<'a>(
        &'a self,
        prefix: &'a Namespace,
        from: &'a Namespace,
    ) -> impl Iterator<Item = (&'a Namespace, &'a BTreeMap<String, Stored>)> {
        self.namespaces
            .range(from.max(prefix)..)
            .take_while(|(namespace, _)| namespace.starts_with(prefix))
    }

    /// The live items that the search's prefix and cursor allow, in order.
    fn scan<'a>(&'a self, search: &'a Search) -> impl Iterator<Item = Found<'a>> {
        let now = SystemTime::now();
        let from = search
            .after
            .as_ref()
            .map_or(&search.prefix, |(namespace, _)| namespace);
        self.under(&search.prefix, from)
            .flat_map(move |(namespace, items)| {
                let start = match &search.after {
                    Some((last, key)) if last == namespace => Bound::Excluded(key.as_str()),
                    _ => Bound::Unbounded,
                };
                let live = items
                    .range::<str, _>((start, Bound::Unbounded))
                    .filter(move |(_, stored)| stored.is_live(now));
                live.map(move |(key, stored)| (namespace, key, stored))
            })
    }
}

#[async_trait]
impl StoreBackend for InMemory {
    async fn get(&self, namespace: &Namespace, key: &str) -> Result<Option<Item>, StoreError> {
        let items = self.shared.items.read();
        let found = items
            .namespaces
            .get(namespace)
            .and_then(|items| items.get_key_value(key));
        let live = found.filter(|(_, stored)| stored.is_live(SystemTime::now()));
        Ok(live.map(|(key, stored)| item((namespace, key, stored), None)))
    }

    async fn put(&self, write: Write) -> Result<bool, StoreError> {
        let Write {
            namespace,
            key,
            value,
            version,
            condition,
            lifetime,
            vectors,
            origin,
        } = write;
        let mut items = self.shared.items.write();
        let now = SystemTime::now();
        items.remove_expired(now);
        let current = items
            .namespaces
            .get(&namespace)
            .and_then(|items| items.get(&key));
        if !condition.holds(current.map(|stored| stored.version)) {
            return Ok(false);
        }
        let created_at = items
            .remove(&namespace, &key)
            .map_or(now, |replaced| replaced.created_at);
        let expires_at = lifetime.map(|lifetime| now + lifetime);
        if let Some(expiry) = expires_at {
            items
                .by_expiry
                .insert((expiry, namespace.clone(), key.clone()));
        }
        let dimensions = vectors.first().map_or(0, Vec::len);
        let vectors = vectors.concat();
        let stored = Stored {
            value,
            version,
            created_at,
            updated_at: now,
            expires_at,
            vectors,
            dimensions,
            origin,
        };
        items
            .namespaces
            .entry(namespace)
            .or_default()
            .insert(key, stored);
        Ok(true)
    }

    async fn delete(&self, namespace: &Namespace, key: &str) -> Result<bool, StoreError> {
        let mut items = self.shared.items.write();
        items.remove_expired(SystemTime::now());
        Ok(items.remove(namespace, key).is_some())
    }

    async fn search(
        &self,
        search: &Search,
        similar_to: Option<&[f32]>,
    ) -> Result<Vec<Item>, StoreError> {
        let items = self.shared.items.read();
        let passes = |(_, _, stored): &Found<'_>| search.matches(&stored.value);
        let Some(query) = similar_to else {
            let page = items
                .scan(search)
                .filter(passes)
                .skip(search.offset)
                .take(search.limit);
            return Ok(page.map(|found| item(found, None)).collect());
        };
        let mut ranked = Vec::new();
        for found @ (_, _, stored) in items
            .scan(search)
            .filter(|(_, _, stored)| stored.dimensions > 0)
        {
            if stored.dimensions != query.len() {
                return Err(StoreError::Dimensions {
                    stored: stored.dimensions,
                    query: query.len(),
                });
            }
            ranked.push((best_similarity(&stored.vectors, query), found));
        }
        ranked.sort_by(|(a, _), (b, _)| b.total_cmp(a));
        let page = ranked
            .into_iter()
            .filter(|(_, found)| passes(found))
            .skip(search.offset)
            .take(search.limit);
        Ok(page
            .map(|(score, found)| item(found, Some(score)))
            .collect())
    }

    async fn samples(&self, prefix: &Namespace, _: &[f32]) -> Result<Vec<Item>, StoreError> {
        let items = self.shared.items.read();
        let search = Search::under(prefix);
        let embedded = items
            .scan(&search)
            .filter(|(_, _, stored)| stored.dimensions > 0);
        let found = embedded
            .map(|found @ (_, _, stored)| (stored.origin.as_deref(), stored.updated_at, found));
        Ok(samples_of(found).map(|found| item(found, None)).collect())
    }

    async fn similarity(&self, item: &Item, vector: &[f32]) -> Result<Option<f32>, StoreError> {
        let items = self.shared.items.read();
        let stored = items
            .namespaces
            .get(&item.namespace)
            .and_then(|items| items.get(&item.key));
        Ok(stored
            .filter(|stored| stored.version == item.version && stored.dimensions > 0)
            .map(|stored| {
                if stored.dimensions == vector.len() {
                    best_similarity(&stored.vectors, vector)
                } else {
                    -1.0
                }
            }))
    }

    async fn namespaces(&self, query: &NamespaceQuery) -> Result<Vec<Namespace>, StoreError> {
        let items = self.shared.items.read();
        let now = SystemTime::now();
        let mut previous = None;
        let distinct = items
            .under(&query.prefix, &query.prefix)
            .filter(|(_, items)| items.values().any(|stored| stored.is_live(now)))
            .filter_map(|(namespace, _)| query.select(namespace))
            .filter(|&labels| previous.replace(labels) != Some(labels));
        Ok(distinct
            .skip(query.offset)
            .take(query.limit)
            .map(Namespace::from)
            .collect())
    }
}
