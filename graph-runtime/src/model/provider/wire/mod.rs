//! The three protocols, and what they share.

#[cfg(feature = "anthropic")]
mod anthropic;
mod body;
mod exchange;
mod history;
mod json;
#[cfg(feature = "openai")]
mod openai;
mod schema;
mod sse;
mod target;

#[cfg(feature = "openai")]
pub use openai::Embeddings;

use super::Endpoint;
use super::preset::{Preset, Protocol};
use crate::model::{Model, ModelError};

/// `None` if the feature of the preset's protocol is off.
pub(super) fn connect(
    endpoint: &Endpoint,
    preset: &'static Preset,
    model: &str,
) -> Option<Result<Model, ModelError>> {
    let target = |path| target::Target::new(endpoint, preset, model, path);
    match preset.protocol {
        #[cfg(feature = "openai")]
        Protocol::Chat => Some(target("chat/completions").map(openai::Chat).map(Model::new)),
        #[cfg(feature = "openai")]
        Protocol::Responses => Some(target("responses").map(openai::Responses).map(Model::new)),
        #[cfg(feature = "anthropic")]
        Protocol::Messages => Some(
            target("messages")
                .map(anthropic::Anthropic::new)
                .map(Model::new),
        ),
        #[cfg(not(all(feature = "openai", feature = "anthropic")))]
        _ => None,
    }
}
