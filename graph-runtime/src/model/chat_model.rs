//! The trait that a model implements, and the request that it is given.

use async_trait::async_trait;
use serde_json::Value;

use super::{Message, ModelError, Prompt, Tokens, ToolChoice, ToolSpecs};

/// One attempt at a reply. Wrap it in a [`Model`](super::Model), which adds timeouts, retries, fallbacks,
/// structured output and streaming.
///
/// ```
/// use graph_runtime::model::{ChatModel, Message, Model, ModelError, Request, Tokens};
///
/// struct Echo;
///
/// #[async_trait::async_trait]
/// impl ChatModel for Echo {
///     async fn reply(&self, request: &Request<'_>, _: &Tokens) -> Result<Message, ModelError> {
///         let heard = request.messages.last().map(Message::text).unwrap_or_default();
///         Ok(Message::assistant(heard.to_uppercase()))
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), ModelError> {
/// assert_eq!(Model::new(Echo).invoke("hello").await?.text(), "HELLO");
/// # Ok(()) }
/// ```
#[async_trait]
pub trait ChatModel: Send + Sync + 'static {
    /// Returns the whole reply, and sends its pieces to `tokens` as they come if it can. A reply that was
    /// not streamed reaches readers in one piece.
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError>;
}

/// What a [`ChatModel`] is asked.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Request<'a> {
    /// The conversation so far; never empty.
    pub messages: &'a Prompt<'a>,
    /// The tools that the model may ask for.
    pub tools: &'a ToolSpecs,
    /// Whether it must.
    pub tool_choice: &'a ToolChoice,
    /// The JSON that the reply's text must be, for structured output.
    pub output: Option<&'a OutputFormat>,
    /// How to write the reply.
    pub settings: &'a Settings,
}

/// How a model writes its reply. What is not set is left to the provider.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// The most tokens that it may write, reasoning included.
    pub max_tokens: Option<u32>,
    /// How much chance goes into each token.
    pub temperature: Option<f64>,
    /// How hard it thinks, in the provider's words, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
}

/// The shape of a structured reply.
#[derive(Debug)]
pub struct OutputFormat {
    pub(super) name: String,
    pub(super) schema: Value,
}

impl OutputFormat {
    /// The type's name, reduced to ASCII letters, digits and `_`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The JSON schema of the reply, which is always an object.
    pub fn schema(&self) -> &Value {
        &self.schema
    }
}
