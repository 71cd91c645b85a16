//! Making any history, whichever providers wrote it, one that a provider accepts.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use serde_json::value::RawValue;

use super::json::as_object;
use crate::model::{Block, Message, Prompt, Role, ToolCall};

/// Stands in for the user's first turn, for providers that need one, once trimming has taken it.
pub(super) const OMITTED_OPENING: &str = "(Earlier messages are omitted.)";

pub(super) fn opens_with_assistant(messages: &Prompt<'_>) -> bool {
    messages
        .iter()
        .map(Message::role)
        .find(|role| *role != Role::System)
        == Some(Role::Assistant)
}

/// The blocks without reasoning that led to nothing, as when the token limit struck. Providers reject that.
pub(super) fn replayable(message: &Message) -> &[Block] {
    let is_outcome = |block: &Block| match block {
        Block::Reasoning(_) => false,
        Block::Text(text) => !text.trim().is_empty(),
        _ => true,
    };
    let blocks = message.blocks();
    &blocks[..blocks
        .iter()
        .rposition(is_outcome)
        .map_or(0, |last| last + 1)]
}

/// Servers reject a history that holds broken arguments. The call's error result tells the model what happened.
pub(super) fn valid_arguments(call: &ToolCall) -> &RawValue {
    as_object(call.arguments())
        .or_else(|| as_object("{}"))
        .expect("`{}` is an object")
}

/// Replaces the call ids that some servers reuse or fill with punctuation, for those that allow neither.
/// A replacement depends only on what came before, so a growing history keeps its cached prefix.
pub(super) struct CallIds<'a> {
    used: HashSet<&'a str>,
    replaced: HashMap<&'a str, usize>,
    calls: usize,
}

impl<'a> CallIds<'a> {
    pub fn for_history(messages: &Prompt<'_>) -> Self {
        CallIds {
            used: HashSet::with_capacity(messages.len() / 2),
            replaced: HashMap::new(),
            calls: 0,
        }
    }

    pub fn of_call(&mut self, call: &'a ToolCall) -> Cow<'a, str> {
        let id = call.id();
        let is_plain = (1..=64).contains(&id.len())
            && id
                .bytes()
                .all(|b| b.is_ascii_alphanumeric() || b"_-".contains(&b));
        self.calls += 1;
        if !is_plain || id.starts_with(REPLACEMENT) || !self.used.insert(id) {
            self.replaced.insert(id, self.calls);
        }
        self.current(id)
    }

    pub fn of_result(&self, result: &'a Message) -> Cow<'a, str> {
        self.current(result.tool_call_id().unwrap_or_default())
    }

    fn current(&self, id: &'a str) -> Cow<'a, str> {
        self.replaced
            .get(id)
            .map_or(id.into(), |number| format!("{REPLACEMENT}{number}").into())
    }
}

const REPLACEMENT: &str = "call_renamed_";
