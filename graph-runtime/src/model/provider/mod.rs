//! Models behind HTTP APIs.

mod endpoint;
#[cfg(any(feature = "openai", feature = "anthropic", feature = "tavily"))]
pub(crate) mod post;
mod preset;
#[cfg(any(feature = "openai", feature = "anthropic"))]
mod wire;

pub use endpoint::Endpoint;
#[cfg(feature = "tavily")]
pub(crate) use endpoint::variable;
#[cfg(feature = "openai")]
pub use wire::Embeddings;
