//! What a caller who is not an operator may not do to a conversation: speak as the system, or call tools.

use crate::engine::hosting::CheckWrites;
use crate::model::{LastTurn, Message, Role};
use crate::server::Refusal;
use crate::state::State;
use crate::state::json::Part;
use crate::state::key_set::KeySet;
use crate::state::live::Live;
use crate::state::update::Writes;
use std::collections::HashSet;

/// At any depth. A system message is the one value that marks itself as privileged.
pub(super) fn refuse_system_messages<S: State>(writes: &Writes<S>) -> Result<(), Refusal> {
    for part in Part::of_writes(writes) {
        if part.is_privileged().map_err(Refusal::internal)? {
            return Err(Refusal::needs_operator("send a system message"));
        }
    }
    Ok(())
}

pub(super) fn check_for<S: State>(is_restricted: bool) -> Option<CheckWrites<S>> {
    is_restricted.then_some(check_conversations)
}

/// Goes by the outcome, since a call is also opened by removing or replacing its result.
fn check_conversations<S: State>(live: &mut Live<S>, writes: &Writes<S>) -> Result<(), String> {
    let written = writes.write_set().touched;
    let before = Privileged::in_keys(&*live.value, &written);
    let mut undo = Vec::new();
    let after = live
        .try_out(writes.clone(), &mut undo)
        .map(|()| Privileged::in_keys(&*live.value, &written));
    live.undo(undo);
    match after {
        Ok(after) if after.system_messages != before.system_messages => {
            Err("change or remove a system message".into())
        }
        Ok(after) if !after.open_calls.is_subset(&before.open_calls) => {
            Err("add a tool call that has no result, or take a call's result away".into())
        }
        // Edits go by id, so one that is meant for a stray message could remove a call's result.
        Ok(after) if after.repeated_ids > before.repeated_ids => {
            Err("give two messages one id".into())
        }
        // Writes that do not apply are refused when they are applied, with the reducer's own error.
        Ok(_) | Err(_) => Ok(()),
    }
}

#[derive(Default)]
struct Privileged {
    system_messages: Vec<Message>,
    repeated_ids: usize,
    /// The key, and the id, tool and arguments of each call without a result.
    open_calls: HashSet<(usize, [String; 3])>,
}

impl Privileged {
    fn in_keys<S: State>(state: &S, keys: &KeySet) -> Self {
        let mut found = Self::default();
        for Part { key, value, .. } in Part::of_state(state).filter(|part| keys.has(part.key.slot))
        {
            let Some(messages) = value.downcast_ref::<Vec<Message>>() else {
                continue;
            };
            found.system_messages.extend(
                messages
                    .iter()
                    .filter(|message| message.role() == Role::System)
                    .cloned(),
            );
            let ids: HashSet<_> = messages.iter().map(Message::id).collect();
            found.repeated_ids += messages.len() - ids.len();
            for turn in messages.chunk_by(|_, next| next.role() != Role::Assistant) {
                let open = LastTurn::of(turn)
                    .into_iter()
                    .flat_map(LastTurn::open_calls);
                let open = open.map(|call| {
                    (
                        key.slot,
                        [call.id(), call.name(), call.arguments()].map(String::from),
                    )
                });
                found.open_calls.extend(open);
            }
        }
        found
    }
}
