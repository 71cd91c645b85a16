//! Reading a Chat Completions reply. An unstreamed one is read as a stream of one chunk.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::Value;

use super::ReasoningForm;
use super::calls::{Calls, Fragment};
use crate::model::provider::post::failure;
use crate::model::provider::wire::exchange::{Decoder, assemble};
use crate::model::provider::wire::json::{Text, keep, parse};
use crate::model::provider::wire::openai::shapes::{Counts, filtered};
use crate::model::tokens::Pieces;
use crate::model::{Block, FinishReason, Message, ModelError, Reasoning, TokenKind, Usage};

/// Rare fields are boxed here and below: moving these structs is a good part of what a token costs.
#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Box<Counts>>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u32>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<Box<str>>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    reasoning_content: Option<Box<Text<'a>>>,
    reasoning: Option<Box<Text<'a>>>,
    reasoning_details: Option<Box<[Value]>>,
    refusal: Option<Box<Text<'a>>>,
    tool_calls: Option<Box<[Fragment<'a>]>>,
}

#[derive(Default)]
pub(super) struct Reply<'p> {
    provider: &'p str,
    text: String,
    reasoning: String,
    reasoning_form: ReasoningForm,
    refusal: String,
    calls: Calls,
    usage: Option<Usage>,
    finish_reason: Option<Box<str>>,
}

impl<'p> Reply<'p> {
    pub fn new(provider: &'p str) -> Self {
        Reply {
            provider,
            ..Reply::default()
        }
    }

    /// Reads the chunk's first choice, which is the only one unless the user asked for more, and returns
    /// whether it held anything.
    fn read(&mut self, json: &str, pieces: Option<&mut Pieces>) -> Result<bool, ModelError> {
        let mut chunk: Chunk<'_> = parse(json)?;
        if let Some(error) = &chunk.error {
            return Err(failure::from_reply(error));
        }
        if let Some(counts) = chunk.usage {
            self.usage = Some((*counts).into());
        }
        let Some(choice) = chunk
            .choices
            .iter_mut()
            .flatten()
            .find(|choice| choice.index.unwrap_or(0) == 0)
        else {
            return Ok(false);
        };
        if let Some(reason) = choice.finish_reason.take_if(|reason| !reason.is_empty()) {
            self.finish_reason = Some(reason);
        }
        let delta = if pieces.is_some() {
            choice.delta.as_mut()
        } else {
            choice.message.as_deref_mut()
        };
        delta.map_or(Ok(false), |delta| self.add(delta, pieces).map(|()| true))
    }

    fn add(
        &mut self,
        delta: &mut Delta<'_>,
        mut pieces: Option<&mut Pieces>,
    ) -> Result<(), ModelError> {
        let mut grow = |kind, whole: &mut String, piece: Option<&Text<'_>>| {
            let Some(Text(piece)) = piece.filter(|piece| !piece.0.is_empty()) else {
                return false;
            };
            *whole += piece;
            if let Some(pieces) = &mut pieces {
                pieces.push((kind, (**piece).into()));
            }
            true
        };
        if !grow(
            TokenKind::Reasoning,
            &mut self.reasoning,
            delta.reasoning_content.as_deref(),
        ) {
            self.reasoning_form.short_name |= grow(
                TokenKind::Reasoning,
                &mut self.reasoning,
                delta.reasoning.as_deref(),
            );
        }
        grow(TokenKind::Text, &mut self.text, delta.content.as_ref());
        if let Some(refusal) = &delta.refusal {
            self.refusal += &refusal.0;
        }
        for detail in delta.reasoning_details.take().unwrap_or_default() {
            add_detail(&mut self.reasoning_form.details, detail, pieces.is_some());
        }
        for fragment in delta.tool_calls.take().unwrap_or_default() {
            self.calls
                .add(fragment, self.provider, pieces.as_deref_mut())?;
        }
        Ok(())
    }

    fn into_message(self) -> Result<Message, ModelError> {
        let finish = match self.finish_reason.as_deref().unwrap_or("stop") {
            _ if !self.refusal.is_empty() => return Err(ModelError::Refused(self.refusal)),
            "content_filter" => return Err(filtered()),
            "error" => return Err(ModelError::CutOff),
            "stop" | "tool_calls" => FinishReason::Stop,
            "length" => FinishReason::Length,
            other => FinishReason::Other(other.into()),
        };
        let mut blocks = Vec::new();
        if !self.reasoning.is_empty() || !self.reasoning_form.details.is_empty() {
            let provider_data = Some(keep(self.provider, &self.reasoning_form));
            blocks.push(Block::Reasoning(Reasoning {
                text: self.reasoning,
                provider_data,
            }));
        }
        blocks.push(Block::Text(self.text));
        blocks.extend(self.calls.into_blocks());
        Ok(assemble(blocks, finish, self.usage))
    }
}

/// A stream sends a readable detail in fragments, the last of which has its signature.
fn add_detail(details: &mut Vec<Value>, detail: Value, streamed: bool) {
    let continues = |last: &Value| {
        streamed
            && detail.get("data").is_none()
            && ["type", "index"].iter().all(|key| last[key] == detail[key])
    };
    match (details.last_mut().filter(|last| continues(last)), detail) {
        (Some(Value::Object(last)), Value::Object(fragment)) => {
            for (key, value) in fragment.into_iter().filter(|(_, value)| !value.is_null()) {
                match (key.as_str(), last.get_mut(&key), value) {
                    ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                        *text += &more
                    }
                    (.., value) => drop(last.insert(key, value)),
                }
            }
        }
        (_, detail) => details.push(detail),
    }
}

impl Decoder for Reply<'_> {
    fn whole(mut self, json: &str) -> Result<Message, ModelError> {
        if !self.read(json, None)? {
            return Err(ModelError::Malformed("it holds no message".into()));
        }
        self.into_message()
    }

    fn event(&mut self, json: &str, pieces: &mut Pieces) -> Result<ControlFlow<()>, ModelError> {
        if json == "[DONE]" {
            self.finish_reason.get_or_insert_with(|| "stop".into());
            return Ok(ControlFlow::Break(()));
        }
        self.read(json, Some(pieces))?;
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self) -> Result<Message, ModelError> {
        if self.finish_reason.is_none() {
            Err(ModelError::CutOff)
        } else {
            self.into_message()
        }
    }
}
