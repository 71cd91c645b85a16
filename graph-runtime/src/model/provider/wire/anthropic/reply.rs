//! Reading a Messages reply. An unstreamed block is read as one that starts out complete.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::model::provider::post::failure;
use crate::model::provider::wire::exchange::{Decoder, assemble, check_room_for_block};
use crate::model::provider::wire::json::{Text, as_object, keep, minify, or_empty, parse};
use crate::model::tokens::Pieces;
use crate::model::{
    Block, FinishReason, Message, ModelError, Reasoning, TokenKind, ToolCall, Usage,
};

/// Rare fields are boxed, to keep the structs that are moved for every token small.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Text<'a>>,
    #[serde(default)]
    index: usize,
    delta: Option<Delta<'a>>,
    /// What a `_start` event starts.
    #[serde(rename = "content_block", alias = "message")]
    started: Option<&'a RawValue>,
    usage: Option<Box<Counts>>,
    error: Option<Box<Value>>,
}

#[derive(Default, Deserialize)]
struct Delta<'a> {
    #[serde(borrow, alias = "thinking", alias = "partial_json")]
    text: Option<Text<'a>>,
    signature: Option<Box<str>>,
    stop_reason: Option<Box<str>>,
    stop_details: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Whole<'a> {
    #[serde(borrow)]
    content: Option<Vec<&'a RawValue>>,
    stop_reason: Option<Box<str>>,
    stop_details: Option<Box<Value>>,
    usage: Option<Box<Counts>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: Option<u64>,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    output_tokens_details: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Start<'a> {
    #[serde(rename = "type", borrow)]
    kind: Text<'a>,
    #[serde(alias = "thinking")]
    text: Option<Text<'a>>,
    id: Option<Text<'a>>,
    name: Option<Text<'a>>,
    input: Option<&'a RawValue>,
}

/// A content block, and the text that its deltas have added up to.
struct Partial {
    index: usize,
    shape: Shape,
    text: String,
}

enum Shape {
    Text,
    Call {
        id: Arc<str>,
        name: Arc<str>,
        first_input: String,
    },
    Thinking(Map<String, Value>),
    Unknown(Map<String, Value>),
}

impl Partial {
    fn start(index: usize, json: &RawValue) -> Result<Self, ModelError> {
        let Start {
            kind,
            text,
            id,
            name,
            input,
        } = parse(json.get())?;
        let shape = match &*kind.0 {
            "text" => Shape::Text,
            "tool_use" => {
                let first_input = input.map_or("{}", RawValue::get).into();
                Shape::Call {
                    id: or_empty(id).into(),
                    name: or_empty(name).into(),
                    first_input,
                }
            }
            "thinking" | "redacted_thinking" => Shape::Thinking(parse(json.get())?),
            _ => {
                return Ok(Partial {
                    index,
                    shape: Shape::Unknown(parse(json.get())?),
                    text: String::new(),
                });
            }
        };
        Ok(Partial {
            index,
            shape,
            text: or_empty(text).into_owned(),
        })
    }

    fn token_kind(&self) -> Option<TokenKind> {
        match &self.shape {
            Shape::Text => Some(TokenKind::Text),
            Shape::Call { id, name, .. } => Some(TokenKind::ToolCall {
                id: id.clone(),
                name: name.clone(),
            }),
            Shape::Thinking(_) => Some(TokenKind::Reasoning),
            Shape::Unknown(_) => None,
        }
    }

    fn grow(&mut self, delta: Delta<'_>, pieces: &mut Pieces) {
        if let Some(Text(piece)) = delta.text {
            self.text += &piece;
            if let Some(kind) = self.token_kind() {
                pieces.push((kind, piece.into()));
            }
        }
        if let (Some(signature), Shape::Thinking(fields)) = (delta.signature, &mut self.shape) {
            match fields.get_mut("signature") {
                Some(Value::String(so_far)) => *so_far += &signature,
                _ => drop(fields.insert("signature".into(), (*signature).into())),
            }
        }
    }

    fn into_block(self, provider: &str) -> Block {
        let Partial { shape, text, .. } = self;
        match shape {
            Shape::Text => Block::Text(text),
            Shape::Call {
                id,
                name,
                first_input,
            } => {
                let input = if text.is_empty() { first_input } else { text };
                let arguments = as_object(&input)
                    .map(|object| minify(object.get()))
                    .unwrap_or(input);
                ToolCall::new(&name, arguments).with_id(&id).into()
            }
            Shape::Thinking(mut fields) => {
                if let Some(thinking) = fields.get_mut("thinking") {
                    *thinking = text.as_str().into();
                }
                // Thinking that was cut off before its signature cannot go back.
                let is_signed = ["signature", "data"]
                    .iter()
                    .any(|key| fields.get(*key).is_some_and(|proof| proof != ""));
                Reasoning {
                    text,
                    provider_data: is_signed.then(|| keep(provider, &fields)),
                }
                .into()
            }
            Shape::Unknown(mut fields) => {
                if let Ok(input) = serde_json::from_str(&text) {
                    fields.insert("input".into(), input);
                }
                Block::Provider(keep(provider, &fields))
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Reply<'p> {
    provider: &'p str,
    blocks: Vec<Partial>,
    stop_reason: Option<Box<str>>,
    stop_details: Option<Box<Value>>,
    /// Fresh input, input written to the cache, input read from it, output and thinking.
    counts: Option<[u64; 5]>,
    ended: bool,
}

impl<'p> Reply<'p> {
    pub fn new(provider: &'p str) -> Self {
        Reply {
            provider,
            ..Reply::default()
        }
    }

    fn begin(&mut self, json: &str) -> Result<(), ModelError> {
        let Whole {
            content,
            stop_reason,
            stop_details,
            usage,
            error,
        } = parse(json)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        let content = content.ok_or_else(|| ModelError::Malformed("it holds no content".into()))?;
        check_room_for_block(content.len().saturating_sub(1))?;
        self.blocks = content
            .into_iter()
            .enumerate()
            .map(|(index, json)| Partial::start(index, json))
            .collect::<Result<_, _>>()?;
        self.stop_reason = stop_reason;
        self.stop_details = stop_details;
        self.count(usage);
        Ok(())
    }

    /// Counts are running totals, and each event may leave some out.
    fn count(&mut self, counts: Option<Box<Counts>>) {
        let Some(new) = counts else { return };
        let thinking = new
            .output_tokens_details
            .and_then(|details| details["thinking_tokens"].as_u64());
        let new = [
            new.input_tokens,
            new.cache_creation_input_tokens,
            new.cache_read_input_tokens,
            new.output_tokens,
            thinking,
        ];
        for (count, new) in self.counts.get_or_insert_default().iter_mut().zip(new) {
            *count = new.unwrap_or(*count);
        }
    }
}

impl Decoder for Reply<'_> {
    fn whole(mut self, json: &str) -> Result<Message, ModelError> {
        self.begin(json)?;
        Reply {
            ended: true,
            ..self
        }
        .finish()
    }

    fn event(&mut self, json: &str, pieces: &mut Pieces) -> Result<ControlFlow<()>, ModelError> {
        let Event {
            kind,
            index,
            delta,
            started,
            usage,
            error,
        } = parse(json)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        match (&*or_empty(kind), delta, started) {
            ("content_block_delta", Some(delta), _) => {
                let block = self.blocks.iter_mut().rfind(|block| block.index == index);
                block
                    .ok_or_else(|| ModelError::Malformed(format!("block {index} never started")))?
                    .grow(delta, pieces);
            }
            ("content_block_start", _, Some(json)) => {
                check_room_for_block(self.blocks.len())?;
                let block = Partial::start(index, json)?;
                pieces.extend(
                    block
                        .token_kind()
                        .map(|kind| (kind, block.text.as_str().into())),
                );
                self.blocks.push(block);
            }
            ("message_start", _, Some(json)) => self.begin(json.get())?,
            ("message_delta", delta, _) => {
                let Delta {
                    stop_reason,
                    stop_details,
                    ..
                } = delta.unwrap_or_default();
                self.stop_reason = stop_reason.or(self.stop_reason.take());
                self.stop_details = stop_details.or(self.stop_details.take());
                self.count(usage);
            }
            ("message_stop", ..) => self.ended = true,
            _ => {}
        }
        Ok(if self.ended {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    }

    fn finish(self) -> Result<Message, ModelError> {
        let finish = match self.stop_reason.as_deref().unwrap_or("end_turn") {
            _ if !self.ended => return Err(ModelError::CutOff),
            "refusal" => {
                let explanation = self
                    .stop_details
                    .as_ref()
                    .and_then(|details| details["explanation"].as_str());
                return Err(ModelError::Refused(
                    explanation.unwrap_or("no reason was given").into(),
                ));
            }
            "end_turn" | "stop_sequence" | "tool_use" => FinishReason::Stop,
            "max_tokens" | "model_context_window_exceeded" => FinishReason::Length,
            other => FinishReason::Other(other.into()),
        };
        let usage = self
            .counts
            .map(|[fresh, written, cached, output, reasoning]| Usage {
                input: fresh.saturating_add(written).saturating_add(cached),
                output,
                cached,
                reasoning,
            });
        Ok(assemble(
            self.blocks
                .into_iter()
                .map(|block| block.into_block(self.provider))
                .collect(),
            finish,
            usage,
        ))
    }
}
