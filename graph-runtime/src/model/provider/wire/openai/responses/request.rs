//! Writing a Responses request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::Label;
use crate::model::provider::wire::body::encode;
use crate::model::provider::wire::history::{CallIds, replayable, valid_arguments};
use crate::model::provider::wire::openai::shapes::{
    Function, JsonSchema, Plain, TextOrParts, as_url, images, result_text,
};
use crate::model::provider::wire::target::Target;
use crate::model::{
    Block, Image, Message, Prompt, ProviderData, Request, Role, ToolChoice, ToolSpec,
};

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    input: Vec<InputItem<'a>>,
    store: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tool_choice: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<TextOptions<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
}

pub(super) fn body(target: &Target, request: &Request<'_>, stream: bool) -> Vec<u8> {
    let settings = request.settings;
    let format = request.output.map(|output| Format {
        schema: output.into(),
    });
    let effort = settings.reasoning_effort.as_ref();
    let body = Body {
        model: &target.model,
        input: items(&target.provider, request.messages),
        store: false,
        tools: request.tools.iter().map(Tool::new).collect(),
        tool_choice: tool_choice(request),
        text: format.map(|format| TextOptions { format }),
        max_output_tokens: settings.max_tokens,
        temperature: settings.temperature,
        reasoning: effort.map(|effort| json!({"effort": effort})),
        stream,
    };
    encode(&body, &target.body_fields)
}

fn tool_choice(request: &Request<'_>) -> Option<Value> {
    match request.tool_choice {
        _ if request.tools.is_empty() => None,
        ToolChoice::Auto => None,
        ToolChoice::None => Some("none".into()),
        ToolChoice::Required => Some("required".into()),
        ToolChoice::Named(name) => Some(json!({"type": "function", "name": name})),
    }
}

fn items<'a>(provider: &str, messages: &'a Prompt<'_>) -> Vec<InputItem<'a>> {
    let mut items = Vec::with_capacity(messages.len());
    let mut call_ids = CallIds::for_history(messages);
    for message in messages.iter() {
        match message.role() {
            // llama.cpp takes the assistant's turn only with its type.
            Role::System | Role::User if let Some(plain) = Plain::of(message) => {
                items.push(InputItem::Plain(plain))
            }
            Role::Assistant => push_assistant(&mut items, provider, message, &mut call_ids),
            Role::Tool => items.push(InputItem::FunctionCallOutput {
                call_id: call_ids.of_result(message),
                output: content(message),
            }),
            role => items.push(InputItem::Message {
                role,
                content: content(message),
                id: None,
                status: None,
                phase: None,
            }),
        }
    }
    items
}

fn content(message: &Message) -> TextOrParts<'_, ContentPart<'_>> {
    if images(message).next().is_none() {
        return TextOrParts::Text(result_text(message));
    }
    let parts = message.blocks().iter().filter_map(|block| match block {
        Block::Image(image_url) => Some(ContentPart::InputImage {
            image_url,
            detail: "auto",
        }),
        _ => block.as_text().map(|text| ContentPart::InputText { text }),
    });
    TextOrParts::Parts(
        message
            .is_error()
            .then_some(ContentPart::InputText { text: "Error:" })
            .into_iter()
            .chain(parts)
            .collect(),
    )
}

fn push_assistant<'a>(
    items: &mut Vec<InputItem<'a>>,
    provider: &str,
    message: &'a Message,
    call_ids: &mut CallIds<'a>,
) {
    let ours = |data: Option<&'a ProviderData>| data?.json_for(provider);
    let label_of =
        |json: &'a RawValue| serde_json::from_str::<Label<'a>>(json.get()).unwrap_or_default();
    // An item's id ties it to the reasoning before it, and the API rejects either without the other.
    let mut follows_reasoning = false;
    let mut label = Label::default();
    for block in replayable(message) {
        match block {
            Block::Reasoning(reasoning) => {
                let kept = ours(reasoning.provider_data.as_ref());
                follows_reasoning |= kept.is_some();
                items.extend(kept.map(InputItem::Kept));
            }
            Block::Provider(data) => match ours(Some(data)).map(|json| (json, label_of(json))) {
                Some((
                    _,
                    next @ Label {
                        kind: "message", ..
                    },
                )) => label = next,
                kept => items.extend(kept.map(|(json, _)| InputItem::Kept(json))),
            },
            Block::Text(text) => {
                let Label { id, phase, .. } = std::mem::take(&mut label);
                let id = id.filter(|_| follows_reasoning);
                let content = match id {
                    Some(_) => TextOrParts::Parts(vec![ContentPart::OutputText {
                        text,
                        annotations: [],
                    }]),
                    None => TextOrParts::Text(text.into()),
                };
                items.push(InputItem::Message {
                    role: Role::Assistant,
                    content,
                    id,
                    status: id.and(Some("completed")),
                    phase,
                });
            }
            Block::ToolCall(call) => items.push(InputItem::FunctionCall {
                id: ours(call.provider_data())
                    .filter(|_| follows_reasoning)
                    .and_then(|json| label_of(json).id),
                call_id: call_ids.of_call(call),
                name: call.name(),
                arguments: valid_arguments(call).get(),
            }),
            Block::Image(_) => {}
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputItem<'a> {
    Message {
        role: Role,
        content: TextOrParts<'a, ContentPart<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        status: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        phase: Option<&'a str>,
    },
    FunctionCall {
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a str>,
        call_id: Cow<'a, str>,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: Cow<'a, str>,
        output: TextOrParts<'a, ContentPart<'a>>,
    },
    #[serde(untagged)]
    Kept(&'a RawValue),
    #[serde(untagged)]
    Plain(Plain<'a>),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentPart<'a> {
    InputText {
        text: &'a str,
    },
    InputImage {
        #[serde(serialize_with = "as_url")]
        image_url: &'a Image,
        detail: &'a str,
    },
    OutputText {
        text: &'a str,
        annotations: [(); 0],
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    #[serde(flatten)]
    function: Function<'a>,
    strict: bool,
}

impl<'a> Tool<'a> {
    /// Strict mode, the API's default, would make every optional argument required.
    fn new(tool: &'a ToolSpec) -> Self {
        Tool {
            function: tool.into(),
            strict: false,
        }
    }
}

#[derive(Serialize)]
struct TextOptions<'a> {
    format: Format<'a>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "json_schema")]
struct Format<'a> {
    #[serde(flatten)]
    schema: JsonSchema<'a>,
}
