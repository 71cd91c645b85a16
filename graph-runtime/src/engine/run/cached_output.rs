//! A cached node's output, as it is given to a later task.

use crate::engine::blueprint::TaskOutput;
use crate::state::State;
use crate::state::reducer::Reissue;
use std::collections::BTreeSet;

/// A task's result, and what its reducers need to give it again.
pub(super) struct CachedOutput<S: State> {
    output: TaskOutput<S>,
    by_setter: Vec<(usize, Reissue<S, S::Write>)>,
}

impl<S: State> CachedOutput<S> {
    /// `state` is the one that the task saw.
    pub fn new(output: TaskOutput<S>, state: &S) -> Self {
        let keys = || output.writes.keys();
        // Where the task also replaces the whole value, its updates do not meet the one in the state.
        let replaced: BTreeSet<_> = keys()
            .filter(|key| key.overwrites())
            .map(|key| key.slot)
            .collect();
        let setters: BTreeSet<_> = keys()
            .filter(|key| !replaced.contains(&key.slot))
            .map(|key| key.id)
            .collect();
        let reuse = |id: usize| Some((id, S::SCHEMA.setters[id].reuse(state, &output.writes)?));
        Self {
            by_setter: setters.into_iter().filter_map(reuse).collect(),
            output,
        }
    }

    pub fn reissue(&self, state: &S) -> Option<TaskOutput<S>> {
        let mut output = self.output.clone();
        for (setter, reissue) in &self.by_setter {
            let mut renewed = reissue(state)?.into_iter();
            let renew = |write| {
                if S::setter_id(&write) == *setter {
                    renewed.next()
                } else {
                    Some(write)
                }
            };
            output.writes.0 = output.writes.0.into_iter().filter_map(renew).collect();
        }
        Some(output)
    }
}
