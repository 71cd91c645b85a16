//! Models behind HTTP APIs.

mod endpoint;
mod preset;
#[cfg(any(feature = "openai", feature = "anthropic"))]
mod wire;

pub use endpoint::Endpoint;
#[cfg(any(feature = "openai", feature = "anthropic"))]
pub(super) use preset::Protocol;
#[cfg(feature = "openai")]
pub use wire::Embeddings;
