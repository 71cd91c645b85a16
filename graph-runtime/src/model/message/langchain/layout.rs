//! What LangChain's form has no place for: the order of the blocks, and what providers need back.
//!
//! It travels in `additional_kwargs.replay`, and only with a message that would not read back without it.

use std::borrow::Cow;
use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::content::is_content;
use crate::model::{Block, Content, ToolCall};

/// The blocks in their stored form, with `null` in the place of each that is in `content`.
#[derive(Serialize, Deserialize)]
pub(super) struct Layout<'a>(Vec<Option<Cow<'a, Block>>>);

impl<'a> Layout<'a> {
    /// `None` if the blocks are plain reasoning, then content, then plain calls.
    pub fn of(blocks: &'a [Block], is_valid: impl Fn(&ToolCall) -> bool) -> Option<Self> {
        let rest = match blocks {
            [Block::Text(_)] => return None,
            [Block::Reasoning(first), rest @ ..]
                if first.provider_data.is_none() && !first.text.is_empty() =>
            {
                rest
            }
            all => all,
        };
        let is_plain_call = |block: &Block| matches!(block, Block::ToolCall(call) if call.provider_data.is_none() && is_valid(call));
        let is_plain = !blocks.is_empty()
            && !blocks.iter().any(is_blank)
            && rest
                .iter()
                .skip_while(|block| is_content(block))
                .all(is_plain_call);
        let places = blocks
            .iter()
            .map(|block| (!is_content(block)).then_some(Cow::Borrowed(block)));
        (!is_plain).then(|| Self(places.collect()))
    }

    /// Puts the parts back in order. A client may have changed, added or dropped any content or call.
    pub fn arrange(self, content: Content, calls: Vec<ToolCall>) -> Content {
        let mut content = content.0.into_iter();
        let positions: HashMap<_, _> = calls
            .iter()
            .enumerate()
            .map(|(at, call)| (call.id.clone(), at))
            .collect();
        let mut calls: Vec<_> = calls.into_iter().map(Some).collect();
        let placed = self
            .0
            .into_iter()
            .filter_map(|place| match place.map(Cow::into_owned) {
                None => content.next(),
                Some(Block::ToolCall(sent)) => {
                    Some(revised(calls[*positions.get(&sent.id)?].take()?, sent).into())
                }
                kept => kept,
            });
        let mut blocks: Content = placed.collect();
        blocks.0.extend(content.filter(|block| !is_blank(block)));
        blocks
            .0
            .extend(calls.into_iter().flatten().map(Block::from));
        blocks
    }
}

pub(super) fn is_blank(block: &Block) -> bool {
    block.as_text() == Some("")
}

/// Keeps the model's own spelling of arguments that have not changed, since a signature may cover it.
fn revised(received: ToolCall, sent: ToolCall) -> ToolCall {
    // A client may have rounded a long integer, which is no edit.
    let meaning = |call: &ToolCall| {
        call.parse_arguments::<&RawValue>()
            .ok()
            .and_then(|json| serde_json::from_str::<Value>(json.get()).ok())
    };
    let is_same = received.arguments == sent.arguments
        || meaning(&sent).is_some_and(|sent| {
            meaning(&received).is_some_and(|it| crate::json::equal(&it, &sent))
        });
    let call = ToolCall {
        name: received.name,
        ..sent
    };
    if is_same {
        call
    } else {
        call.with_arguments(received.arguments)
    }
}
