//! The `messages` reducer.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, Hash, Hasher};

use super::{LastTurn, Message, MessageEdit, ToolCall, call_results};
use crate::Result;
use crate::state::abandoned::Abandoned;
use crate::state::effects::Effects;
use crate::state::key::Undo;
use crate::state::memo::Memo;
use crate::state::reducer::{Reducer, Reuse, Rule, restore_copy};

/// The type of a key with `#[reducer(messages)]`.
#[diagnostic::on_unimplemented(
    message = "`messages` cannot keep a conversation in a `{Self}`",
    label = "needs a `Vec<Message>`",
    note = "use `append` for any other list"
)]
pub trait MessageList: Sized {
    /// The reducer.
    const RULE: Rule<Self, Vec<MessageEdit>>;
}

// Generic, since rustc would quote an impl for `Vec<Message>` in the error for another `Vec`.
#[diagnostic::do_not_recommend]
impl<T: Clone + Send + 'static> MessageList for T
where
    MessagesReducer: Reducer<T, Vec<MessageEdit>>,
{
    const RULE: Rule<Self, Vec<MessageEdit>> = Rule::of::<MessagesReducer>();
}

pub struct MessagesReducer;

impl Reducer<Vec<Message>, Vec<MessageEdit>> for MessagesReducer {
    const IS_LOSSLESS: bool = true;
    const REUSE: Option<Reuse<Vec<Message>, Vec<MessageEdit>>> = Some(|messages, updates| {
        super::reuse::record(messages, updates.into_iter().cloned().collect())
    });

    fn reduce(
        messages: &mut Vec<Message>,
        edits: Vec<MessageEdit>,
        effects: &mut Effects<'_, Vec<Message>>,
    ) -> Result<()> {
        let seen = SeenIds::kept(effects.memo(), messages);
        let new = edits
            .iter()
            .filter(|edit| matches!(edit, MessageEdit::Put(message) if seen.insert(message.id())));
        let only_appends = new.count() == edits.len();
        let count = edits.len();
        let may_repeat_a_result = answered_calls(&edits)
            .filter(|call| !seen.insert(Answered(call)))
            .count()
            > 0;
        if only_appends {
            append(
                messages,
                edits
                    .into_iter()
                    .filter_map(MessageEdit::into_message)
                    .collect(),
                effects,
            );
        } else {
            Changes::plan(messages, &edits)?.apply(messages, effects);
        }
        if may_repeat_a_result {
            let slots = call_results::without_duplicates(messages, count);
            Changes {
                clears: false,
                slots,
            }
            .apply(messages, effects);
        }
        Ok(())
    }

    fn undo(
        messages: &Vec<Message>,
        edits: &Vec<MessageEdit>,
        memo: Memo<'_>,
    ) -> Undo<Vec<Message>> {
        let seen = SeenIds::kept(memo, messages);
        let length = messages.len();
        if !edits
            .iter()
            .all(|edit| matches!(edit, MessageEdit::Put(message) if seen.is_new(message.id())))
            || answered_calls(edits).any(|call| !seen.is_new(Answered(call)))
        {
            return restore_copy(messages);
        }
        Box::new(move |messages, memo| {
            let seen = memo.or_build(|| SeenIds::of(messages));
            for message in messages.drain(length.min(messages.len())..) {
                seen.remove(message.id());
                message
                    .tool_call_id()
                    .into_iter()
                    .for_each(|call| seen.remove(Answered(call)));
            }
        })
    }

    /// Answers the open calls of the last assistant message, without which providers reject the history.
    fn settle(messages: &Vec<Message>, step: &Abandoned) -> Option<Vec<MessageEdit>> {
        let turn = LastTurn::of(messages)?;
        let cancel = |call: &ToolCall| {
            call_results::for_abandoned(call, step.fate(&turn.name_of(call))).into()
        };
        let mut edits: Vec<MessageEdit> = turn.open_calls().map(cancel).collect();
        // A call may have finished before an edit took it away, or answered it.
        edits.extend(
            turn.stray_results()
                .map(|result| MessageEdit::remove(result.id())),
        );
        if edits.is_empty() && !turn.is_interrupted() {
            return None;
        }
        edits.extend(turn.make_way());
        Some(edits)
    }
}

fn answered_calls(edits: &[MessageEdit]) -> impl Iterator<Item = &str> {
    edits.iter().filter_map(|edit| match edit {
        MessageEdit::Put(message) => message.tool_call_id(),
        _ => None,
    })
}

fn append(
    messages: &mut Vec<Message>,
    mut added: Vec<Message>,
    effects: &mut Effects<'_, Vec<Message>>,
) {
    if !added.is_empty() {
        effects.appended(&added);
        messages.append(&mut added);
    }
}

/// The hash of every id in the list, and of some that have left it. An id whose hash is missing is new for
/// certain, which lets the usual update append without a search.
struct SeenIds(HashSet<u64>);

/// The id of a call that has a result. It hashes unlike a message's id with the same text.
struct Answered<'a>(&'a str);

impl Hash for Answered<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.0.as_bytes());
    }
}

impl SeenIds {
    fn of(messages: &[Message]) -> Self {
        let mut seen = SeenIds(HashSet::with_capacity(messages.len()));
        for message in messages {
            seen.insert(message.id());
            if let Some(call) = message.tool_call_id() {
                seen.insert(Answered(call));
            }
        }
        seen
    }

    fn insert(&mut self, id: impl Hash) -> bool {
        self.0.insert(self.0.hasher().hash_one(id))
    }

    fn is_new(&self, id: impl Hash) -> bool {
        !self.0.contains(&self.0.hasher().hash_one(id))
    }

    fn remove(&mut self, id: impl Hash) {
        self.0.remove(&self.0.hasher().hash_one(id));
    }

    /// The list's own, rebuilt once it is mostly of ids that have left.
    fn kept<'a>(memo: Memo<'a>, messages: &[Message]) -> &'a mut Self {
        let seen = memo.or_build(|| SeenIds::of(messages));
        if seen.0.len() > 4 * messages.len() + 64 {
            *seen = SeenIds::of(messages);
        }
        seen
    }
}

/// What a list of edits comes to. It is worked out before anything changes, so a failure changes nothing.
#[derive(Default)]
struct Changes {
    clears: bool,
    /// The new message at each position, or `None` for a removal. Positions past the list's end are additions.
    slots: BTreeMap<usize, Option<Message>>,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot remove the message with id {0:?}: there is none")]
struct UnknownMessage(String);

impl Changes {
    fn plan(messages: &[Message], edits: &[MessageEdit]) -> Result<Self, UnknownMessage> {
        let mut changes = Changes::default();
        let mut end = messages.len();
        // Edits mostly concern recent messages, so the list is indexed from its end, and only as far as needed.
        let mut positions = HashMap::new();
        let mut unindexed = messages;
        for edit in edits {
            let (id, replacement) = match edit {
                MessageEdit::Put(message) => (message.id(), Some(message.clone())),
                MessageEdit::Remove(id) => (id.as_str(), None),
                MessageEdit::RemoveAll => {
                    changes = Changes {
                        clears: true,
                        slots: BTreeMap::new(),
                    };
                    positions = HashMap::new();
                    unindexed = &[];
                    continue;
                }
            };
            while let (false, [earlier @ .., last]) = (positions.contains_key(id), unindexed) {
                positions.entry(last.id()).or_insert(earlier.len());
                unindexed = earlier;
            }
            let position = match replacement {
                Some(_) => *positions.entry(id).or_insert(end),
                None => positions
                    .remove(id)
                    .ok_or_else(|| UnknownMessage(id.into()))?,
            };
            end = end.max(position + 1);
            changes.slots.insert(position, replacement);
        }
        Ok(changes)
    }

    fn apply(mut self, messages: &mut Vec<Message>, effects: &mut Effects<'_, Vec<Message>>) {
        let added = self
            .slots
            .split_off(&messages.len())
            .into_values()
            .flatten()
            .collect();
        if self.clears {
            effects.spliced(0, messages.len(), &Vec::new());
            messages.clear();
        }

        let slots = Vec::from_iter(self.slots);
        if effects.are_stored() {
            // From the back, so that one change does not move the next.
            for run in slots
                .chunk_by(|(position, _), (next, _)| position + 1 == *next)
                .rev()
            {
                effects.spliced(
                    run[0].0,
                    run.len(),
                    &run.iter().filter_map(|(_, new)| new.clone()).collect(),
                );
            }
        }
        if let Some(&(first, _)) = slots.first() {
            let mut slots = slots.into_iter().peekable();
            for (position, old) in (first..).zip(messages.split_off(first)) {
                messages.extend(
                    slots
                        .next_if(|(changed, _)| *changed == position)
                        .map_or(Some(old), |(_, new)| new),
                );
            }
        }
        append(messages, added, effects);
    }
}
