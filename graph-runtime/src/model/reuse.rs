//! Using a cached node's edits to a conversation again.
//!
//! The same ids would overwrite the messages that the node added before, so those get new ones. Ids that
//! point into the conversation hold only while it still has what they point to.

use std::collections::{HashMap, HashSet};

use compact_str::CompactString;

use super::message::{fresh_id, is_generated};
use super::{Block, LastTurn, Message, MessageEdit, ToolCall};
use crate::state::reducer::Reissue;

type Ids = HashSet<String>;

/// What the edits of one task took for granted.
struct Recorded {
    updates: Vec<Vec<MessageEdit>>,
    /// The ids that they name.
    named: Ids,
    /// Those of them that the conversation had.
    present: Ids,
    /// Those of their results that answered a call which was open.
    answered: Ids,
}

pub(super) fn record(
    messages: &[Message],
    updates: Vec<Vec<MessageEdit>>,
) -> Reissue<Vec<Message>, Vec<MessageEdit>> {
    let named = updates
        .iter()
        .flatten()
        .filter_map(id_of)
        .map(String::from)
        .collect();
    let present = present(&named, messages);
    let answered = answered(&updates, messages);
    let recorded = Recorded {
        updates,
        named,
        present,
        answered,
    };
    Box::new(move |messages| recorded.reissue(messages))
}

fn id_of(edit: &MessageEdit) -> Option<&str> {
    match edit {
        MessageEdit::Put(message) => Some(message.id()),
        MessageEdit::Remove(id) => Some(id),
        MessageEdit::RemoveAll => None,
    }
}

fn present(named: &Ids, messages: &[Message]) -> Ids {
    messages
        .iter()
        .filter_map(|message| named.get(message.id()))
        .cloned()
        .collect()
}

fn answered(updates: &[Vec<MessageEdit>], messages: &[Message]) -> Ids {
    let open: HashSet<_> = LastTurn::of(messages)
        .into_iter()
        .flat_map(LastTurn::open_calls)
        .map(ToolCall::id)
        .collect();
    let results = updates.iter().flatten().filter_map(|edit| match edit {
        MessageEdit::Put(message) => message.tool_call_id(),
        _ => None,
    });
    results
        .filter(|id| open.contains(id))
        .map(String::from)
        .collect()
}

impl Recorded {
    fn reissue(&self, messages: &[Message]) -> Option<Vec<Vec<MessageEdit>>> {
        // An id that the node chose may be meant to repeat, or be unique to each run. Only the node knows.
        let mut now_present = present(&self.named, messages);
        now_present.retain(|id| !self.is_renewed(id));
        if now_present != self.present
            || !self.answered.is_subset(&answered(&self.updates, messages))
        {
            return None;
        }
        let mut ids = NewIds::default();
        let mut renew = |edit: &MessageEdit| match edit {
            MessageEdit::Put(message) if self.is_renewed(message.id()) => ids.copy(message).into(),
            MessageEdit::Remove(id) if self.is_renewed(id) => {
                MessageEdit::remove(ids.of_message(id))
            }
            other => other.clone(),
        };
        Some(
            self.updates
                .iter()
                .map(|edits| edits.iter().map(&mut renew).collect())
                .collect(),
        )
    }

    fn is_renewed(&self, id: &str) -> bool {
        is_generated(id) && !self.present.contains(id)
    }
}

/// New ids by old ones, so that a later edit or a result still finds its message or its call.
#[derive(Default)]
struct NewIds {
    messages: HashMap<String, CompactString>,
    calls: HashMap<String, CompactString>,
}

impl NewIds {
    fn of_message(&mut self, id: &str) -> &str {
        self.messages.entry(id.into()).or_insert_with(fresh_id)
    }

    fn copy(&mut self, message: &Message) -> Message {
        let renew = |block: &Block| match block {
            Block::ToolCall(call) => call
                .clone()
                .with_id(self.calls.entry(call.id().into()).or_insert_with(fresh_id))
                .into(),
            other => other.clone(),
        };
        let blocks: Vec<_> = message.blocks().iter().map(renew).collect();
        // What a provider needs back has ids of its own, which it refuses to see twice.
        let copy = message.clone().with_content(blocks).without_reasoning();
        let copy = match message.tool_call_id().and_then(|id| self.calls.get(id)) {
            Some(id) => copy.answering(id),
            None => copy,
        };
        copy.with_id(self.of_message(message.id()))
    }
}
