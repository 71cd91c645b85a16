//! What one ready-made agent is made of.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::hook::{After, Before};
use super::{AgentState, Hook};
use crate::agent::ToolNode;
use crate::engine::Deps;
use crate::model::{Message, Model, Prompt, Structured};
use crate::{Context, Result, Update};

pub(super) type Results = Update![AgentState: messages];

/// A model, its tools and its instructions: the dependencies of the [`ReAct`](super::ReAct) graph.
#[derive(Clone)]
#[must_use]
pub struct Agent {
    pub(super) model: Model,
    pub(super) tools: Arc<dyn AgentTools>,
    pub(super) system_prompt: Option<Message>,
    pub(super) hooks: Vec<Arc<dyn Hook>>,
    pub(super) answer: Option<Arc<dyn TypedAnswer>>,
}

impl Agent {
    /// An agent whose model may call `tools`.
    pub fn new(
        model: impl Into<Model>,
        tools: ToolNode<(), Update![AgentState: messages]>,
    ) -> Self {
        Self::with_deps(model, tools, ())
    }

    /// An agent whose tools reach `deps` through a `&Context<D>` parameter.
    pub fn with_deps<D: Send + Sync>(
        model: impl Into<Model>,
        tools: ToolNode<D, Update![AgentState: messages]>,
        deps: D,
    ) -> Self {
        Agent {
            model: model.into().bind_tools(&tools),
            tools: Arc::new((tools, Deps::new(deps))),
            system_prompt: None,
            hooks: Vec::new(),
            answer: None,
        }
    }

    /// Puts instructions in front of every request. They are not part of the state.
    pub fn with_system_prompt(self, prompt: impl Into<String>) -> Self {
        Agent {
            system_prompt: Some(Message::system(prompt.into())),
            ..self
        }
    }

    /// Picks the messages that the model sees, as [`Trim::apply`](crate::model::Trim::apply) does. The state
    /// keeps them all, and the system prompt is added afterwards.
    pub fn before_model(
        mut self,
        pick: impl Fn(&[Message]) -> Vec<Message> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Arc::new(Before(pick)));
        self
    }

    /// Checks or changes each reply before it is stored or streamed. An error fails the run.
    ///
    /// Change the text with [`Message::with_text`], or return a new message to refuse the reply's tool calls.
    pub fn after_model(
        mut self,
        check: impl Fn(Message) -> Result<Message> + Send + Sync + 'static,
    ) -> Self {
        self.hooks.push(Arc::new(After(check)));
        self
    }

    /// Adds a hook that can wait, use the store or ask a person. Hooks run in the order they were added.
    pub fn with_hook(mut self, hook: impl Hook) -> Self {
        self.hooks.push(Arc::new(hook));
        self
    }

    /// Ends each turn with one more model call, which states the answer as a `T`. Read it with
    /// [`AgentState::answer_as`]. Hooks get it as a reply whose text is JSON, which must stay a `T`.
    pub fn with_answer<T: Serialize + DeserializeOwned + JsonSchema + Send + 'static>(
        self,
    ) -> Self {
        Agent {
            answer: Some(Arc::new(self.model.quiet().structured::<T>())),
            ..self
        }
    }

    pub(super) fn checks_replies(&self) -> bool {
        self.hooks.iter().any(|hook| hook.checks_replies())
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Agent")
            .field("model", &self.model)
            .finish_non_exhaustive()
    }
}

/// A tool node with the dependencies of its tools, whose type the graph does not name.
pub(super) trait AgentTools: Send + Sync {
    fn run<'a>(
        &'a self,
        state: &'a AgentState,
        cx: &'a Context<Agent>,
    ) -> BoxFuture<'a, Result<Results>>;
}

impl<D> AgentTools for (ToolNode<D, Results>, Deps<D>) {
    fn run<'a>(
        &'a self,
        state: &'a AgentState,
        cx: &'a Context<Agent>,
    ) -> BoxFuture<'a, Result<Results>> {
        Box::pin(self.0.run_with(&self.1, state, cx))
    }
}

/// The model that states the final answer, whose type the graph does not name.
pub(super) trait TypedAnswer: Send + Sync {
    /// The answer, and the reply that held it.
    fn ask<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Result<(Value, Message)>>;

    fn read(&self, json: &str) -> serde_json::Result<Value>;
}

impl<T: Serialize + DeserializeOwned + JsonSchema + Send> TypedAnswer for Structured<T> {
    fn ask<'a>(&'a self, prompt: Prompt<'a>) -> BoxFuture<'a, Result<(Value, Message)>> {
        Box::pin(async move {
            let (answer, reply) = self.invoke_with_reply(prompt).await?;
            Ok((serde_json::to_value(answer)?, reply))
        })
    }

    fn read(&self, json: &str) -> serde_json::Result<Value> {
        serde_json::to_value(serde_json::from_str::<T>(json)?)
    }
}
