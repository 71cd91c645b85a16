//! A conversation as the alternating turns that the Messages API takes.

use std::borrow::Cow;

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use smallvec::{SmallVec, smallvec};

use crate::model::provider::wire::history::{
    CallIds, OMITTED_OPENING, opens_with_assistant, replayable, valid_arguments,
};
use crate::model::{Block, Image, Prompt, Role};

/// Leaves out system messages, which go in a field of their own.
pub(super) fn turns<'a>(provider: &str, messages: &'a Prompt<'_>) -> Vec<Turn<'a>> {
    let mut turns = Vec::with_capacity(messages.len() + 1);
    if opens_with_assistant(messages) {
        turns.push(Turn {
            role: Role::User,
            content: smallvec![ContentBlock::Text {
                text: OMITTED_OPENING
            }],
        });
    }
    let mut call_ids = CallIds::for_history(messages);
    for message in messages.iter() {
        match message.role() {
            Role::System => {}
            Role::User => extend(
                &mut turns,
                Role::User,
                message.blocks().iter().filter_map(visible),
            ),
            Role::Tool => {
                let mut content: Vec<_> = message.blocks().iter().filter_map(visible).collect();
                // The API rejects a failure that says nothing.
                if message.is_error() && content.is_empty() {
                    content.push(ContentBlock::Text { text: "Error" });
                }
                let result = ContentBlock::ToolResult {
                    tool_use_id: call_ids.of_result(message),
                    content,
                    is_error: message.is_error(),
                };
                extend(&mut turns, Role::User, [result]);
            }
            Role::Assistant => {
                let parts = replayable(message).iter().filter_map(|block| match block {
                    Block::Text(_) => visible(block),
                    Block::ToolCall(call) => Some(ContentBlock::ToolUse {
                        id: call_ids.of_call(call),
                        name: call.name(),
                        input: valid_arguments(call),
                    }),
                    Block::Reasoning(reasoning) => reasoning
                        .provider_data
                        .as_ref()?
                        .json_for(provider)
                        .map(ContentBlock::Kept),
                    Block::Provider(data) => data.json_for(provider).map(ContentBlock::Kept),
                    Block::Image(_) => None,
                });
                extend(&mut turns, Role::Assistant, parts);
            }
        }
    }
    turns
}

/// Joins the last turn if it has the same role: the results of parallel calls must share one.
fn extend<'a>(
    turns: &mut Vec<Turn<'a>>,
    role: Role,
    parts: impl IntoIterator<Item = ContentBlock<'a>>,
) {
    for part in parts {
        match turns.last_mut() {
            Some(last) if last.role == role => last.content.push(part),
            _ => turns.push(Turn {
                role,
                content: smallvec![part],
            }),
        }
    }
}

/// An image, or text unless it is blank, which the API rejects.
fn visible(block: &Block) -> Option<ContentBlock<'_>> {
    match block {
        Block::Text(text) if !text.trim().is_empty() => Some(ContentBlock::Text { text }),
        Block::Image(Image::Url(url)) => Some(ContentBlock::Image {
            source: Source::Url { url },
        }),
        Block::Image(Image::Data { media_type, base64 }) => Some(ContentBlock::Image {
            source: Source::Base64 {
                media_type,
                data: base64,
            },
        }),
        _ => None,
    }
}

#[derive(Serialize)]
pub(super) struct Turn<'a> {
    role: Role,
    #[serde(serialize_with = "text_or_parts")]
    content: SmallVec<[ContentBlock<'a>; 1]>,
}

fn text_or_parts<S: Serializer>(
    parts: &[ContentBlock<'_>],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match parts {
        [ContentBlock::Text { text }] => serializer.serialize_str(text),
        parts => parts.serialize(serializer),
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum ContentBlock<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: Source<'a>,
    },
    ToolUse {
        id: Cow<'a, str>,
        name: &'a str,
        input: &'a RawValue,
    },
    ToolResult {
        tool_use_id: Cow<'a, str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        content: Vec<ContentBlock<'a>>,
        #[serde(skip_serializing_if = "std::ops::Not::not")]
        is_error: bool,
    },
    #[serde(untagged)]
    Kept(&'a RawValue),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Source<'a> {
    Url { url: &'a str },
    Base64 { media_type: &'a str, data: &'a str },
}
