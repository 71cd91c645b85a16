//! Keeps a history to one result for each tool call, which is what providers demand.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Message, Role, ToolCall};
use crate::state::abandoned::Fate;

/// How each result begins that only stands in for a real one.
const CANCELLED: &str = "This call was cancelled before it ";

/// The result of a call whose step was given up.
pub(super) fn for_abandoned(call: &ToolCall, fate: Fate) -> Message {
    let text = match fate {
        Fate::Unknown => format!("{CANCELLED}gave a result. It may have run in part."),
        Fate::NotStarted => format!("{CANCELLED}began. It did not run."),
        Fate::Conflicted(key) => format!(
            "This call ran, but its result and its changes to the state were dropped, because an earlier call in \
             the same reply also wrote `{key}`."
        ),
    };
    Message::tool_error(call.id(), text).with_name(call.name())
}

fn is_placeholder(result: &Message) -> bool {
    result.is_error() && result.text().starts_with(CANCELLED)
}

/// The changes, by position, that leave one result for each call in the turns that `added` last messages are in.
///
/// The first result stays, since a front end that has not seen it sends a made-up one. Only a placeholder gives way.
pub(super) fn without_duplicates(
    messages: &[Message],
    added: usize,
) -> BTreeMap<usize, Option<Message>> {
    let earlier = &messages[..messages.len().saturating_sub(added)];
    let start = earlier
        .iter()
        .rposition(|message| message.role() == Role::Assistant)
        .unwrap_or(0);
    let mut changes = BTreeMap::new();
    // Some servers give all the calls of a reply one id, so results are counted.
    let mut open: HashMap<&str, usize> = HashMap::new();
    let mut placeholders: HashMap<&str, usize> = HashMap::new();
    let mut answered_earlier: Option<HashSet<&str>> = None;
    for (position, message) in messages.iter().enumerate().skip(start) {
        if message.role() == Role::Assistant {
            open.clear();
            placeholders.clear();
            message
                .tool_calls()
                .for_each(|call| *open.entry(call.id()).or_default() += 1);
        }
        let Some(id) = message.tool_call_id() else {
            continue;
        };
        match open.get_mut(id) {
            // It was queued behind the run that answered its call, and that run has gone on since.
            None if position >= earlier.len() => {
                let answered = answered_earlier.get_or_insert_with(|| {
                    earlier.iter().filter_map(Message::tool_call_id).collect()
                });
                if answered.contains(id) {
                    changes.insert(position, None);
                }
            }
            None => {}
            Some(0) => {
                changes.insert(position, None);
                changes.extend(
                    placeholders
                        .remove(id)
                        .map(|placeholder| (placeholder, Some(message.clone()))),
                );
            }
            Some(left) => {
                *left -= 1;
                placeholders.extend(is_placeholder(message).then_some((id, position)));
            }
        }
    }
    changes
}
