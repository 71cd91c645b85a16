//! Memory across threads: JSON items under namespaces, found by key, by field or by meaning.

mod backend;
mod embed;
mod error;
mod filter;
mod handle;
mod item;
mod origin;
mod query;
mod reembed;
mod scope;

#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub(crate) use backend::SAMPLES_AT_EACH_END;
pub(crate) use backend::samples_of;
pub use backend::{Condition, StoreBackend, Write};
pub use embed::Embedder;
pub(crate) use embed::best_similarity;
pub use error::StoreError;
pub use filter::{Comparison, Field, Filter};
pub use handle::Store;
pub use item::{Item, Namespace, Version};
pub use query::{NamespaceQuery, Put, Search};
