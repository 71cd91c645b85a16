use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{Item, Namespace, NamespaceQuery, Search, StoreError, Version};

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
    async fn search(&self, search: &Search, similar_to: Option<&[f32]>) -> Result<Vec<Item>, StoreError>;

    /// Lists what [`NamespaceQuery::select`] makes of the namespaces that hold items, in order and once each.
    async fn namespaces(&self, query: &NamespaceQuery) -> Result<Vec<Namespace>, StoreError>;
}
