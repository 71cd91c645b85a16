//! An agent that another agent can hand work to.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Agent, AgentState, ReAct};
use crate::Result;
use crate::agent::function::{Input, Output, Running, arguments};
use crate::agent::tools::Runnable;
use crate::agent::{IntoTools, Tools};
use crate::model::{ToolCall, ToolSpec};
use crate::state::{State, StateUpdate};

/// An agent as a tool, from [`Agent::into_tool`].
#[derive(Clone, Debug)]
pub struct AgentTool {
    spec: ToolSpec,
    agent: ReAct,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Assignment {
    /// What to do, with all that is needed to do it. The agent sees nothing else of the conversation.
    task: String,
}

impl Agent {
    /// Makes a tool that takes a `task`, and gives this agent's last reply or its typed answer.
    ///
    /// Each call starts a new conversation. It is a part of the caller's run, with the same checkpoints,
    /// pauses and events. The caller's timeout does not apply, since this agent's model and tools have theirs.
    pub fn into_tool(self, name: impl Into<String>, description: impl Into<String>) -> AgentTool {
        AgentTool {
            spec: ToolSpec::of::<Assignment>(name, description),
            agent: ReAct::new(self),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<D, U: StateUpdate> IntoTools<D, U> for AgentTool {
    fn into_tools(self) -> Tools<D, U> {
        Tools(vec![Box::new(self)])
    }
}

impl<S: State, D> Runnable<S, D> for AgentTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    fn check(&self, call: &ToolCall) -> Result<()> {
        arguments::<Assignment>(call).map(drop)
    }

    fn start<'a>(&'a self, Input { call, cx, .. }: Input<'a, S, D>) -> Running<'a, S> {
        Running::Async(Box::pin(async move {
            let Assignment { task } = arguments(call)?;
            let state = cx
                .call(&self.spec.name, &self.agent, AgentState::ask(task))
                .await?;
            let result = state
                .answer
                .as_ref()
                .map_or_else(|| state.reply().into_owned(), ToString::to_string);
            Ok(Output::plain(result.into()))
        }))
    }

    fn keeps_own_time(&self) -> bool {
        true
    }
}
