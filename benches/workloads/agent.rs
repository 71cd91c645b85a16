//! An instant model and a tool that take turns, each appending a message of 1 KB.

use crate::timer::Timer;
use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};

crate::cases! {
    "graph-runtime" "agent" [100, 1000, 10_000] => agent;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Message {
    id: String,
    role: String,
    text: String,
    tool_call: Option<String>,
}

impl Message {
    pub fn new(index: usize, role: &str, tool_call: Option<String>) -> Self {
        let (id, mut text) = (format!("m{index}"), "x".repeat(1024));
        text.replace_range(..id.len(), &id);
        Self {
            id,
            role: role.into(),
            text,
            tool_call,
        }
    }
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
pub struct Chat {
    #[reducer(append)]
    pub messages: Vec<Message>,
}

impl Chat {
    pub fn says(index: usize) -> Update![Chat] {
        Chat::update().messages([Message::new(index, "user", None)])
    }

    pub fn check(&self, turns: usize) {
        assert_eq!(self.messages.len(), 2 * turns + 2);
        for (index, message) in self.messages.iter().enumerate() {
            let expected = Message::new(index, "", None);
            assert!(
                message.id == expected.id && message.text == expected.text,
                "message {index} is wrong"
            );
        }
    }
}

fn model(chat: &Chat, turns: &Context<usize>) -> Update![Chat: messages] {
    let index = chat.messages.len();
    let call = (index < 2 * turns.deps()).then(|| format!("c{index}"));
    Chat::update().messages([Message::new(index, "assistant", call)])
}

fn tool(chat: &Chat) -> Update![Chat: messages] {
    let index = chat.messages.len();
    Chat::update().messages([Message::new(index, "tool", Some(format!("c{}", index - 1)))])
}

fn calls_tool(chat: &Chat) -> bool {
    chat.messages
        .last()
        .is_some_and(|message| message.tool_call.is_some())
}

graph! { pub Agent<Chat, usize> {
    node model, tool;
    START -> model -> match calls_tool { true => tool, false => END };
    tool -> model;
} }

pub fn with_turns(turns: usize) -> Agent {
    Agent::new(turns).with_step_limit(2 * turns + 1)
}

async fn agent(timer: &mut Timer, turns: usize) {
    let graph = with_turns(turns);
    while timer.wants_more() {
        timer
            .time(async { graph.invoke(Chat::says(0)).await })
            .await
            .unwrap()
            .check(turns);
    }
}
