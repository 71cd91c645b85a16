use std::collections::HashSet;

use graph_runtime::State;
use graph_runtime::model::*;
use serde_json::{Value, json};

use super::mock::{Answer, Mock, PROTOCOLS};
use super::{answer_calls, tools};
use crate::reducer::Chat;
use crate::run_events::{Bot, shown};
use crate::watch;

#[tokio::test]
async fn a_tool_loop_completes() {
    for name in PROTOCOLS
        .into_iter()
        .chain(["openai-chat:gpt", "gemini:gemini"])
    {
        let calls = Answer::call("x", r#"{"a": 12, "b": 11}"#).and_call("y", r#"{"a": 7, "b": 9}"#);
        let mock = Mock::start([calls, Answer::text("Done")]).await;
        let model = mock
            .model(name)
            .bind_tools(tools())
            .with_max_tokens(99)
            .with_temperature(0.5);
        let mut history = vec![
            Message::system("Be brief."),
            Message::user("서울?").with_name("Ann Lee"),
        ];
        for _ in 0..2 {
            let reply = model.invoke(&history).await.unwrap();
            answer_calls(&mut history, reply);
        }
        assert_eq!(history.last().unwrap().text(), "Done");
        let sent = mock.last();
        for expected in [
            "Be brief.",
            "서울?",
            "\"132\"",
            "\"63\"",
            "tokens\":99",
            "Multiply two numbers.",
        ] {
            assert!(
                sent.text.contains(expected),
                "{name} lacks {expected}: {}",
                sent.text
            );
        }
        assert!(sent.body.get("stream").is_none());
    }
}

#[tokio::test]
async fn each_tool_choice_is_spelled_as_its_protocol_wants() {
    let choices = [
        ToolChoice::Auto,
        ToolChoice::None,
        ToolChoice::Required,
        ToolChoice::named("multiply"),
    ];
    let spellings = [
        (
            "openai:gpt",
            json!([null, "none", "required", {"type": "function", "name": "multiply"}]),
        ),
        (
            "openai-chat:gpt",
            json!([null, "none", "required", {"type": "function", "function": {"name": "multiply"}}]),
        ),
        (
            "anthropic:claude-haiku-4-5",
            json!([null, {"type": "none"}, {"type": "any"}, {"type": "tool", "name": "multiply"}]),
        ),
    ];
    for (name, expected) in spellings {
        let mock = Mock::start(vec![Answer::text("ok"); 4]).await;
        for choice in choices.clone() {
            mock.model(name)
                .bind_tools(tools())
                .with_tool_choice(choice)
                .invoke("Go")
                .await
                .unwrap();
        }
        assert_eq!(
            Value::from_iter(
                mock.seen()
                    .iter()
                    .map(|seen| seen.body["tool_choice"].clone())
            ),
            expected
        );
    }
}

#[tokio::test]
async fn images_and_failures_reach_the_model() {
    let calls: Content = ["x", "y"]
        .map(|id| ToolCall::new("multiply", "{}").with_id(id))
        .into_iter()
        .collect();
    let history = [
        Message::user([
            "Look".into(),
            Image::from_url("https://example.com/a.png").into(),
        ]),
        Message::assistant(calls),
        Message::tool(
            "x",
            [
                "A chart".into(),
                Image::from_bytes("image/png", [1, 2, 3]).into(),
            ],
        ),
        Message::tool_error("y", ""),
    ];
    for name in PROTOCOLS {
        let mock = Mock::start([Answer::text("ok")]).await;
        mock.model(name).invoke(&history).await.unwrap();
        for expected in [
            "Look",
            "https://example.com/a.png",
            "A chart",
            "image/png",
            "AQID",
            "Error",
        ] {
            assert!(
                mock.last().text.contains(expected),
                "{name} lacks {expected}"
            );
        }
    }
}

#[tokio::test]
async fn the_provider_is_told_not_to_store_the_conversation() {
    let mock = Mock::start([Answer::text("ok")]).await;
    mock.model("openai:gpt").invoke("Go").await.unwrap();
    assert_eq!(mock.last().body["store"], false);
}

#[tokio::test]
async fn own_fields_replace_merge_and_remove() {
    let mock = Mock::start([Answer::text("ok")]).await;
    let endpoint = mock
        .endpoint("openai:gpt")
        .with_header("openai-project", "p")
        .with_body_field("store", true)
        .with_body_field("temperature", Value::Null)
        .with_body_field("reasoning", json!({"summary": "auto"}));
    endpoint
        .model()
        .unwrap()
        .with_temperature(1.0)
        .with_reasoning_effort("low")
        .invoke("Go")
        .await
        .unwrap();
    let sent = mock.last();
    assert_eq!(
        sent.body["reasoning"],
        json!({"effort": "low", "summary": "auto"})
    );
    assert!(sent.body["store"] == true && sent.text.matches("\"store\"").count() == 1);
    assert!(sent.body.get("temperature").is_none() && sent.headers["openai-project"] == "p");
}

#[tokio::test]
async fn models_built_for_each_request_share_one_connection() {
    let mock = Mock::start(vec![Answer::text("ok"); 6]).await;
    for name in PROTOCOLS {
        mock.model(name).invoke("Go").await.unwrap();
        watch(mock.model(name).stream("Go")).await.reply.unwrap();
    }
    assert_eq!(
        mock.seen()
            .iter()
            .map(|seen| seen.peer)
            .collect::<HashSet<_>>()
            .len(),
        1
    );
}

#[test]
fn a_model_works_on_a_second_runtime_while_the_first_is_idle() {
    let server = tokio::runtime::Runtime::new().unwrap();
    let mock = server.block_on(Mock::start(vec![Answer::text("ok"); 2]));
    let model = mock
        .model("openai:gpt")
        .with_retries(0)
        .with_timeout(std::time::Duration::from_secs(30));
    let runtimes = [(); 2].map(|()| {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
    });
    for runtime in &runtimes {
        assert_eq!(runtime.block_on(model.invoke("Go")).unwrap().text(), "ok");
    }
}

#[tokio::test]
async fn a_node_streams_only_when_its_run_does() {
    let mock = Mock::start(vec![Answer::text("one two three"); 2]).await;
    assert_eq!(
        shown(mock.model(PROTOCOLS[2]), "invoke").await.0.concat(),
        "one two three"
    );
    Bot::new(mock.model(PROTOCOLS[2]))
        .invoke(Chat::update().messages([Message::user("invoke")]))
        .await
        .unwrap();
    assert_eq!(
        mock.seen()
            .iter()
            .map(|seen| seen.body["stream"] == true)
            .collect::<Vec<_>>(),
        [true, false]
    );
}
