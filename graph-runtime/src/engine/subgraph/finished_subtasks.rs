//! Keeps the finished subtasks of a step that is given up, as far as they fit together.

use crate::engine::scope::Scope;
use crate::state::State;
use crate::state::abandoned::{Abandoned, Fate};
use crate::state::key_set::WriteSet;
use crate::state::update::Writes;
use std::collections::HashMap;

/// Joins writes that are given with their scopes, in merge order. A subtask that races with an earlier subtask of its
/// task is left out whole, so that no result claims a write which was lost.
pub(in crate::engine) fn without_conflicts<S: State>(
    finished: Vec<(Scope, Writes<S>)>,
    abandoned: &mut Abandoned,
) -> Writes<S> {
    let mut kept = Writes::default();
    let mut written_by_task: HashMap<Scope, WriteSet> = HashMap::new();
    for (scope, writes) in finished {
        if let Some((task, name)) = scope.as_subtask() {
            let written = written_by_task.entry(task).or_default();
            let own = writes.write_set();
            if let Some(key) = written.race_among(&own, S::SCHEMA.keys) {
                abandoned
                    .subtasks
                    .insert(name.into(), Fate::Conflicted(key.name));
                continue;
            }
            *written = written.union(&own);
        }
        kept.append(writes);
    }
    kept
}
