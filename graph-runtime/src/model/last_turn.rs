//! The tool calls that a history still owes results for.

use std::collections::HashSet;

use super::{Message, MessageEdit, Role, ToolCall};

/// The last assistant message of a history, and what follows it.
#[derive(Clone, Copy)]
pub(crate) struct LastTurn<'a> {
    pub reply: &'a Message,
    later: &'a [Message],
}

impl<'a> LastTurn<'a> {
    pub fn of(messages: &'a [Message]) -> Option<Self> {
        let at = messages
            .iter()
            .rposition(|message| message.role() == Role::Assistant)?;
        Some(LastTurn {
            reply: &messages[at],
            later: &messages[at + 1..],
        })
    }

    /// The reply's calls that have no result yet.
    pub fn open_calls(self) -> impl Iterator<Item = &'a ToolCall> {
        let answered: HashSet<_> = self
            .later
            .iter()
            .filter_map(Message::tool_call_id)
            .collect();
        self.reply
            .tool_calls()
            .filter(move |call| !answered.contains(call.id()))
    }

    /// What a step files the call under. Providers may reuse a call's id in another reply.
    pub fn name_of(self, call: &ToolCall) -> String {
        [self.reply.id(), call.id(), call.name()].join(" ")
    }

    /// The results that answer no call, or one that has been answered before.
    pub fn stray_results(self) -> impl Iterator<Item = &'a Message> {
        let mut open: HashSet<_> = self.reply.tool_calls().map(ToolCall::id).collect();
        self.later
            .iter()
            .filter(move |message| message.tool_call_id().is_some_and(|id| !open.remove(id)))
    }

    /// Whether another message stands between the reply and one of its results.
    pub fn is_interrupted(self) -> bool {
        !self
            .later
            .is_sorted_by_key(|message| message.role() != Role::Tool)
    }

    /// Nothing may come between a call and its result, so these edits move whatever does to the end.
    pub fn make_way(self) -> impl Iterator<Item = MessageEdit> {
        let others = self
            .later
            .iter()
            .filter(|message| message.role() != Role::Tool);
        others.flat_map(|message| [MessageEdit::remove(message.id()), message.into()])
    }
}
