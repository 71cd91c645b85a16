//! Whatever happened to a history, the next request is one that the provider accepts.

use graph_runtime::model::*;
use graph_runtime::{InMemory, State};
use serde_json::json;

use super::mock::{Answer, Mock, PROTOCOLS, Step};
use super::{answer_calls, tools};
use crate::reducer::{Chat, Idle};
use crate::watch;

const FACTORS: &str = r#"{"a": 2, "b": 3}"#;

/// The history as it is decoded from a checkpoint.
async fn reloaded(history: &[Message]) -> Vec<Message> {
    let thread = Idle::new().with_checkpointer(InMemory::new()).thread("t");
    thread
        .invoke(Chat::update().messages(history))
        .await
        .unwrap()
        .done()
        .unwrap();
    let stored = thread
        .history()
        .next()
        .await
        .unwrap()
        .unwrap()
        .values
        .messages
        .clone();
    assert_eq!(stored, history);
    stored
}

#[tokio::test]
async fn reasoning_survives_reloading_and_trimming() {
    for name in PROTOCOLS
        .into_iter()
        .chain(["anthropic:claude-haiku-4-5", "gemini:gemini"])
    {
        let thinking = |id, thought| {
            Answer::text("Let me see")
                .and_call(id, FACTORS)
                .after_thinking(thought)
        };
        let steps = [thinking("x", ""), thinking("y", "Second \"thought\"")];
        let mock = Mock::start(steps.into_iter().chain(vec![Answer::text("ok"); 2])).await;
        let model = mock.model(name).bind_tools(tools());
        let mut history = vec![Message::system("Be brief."), Message::user("Go")];
        for _ in 0..2 {
            let reply = watch(model.stream(&history)).await.reply.unwrap();
            answer_calls(&mut history, reply);
        }
        for history in [
            reloaded(&history).await,
            Trim::last(3).with_counter(|_| 1).apply(&history),
        ] {
            model
                .invoke(history)
                .await
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            let sent = mock.last().text;
            assert!(sent.contains(r#"Second \"thought\""#), "{name}: {sent}");
            assert_eq!(
                sent.contains("\"phase\":\"commentary\""),
                name == "openai:gpt"
            );
        }
    }
}

#[tokio::test]
async fn any_provider_takes_anothers_history_but_never_its_reasoning() {
    let names = || {
        PROTOCOLS
            .into_iter()
            .chain(["gemini:gemini", "dashscope:qwen"])
    };
    for (writer, reader) in names().flat_map(|writer| names().map(move |reader| (writer, reader))) {
        // Some servers use one id, with punctuation in it, for every turn's call.
        let id = if writer.starts_with("anthropic") {
            "toolu_1"
        } else {
            "functions.multiply:0"
        };
        let calling = Answer::call(id, FACTORS).after_thinking("Private");
        let mock = Mock::start([calling.clone(), calling, Answer::text("ok")]).await;
        let mut history = vec![Message::user("Go")];
        for _ in 0..2 {
            let reply = mock.model(writer).invoke(&history).await.unwrap();
            answer_calls(&mut history, reply);
        }
        mock.model(reader)
            .invoke(&history)
            .await
            .unwrap_or_else(|error| panic!("{writer} to {reader}: {error}"));
        assert_eq!(
            mock.last().text.contains("Private"),
            writer == reader,
            "{writer} to {reader}"
        );
    }
}

#[tokio::test]
async fn another_host_is_another_provider() {
    let mock = Mock::start([
        Answer::call("x", FACTORS).after_thinking("Private"),
        Answer::text("ok"),
    ])
    .await;
    let mut history = vec![Message::user("Go")];
    let reply = mock
        .model("compatible:qwen")
        .invoke(&history)
        .await
        .unwrap();
    answer_calls(&mut history, reply);
    let renamed = mock
        .endpoint("compatible:qwen")
        .with_base_url(mock.url.replace("127.0.0.1", "localhost"));
    renamed.model().unwrap().invoke(&history).await.unwrap();
    assert!(!mock.last().text.contains("Private"));
}

#[tokio::test]
async fn broken_calls_are_marked_and_still_replay() {
    for name in PROTOCOLS {
        let broken = Answer {
            out_of_tokens: true,
            ..Answer::call("x", "{a: 1}").and_call("y", "{\"a\": 1")
        };
        let mock = Mock::start([broken, Answer::text("ok")]).await;
        let mut history = vec![Message::user("Go")];
        let reply = watch(mock.model(name).stream(&history))
            .await
            .reply
            .unwrap();
        assert_eq!(
            reply
                .tool_calls()
                .map(ToolCall::arguments)
                .collect::<Vec<_>>(),
            ["{a: 1}", "{\"a\": 1"]
        );
        answer_calls(&mut history, reply);

        mock.model(name)
            .invoke(reloaded(&history).await)
            .await
            .unwrap();
        let sent = mock.last().text;
        assert!(
            sent.contains("not valid JSON") && sent.contains("cut short by the token limit"),
            "{name}"
        );
    }
}

#[tokio::test]
async fn replies_that_say_nothing_still_replay() {
    for name in PROTOCOLS {
        let only_thought = Answer {
            out_of_tokens: true,
            ..Answer::default().after_thinking("Hm")
        };
        let mock = Mock::start([
            only_thought,
            Answer::default(),
            Answer::text(" "),
            Answer::text("ok"),
        ])
        .await;
        let mut history = vec![Message::user("Go")];
        for _ in 0..4 {
            let reply = mock
                .model(name)
                .invoke(&history)
                .await
                .unwrap_or_else(|error| panic!("{name}: {error}"));
            history.extend([
                reply,
                Message::system("Try harder."),
                Message::user("Again"),
            ]);
        }
        assert_eq!(history[history.len() - 3].text(), "ok");
    }
}

#[tokio::test]
async fn unknown_blocks_go_back_untouched_and_in_order() {
    let content = json!([
        {"type": "redacted_thinking", "data": "opaque"},
        {"type": "text", "text": "Searching"},
        {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {"query": "서울"}},
    ]);
    let paused = Step::json(
        200,
        json!({"content": content, "stop_reason": "pause_turn"}),
    );
    let item = json!({"type": "web_search_call", "id": "ws_1", "action": {"query": "서울"}});
    let searched = Step::json(200, json!({"status": "completed", "output": [item]}));
    let cases = [
        (PROTOCOLS[2], paused, "/messages/1/content", content),
        (PROTOCOLS[0], searched, "/input/1", item),
    ];
    for (name, step, place, expected) in cases {
        let mock = Mock::start([step, Answer::text("ok").into()]).await;
        let reply = mock.model(name).invoke("Go").await.unwrap();
        mock.model(name)
            .invoke(reloaded(&[Message::user("Go"), reply, Message::user("On")]).await)
            .await
            .unwrap();
        assert_eq!(mock.last().body.pointer(place), Some(&expected));
    }
}
