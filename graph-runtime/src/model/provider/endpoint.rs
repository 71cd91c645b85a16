//! Choosing a model by name.

use std::fmt;

use serde_json::{Map, Value};

use super::preset::Preset;
use crate::model::{Model, ModelError};

/// A provider's model, and how to reach it. [`Model::from_name`] covers the usual case.
///
/// | Provider | Protocol | Key | Feature |
/// |---|---|---|---|
/// | `openai` | Responses | `OPENAI_API_KEY` | `openai` |
/// | `openai-chat` | Chat Completions | `OPENAI_API_KEY` | `openai` |
/// | `anthropic` | Messages | `ANTHROPIC_API_KEY` | `anthropic` |
/// | `huggingface` | Chat Completions | `HF_TOKEN` | `openai` |
/// | `dashscope` | Chat Completions | `DASHSCOPE_API_KEY` | `openai` |
/// | `gemini` | Chat Completions | `GEMINI_API_KEY` | `openai` |
/// | `ollama`, `llama.cpp` | Chat Completions | none | `openai` |
/// | `compatible` | Chat Completions, at your base URL | none | `openai` |
///
/// ```no_run
/// use graph_runtime::model::Endpoint;
///
/// let model = Endpoint::new("compatible:my-model")
///     .with_base_url("http://localhost:8000/v1")
///     .with_body_field("top_p", 0.9)
///     .model()?;
/// # Ok::<(), graph_runtime::model::ModelError>(())
/// ```
#[derive(Clone)]
#[must_use]
#[cfg_attr(
    not(any(feature = "openai", feature = "anthropic")),
    expect(dead_code, reason = "read by the clients that features add")
)]
pub struct Endpoint {
    name: String,
    pub(super) base_url: Option<String>,
    pub(super) key: Option<String>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body_fields: Map<String, Value>,
    pub(super) max_reply_bytes: usize,
}

impl Endpoint {
    /// The model named `PROVIDER:MODEL`.
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        let max_reply_bytes = 64 << 20;
        Endpoint {
            name,
            base_url: None,
            key: None,
            headers: Vec::new(),
            body_fields: Map::new(),
            max_reply_bytes,
        }
    }

    /// Sends requests to another address, such as `http://localhost:8000/v1`. The provider's key goes there
    /// too if its variable is set, but is no longer required.
    pub fn with_base_url(self, base_url: impl Into<String>) -> Self {
        Endpoint {
            base_url: Some(base_url.into()),
            ..self
        }
    }

    /// Uses this key in place of the one in the provider's variable. An empty one sends none.
    pub fn with_key(self, key: impl Into<String>) -> Self {
        Endpoint {
            key: Some(key.into()),
            ..self
        }
    }

    /// Adds a header to every request. Its value is treated as a secret.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Sets a field of every request's JSON, for a provider's own options. It replaces a field that would be
    /// sent anyway, except that two objects are merged and that `null` leaves the field out.
    pub fn with_body_field(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.body_fields.insert(name.into(), value.into());
        self
    }

    /// Caps a reply's size on the wire, streamed or not. The default is 64 MiB.
    pub fn with_max_reply_bytes(self, max_reply_bytes: usize) -> Self {
        Endpoint {
            max_reply_bytes,
            ..self
        }
    }

    /// Returns the chat model. Nothing is sent yet, and all models on one Tokio runtime share connections.
    ///
    /// # Errors
    ///
    /// [`ModelError::Config`] if the name or a setting is malformed, or the provider's feature is off.
    /// [`ModelError::MissingKey`] if the provider needs a key and there is none.
    pub fn model(&self) -> Result<Model, ModelError> {
        let (preset, model) = Preset::parse(&self.name)?;
        #[cfg(any(feature = "openai", feature = "anthropic"))]
        if let Some(model) = super::wire::connect(self, preset, model) {
            return model;
        }
        let provider = preset.name;
        let feature = preset.protocol.feature();
        Err(ModelError::Config(format!(
            "`{provider}:{model}` needs graph-runtime's `{feature}` feature: turn it on in Cargo.toml"
        )))
    }

    /// Returns the embedding model, for a store's similarity search.
    #[cfg(feature = "openai")]
    pub fn embeddings(&self) -> Result<super::Embeddings, ModelError> {
        let (preset, model) = Preset::parse(&self.name)?;
        super::Embeddings::new(self, preset, model)
    }
}

/// Shows only the name, since any other part may hold a secret.
impl fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Endpoint")
            .field("name", &self.name)
            .finish_non_exhaustive()
    }
}

impl Model {
    /// The model named `PROVIDER:MODEL`, such as `anthropic:claude-sonnet-5-5`, with its key from the
    /// provider's usual variable. [`Endpoint`] lists the providers.
    ///
    /// # Errors
    ///
    /// Those of [`Endpoint::model`].
    pub fn from_name(name: &str) -> Result<Model, ModelError> {
        Endpoint::new(name).model()
    }

    /// The model that `GRAPH_MODEL` names, or `None` if that is not set. `GRAPH_MODEL_URL` and
    /// `GRAPH_MODEL_KEY`, if set, give its base URL and key.
    ///
    /// # Errors
    ///
    /// Those of [`Endpoint::model`], if `GRAPH_MODEL` is set.
    pub fn from_env() -> Result<Option<Model>, ModelError> {
        let endpoint = |name| Endpoint {
            base_url: variable("GRAPH_MODEL_URL"),
            key: variable("GRAPH_MODEL_KEY"),
            ..Endpoint::new(name)
        };
        variable("GRAPH_MODEL")
            .map(|name| endpoint(name).model())
            .transpose()
    }
}

/// A blank variable counts as not set.
pub(crate) fn variable(name: &str) -> Option<String> {
    Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned())
        .filter(|value| !value.is_empty())
}
