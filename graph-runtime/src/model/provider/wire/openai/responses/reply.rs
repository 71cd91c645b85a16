//! Reading a Responses reply. Deltas only feed tokens; the message is built from whole items.

use std::ops::ControlFlow;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Label;
use crate::model::provider::post::failure;
use crate::model::provider::wire::exchange::{Decoder, assemble, check_room_for_block};
use crate::model::provider::wire::json::{Text, keep, or_empty, parse};
use crate::model::provider::wire::openai::shapes::{Counts, filtered};
use crate::model::tokens::Pieces;
use crate::model::{Block, FinishReason, Message, ModelError, Reasoning, TokenKind, ToolCall};

const PARAGRAPH_BREAK: &str = "\n\n";

/// Fields stay raw until the type is known, since an unknown event may use their names for anything.
#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Text<'a>>,
    delta: Option<&'a RawValue>,
    item_id: Option<Text<'a>>,
    item: Option<&'a RawValue>,
    response: Option<&'a RawValue>,
    summary_index: Option<u32>,
    error: Option<Box<Value>>,
}

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    output: Option<Vec<&'a RawValue>>,
    status: Option<Text<'a>>,
    incomplete_details: Option<Value>,
    error: Option<Value>,
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct FunctionCall<'a> {
    #[serde(borrow)]
    call_id: Option<Text<'a>>,
    name: Text<'a>,
    arguments: Option<Text<'a>>,
}

/// A message or a reasoning item.
#[derive(Deserialize)]
struct Written<'a> {
    #[serde(borrow)]
    content: Option<Vec<OutputPart<'a>>>,
    summary: Option<Vec<OutputPart<'a>>>,
    encrypted_content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct OutputPart<'a> {
    #[serde(borrow)]
    text: Option<Text<'a>>,
    refusal: Option<String>,
}

pub(super) struct Reply<'p> {
    provider: &'p str,
    /// The item id of each call that has been announced, and the kind of its tokens.
    calls: Vec<(String, TokenKind)>,
    /// Items from their own events, the only place where a stream's encrypted reasoning is final.
    done: Vec<Box<RawValue>>,
    message: Option<Message>,
}

impl<'p> Reply<'p> {
    pub fn new(provider: &'p str) -> Self {
        Reply {
            provider,
            calls: Vec::new(),
            done: Vec::new(),
            message: None,
        }
    }

    fn announce(&mut self, item: &str, pieces: &mut Pieces) -> Result<(), ModelError> {
        if let Label {
            kind: "function_call",
            id,
            ..
        } = parse(item)?
        {
            check_room_for_block(self.calls.len())?;
            let FunctionCall { call_id, name, .. } = parse(item)?;
            let call_id = or_empty(call_id);
            let kind = TokenKind::ToolCall {
                id: (*call_id).into(),
                name: name.0.into(),
            };
            self.calls
                .push((id.unwrap_or(&call_id).into(), kind.clone()));
            pieces.push((kind, "".into()));
        }
        Ok(())
    }

    fn read(&self, json: &str) -> Result<Message, ModelError> {
        let Response {
            output,
            status,
            incomplete_details,
            error,
            usage,
        } = parse(json)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        let reason = incomplete_details
            .as_ref()
            .and_then(|details| details["reason"].as_str());
        let finish = match (&*or_empty(status), reason) {
            ("completed" | "", _) => FinishReason::Stop,
            (_, Some("max_output_tokens")) => FinishReason::Length,
            (_, Some("content_filter")) => return Err(filtered()),
            ("incomplete", reason) => FinishReason::Other(reason.unwrap_or("incomplete").into()),
            _ => return Err(ModelError::CutOff),
        };
        if output.is_none() && self.done.is_empty() {
            return Err(ModelError::Malformed("it holds no output".into()));
        }
        let unannounced = output.into_iter().flatten().skip(self.done.len());
        let mut blocks = Vec::new();
        for item in self.done.iter().map(AsRef::as_ref).chain(unannounced) {
            check_room_for_block(blocks.len())?;
            self.push_item(&mut blocks, item)?;
        }
        Ok(assemble(blocks, finish, usage.map(Into::into)))
    }

    fn push_item(&self, blocks: &mut Vec<Block>, item: &RawValue) -> Result<(), ModelError> {
        let label: Label<'_> = parse(item.get())?;
        // Ids only matter after reasoning, so a plain reply stays a plain message.
        let follows_reasoning = matches!(
            blocks.first(),
            Some(Block::Reasoning(_) | Block::Provider(_))
        );
        let kept_label =
            (follows_reasoning || label.phase.is_some()).then(|| keep(self.provider, &label));
        match label.kind {
            "message" => {
                let mut text = String::new();
                for part in parse::<Written<'_>>(item.get())?
                    .content
                    .into_iter()
                    .flatten()
                {
                    part.refusal
                        .map_or(Ok(()), |refusal| Err(ModelError::Refused(refusal)))?;
                    text += &or_empty(part.text);
                }
                if !text.is_empty() {
                    blocks.extend(
                        kept_label
                            .map(Block::Provider)
                            .into_iter()
                            .chain([Block::Text(text)]),
                    );
                }
            }
            "function_call" => {
                let FunctionCall {
                    call_id,
                    name,
                    arguments,
                } = parse(item.get())?;
                let call = ToolCall::new(&name.0, or_empty(arguments)).with_id(&or_empty(call_id));
                blocks.push(
                    ToolCall {
                        provider_data: kept_label.map(Box::new),
                        ..call
                    }
                    .into(),
                );
            }
            "reasoning" => {
                let Written {
                    content,
                    summary,
                    encrypted_content,
                } = parse(item.get())?;
                // With neither, the item only refers to storage that was not used, and sending it back fails.
                let stands_alone = encrypted_content.is_some()
                    || content.as_ref().is_some_and(|parts| !parts.is_empty());
                let parts: Vec<_> = summary
                    .into_iter()
                    .chain(content)
                    .flatten()
                    .map(|part| or_empty(part.text))
                    .collect();
                let provider_data = stands_alone.then(|| keep(self.provider, &item));
                blocks.push(
                    Reasoning {
                        text: parts.join(PARAGRAPH_BREAK),
                        provider_data,
                    }
                    .into(),
                );
            }
            _ => blocks.push(Block::Provider(keep(self.provider, &item))),
        }
        Ok(())
    }
}

fn required(field: Option<&RawValue>) -> Result<&str, ModelError> {
    field
        .map(RawValue::get)
        .ok_or_else(|| ModelError::Malformed("an event lacks its content".into()))
}

impl Decoder for Reply<'_> {
    fn whole(self, json: &str) -> Result<Message, ModelError> {
        self.read(json)
    }

    fn event(&mut self, json: &str, pieces: &mut Pieces) -> Result<ControlFlow<()>, ModelError> {
        // Gateways may end even a broken stream as Chat Completions does.
        if json == "[DONE]" {
            return Ok(ControlFlow::Break(()));
        }
        let Event {
            kind,
            delta,
            item_id,
            item,
            response,
            summary_index,
            error,
        } = parse(json)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        let delta = || parse(required(delta)?);
        match &*or_empty(kind) {
            "response.output_text.delta" => pieces.push((TokenKind::Text, delta()?)),
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                pieces.push((TokenKind::Reasoning, delta()?));
            }
            "response.reasoning_summary_part.added" if summary_index > Some(0) => {
                pieces.push((TokenKind::Reasoning, PARAGRAPH_BREAK.into()));
            }
            "response.function_call_arguments.delta" => {
                let item_id = or_empty(item_id);
                if let Some((_, kind)) = self
                    .calls
                    .iter()
                    .rfind(|(id, _)| *id == item_id)
                    .or(self.calls.last())
                {
                    pieces.push((kind.clone(), delta()?));
                }
            }
            "response.output_item.added" => self.announce(required(item)?, pieces)?,
            "response.output_item.done" => self.done.extend(item.map(ToOwned::to_owned)),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.message = Some(self.read(required(response)?)?);
                return Ok(ControlFlow::Break(()));
            }
            "error" => return Err(failure::from_reply(&parse(json)?)),
            _ => {}
        }
        Ok(ControlFlow::Continue(()))
    }

    fn finish(self) -> Result<Message, ModelError> {
        self.message.ok_or(ModelError::CutOff)
    }
}
