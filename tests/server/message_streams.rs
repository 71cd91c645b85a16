//! The `messages-tuple` mode gives each reader each message once, and nothing that is private.

use crate::site::{Sent, Site};
use graph_runtime::model::{ModelError, Reasoning, Scripted, ScriptedReply, call, fail, say};
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use serde_json::Value;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    #[reducer(messages)]
    asides: Vec<Message>,
}

async fn answer(_: &Chat, cx: &Context<Model>) -> Result<Update![Chat: messages]> {
    Ok(Chat::update().messages([cx.invoke("Answer").await?]))
}

async fn ponder(_: &Chat, cx: &Context<Model>) -> Result<Update![Chat: asides]> {
    Ok(Chat::update().asides([cx.invoke("Ponder").await?]))
}

fn sign(chat: &Chat) -> Update![Chat: replace_messages] {
    Chat::update().replace_messages([&chat.messages[..], &[Message::assistant("Bye")]].concat())
}

graph! { Plain<Chat, Model> { node answer; START -> answer -> END; } }
graph! { Inner<Chat, Model> { node ponder, answer; START -> ponder -> answer -> END; } }
graph! {
    Outer<Chat, Model> {
        input: [messages];
        output: [messages];
        node ponder, sign;
        node inner = graph Inner;
        START -> ponder -> inner -> sign -> END;
    }
}

async fn heard(graph: &str, replies: Vec<ScriptedReply>, subgraphs: bool) -> Vec<Sent> {
    let plain = Model::new(Scripted::new(replies));
    let outer = plain.clone();
    let server = Server::new(InMemory::new())
        .graph("plain", async move |_| Ok(Plain::new(plain)))
        .graph("outer", async move |_| Ok(Outer::new(outer)));
    let request = json!({
        "assistant_id": graph, "input": {"messages": "Hi"},
        "stream_mode": "messages-tuple", "stream_subgraphs": subgraphs,
    });
    let events = Site::start(server)
        .await
        .stream("POST /runs/stream", request)
        .await
        .rest()
        .await;
    events
        .into_iter()
        .filter(|event| event.name.starts_with("messages"))
        .collect()
}

/// Each event as `name node type content`.
fn gist(events: &[Sent]) -> Vec<String> {
    let line = |Sent { name, data, .. }: &Sent| {
        let fields = [
            &data[1]["langgraph_node"],
            &data[0]["type"],
            &data[0]["content"],
        ];
        format!(
            "{} {}",
            name.split(':').next().unwrap(),
            fields.map(|field| field.as_str().unwrap()).join(" ")
        )
    };
    events.iter().map(line).collect()
}

#[tokio::test]
async fn a_subgraphs_reply_comes_as_tokens_or_else_whole_and_private_ones_never() {
    let replies = || vec![say("secret"), say("secret"), say("Hello you")];
    assert_eq!(
        gist(&heard("outer", replies(), true).await),
        [
            "messages|inner answer AIMessageChunk Hello ",
            "messages|inner answer AIMessageChunk you",
            "messages|inner answer AIMessageChunk ",
            "messages sign ai Bye",
        ]
    );
    assert_eq!(
        gist(&heard("outer", replies(), false).await),
        ["messages inner ai Hello you", "messages sign ai Bye"]
    );
}

#[tokio::test]
async fn reasoning_and_calls_have_chunks_of_their_own() {
    let thought = ScriptedReply::from(Message::assistant(Reasoning::new("Hmm")));
    let events = heard(
        "plain",
        vec![
            thought
                .and(call("add", r#"{"a": 1}"#))
                .and(call("sub", "{}")),
        ],
        false,
    )
    .await;
    let chunks: Vec<_> = events.iter().map(|event| &event.data[0]).collect();
    assert_eq!(
        chunks[0]["additional_kwargs"],
        json!({"reasoning_content": "Hmm"})
    );
    let calls = chunks[1..4]
        .iter()
        .map(|chunk| &chunk["tool_call_chunks"][0]);
    let calls: Value = calls
        .map(|it| json!([it["index"], it["id"].is_string(), it["name"], it["args"]]))
        .collect();
    assert_eq!(
        calls,
        json!([
            [0, true, "add", "{\"a\": "],
            [0, false, null, "1}"],
            [1, true, "sub", "{}"]
        ])
    );
    assert_eq!(chunks[4]["chunk_position"], "last");
    assert_eq!(
        chunks[4]["response_metadata"]["finish_reason"],
        "tool_calls"
    );
}

#[tokio::test]
async fn the_tokens_of_a_failed_attempt_are_removed() {
    let events = heard(
        "plain",
        vec![say("Hel").and(fail(ModelError::Refused("no".into())))],
        false,
    )
    .await;
    assert_eq!(
        gist(&events),
        [
            "messages answer AIMessageChunk Hel",
            "messages answer remove "
        ]
    );
    assert_eq!(events[0].data[0]["id"], events[1].data[0]["id"]);
}
