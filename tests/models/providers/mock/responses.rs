//! OpenAI's Responses.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::rules::*;
use super::{Answer, Rendered, Split};

pub fn check(body: &Value) -> Checked {
    let options = [
        "max_output_tokens",
        "temperature",
        "reasoning",
        "text",
        "tool_choice",
    ];
    only_set(
        body,
        &[
            &["model", "input", "store", "tools", "stream"][..],
            &options,
        ]
        .concat(),
    )?;
    for listed in list(&body["tools"]) {
        only(
            listed,
            &["type", "name", "description", "parameters", "strict"],
        )?;
        ensure(
            listed["type"] == "function" && listed["strict"] == false,
            "the schema is not a strict one",
        )?;
        tool(&listed["name"], &listed["parameters"])?;
    }
    if let Some(text) = body.get("text") {
        ensure(text["format"]["type"] == "json_schema", "unknown format")?;
        openai_format(&text["format"])?;
    }

    let items = list(&body["input"]);
    let (mut called, mut unanswered) = (HashSet::new(), HashSet::new());
    for (position, item) in items.iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "message" => {
                only(item, &["type", "role", "content", "id", "status", "phase"])?;
                parts(&item["content"], item["role"] == "assistant")?;
            }
            "reasoning" => {
                ensure(
                    item["encrypted_content"] == seal(&item["summary"]),
                    "the encrypted content cannot be verified",
                )?;
                let is_followed = items
                    .get(position + 1)
                    .is_some_and(|next| next.get("id").is_some());
                ensure(
                    is_followed,
                    "reasoning was provided without its required following item",
                )?;
            }
            "function_call" => {
                only(
                    item,
                    &["type", "id", "call_id", "name", "arguments", "status"],
                )?;
                arguments(&item["arguments"])?;
                ensure(called.insert(&item["call_id"]), "duplicate `call_id`")?;
                unanswered.insert(&item["call_id"]);
            }
            "function_call_output" => {
                only(item, &["type", "call_id", "output"])?;
                parts(&item["output"], false)?;
                ensure(
                    unanswered.remove(&item["call_id"]),
                    "no tool call found for this output",
                )?;
            }
            "web_search_call" => {}
            other => return Err(format!("unknown item `{other}`")),
        }
    }
    ensure(
        unanswered.is_empty(),
        "no tool output found for a function call",
    )
}

fn parts(content: &Value, from_assistant: bool) -> Checked {
    list(content)
        .iter()
        .try_for_each(|part| match (part["type"].as_str(), from_assistant) {
            (Some("output_text"), true) | (Some("input_text"), false) => {
                ensure(part["text"].is_string(), "no text")
            }
            (Some("input_image"), false) => ensure(part["image_url"].is_string(), "no image"),
            _ => Err(format!("invalid part {part}")),
        })
}

pub fn render(answer: &Answer, split: Split<'_>) -> Rendered {
    // Each item, with the name of its deltas and the text that they add up to.
    let mut items = Vec::new();
    if let Some(text) = &answer.reasoning {
        let summary = json!([{"type": "summary_text", "text": text}]);
        let item = json!({"type": "reasoning", "id": "rs_1", "encrypted_content": seal(&summary), "summary": summary});
        items.push((item, "reasoning_summary_text", text));
    }
    if !answer.text.is_empty() {
        let item = json!({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed",
            "phase": if answer.calls.is_empty() { "final_answer" } else { "commentary" },
            "content": [{"type": "output_text", "text": answer.text, "annotations": []}]});
        items.push((item, "output_text", &answer.text));
    }
    for (id, arguments) in &answer.calls {
        let item = json!({"type": "function_call", "id": format!("fc_{id}"), "call_id": id, "name": "multiply", "arguments": arguments});
        items.push((item, "function_call_arguments", arguments));
    }

    let mut events = vec![
        json!({"type": "response.created", "response": {"status": "in_progress", "output": []}}),
        json!({"type": "response.shell_call_output_content.delta", "delta": {"stdout": ""}}),
    ];
    for (item, deltas, text) in &items {
        let head = json!({"type": item["type"], "id": item["id"], "call_id": item["call_id"], "name": item["name"]});
        events.push(json!({"type": "response.output_item.added", "item": head}));
        let delta = |delta| json!({"type": format!("response.{deltas}.delta"), "item_id": item["id"], "delta": delta});
        events.extend(split(text).into_iter().map(delta));
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }

    let status = if answer.out_of_tokens {
        "incomplete"
    } else {
        "completed"
    };
    let whole = json!({"status": status, "error": null, "output": Value::from_iter(items.into_iter().map(|(item, ..)| item)),
        "incomplete_details": answer.out_of_tokens.then(|| json!({"reason": "max_output_tokens"})),
        "usage": {"input_tokens": 10, "output_tokens": 5,
            "input_tokens_details": {"cached_tokens": 3}, "output_tokens_details": {"reasoning_tokens": 2}}});
    let mut last = whole.clone();
    if answer.reasoning.is_some() {
        last["output"][0]["encrypted_content"] = "only the item's own event may be replayed".into();
    }
    events.push(json!({"type": format!("response.{status}"), "response": last}));
    Rendered { whole, events }
}
