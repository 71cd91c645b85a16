//! Writing a Chat Completions request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::ReasoningForm;
use crate::model::provider::preset::Dialect;
use crate::model::provider::wire::body::encode;
use crate::model::provider::wire::history::{
    OMITTED_OPENING, opens_with_assistant, valid_arguments,
};
use crate::model::provider::wire::json::as_object;
use crate::model::provider::wire::openai::shapes::{
    Function, JsonSchema, Plain, TextOrParts, as_url, images, result_text,
};
use crate::model::provider::wire::target::Target;
use crate::model::{Block, Image, Message, Prompt, Request, Role, ToolChoice, ToolSpec};

/// What Gemini documents for a call that it did not write itself.
const UNSIGNED_CALL: &str =
    r#"{"google":{"thought_signature":"skip_thought_signature_validator"}}"#;

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<ChatMessage<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    enable_thinking: Option<bool>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Format<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
}

pub(super) fn body(target: &Target, request: &Request<'_>, stream: bool) -> Vec<u8> {
    let settings = request.settings;
    let is_standard = target.dialect == Dialect::Standard;
    let tools = offered_tools(target.dialect, request);
    let forces_call = matches!(
        request.tool_choice,
        ToolChoice::Required | ToolChoice::Named(_)
    );
    // DashScope refuses to force a call while the model thinks, so this wins over the user's own field.
    let stops_thinking = target.dialect == Dialect::DashScope && forces_call && !tools.is_empty();
    let mut overrides = Cow::Borrowed(&target.body_fields);
    if stops_thinking {
        overrides.to_mut().remove("enable_thinking");
    }
    let body = Body {
        model: &target.model,
        messages: turns(target, request.messages),
        enable_thinking: stops_thinking.then_some(false),
        tool_choice: tool_choice(target.dialect, request.tool_choice).filter(|_| !tools.is_empty()),
        tools,
        response_format: request.output.map(|output| Format {
            json_schema: output.into(),
        }),
        max_completion_tokens: settings.max_tokens.filter(|_| is_standard),
        max_tokens: settings.max_tokens.filter(|_| !is_standard),
        temperature: settings.temperature,
        reasoning_effort: settings.reasoning_effort.as_deref(),
        stream,
        stream_options: stream.then(|| json!({"include_usage": true})),
    };
    encode(&body, &overrides)
}

/// Local servers ignore some choices, so they are shown only the tools that they may call.
fn offered_tools<'a>(dialect: Dialect, request: &Request<'a>) -> Vec<Tool<'a>> {
    let is_offered = |tool: &&ToolSpec| match (request.tool_choice, dialect) {
        (ToolChoice::None, Dialect::Local) => false,
        (ToolChoice::Named(name), Dialect::Local) => tool.name == **name,
        _ => true,
    };
    let tools = request.tools.iter().filter(is_offered);
    tools
        .map(|tool| Tool {
            function: tool.into(),
        })
        .collect()
}

fn tool_choice(dialect: Dialect, choice: &ToolChoice) -> Option<Value> {
    match (choice, dialect) {
        (ToolChoice::Auto, _) => None,
        (ToolChoice::None, _) => Some("none".into()),
        (ToolChoice::Required, _) | (ToolChoice::Named(_), Dialect::Local) => {
            Some("required".into())
        }
        (ToolChoice::Named(name), _) => {
            Some(json!({"type": "function", "function": {"name": name}}))
        }
    }
}

fn turns<'a>(target: &Target, messages: &'a Prompt<'_>) -> Vec<ChatMessage<'a>> {
    let mut turns = Vec::with_capacity(messages.len() + 1);
    let mut needs_opening = target.dialect == Dialect::Gemini && opens_with_assistant(messages);
    // A result can hold only text, and nothing may come between results, so their images follow as the user's.
    let mut result_images = Vec::new();
    let mut messages = messages.iter().peekable();
    while let Some(message) = messages.next() {
        if message.role() == Role::Assistant && std::mem::take(&mut needs_opening) {
            turns.push(Turn::new(Role::User, TextOrParts::Text(OMITTED_OPENING.into())).into());
        }
        match message.role() {
            _ if let Some(plain) = Plain::of(message) => turns.push(ChatMessage::Plain(plain)),
            Role::System | Role::User => turns.push(user_or_system(message).into()),
            Role::Assistant => turns.extend(assistant(target, message).map(ChatMessage::from)),
            Role::Tool => {
                let content = TextOrParts::Text(result_text(message));
                turns.push(
                    Turn {
                        tool_call_id: message.tool_call_id(),
                        ..Turn::new(Role::Tool, content)
                    }
                    .into(),
                );
                for image in images(message) {
                    let text = format!(
                        "Image from tool call {}:",
                        message.tool_call_id().unwrap_or_default()
                    )
                    .into();
                    result_images.extend([ContentPart::Text { text }, ContentPart::image(image)]);
                }
                if !result_images.is_empty()
                    && messages.peek().is_none_or(|next| next.role() != Role::Tool)
                {
                    turns.push(
                        Turn::new(
                            Role::User,
                            TextOrParts::Parts(std::mem::take(&mut result_images)),
                        )
                        .into(),
                    );
                }
            }
        }
    }
    turns
}

fn user_or_system(message: &Message) -> Turn<'_> {
    let content = if images(message).next().is_none() {
        TextOrParts::Text(message.text())
    } else {
        let parts = message.blocks().iter().filter_map(|block| match block {
            Block::Image(image) => Some(ContentPart::image(image)),
            _ => block
                .as_text()
                .map(|text| ContentPart::Text { text: text.into() }),
        });
        TextOrParts::Parts(parts.collect())
    };
    Turn {
        name: speaker(message),
        ..Turn::new(message.role(), content)
    }
}

fn assistant<'a>(target: &Target, message: &'a Message) -> Option<Turn<'a>> {
    let text = message.text();
    let has_text = !text.is_empty();
    let mut turn = Turn {
        name: speaker(message),
        ..Turn::new(Role::Assistant, TextOrParts::Text(text))
    };
    for call in message.tool_calls() {
        let signature = call
            .provider_data()
            .and_then(|data| data.json_for(&target.provider));
        let must_be_signed = target.dialect == Dialect::Gemini && turn.tool_calls.is_empty();
        turn.tool_calls.push(SentCall {
            id: call.id(),
            function: CalledFunction {
                name: call.name(),
                arguments: valid_arguments(call).get(),
            },
            extra_content: signature
                .or_else(|| must_be_signed.then(|| as_object(UNSIGNED_CALL))?),
        });
    }
    if turn.tool_calls.is_empty() {
        return has_text.then_some(turn);
    }
    turn.content = turn.content.filter(|_| has_text);

    // Servers need reasoning back only to go on from a tool's result.
    for block in message.blocks() {
        if let Block::Reasoning(reasoning) = block
            && let Some(json) = reasoning
                .provider_data
                .as_ref()
                .and_then(|data| data.json_for(&target.provider))
            && let Ok(ReasoningForm {
                short_name,
                details,
            }) = serde_json::from_str(json.get())
        {
            let field = if short_name {
                &mut turn.reasoning
            } else {
                &mut turn.reasoning_content
            };
            *field = &reasoning.text;
            turn.reasoning_details = details;
        }
    }
    Some(turn)
}

/// OpenAI rejects a name that holds a space or one of `<|\/>`.
fn speaker(message: &Message) -> Option<String> {
    let name = message.name().filter(|name| !name.is_empty())?;
    Some(name.replace(
        |character: char| character.is_whitespace() || r"<|\/>".contains(character),
        "_",
    ))
}

#[derive(Serialize)]
#[serde(untagged)]
enum ChatMessage<'a> {
    Plain(Plain<'a>),
    Full(Box<Turn<'a>>),
}

impl<'a> From<Turn<'a>> for ChatMessage<'a> {
    fn from(turn: Turn<'a>) -> Self {
        ChatMessage::Full(Box::new(turn))
    }
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Option<TextOrParts<'a, ContentPart<'a>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tool_calls: Vec<SentCall<'a>>,
    #[serde(skip_serializing_if = "str::is_empty")]
    reasoning_content: &'a str,
    #[serde(skip_serializing_if = "str::is_empty")]
    reasoning: &'a str,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasoning_details: Vec<Value>,
}

impl<'a> Turn<'a> {
    fn new(role: Role, content: TextOrParts<'a, ContentPart<'a>>) -> Self {
        Turn {
            role,
            content: Some(content),
            name: None,
            tool_call_id: None,
            tool_calls: Vec::new(),
            reasoning_content: "",
            reasoning: "",
            reasoning_details: Vec::new(),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    Text { text: Cow<'a, str> },
    ImageUrl { image_url: ImageUrl<'a> },
}

impl<'a> ContentPart<'a> {
    fn image(url: &'a Image) -> Self {
        ContentPart::ImageUrl {
            image_url: ImageUrl { url },
        }
    }
}

#[derive(Serialize)]
struct ImageUrl<'a> {
    #[serde(serialize_with = "as_url")]
    url: &'a Image,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct SentCall<'a> {
    id: &'a str,
    function: CalledFunction<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a RawValue>,
}

#[derive(Serialize)]
struct CalledFunction<'a> {
    name: &'a str,
    arguments: &'a str,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    function: Function<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    json_schema: JsonSchema<'a>,
}
