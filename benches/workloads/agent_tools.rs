//! The ready-made agent, with real messages: an instant model and a tool that each write 1 KB a turn.

use crate::timer::Timer;
use graph_runtime::model::{Block, Scripted, ToolCall};
use graph_runtime::prelude::*;

crate::cases! {
    "graph-runtime" "agent_tools" [100, 1000, 10_000] => agent_tools("read");
    "graph-runtime+blocking" "agent_tools" [1000] => agent_tools("read_blocking");
    "graph-runtime" "agent_tools_memory" [100, 1000, 10_000] => agent_tools_memory;
}

fn kilobyte(index: usize) -> String {
    let (start, mut text) = (format!("m{index}"), "x".repeat(1024));
    text.replace_range(..start.len(), &start);
    text
}

/// Reads a page.
#[tool]
async fn read(page: usize) -> String {
    kilobyte(page)
}

/// Reads a page, on a thread for blocking work.
#[tool]
fn read_blocking(page: usize) -> String {
    kilobyte(page)
}

fn agent(turns: usize, tool: &'static str) -> ReAct {
    let model = Scripted::from_fn(move |request| {
        let index = request.messages.len();
        let text = Block::Text(kilobyte(index));
        if index > 2 * turns {
            return Message::assistant(text).into();
        }
        let call = ToolCall::new(tool, format_args!(r#"{{"page": {}}}"#, index + 1));
        Message::assistant([text, call.into()]).into()
    });
    let tools = ToolNode::new(tools![read, read_blocking]).unwrap();
    ReAct::new(Agent::new(model, tools)).with_step_limit(2 * turns + 1)
}

fn check(state: &AgentState, turns: usize) {
    assert_eq!(state.messages.len(), 2 * turns + 2);
    for (index, message) in state.messages.iter().enumerate() {
        assert!(
            message.text() == kilobyte(index),
            "message {index} is wrong"
        );
    }
}

async fn agent_tools(timer: &mut Timer, turns: usize, tool: &'static str) {
    let graph = agent(turns, tool);
    while timer.wants_more() {
        let run = async { graph.invoke(AgentState::ask(kilobyte(0))).await };
        check(&timer.time(run).await.unwrap(), turns);
    }
}

async fn agent_tools_memory(timer: &mut Timer, turns: usize) {
    while timer.wants_more() {
        let thread = agent(turns, "read")
            .with_checkpointer(InMemory::new())
            .thread("t");
        let run = async { thread.invoke(AgentState::ask(kilobyte(0))).await };
        check(&timer.time(run).await.unwrap().done().unwrap(), turns);
        check(&thread.values().await.unwrap(), turns);
    }
}
