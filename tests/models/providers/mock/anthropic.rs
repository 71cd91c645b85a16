//! Anthropic's Messages. Opus 5.5 binds its thinking and refuses a forced tool choice; Haiku 4.5 does neither.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::rules::*;
use super::{Answer, Rendered, Seen, Split};

pub fn check(Seen { headers, body, .. }: &Seen) -> Checked {
    ensure(
        headers
            .get("anthropic-version")
            .is_some_and(|version| version == "2026-10-21"),
        "unknown version",
    )?;
    let options = [
        "system",
        "tools",
        "tool_choice",
        "thinking",
        "output_config",
        "stream",
    ];
    only_set(
        body,
        &[&["model", "messages", "max_tokens"][..], &options].concat(),
    )?;
    ensure(body["max_tokens"].is_u64(), "`max_tokens` is required")?;

    let is_older = body["model"] == "claude-haiku-4-5";
    ensure(
        !(is_older && body["thinking"]["type"] == "adaptive"),
        "adaptive thinking is not supported",
    )?;
    let is_forced = body["tool_choice"]["type"] == "any" || body["tool_choice"]["type"] == "tool";
    ensure(
        is_older || !is_forced,
        "tool_choice: type \"tool\" and \"any\" are not supported for this model",
    )?;
    let drops_unbound =
        body["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    let has_beta = headers
        .get_all("anthropic-beta")
        .iter()
        .any(|beta| beta == "thinking-binding-controls-2026-08-01");
    ensure(has_beta || !drops_unbound, "`block_binding` needs its beta")?;

    for listed in list(&body["tools"]) {
        only(listed, &["name", "description", "input_schema"])?;
        tool(&listed["name"], &listed["input_schema"])?;
    }
    if let Some(format) = body["output_config"].get("format") {
        only(format, &["type", "schema"])?;
        let unsupported = ["minimum", "maximum", "maxItems", "$ref"];
        strict_schema(&format["schema"], &|schema| {
            ensure(
                unsupported.iter().all(|key| schema.get(key).is_none()),
                "unsupported",
            )
        })?;
    }

    let messages = list(&body["messages"]);
    ensure(
        messages.len() % 2 == 1,
        "the conversation must end with the user",
    )?;
    let (mut called, mut unanswered) = (HashSet::new(), HashSet::new());
    for (position, message) in messages.iter().enumerate() {
        only(message, &["role", "content"])?;
        ensure(
            message["role"] == ["user", "assistant"][position % 2],
            "roles must alternate, from the user",
        )?;
        if let Some(text) = message["content"].as_str() {
            visible(&json!({"type": "text", "text": text}))?;
            ensure(unanswered.is_empty(), "results must come first")?;
            continue;
        }
        let blocks = list(&message["content"]);
        ensure(
            blocks.last().is_some_and(|last| last["type"] != "thinking"),
            "a message must end in content",
        )?;
        for block in blocks {
            match block["type"].as_str().unwrap() {
                "tool_result" => {
                    ensure(
                        unanswered.remove(&block["tool_use_id"]),
                        "unexpected `tool_use_id`",
                    )?;
                    ensure(
                        block["is_error"] != true || !list(&block["content"]).is_empty(),
                        "an error needs content",
                    )?;
                    list(&block["content"]).iter().try_for_each(visible)?;
                }
                _ if position % 2 == 0 && !unanswered.is_empty() => {
                    return Err("results must come first".into());
                }
                "tool_use" => {
                    identifier(&block["id"])?;
                    ensure(block["input"].is_object(), "`input` must be an object")?;
                    ensure(
                        called.insert(&block["id"]) && unanswered.insert(&block["id"]),
                        "ids must be unique",
                    )?;
                }
                "thinking" => {
                    let (own, prefix) = block["signature"]
                        .as_str()
                        .and_then(|both| both.split_once('/'))
                        .ok_or("unsigned")?;
                    ensure(own == seal(&block["thinking"]), "thinking was modified")?;
                    let is_bound = prefix == seal_prefix(body, position);
                    ensure(
                        is_older || is_bound || drops_unbound,
                        "thinking is bound to a different conversation",
                    )?;
                }
                "redacted_thinking" | "server_tool_use" => {}
                _ => visible(block)?,
            }
        }
        ensure(
            position % 2 == 1 || unanswered.is_empty(),
            "each `tool_use` needs a result in the next message",
        )?;
    }
    Ok(())
}

fn visible(block: &Value) -> Checked {
    match (block["type"].as_str(), block["source"]["type"].as_str()) {
        (Some("text"), _) => ensure(
            !block["text"].as_str().unwrap().trim().is_empty(),
            "text must not be blank",
        ),
        (Some("image"), Some("base64")) => only(&block["source"], &["type", "media_type", "data"]),
        (Some("image"), Some("url")) => only(&block["source"], &["type", "url"]),
        _ => Err(format!("unknown block {block}")),
    }
}

fn seal_prefix(body: &Value, messages: usize) -> String {
    seal(&json!([
        body["system"],
        body["tools"],
        list(&body["messages"])[..messages]
    ]))
}

pub fn render(request: &Value, answer: &Answer, split: Split<'_>) -> Rendered {
    let mut deltas = |kind: &str, field: &str, text: &str| -> Vec<Value> {
        split(text)
            .into_iter()
            .map(|piece| json!({"type": kind, field: piece}))
            .collect()
    };
    // Each block: whole, as it starts, and its deltas.
    let mut blocks = Vec::new();
    if let Some(text) = &answer.reasoning {
        let signature = format!(
            "{}/{}",
            seal(&json!(text)),
            seal_prefix(request, list(&request["messages"]).len())
        );
        let mut pieces = deltas("thinking_delta", "thinking", text);
        pieces.push(json!({"type": "signature_delta", "signature": signature}));
        let whole = json!({"type": "thinking", "thinking": text, "signature": signature});
        blocks.push((
            whole,
            json!({"type": "thinking", "thinking": "", "signature": ""}),
            pieces,
        ));
    }
    if !answer.text.is_empty() {
        let block = |text| json!({"type": "text", "text": text});
        blocks.push((
            block(&*answer.text),
            block(""),
            deltas("text_delta", "text", &answer.text),
        ));
    }
    for (id, arguments) in &answer.calls {
        let block =
            |input| json!({"type": "tool_use", "id": id, "name": "multiply", "input": input});
        let input = serde_json::from_str(arguments).unwrap_or(json!({}));
        blocks.push((
            block(input),
            block(json!({})),
            deltas("input_json_delta", "partial_json", arguments),
        ));
    }

    let stop_reason = match (answer.out_of_tokens, answer.calls.is_empty()) {
        (true, _) => "max_tokens",
        (_, true) => "end_turn",
        _ => "tool_use",
    };
    let mut usage = json!({"input_tokens": 6, "cache_creation_input_tokens": 1, "cache_read_input_tokens": 3, "output_tokens": 1});
    let mut events = vec![
        json!({"type": "message_start", "message": {"content": [], "stop_reason": null, "usage": usage}}),
    ];
    for (index, (_, start, deltas)) in blocks.iter().enumerate() {
        events.extend([
            json!({"type": "content_block_start", "index": index, "content_block": start}),
            json!({"type": "ping"}),
        ]);
        events.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let output = json!({"output_tokens": 5, "output_tokens_details": {"thinking_tokens": 2}});
    events.push(
        json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": output}),
    );
    events.push(json!({"type": "message_stop"}));

    usage
        .as_object_mut()
        .unwrap()
        .extend(output.as_object().unwrap().clone());
    let content = Value::from_iter(blocks.into_iter().map(|(whole, ..)| whole));
    Rendered {
        whole: json!({"type": "message", "content": content, "stop_reason": stop_reason, "usage": usage}),
        events,
    }
}
