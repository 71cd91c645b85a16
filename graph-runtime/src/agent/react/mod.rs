//! The ready-made agent: a model and its tools, in a loop.

mod agent;
mod as_tool;
mod hook;
mod nodes;
mod review;

pub use agent::Agent;
pub use as_tool::AgentTool;
pub use hook::Hook;

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::has_tool_calls;
use crate::model::{Content, LastTurn, Message};
use crate::{Context, Result, State, Update, graph};

/// The state of the [`ReAct`] graph.
#[derive(State, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AgentState {
    /// The conversation, without the system prompt.
    #[reducer(messages)]
    pub messages: Vec<Message>,
    /// The latest turn's final answer, if the agent was built [`with_answer`](Agent::with_answer).
    pub answer: Option<Value>,
}

impl AgentState {
    /// The input that adds a message from the user.
    pub fn ask(content: impl Into<Content>) -> Update![AgentState] {
        Self::update().messages([Message::user(content)])
    }

    /// The text of the model's last reply, which is empty if there is none.
    pub fn reply(&self) -> Cow<'_, str> {
        LastTurn::of(&self.messages)
            .map(|turn| turn.reply.text())
            .unwrap_or_default()
    }

    /// The final answer, as the type that was given to [`Agent::with_answer`].
    ///
    /// # Errors
    ///
    /// If the turn is not over, the agent was built without `with_answer`, or the answer is not a `T`.
    pub fn answer_as<T: DeserializeOwned>(&self) -> Result<T> {
        let missing =
            "there is no final answer: the turn is not over, or the agent lacks `with_answer`";
        Ok(T::deserialize(self.answer.as_ref().ok_or(missing)?)?)
    }
}

enum Next {
    Tools,
    Answer,
    Finish,
}

fn next(state: &AgentState, cx: &Context<Agent>) -> Next {
    match (has_tool_calls(state), &cx.answer) {
        (true, _) => Next::Tools,
        (false, Some(_)) => Next::Answer,
        (false, None) => Next::Finish,
    }
}

graph! {
    /// The ready-made agent. It calls the model, runs the tools that the model asks for, and repeats until
    /// the model asks for none. It is a graph like any other, whose dependencies are an [`Agent`].
    ///
    /// ```
    /// use graph_runtime::model::{Scripted, call, say};
    /// use graph_runtime::prelude::*;
    ///
    /// /// Looks up today's weather.
    /// #[tool]
    /// async fn weather(city: &str) -> String {
    ///     format!("Sunny in {city}")
    /// }
    ///
    /// # #[tokio::main] async fn main() -> Result<()> {
    /// # let model = Scripted::new([call("weather", json!({"city": "Seoul"})), say("It is sunny.")]);
    /// let tools = ToolNode::new(tools![weather])?;
    /// let agent = ReAct::new(Agent::new(model, tools).with_system_prompt("Be brief."));
    /// let state = agent.invoke(AgentState::ask("How is the weather in Seoul?")).await?;
    /// assert_eq!(state.reply(), "It is sunny.");
    /// # Ok(()) }
    /// ```
    pub ReAct<AgentState, Agent> {
        #[replayable]
        node model = nodes::model;
        node tools = nodes::tools;
        node answer = nodes::answer;

        START -> model;
        model -> match next { Next::Tools => tools, Next::Answer => answer, Next::Finish => END };
        tools -> model;
        answer -> END;
    }
}
