use std::error::Error;
use std::sync::Arc;

use super::Namespace;
use crate::checkpoint::StorageError;

/// Why a call to the store failed.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The condition of a put did not hold, so nothing was written.
    #[error("item {key:?} in {namespace:?} was written or deleted in the meantime")]
    #[non_exhaustive]
    Conflict {
        /// The item's namespace.
        namespace: Namespace,
        /// The item's key.
        key: String,
    },
    /// The value would not read back as it is, or is past a limit.
    #[error("the value for {key:?} cannot be stored: {reason}")]
    #[non_exhaustive]
    Unstorable {
        /// The item's key.
        key: String,
        /// What is wrong with the value.
        reason: String,
    },
    /// A stored value does not fit the type that was asked for.
    #[error("item {key:?} in {namespace:?} is not a `{expected}`: {reason}")]
    #[non_exhaustive]
    WrongType {
        /// The item's namespace.
        namespace: Namespace,
        /// The item's key.
        key: String,
        /// The name of the type.
        expected: &'static str,
        /// Where the two differ.
        reason: String,
    },
    /// A namespace, key or query is malformed or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// The call needs an embedder, and the store has none.
    #[error("this store has no embedder: give it one with `Store::with_embedder`")]
    NoEmbedder,
    /// The embedder failed, or its answer cannot be used.
    #[error("the embedder failed: {0}")]
    Embedder(Arc<dyn Error + Send + Sync>),
    /// An item under the searched prefix was embedded by another model, whose vectors are as long.
    #[error(
        "item {key:?} in {namespace:?} was embedded by another model: call `Store::reembed` with this embedder"
    )]
    #[non_exhaustive]
    OtherEmbedder {
        /// The item's namespace.
        namespace: Namespace,
        /// The item's key.
        key: String,
    },
    /// Items under the searched prefix were embedded by another model, whose vectors have another length.
    #[error(
        "the query's embedding has {query} dimensions and a stored item's has {stored}: call `Store::reembed` with \
         this embedder, or put the items again"
    )]
    Dimensions {
        /// The length of a stored vector.
        stored: usize,
        /// The length of the query's vector.
        query: usize,
    },
    /// The backend failed.
    #[error(transparent)]
    Storage(#[from] StorageError),
}
