//! The quirks of single servers.

use graph_runtime::model::*;
use serde_json::json;

use super::mock::{Answer, Mock, Step};
use super::{answer_calls, tools};
use crate::watch;

#[tokio::test]
async fn a_claude_that_cannot_be_forced_is_asked_in_words() {
    let mock = Mock::start([Answer::call("x", "{}")]).await;
    let model = mock.model("anthropic:claude-opus-5-5").bind_tools(tools());
    assert!(
        model
            .with_tool_choice(ToolChoice::named("multiply"))
            .invoke("Go")
            .await
            .unwrap()
            .has_tool_calls()
    );
    assert_eq!(
        mock.last().body["messages"][0]["content"][1]["text"],
        "Reply by calling the tool `multiply`."
    );
}

#[tokio::test]
async fn the_binding_remedy_joins_the_users_own_thinking_options_and_betas() {
    let mock = Mock::start([Answer::text("ok")]).await;
    let endpoint = mock
        .endpoint("anthropic:claude-opus-5-5")
        .with_header("anthropic-beta", "other");
    let model = endpoint
        .with_body_field("thinking", json!({"display": "summarized"}))
        .model()
        .unwrap();
    model
        .with_reasoning_effort("high")
        .invoke("Go")
        .await
        .unwrap();
    let sent = mock.last();
    let binding = json!({"prefix_mismatch_behavior": "drop_block"});
    assert_eq!(
        sent.body["thinking"],
        json!({"type": "adaptive", "display": "summarized", "block_binding": binding})
    );
    assert_eq!(sent.body["output_config"], json!({"effort": "high"}));
    assert_eq!(sent.headers.get_all("anthropic-beta").iter().count(), 2);
}

#[tokio::test]
async fn qwen_stops_thinking_when_a_call_is_forced() {
    let mock = Mock::start(vec![Answer::text("ok"); 2]).await;
    let model = mock
        .endpoint("dashscope:qwen")
        .with_body_field("enable_thinking", true)
        .model()
        .unwrap()
        .bind_tools(tools());
    for (choice, thinks) in [(ToolChoice::Auto, true), (ToolChoice::Required, false)] {
        model.with_tool_choice(choice).invoke("Go").await.unwrap();
        assert_eq!(mock.last().body["enable_thinking"], thinks);
    }
}

#[tokio::test]
async fn a_local_server_sees_only_the_tools_that_it_may_call() {
    let mock = Mock::start(vec![Answer::text("ok"); 2]).await;
    let both = ToolSpecs::new(["add", "multiply"].map(|name| ToolSpec::new(name, "", json!({}))));
    let model = mock.model("ollama:qwen3:4b").bind_tools(both);
    model
        .with_tool_choice(ToolChoice::named("multiply"))
        .invoke("Go")
        .await
        .unwrap();
    let sent = mock.last();
    assert!(
        sent.body["model"] == "qwen3:4b"
            && sent.body["tool_choice"] == "required"
            && !sent.text.contains("\"add\"")
    );
    model
        .with_tool_choice(ToolChoice::None)
        .invoke("Go")
        .await
        .unwrap();
    assert!(mock.last().body.get("tools").is_none());
}

#[tokio::test]
async fn gemini_gets_its_own_signature_back() {
    let mock = Mock::start([Answer::call("x", "{}"), Answer::text("ok")]).await;
    let mut history = vec![Message::user("Go")];
    let reply = watch(mock.model("gemini:gemini").stream(&history))
        .await
        .reply
        .unwrap();
    answer_calls(&mut history, reply);
    mock.model("gemini:gemini").invoke(&history).await.unwrap();
    assert!(
        mock.last().text.contains("thought_signature")
            && !mock.last().text.contains("skip_thought")
    );
}

#[tokio::test]
async fn a_routers_reasoning_details_go_back_whole() {
    let delta = |delta| json!({"choices": [{"delta": delta}]});
    let thought = |text: &str, signature: Option<&str>| {
        delta(
            json!({"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]}),
        )
    };
    let call = delta(
        json!({"tool_calls": [{"id": "x", "function": {"name": "multiply", "arguments": {"a": 1, "b": 2}}}]}),
    );
    let events = [
        thought("One ", None),
        thought("two", Some("s")),
        call,
        json!({"choices": [{"finish_reason": "tool_calls"}]}),
    ];
    let mock = Mock::start([Step::events(events), Answer::text("ok").into()]).await;
    let mut history = vec![Message::user("Go")];
    let reply = watch(mock.model("huggingface:routed").stream(&history))
        .await
        .reply
        .unwrap();
    answer_calls(&mut history, reply);
    mock.model("huggingface:routed")
        .invoke(&history)
        .await
        .unwrap();

    let sent = &mock.last().body["messages"];
    assert_eq!(
        (&sent[1]["reasoning"], &sent[2]["content"]),
        (&json!("One two"), &json!("2"))
    );
    assert_eq!(
        sent[1]["reasoning_details"],
        json!([{"type": "reasoning.text", "index": 0, "text": "One two", "signature": "s"}])
    );
}
