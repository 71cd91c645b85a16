//! What reducers are told about a step that was given up, so that they can close what it left open.

use std::collections::HashMap;

/// What became of a part of a task, such as a tool call, whose result is not kept.
#[derive(Clone, Copy, Default)]
pub enum Fate {
    /// It may have done all of its work, some or none.
    #[default]
    Unknown,
    NotStarted,
    /// It finished, but an earlier part had written this key too.
    Conflicted(&'static str),
}

#[derive(Default)]
pub struct Abandoned {
    /// By the part's name.
    pub(crate) parts: HashMap<String, Fate>,
    pub(crate) other_parts: Fate,
}

impl Abandoned {
    pub(crate) fn fate(&self, part: &str) -> Fate {
        self.parts.get(part).copied().unwrap_or(self.other_parts)
    }
}
