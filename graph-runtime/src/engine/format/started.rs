//! Which of a step's work has started, so that a tool call that never ran can be reported as such.
//!
//! Storing each start would cost a commit. So this is kept in memory and stored when a call stops, and after a crash
//! nothing is known.

use crate::state::abandoned::{Abandoned, Fate};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(in crate::engine) struct Started {
    /// The steps, of the thread's graph and of subgraphs, that have started a node and have not been recorded.
    #[serde(deserialize_with = "super::envelope::count")]
    pub steps: u64,
    /// For each subtask that was cut short, whether any attempt has started it.
    #[serde(rename = "parts")]
    pub subtasks: BTreeMap<String, bool>,
}

impl Started {
    pub fn abandoned(&self) -> Abandoned {
        let fate = |has_started| {
            if has_started {
                Fate::Unknown
            } else {
                Fate::NotStarted
            }
        };
        let subtasks = self
            .subtasks
            .iter()
            .map(|(name, has_started)| (name.clone(), fate(*has_started)));
        Abandoned {
            subtasks: subtasks.collect(),
            other_subtasks: fate(self.steps > 0),
        }
    }
}
