//! A graph that only runs tools, so that a test's input plays the model.

use graph_runtime::agent::Tools;
use graph_runtime::model::{Content, ToolCall};
use graph_runtime::prelude::*;
use graph_runtime::{Pause, Thread};
use serde_json::Value;

use crate::trace::Calls;

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chat {
    #[reducer(messages)]
    pub messages: Vec<Message>,
    #[reducer(append)]
    pub notes: Vec<String>,
    pub owner: String,
}

pub type Writes = Update![Chat: messages, notes, owner];
pub type Node = ToolNode<Deps, Writes>;

pub struct Deps {
    pub tools: Node,
    pub calls: Calls,
}

pub async fn run_tools(chat: &Chat, cx: &Context<Deps>) -> Result<Writes> {
    cx.tools.run(chat, cx).await
}

graph! {
    pub Runner<Chat, Deps> {
        node tools = run_tools;
        START -> match has_tool_calls { true => tools, false => END };
        tools -> END;
    }
}

pub fn node(tools: Tools<Deps, Writes>) -> Node {
    ToolNode::new(tools).unwrap()
}

pub fn runner(tools: Node) -> (Runner, Calls) {
    let calls = Calls::default();
    (
        Runner::new(Deps {
            tools,
            calls: calls.clone(),
        }),
        calls,
    )
}

pub fn on_thread(tools: Node) -> (Thread<Runner>, Calls) {
    let (graph, calls) = runner(tools);
    (graph.with_checkpointer(InMemory::new()).thread("t"), calls)
}

/// A reply whose calls have the ids `c0`, `c1` and so on.
pub fn reply<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Message {
    let call = |(at, (tool, arguments))| ToolCall::new(tool, arguments).with_id(&format!("c{at}"));
    Message::assistant(calls.into_iter().enumerate().map(call).collect::<Content>())
}

pub fn asking<'a>(calls: impl IntoIterator<Item = (&'a str, Value)>) -> Update![Chat] {
    Chat::update().messages([reply(calls)])
}

/// The text of each result of these calls.
pub async fn run<'a>(
    tools: Node,
    calls: impl IntoIterator<Item = (&'a str, Value)>,
) -> Vec<String> {
    results(
        &runner(tools)
            .0
            .invoke(asking(calls))
            .await
            .unwrap()
            .messages,
    )
}

/// The text of each result, once the history has proved to be one that a provider accepts: every call is
/// answered once, before any other message.
pub fn results(messages: &[Message]) -> Vec<String> {
    let mut open = Vec::new();
    for message in messages {
        if let Some(id) = message.tool_call_id() {
            let at = open.iter().position(|open| *open == id);
            open.remove(at.unwrap_or_else(|| panic!("a stray result for {id} in {messages:#?}")));
        } else {
            assert!(open.is_empty(), "no results for {open:?} in {messages:#?}");
            open.extend(message.tool_calls().map(ToolCall::id));
        }
    }
    assert!(open.is_empty(), "no results for {open:?} in {messages:#?}");
    messages
        .iter()
        .filter(|message| message.role() == Role::Tool)
        .map(|result| result.text().into())
        .collect()
}

pub fn questions(pause: &Pause) -> Vec<Value> {
    pause
        .interrupts
        .iter()
        .map(|interrupt| interrupt.question.clone())
        .collect()
}

/// Waits until a tool has recorded `what`.
pub async fn until(calls: &Calls, what: &str) {
    while calls.count(what) == 0 {
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
    }
}

/// Sends a mail.
#[tool]
pub async fn mail(to: &str, cx: &Context<Deps>) -> (String, Update![Chat: notes]) {
    cx.calls.record(format!("mail {to}"));
    (format!("mailed {to}"), Chat::update().notes([to]))
}

/// Asks a person.
#[tool]
pub async fn ask(question: &str, cx: &Context<Deps>) -> Result<String> {
    cx.calls.record(format!("ask {question}"));
    cx.interrupt(question).await
}

/// Never ends.
#[tool]
pub async fn hang(cx: &Context<Deps>) {
    cx.calls.record("hang");
    std::future::pending().await
}

/// Fails its node the first time.
#[tool]
pub async fn flaky(cx: &Context<Deps>) -> Result<&'static str> {
    if cx.calls.record("flaky") == 1 {
        Err(Error::fatal("the disk is gone"))
    } else {
        Ok("recovered")
    }
}
