//! Reads a message in any form that LangChain's `convert_to_messages` accepts.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

use super::REMOVE_ALL;
use super::content::{Received, arguments_text, with_given_id};
use super::layout::{Layout, is_blank};
use crate::model::message::{Fields, Message, fresh_id};
use crate::model::{Block, Content, FinishReason, MessageEdit, Reasoning, Role, ToolCall, Usage};

pub(crate) fn read<'de, D: Deserializer<'de>>(deserializer: D) -> Result<MessageEdit, D::Error> {
    deserializer.deserialize_any(MessageVisitor)
}

struct MessageVisitor;

impl<'de> Visitor<'de> for MessageVisitor {
    type Value = MessageEdit;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "a message: a string, a [role, content] pair, or an object with `role` and `content`",
        )
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<MessageEdit, E> {
        Ok(Message::user(text).into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<MessageEdit, A::Error> {
        let role = pair.next_element()?;
        let content = pair.next_element()?;
        if content.is_none() || pair.next_element::<IgnoredAny>()?.is_some() {
            return Err(de::Error::custom(
                "a message that is a list must be a [role, content] pair",
            ));
        }
        Form {
            role,
            content,
            ..Form::default()
        }
        .into_edit()
        .map_err(de::Error::custom)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<MessageEdit, A::Error> {
        Form::deserialize(MapAccessDeserializer::new(map))?
            .into_edit()
            .map_err(de::Error::custom)
    }
}

/// Every field that any form has. LangChain takes unknown ones too, and clients add their own.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    role: Option<CompactString>,
    r#type: Option<CompactString>,
    /// A string, or the path of the class in the constructor form.
    id: Value,
    kwargs: Option<Box<Form>>,
    #[serde(deserialize_with = "present")]
    content: Option<Received>,
    #[serde(alias = "contentBlocks")]
    content_blocks: Option<Received>,
    name: Option<CompactString>,
    tool_call_id: Option<CompactString>,
    status: Option<CompactString>,
    tool_calls: Option<Vec<ReceivedCall>>,
    invalid_tool_calls: Option<Vec<ReceivedCall>>,
    additional_kwargs: Option<Extras>,
    response_metadata: Option<ReceivedMetadata>,
    usage_metadata: Value,
}

/// A null `content` is an empty one, not a missing one.
fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Received>, D::Error> {
    Received::deserialize(deserializer).map(Some)
}

#[derive(Default, Deserialize)]
struct Extras {
    reasoning_content: Option<String>,
    replay: Option<Layout<'static>>,
}

#[derive(Deserialize)]
struct ReceivedMetadata {
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct ReceivedCall(ToolCall);

impl TryFrom<Value> for ReceivedCall {
    type Error = &'static str;

    fn try_from(call: Value) -> Result<Self, Self::Error> {
        let (name, arguments) = match call.get("function") {
            Some(function) => (&function["name"], function.get("arguments")),
            None => (&call["name"], call.get("args")),
        };
        let name = name.as_str().ok_or("a tool call needs a `name`")?;
        Ok(Self(with_given_id(
            ToolCall::new(name, arguments_text(arguments)),
            call["id"].as_str(),
        )))
    }
}

impl Form {
    fn into_edit(mut self) -> Result<MessageEdit, String> {
        if self.r#type.as_deref() == Some("constructor")
            && let Some(fields) = self.kwargs.take()
        {
            let class = self.id.as_array().and_then(|path| path.last()?.as_str());
            return Self {
                r#type: class.map(Into::into),
                kwargs: None,
                ..*fields
            }
            .into_edit();
        }
        let id = match &self.id {
            Value::Null => None,
            Value::String(id) => Some(CompactString::from(id)).filter(|id| !id.is_empty()),
            Value::Number(id) => Some(id.to_string().into()),
            _ => return Err("a message's `id` must be a string".into()),
        };
        let kind = self
            .role
            .as_ref()
            .or(self.r#type.as_ref())
            .ok_or("a message needs a `role` or a `type`")?;
        let role = match kind.trim_end_matches("Chunk").trim_end_matches("Message") {
            "human" | "user" | "Human" => Role::User,
            "ai" | "assistant" | "AI" => Role::Assistant,
            "system" | "developer" | "System" => Role::System,
            "tool" | "Tool" => Role::Tool,
            "remove" | "Remove" => {
                let id = id.ok_or("a removal needs the `id` of a message")?;
                return Ok(if id == REMOVE_ALL {
                    MessageEdit::RemoveAll
                } else {
                    MessageEdit::remove(id)
                });
            }
            _ => {
                let known = "human, user, ai, assistant, system, developer, tool or remove";
                return Err(format!("`{kind:.64}` is not a role; use {known}"));
            }
        };
        let tool_call_id = match role {
            Role::Tool => Some(
                self.tool_call_id
                    .take()
                    .ok_or("a tool message needs a `tool_call_id`")?,
            ),
            _ => None,
        };
        Ok(MessageEdit::Put(Message(Arc::new(Fields {
            id: id.unwrap_or_else(fresh_id),
            role,
            content: self.take_blocks()?,
            name: self.name,
            is_error: role == Role::Tool && self.status.as_deref() == Some("error"),
            tool_call_id,
            usage: usage(&self.usage_metadata),
            finish: self
                .response_metadata
                .and_then(|metadata| metadata.finish_reason)
                .map(finish),
        }))))
    }

    fn take_blocks(&mut self) -> Result<Content, &'static str> {
        let calls = [self.tool_calls.take(), self.invalid_tool_calls.take()]
            .into_iter()
            .flatten()
            .flatten();
        let calls: Vec<ToolCall> = calls.map(|call| call.0).collect();
        let mut content = match (self.content.take(), self.content_blocks.take()) {
            (Some(content), Some(blocks)) if content.0.0.iter().all(is_blank) => blocks.0,
            (Some(content), _) | (None, Some(content)) => content.0,
            (None, None) if !calls.is_empty() => Content::default(),
            (None, None) => return Err("a message needs `content`"),
        };
        if !calls.is_empty() {
            // LangChain lists a call in both places, and goes by `tool_calls`.
            let listed: HashSet<&str> = calls.iter().map(ToolCall::id).collect();
            content.0.retain(
                |block| !matches!(block, Block::ToolCall(call) if listed.contains(call.id())),
            );
        }
        let Extras {
            reasoning_content,
            replay,
        } = self.additional_kwargs.take().unwrap_or_default();
        if let Some(layout) = replay {
            return Ok(layout.arrange(content, calls));
        }
        if let Some(text) = reasoning_content.filter(|text| !text.is_empty()) {
            content.0.insert(0, Reasoning::new(text).into());
        }
        content.0.extend(calls.into_iter().map(Block::from));
        if content.0.len() > 1 {
            content.0.retain(|block| !is_blank(block));
        }
        Ok(content)
    }
}

fn usage(cost: &Value) -> Option<Usage> {
    Some(Usage {
        input: cost["input_tokens"].as_u64()?,
        output: cost["output_tokens"].as_u64()?,
        cached: cost["input_token_details"]["cache_read"]
            .as_u64()
            .unwrap_or_default(),
        reasoning: cost["output_token_details"]["reasoning"]
            .as_u64()
            .unwrap_or_default(),
    })
}

fn finish(reason: String) -> FinishReason {
    match &*reason {
        "stop" => FinishReason::Stop,
        "tool_calls" => FinishReason::ToolCalls,
        "length" => FinishReason::Length,
        _ => FinishReason::Other(reason),
    }
}
