//! The handle that nodes call.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use super::attempts::ConfiguredModel;
use super::tokens::TokenSinks;
use super::{
    ChatModel, Message, ModelError, OutputFormat, Prompt, ReplyStream, Request, Structured, Tokens,
    ToolChoice, ToolSpecs,
};

/// A chat model, with timeouts, retries and fallbacks. It is cheap to clone, and each method that sets
/// something returns a changed clone.
///
/// Inside a node of a run that streams tokens, a call sends its tokens to the run's events.
///
/// ```
/// use graph_runtime::model::{Model, Scripted, say};
///
/// # #[tokio::main] async fn main() -> Result<(), graph_runtime::model::ModelError> {
/// let model = Model::new(Scripted::new([say("Paris")]));
/// let reply = model.with_max_tokens(100).invoke("What is the capital of France?").await?;
/// assert_eq!(reply.text(), "Paris");
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Model {
    /// The model itself, then its fallbacks.
    chain: Arc<[ConfiguredModel]>,
    tools: ToolSpecs,
    tool_choice: ToolChoice,
    quiet: bool,
}

impl Model {
    /// Wraps your own model, or a [`Scripted`](super::Scripted) one.
    pub fn new(model: impl ChatModel) -> Self {
        let chain = Arc::new([ConfiguredModel::new(Arc::new(model))]);
        Model {
            chain,
            tools: ToolSpecs::default(),
            tool_choice: ToolChoice::Auto,
            quiet: false,
        }
    }

    /// Returns the model's reply.
    ///
    /// # Errors
    ///
    /// A [`ModelError`], once the retries and fallbacks are used up. If every model fails, it is the first
    /// one's. A reply that the token limit cut short is not an error: see [`Message::finish_reason`].
    pub fn invoke<'a>(
        &'a self,
        prompt: impl Into<Prompt<'a>>,
    ) -> impl Future<Output = Result<Message, ModelError>> + Send + 'a {
        let prompt = prompt.into();
        async move { self.complete(&prompt, None, &self.sinks()).await }
    }

    /// Returns the reply's tokens as they come, and then the whole reply.
    pub fn stream<'a>(&self, prompt: impl Into<Prompt<'a>>) -> ReplyStream<'a> {
        ReplyStream::new(self.clone(), prompt.into())
    }

    /// Asks for replies that are values of `T`.
    #[doc(alias = "with_structured_output")]
    pub fn structured<T: DeserializeOwned + JsonSchema>(&self) -> Structured<T> {
        Structured::new(self.with_tool_choice(ToolChoice::None))
    }

    /// Lets the model and its fallbacks ask for these tools, in place of any bound before.
    pub fn bind_tools(&self, tools: impl AsRef<ToolSpecs>) -> Self {
        let chain = self.chain.clone();
        let tool_choice = self.tool_choice.clone();
        Model {
            chain,
            tools: tools.as_ref().clone(),
            tool_choice,
            quiet: self.quiet,
        }
    }

    /// Says whether the model and its fallbacks must call one of the bound tools.
    pub fn with_tool_choice(&self, tool_choice: ToolChoice) -> Self {
        Model {
            tool_choice,
            ..self.clone()
        }
    }

    /// Keeps the tokens out of the run's events, for a call that the user should not watch.
    pub fn quiet(&self) -> Self {
        Model {
            quiet: true,
            ..self.clone()
        }
    }

    /// Tries `fallback` when this model, and any earlier fallback, has failed for good. It keeps its own
    /// settings, timeout and retries. If all fail, the error is the first model's.
    pub fn with_fallback(&self, fallback: impl Into<Model>) -> Self {
        let chain = [&self.chain[..], &fallback.into().chain[..]]
            .concat()
            .into();
        Model {
            chain,
            ..self.clone()
        }
    }

    /// Limits the tokens of a reply, reasoning included.
    pub fn with_max_tokens(&self, max_tokens: u32) -> Self {
        self.tuned(|model| model.settings.max_tokens = Some(max_tokens))
    }

    /// Sets the sampling temperature. Anthropic's API no longer has one, so it is not sent there.
    pub fn with_temperature(&self, temperature: f64) -> Self {
        self.tuned(|model| model.settings.temperature = Some(temperature))
    }

    /// Sets how hard the model thinks, in the provider's words, such as `low` or `high`.
    pub fn with_reasoning_effort(&self, effort: impl Into<String>) -> Self {
        self.tuned(|model| model.settings.reasoning_effort = Some(effort.into()))
    }

    /// Sets how long an attempt waits for the reply or, while streaming, for the next token. The default
    /// is ten minutes.
    pub fn with_timeout(&self, timeout: Duration) -> Self {
        self.tuned(|model| model.retry_policy.timeout = timeout)
    }

    /// Sets how often a [transient](ModelError::is_transient) failure is retried. The default is twice.
    pub fn with_retries(&self, retries: u32) -> Self {
        self.tuned(|model| model.retry_policy.retries = retries)
    }

    /// Sets the wait before the first retry, when the provider names none. It doubles for each later retry,
    /// up to sixteen times as long. The default is half a second.
    pub fn with_retry_delay(&self, delay: Duration) -> Self {
        self.tuned(|model| model.retry_policy.retry_delay = delay)
    }

    fn tuned(&self, tune: impl FnOnce(&mut ConfiguredModel)) -> Self {
        let mut model = self.clone();
        tune(&mut Arc::make_mut(&mut model.chain)[0]);
        model
    }

    /// Sends the run's stream a reply that was asked for quietly, unless this model is quiet too.
    pub(crate) async fn show(&self, reply: &Message) {
        Tokens::replay(self.sinks(), reply).await;
    }

    pub(super) fn sinks(&self) -> TokenSinks {
        if self.quiet {
            TokenSinks::default()
        } else {
            TokenSinks::of_current_run()
        }
    }

    pub(super) async fn complete(
        &self,
        messages: &Prompt<'_>,
        output: Option<&OutputFormat>,
        sinks: &TokenSinks,
    ) -> Result<Message, ModelError> {
        self.check(messages)?;
        let tools = &self.tools;
        let tool_choice = &self.tool_choice;
        let request = Request {
            messages,
            tools,
            tool_choice,
            output,
            settings: &self.chain[0].settings,
        };
        let first_error = match self.chain[0].reply(&request, sinks).await {
            Ok(reply) => return Ok(reply),
            Err(error) => error,
        };
        for fallback in &self.chain[1..] {
            match fallback
                .reply(
                    &Request {
                        settings: &fallback.settings,
                        ..request
                    },
                    sinks,
                )
                .await
            {
                Ok(reply) => {
                    tracing::warn!(error = %first_error, "the model failed, and a fallback answered");
                    return Ok(reply);
                }
                Err(error) => tracing::warn!(%error, "a fallback model failed"),
            }
        }
        Err(first_error)
    }

    fn check(&self, messages: &Prompt<'_>) -> Result<(), ModelError> {
        let problem = match &self.tool_choice {
            _ if messages.is_empty() => "a model needs at least one message to reply to".into(),
            ToolChoice::Required if self.tools.is_empty() => {
                "a tool call is required, but no tools are bound".into()
            }
            ToolChoice::Named(name) if self.tools.iter().all(|tool| tool.name != **name) => {
                format!(
                    "the tool choice is `{name}`, but the bound tools are {:?}",
                    self.tool_names()
                )
            }
            _ => return Ok(()),
        };
        Err(ModelError::Config(problem))
    }

    fn tool_names(&self) -> Vec<&str> {
        self.tools.iter().map(|tool| tool.name.as_str()).collect()
    }
}

impl<M: ChatModel> From<M> for Model {
    fn from(model: M) -> Self {
        Model::new(model)
    }
}

impl fmt::Debug for Model {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Model")
            .field("settings", &self.chain[0].settings)
            .field("tools", &self.tool_names())
            .field("tool_choice", &self.tool_choice)
            .field("fallbacks", &(self.chain.len() - 1))
            .finish_non_exhaustive()
    }
}
