//! Reading a Chat Completions reply. An unstreamed one is read as a stream of one chunk.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::Value;
use smallvec::SmallVec;

use super::ReasoningForm;
use super::calls::{Calls, Fragment};
use crate::model::provider::wire::exchange::{Decoder, Pieces, assemble};
use crate::model::provider::wire::failure;
use crate::model::provider::wire::json::{Text, keep, or_empty, parse};
use crate::model::provider::wire::openai::shapes::{Counts, filtered};
use crate::model::{Block, FinishReason, Message, ModelError, Reasoning, TokenKind, Usage};

#[derive(Deserialize)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<SmallVec<[Choice<'a>; 1]>>,
    usage: Option<Box<Counts>>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u32>,
    #[serde(borrow)]
    delta: Option<Delta<'a>>,
    message: Option<Box<Delta<'a>>>,
    finish_reason: Option<String>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    content: Option<Text<'a>>,
    reasoning_content: Option<Text<'a>>,
    reasoning: Option<Text<'a>>,
    reasoning_details: Option<Vec<Value>>,
    refusal: Option<Text<'a>>,
    tool_calls: Option<Vec<Fragment<'a>>>,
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
    finish_reason: Option<String>,
}

impl<'p> Reply<'p> {
    pub fn new(provider: &'p str) -> Self {
        Reply { provider, ..Reply::default() }
    }

    /// Returns the chunk's first choice, which is the only one unless the user asked for more.
    fn open<'a>(&mut self, json: &'a str) -> Result<Option<Choice<'a>>, ModelError> {
        let Chunk { choices, usage, error } = parse(json)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        if let Some(counts) = usage {
            self.usage = Some((*counts).into());
        }
        let mut choice = choices.into_iter().flatten().find(|choice| choice.index.unwrap_or(0) == 0);
        if let Some(reason) =
            choice.as_mut().and_then(|choice| choice.finish_reason.take_if(|reason| !reason.is_empty()))
        {
            self.finish_reason = Some(reason);
        }
        Ok(choice)
    }

    fn add(&mut self, delta: Delta<'_>, mut pieces: Option<&mut Pieces>) -> Result<(), ModelError> {
        let mut reasoning = or_empty(delta.reasoning_content);
        if reasoning.is_empty() {
            reasoning = or_empty(delta.reasoning);
            self.reasoning_form.short_name |= !reasoning.is_empty();
        }
        let grown = [
            (TokenKind::Reasoning, &mut self.reasoning, reasoning),
            (TokenKind::Text, &mut self.text, or_empty(delta.content)),
        ];
        for (kind, whole, piece) in grown.into_iter().filter(|(.., piece)| !piece.is_empty()) {
            *whole += &piece;
            if let Some(pieces) = &mut pieces {
                pieces.push((kind, piece.into_owned()));
            }
        }
        self.refusal += &or_empty(delta.refusal);
        for detail in delta.reasoning_details.into_iter().flatten() {
            add_detail(&mut self.reasoning_form.details, detail, pieces.is_some());
        }
        for fragment in delta.tool_calls.into_iter().flatten() {
            self.calls.add(fragment, self.provider, pieces.as_deref_mut())?;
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
            blocks.push(Block::Reasoning(Reasoning { text: self.reasoning, provider_data }));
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
                    ("text" | "summary", Some(Value::String(text)), Value::String(more)) => *text += &more,
                    (.., value) => drop(last.insert(key, value)),
                }
            }
        }
        (_, detail) => details.push(detail),
    }
}

impl Decoder for Reply<'_> {
    fn whole(mut self, json: &str) -> Result<Message, ModelError> {
        let message = self.open(json)?.and_then(|choice| choice.message);
        self.add(*message.ok_or_else(|| ModelError::Malformed("it holds no message".into()))?, None)?;
        self.into_message()
    }

    fn event(&mut self, json: &str, pieces: &mut Pieces) -> Result<ControlFlow<()>, ModelError> {
        if json == "[DONE]" {
            self.finish_reason.get_or_insert_with(|| "stop".into());
            return Ok(ControlFlow::Break(()));
        }
        if let Some(delta) = self.open(json)?.and_then(|choice| choice.delta) {
            self.add(delta, Some(pieces))?;
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self) -> Result<Message, ModelError> {
        if self.finish_reason.is_none() { Err(ModelError::CutOff) } else { self.into_message() }
    }
}
