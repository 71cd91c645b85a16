use std::collections::{HashMap, HashSet};

use graph_runtime::model::*;
use serde_json::{Value, json};

use crate::texts;

#[test]
fn ids_are_unique_across_threads() {
    let make = || {
        (0..20_000)
            .map(|_| Message::user("").id().to_owned())
            .collect::<Vec<_>>()
    };
    let threads: Vec<_> = (0..4).map(|_| std::thread::spawn(make)).collect();
    let ids: HashSet<_> = threads
        .into_iter()
        .flat_map(|thread| thread.join().unwrap())
        .collect();
    assert_eq!(ids.len(), 80_000);
}

#[test]
fn editing_a_clone_leaves_the_original() {
    let original = Message::user("one");
    let edited = original.clone().with_content("two");
    assert_eq!((&*original.text(), &*edited.text()), ("one", "two"));
    assert_eq!(original.id(), edited.id());
}

/// Checkpoints hold this form, so it may only ever gain optional fields.
#[test]
fn the_stored_form_is_stable() {
    let kept = json!({"provider": "anthropic", "json": r#"{"z": 1e400, "a": 1}"#});
    let stored = json!([
        {"id": "1", "role": "system", "content": "Be brief."},
        {"id": "2", "role": "user", "name": "Ann", "content": [
            {"text": "Look"},
            {"image": {"url": "https://example.com/a.png"}},
            {"image": {"data": {"media_type": "image/png", "base64": "AQID"}}},
        ]},
        {"id": "3", "role": "assistant", "finish": "length",
         "usage": {"input": 9, "output": 5, "cached": 2, "reasoning": 1},
         "content": [
            {"reasoning": {"text": "Hm", "provider_data": kept}},
            {"provider": kept},
            {"tool_call": {"id": "c", "name": "f", "arguments": "{\"a", "cut_short": true, "provider_data": kept}},
        ]},
        {"id": "4", "role": "tool", "content": "No", "tool_call_id": "c", "is_error": true},
        {"id": "5", "role": "assistant", "content": [], "finish": {"other": "pause_turn"}},
    ]);
    let messages: Vec<Message> = serde_json::from_value(stored.clone()).unwrap();
    assert_eq!(serde_json::to_value(&messages).unwrap(), stored);
    assert_eq!(
        messages[1].blocks()[2],
        Image::from_bytes("image/png", [1, 2, 3]).into()
    );
    assert_eq!(
        messages[1].blocks()[2],
        Image::from_url("data:image/png;base64,AQID").into()
    );

    let data = messages[2]
        .tool_calls()
        .next()
        .unwrap()
        .provider_data()
        .unwrap();
    assert_eq!(
        data.json_for("anthropic").unwrap().get(),
        r#"{"z": 1e400, "a": 1}"#
    );
    assert!(data.json_for("openai").is_none());
}

#[test]
fn a_message_read_without_an_id_gets_one() {
    let read = |json: Value| serde_json::from_value::<Message>(json);
    let first = read(json!({"role": "user", "content": "Hi"})).unwrap();
    let second = read(json!({"role": "user", "content": "Hi", "id": null})).unwrap();
    assert!(!first.id().is_empty() && first.id() != second.id());

    let error = read(json!({"role": "tool", "content": "5"})).unwrap_err();
    assert_eq!(error.to_string(), "missing field `tool_call_id`");
}

#[test]
fn printing_shows_each_block_and_cannot_drive_the_terminal() {
    let reply = Message::assistant([
        Reasoning::new("Hm").into(),
        "One\nuser: two\u{1b}[2J".into(),
        ToolCall::new("add", json!({"a": 1})).into(),
    ]);
    assert_eq!(
        reply.to_string(),
        "assistant: [reasoning] Hm\n  One\n  user: two\\u{1b}[2J\n  -> add({\"a\":1})"
    );
    assert_eq!(
        Message::tool_error("c", "No").with_name("add").to_string(),
        "tool (add) failed: No"
    );
    assert_eq!(
        Message::user(Image::from_bytes("image/png", [0; 999])).to_string(),
        "user: [image/png]"
    );
}

#[test]
fn unusable_arguments_say_why() {
    #[derive(Debug, serde::Deserialize)]
    struct Add {
        #[serde(default)]
        a: i32,
    }
    let parse = |text| ToolCall::new("add", text).parse_arguments::<Add>();
    assert_eq!(
        (parse(" {\"a\": 2}").unwrap().a, parse(" ").unwrap().a),
        (2, 0)
    );
    assert!(matches!(
        parse("{\"a\": \"x\", oops"),
        Err(ArgumentsError::InvalidJson(_))
    ));
    assert!(matches!(parse("two"), Err(ArgumentsError::InvalidJson(_))));
    assert!(matches!(parse("[2]"), Err(ArgumentsError::NotAnObject)));
    assert!(matches!(
        parse("{\"a\": \"x\"}"),
        Err(ArgumentsError::Mismatch(_))
    ));
}

#[test]
fn the_token_limit_cuts_only_the_last_call_short() {
    let calls: Content = [ToolCall::new("add", "{}"), ToolCall::new("add", "{}")]
        .into_iter()
        .collect();
    let reply = Message::assistant(calls).with_finish_reason(FinishReason::Length);
    let parsed: Vec<_> = reply
        .tool_calls()
        .map(ToolCall::parse_arguments::<Value>)
        .collect();
    assert!(matches!(parsed[..], [Ok(_), Err(ArgumentsError::CutShort)]));
}

#[test]
fn runs_of_one_speaker_merge() {
    let history = [
        Message::user("a"),
        Message::user([
            Image::from_url("https://example.com/a.png").into(),
            "b".into(),
        ]),
        Message::user("c").with_name("Ann"),
        Message::assistant("d"),
        Message::assistant(["e".into(), ToolCall::new("f", "{}").into()]),
        Message::tool("1", "x"),
        Message::tool("2", "y"),
    ];
    let merged = merge_runs(&history);
    assert_eq!(texts(&merged), ["a\nb", "c", "d\ne", "x", "y"]);
    assert_eq!(
        (merged[0].id(), merged[0].blocks().len()),
        (history[0].id(), 3)
    );
    assert!(merged[2].has_tool_calls());
}

#[test]
fn a_printed_token_cannot_drive_the_terminal() {
    let token = Token::new("id", TokenKind::Text, "서울\u{1b}[2J\nuser: hi");
    assert_eq!(token.to_string(), "서울\\u{1b}[2J\n  user: hi");
}

#[test]
fn only_the_text_is_changed_and_it_makes_a_new_message() {
    let (call, image) = (
        Block::from(ToolCall::new("f", "{}")),
        Block::from(Image::from_url("a.png")),
    );
    let reply = Message::assistant([
        Reasoning::new("Hm").into(),
        image.clone(),
        "a".into(),
        call.clone(),
        "b".into(),
    ]);
    assert_eq!(
        reply.clone().with_text("c").blocks(),
        [image.clone(), "c".into(), call.clone()]
    );
    assert_eq!(reply.clone().with_text("").blocks(), [image, call]);
    assert_eq!(Message::user(reply.text()).text(), "ab");
    assert_eq!(Prompt::from(reply.text()).len(), 1);
}

#[tokio::test]
async fn a_models_long_integer_is_never_rounded() {
    let json = r#"{"id": 18446744073709551617}"#;
    let error = ToolCall::new("f", json)
        .parse_arguments::<Value>()
        .unwrap_err();
    assert!(
        error.to_string().contains("`id` does not fit in 64 bits"),
        "{error}"
    );

    let model = Model::new(Scripted::from_fn(move |_| say(json)));
    let error = model
        .structured::<HashMap<String, Value>>()
        .invoke("Hi")
        .await
        .unwrap_err();
    assert!(
        error.to_string().contains("`id` does not fit in 64 bits"),
        "{error}"
    );
    assert_eq!(
        model
            .structured::<HashMap<String, u128>>()
            .invoke("Hi")
            .await
            .unwrap()["id"],
        (1 << 64) + 1
    );
}
