//! Keeps the finished parts of a step that is given up, as far as they fit together.

use crate::engine::ledger::scope;
use crate::state::State;
use crate::state::abandoned::{Abandoned, Fate};
use crate::state::key_set::WriteSet;
use crate::state::update::Writes;
use std::collections::HashMap;

/// Joins writes that are given with their scopes, in merge order. A part that races with an earlier part of its
/// task is left out whole, so that no result claims a write which was lost.
pub(in crate::engine) fn without_conflicts<S: State>(
    finished: Vec<(String, Writes<S>)>,
    abandoned: &mut Abandoned,
) -> Writes<S> {
    let mut kept = Writes::default();
    let mut written_by_task: HashMap<String, WriteSet> = HashMap::new();
    for (scope, writes) in finished {
        if let Some((task, name)) = scope::as_part(&scope) {
            let written = written_by_task.entry(task.into()).or_default();
            let own = writes.write_set();
            if let Some(key) = written.race_among(&own, S::SCHEMA.keys) {
                abandoned
                    .parts
                    .insert(name.into(), Fate::Conflicted(key.name));
                continue;
            }
            *written = written.union(&own);
        }
        kept.append(writes);
    }
    kept
}
