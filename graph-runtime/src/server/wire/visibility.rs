//! What callers may see of a graph.

use crate::state::State;
use crate::state::key::KeyInfo;
use crate::state::key_set::KeySet;
use crate::{Definition, Path, Task};

#[derive(Clone, Copy)]
pub(crate) struct Visibility {
    /// `None` if no key is hidden.
    visible: Option<[&'static KeySet; 2]>,
    pub(super) exposes_errors: bool,
}

impl Visibility {
    pub(crate) fn of<G: Definition>(exposes_private_keys: bool, exposes_errors: bool) -> Self {
        let strict = Self {
            visible: Some([&G::BLUEPRINT.input, &G::BLUEPRINT.output]),
            exposes_errors,
        };
        let hides_none = exposes_private_keys
            || G::State::SCHEMA
                .stored_keys()
                .all(|key| strict.shows(key.info()));
        if hides_none {
            Self {
                visible: None,
                exposes_errors,
            }
        } else {
            strict
        }
    }

    pub(super) fn shows(&self, key: &KeyInfo) -> bool {
        key.stored_as.is_some()
            && self
                .visible
                .is_none_or(|sets| sets.iter().any(|set| set.has(key.slot)))
    }

    /// What is visible of the subgraph at `path`. Any key of another state may hold what a hidden key held.
    pub(super) fn inside(self, path: &Path) -> Self {
        let shares_state = path
            .outwards()
            .next()
            .is_none_or(|(_, visit)| visit.shares_state);
        Self {
            visible: self.visible.map(|sets| {
                if shares_state {
                    sets
                } else {
                    [&KeySet::NONE; 2]
                }
            }),
            ..self
        }
    }

    /// Whether what a model says in this task may end up in a visible key.
    pub(super) fn shows_tokens<G: Definition>(&self, task: &Task) -> bool {
        if self.visible.is_none() {
            return true;
        }
        let mut path = task.path.names();
        path.push(task.node);
        G::BLUEPRINT.writes_at(&path).is_some_and(|writes| {
            G::State::SCHEMA
                .keys
                .iter()
                .any(|key| writes.touched.has(key.slot) && self.shows(key))
        })
    }
}
