//! What reducers are told about a step that was given up, so that they can close what it left open.

use std::collections::HashMap;

/// What became of a subtask, such as a tool call, whose result is not kept.
#[derive(Clone, Copy, Default)]
pub enum Fate {
    /// It may have done all of its work, some or none.
    #[default]
    Unknown,
    NotStarted,
    /// It finished, but an earlier subtask had written this key too.
    Conflicted(&'static str),
}

#[derive(Default)]
pub struct Abandoned {
    /// By the subtask's name.
    pub(crate) subtasks: HashMap<String, Fate>,
    pub(crate) other_subtasks: Fate,
}

impl Abandoned {
    pub(crate) fn fate(&self, subtask: &str) -> Fate {
        self.subtasks
            .get(subtask)
            .copied()
            .unwrap_or(self.other_subtasks)
    }
}
