//! Chat Completions. A model's name picks the quirks of Gemini or Qwen.

use serde_json::{Value, json};

use super::rules::*;
use super::{Answer, Rendered, Split};

pub fn check(body: &Value) -> Checked {
    let is_openai = body["model"] == "gpt";
    let limit = if is_openai {
        "max_completion_tokens"
    } else {
        "max_tokens"
    };
    let options = [
        "temperature",
        "top_p",
        "reasoning_effort",
        "enable_thinking",
        "response_format",
        "tool_choice",
    ];
    only_set(
        body,
        &[
            &[
                "model",
                "messages",
                "tools",
                "stream",
                "stream_options",
                limit,
            ][..],
            &options,
        ]
        .concat(),
    )?;
    ensure(
        body.get("stream_options").is_none() || body["stream"] == true,
        "`stream_options` needs `stream`",
    )?;
    let is_forced = body["tool_choice"] == "required" || body["tool_choice"].is_object();
    ensure(
        !(is_forced && body["enable_thinking"] == true),
        "a forced choice is not allowed while thinking",
    )?;
    for listed in list(&body["tools"]) {
        ensure(listed["type"] == "function", "a tool needs its type")?;
        tool(
            &listed["function"]["name"],
            &listed["function"]["parameters"],
        )?;
    }
    if let Some(format) = body.get("response_format") {
        ensure(format["type"] == "json_schema", "unknown format")?;
        openai_format(&format["json_schema"])?;
    }

    let mut unanswered: Vec<&Value> = Vec::new();
    let mut user_spoke = false;
    for message in list(&body["messages"]) {
        let reasoning: &[_] = if is_openai {
            &[]
        } else {
            &["reasoning_content", "reasoning", "reasoning_details"]
        };
        only(
            message,
            &[
                &["role", "content", "name", "tool_calls", "tool_call_id"],
                reasoning,
            ]
            .concat(),
        )?;
        ensure(
            !message["name"].as_str().unwrap_or_default().contains(' '),
            "a name may not hold a space",
        )?;
        if message["role"] == "tool" {
            let call = unanswered
                .iter()
                .position(|id| **id == message["tool_call_id"]);
            unanswered.remove(call.ok_or("a result must follow its call")?);
            ensure(message["content"].is_string(), "a result holds only text")?;
            continue;
        }
        ensure(
            unanswered.is_empty(),
            "calls must be followed by their results",
        )?;
        user_spoke |= message["role"] == "user";
        let calls = list(&message["tool_calls"]);
        ensure(
            !message["content"].is_null() || !calls.is_empty(),
            "a message needs content or calls",
        )?;
        for call in calls {
            ensure(call["type"] == "function", "a call needs its type")?;
            ensure(
                body["model"] == "gemini" || call.get("extra_content").is_none(),
                "unknown `extra_content`",
            )?;
            arguments(&call["function"]["arguments"])?;
            unanswered.push(&call["id"]);
        }
        if let (true, Some(first)) = (body["model"] == "gemini", calls.first()) {
            ensure(user_spoke, "a function call must come after a user turn")?;
            let signature = &first["extra_content"]["google"]["thought_signature"];
            ensure(
                *signature == seal(&first["id"]) || signature == "skip_thought_signature_validator",
                "bad signature",
            )?;
        }
    }
    ensure(
        unanswered.is_empty(),
        "calls must be followed by their results",
    )
}

pub fn render(request: &Value, answer: &Answer, split: Split<'_>) -> Rendered {
    let is_gemini = request["model"] == "gemini";
    let mut deltas = vec![json!({"role": "assistant", "content": null})];
    deltas.extend(
        split(answer.reasoning.as_deref().unwrap_or_default())
            .iter()
            .map(|text| json!({"reasoning_content": text})),
    );
    deltas.extend(
        split(&answer.text)
            .iter()
            .map(|text| json!({"content": text})),
    );

    let mut calls = Vec::new();
    for (index, (id, arguments)) in answer.calls.iter().enumerate() {
        let mut call = json!({"id": id, "type": "function", "function": {"name": "multiply", "arguments": arguments}});
        if is_gemini {
            call["extra_content"] = json!({"google": {"thought_signature": seal(&call["id"])}});
            deltas.push(json!({"tool_calls": [call]}));
        } else {
            deltas.push(json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "multiply", "arguments": ""}}]}));
            let fragment =
                |text| json!({"tool_calls": [{"index": index, "function": {"arguments": text}}]});
            deltas.extend(split(arguments).into_iter().map(fragment));
        }
        calls.push(call);
    }

    let finish = match (answer.out_of_tokens, calls.is_empty() || is_gemini) {
        (true, _) => "length",
        (_, true) => "stop",
        _ => "tool_calls",
    };
    let usage = json!({"prompt_tokens": 10, "completion_tokens": 5,
        "prompt_tokens_details": {"cached_tokens": 3}, "completion_tokens_details": {"reasoning_tokens": 2}});
    let chunk = |delta, finish| json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}], "usage": null});
    let mut events: Vec<_> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    events.push(chunk(json!({}), Some(finish)));
    if request["stream_options"]["include_usage"] == true {
        events.push(json!({"choices": [], "usage": usage}));
    }
    events.push(json!("[DONE]"));

    let message = json!({"role": "assistant", "content": answer.text, "reasoning_content": answer.reasoning,
        "refusal": null, "tool_calls": calls});
    Rendered {
        whole: json!({"choices": [{"index": 0, "message": message, "finish_reason": finish}], "usage": usage}),
        events,
    }
}
