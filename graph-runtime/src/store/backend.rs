use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde_json::Value;

use super::{Item, Namespace, NamespaceQuery, Search, StoreError, Version};

pub(crate) const SAMPLES_AT_EACH_END: usize = 2;
/// A limit that any database takes.
const EVERYTHING: usize = i32::MAX as usize;

/// What must be true of the stored item for a write to happen.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Condition {
    /// Nothing.
    #[default]
    Always,
    /// There is none.
    Absent,
    /// It has this version.
    Version(Version),
}

impl Condition {
    /// Whether this holds, given the stored item's version.
    pub fn holds(self, stored: Option<Version>) -> bool {
        match self {
            Self::Always => true,
            Self::Absent => stored.is_none(),
            Self::Version(version) => stored == Some(version),
        }
    }
}

/// A put, as it reaches a backend: checked against the limits, and embedded.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Write {
    /// The item's namespace.
    pub namespace: Namespace,
    /// The item's key.
    pub key: String,
    /// The new value.
    pub value: Value,
    /// The new version.
    pub version: Version,
    /// When to write.
    pub condition: Condition,
    /// How long from now the item expires.
    pub lifetime: Option<Duration>,
    /// The item's embeddings, which replace any earlier ones. All have one length, and each is a unit vector.
    pub vectors: Vec<Vec<f32>>,
    /// Where the vectors came from. Keep it as it is, and give it back as [`Item::origin`]. Without it, a change
    /// of embedder costs more to notice, and a few items have to answer for all.
    pub origin: Option<String>,
}

/// Storage behind a [`Store`](super::Store).
///
/// To every call, an expired item is the same as none. Check an implementation with
/// `graph_runtime::testing::check_store`.
#[async_trait]
pub trait StoreBackend: Send + Sync + 'static {
    /// Reads one item.
    async fn get(&self, namespace: &Namespace, key: &str) -> Result<Option<Item>, StoreError>;

    /// Tests the condition and writes, atomically. Returns whether the condition held. An item that is replaced
    /// keeps its `created_at`.
    async fn put(&self, write: Write) -> Result<bool, StoreError>;

    /// Removes one item, and returns whether it was there.
    async fn delete(&self, namespace: &Namespace, key: &str) -> Result<bool, StoreError>;

    /// Finds items in order of namespace and key. With `similar_to`, a unit vector, finds only items that have
    /// embeddings, and orders them by descending score first.
    async fn search(
        &self,
        search: &Search,
        similar_to: Option<&[f32]>,
    ) -> Result<Vec<Item>, StoreError>;

    /// Lists what [`NamespaceQuery::select`] makes of the namespaces that hold items, in order and once each.
    async fn namespaces(&self, query: &NamespaceQuery) -> Result<Vec<Namespace>, StoreError>;

    /// Finds the two oldest and the two newest items of each origin, among those under `prefix` that have
    /// embeddings. No origin counts as one. Each similarity search tests them for another model's vectors.
    ///
    /// The default searches with `vector` for every item, so a large store needs its own.
    async fn samples(&self, prefix: &Namespace, vector: &[f32]) -> Result<Vec<Item>, StoreError> {
        let items = self
            .search(&Search::under(prefix).limit(EVERYTHING), Some(vector))
            .await?;
        let found = items
            .iter()
            .map(|item| (item.origin.as_deref(), item.updated_at, item));
        Ok(samples_of(found).cloned().collect())
    }

    /// One item's score against a unit vector, or -1 if its own have another length. `None` if it has no
    /// embedding, or no longer has this version.
    ///
    /// The default searches the item's namespace.
    async fn similarity(&self, item: &Item, vector: &[f32]) -> Result<Option<f32>, StoreError> {
        let items = self
            .search(
                &Search::under(&item.namespace).limit(EVERYTHING),
                Some(vector),
            )
            .await?;
        Ok(items
            .iter()
            .find(|found| found.version == item.version)
            .and_then(|found| found.score))
    }
}

/// Picks the samples from items with their origins and the times of their last puts.
pub(crate) fn samples_of<'a, T>(
    items: impl Iterator<Item = (Option<&'a str>, SystemTime, T)>,
) -> impl Iterator<Item = T> {
    let mut by_origin = BTreeMap::<_, Vec<_>>::new();
    for (origin, time, item) in items {
        let ends = by_origin.entry(origin).or_default();
        ends.insert(
            ends.partition_point(|(earlier, _)| *earlier <= time),
            (time, item),
        );
        if ends.len() > 2 * SAMPLES_AT_EACH_END {
            ends.remove(SAMPLES_AT_EACH_END);
        }
    }
    by_origin.into_values().flatten().map(|(_, item)| item)
}
