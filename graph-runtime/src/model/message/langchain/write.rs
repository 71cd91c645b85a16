//! Writes a message as LangChain's `model_dump` does.

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

use super::layout::Layout;
use super::{REMOVE_ALL, content};
use crate::json::wire::Privileged;
use crate::model::{Block, FinishReason, Message, MessageEdit, Role, ToolCall};

pub(crate) fn write_edit<S: Serializer>(
    edit: &MessageEdit,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let id = match edit {
        MessageEdit::Put(message) => return write(message, serializer),
        MessageEdit::Remove(id) => id,
        MessageEdit::RemoveAll => REMOVE_ALL,
    };
    serializer.collect_map([("type", "remove"), ("id", id), ("content", "")])
}

pub(crate) fn write<S: Serializer>(message: &Message, serializer: S) -> Result<S::Ok, S::Error> {
    let mut map = serializer.serialize_map(None)?;
    match message.role() {
        Role::System => map.serialize_entry("type", &Privileged("system"))?,
        Role::User => map.serialize_entry("type", "human")?,
        Role::Assistant => map.serialize_entry("type", "ai")?,
        Role::Tool => map.serialize_entry("type", "tool")?,
    }
    map.serialize_entry("id", message.id())?;
    map.serialize_entry("name", &message.name())?;
    map.serialize_entry("content", &content::Sent(message.blocks()))?;
    map.serialize_entry("additional_kwargs", &Extras::of(message.blocks()))?;
    ReplyMetadata(message).add_to(&mut map)?;
    if message.role() == Role::Assistant || message.has_tool_calls() {
        let calls = message.tool_calls().map(SentCall::of);
        let (valid, invalid): (Vec<_>, Vec<_>) =
            calls.partition(|call| matches!(call, SentCall::ToolCall { .. }));
        map.serialize_entry("tool_calls", &valid)?;
        map.serialize_entry("invalid_tool_calls", &invalid)?;
    }
    if let Some(call) = message.tool_call_id() {
        map.serialize_entry("tool_call_id", call)?;
        map.serialize_entry(
            "status",
            if message.is_error() {
                "error"
            } else {
                "success"
            },
        )?;
    }
    map.end()
}

#[derive(Serialize)]
struct Extras<'a> {
    #[serde(skip_serializing_if = "String::is_empty")]
    reasoning_content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    replay: Option<Layout<'a>>,
}

impl<'a> Extras<'a> {
    fn of(blocks: &'a [Block]) -> Self {
        let thoughts = blocks.iter().filter_map(|block| match block {
            Block::Reasoning(reasoning) => Some(&*reasoning.text),
            _ => None,
        });
        let is_valid = |call: &ToolCall| call.parse_arguments::<&RawValue>().is_ok();
        Self {
            reasoning_content: thoughts.collect(),
            replay: Layout::of(blocks, is_valid),
        }
    }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum SentCall<'a> {
    ToolCall {
        id: &'a str,
        name: &'a str,
        args: &'a RawValue,
    },
    InvalidToolCall {
        id: &'a str,
        name: &'a str,
        args: &'a str,
        error: String,
    },
}

impl<'a> SentCall<'a> {
    fn of(call: &'a ToolCall) -> Self {
        let id = call.id();
        let name = call.name();
        match call.parse_arguments() {
            Ok(args) => Self::ToolCall { id, name, args },
            Err(error) => Self::InvalidToolCall {
                id,
                name,
                args: call.arguments(),
                error: error.to_string(),
            },
        }
    }
}

/// Why a reply ended and what it cost.
pub(crate) struct ReplyMetadata<'a>(pub &'a Message);

#[derive(Serialize)]
struct SentMetadata<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    finish_reason: Option<&'a str>,
}

#[derive(Serialize)]
struct Cost {
    input_tokens: u64,
    output_tokens: u64,
    total_tokens: u64,
    input_token_details: InputDetails,
    output_token_details: OutputDetails,
}

#[derive(Serialize)]
struct InputDetails {
    cache_read: u64,
}

#[derive(Serialize)]
struct OutputDetails {
    reasoning: u64,
}

impl ReplyMetadata<'_> {
    fn add_to<M: SerializeMap>(&self, map: &mut M) -> Result<(), M::Error> {
        let finish_reason = self.0.finish_reason().map(|reason| match reason {
            FinishReason::Stop => "stop",
            FinishReason::ToolCalls => "tool_calls",
            FinishReason::Length => "length",
            FinishReason::Other(reason) => reason,
        });
        map.serialize_entry("response_metadata", &SentMetadata { finish_reason })?;
        let cost = self.0.usage().map(|usage| Cost {
            input_tokens: usage.input,
            output_tokens: usage.output,
            total_tokens: usage.input.saturating_add(usage.output),
            input_token_details: InputDetails {
                cache_read: usage.cached,
            },
            output_token_details: OutputDetails {
                reasoning: usage.reasoning,
            },
        });
        if cost.is_some() || self.0.role() == Role::Assistant {
            map.serialize_entry("usage_metadata", &cost)?;
        }
        Ok(())
    }
}

impl Serialize for ReplyMetadata<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.add_to(&mut map)?;
        map.end()
    }
}
