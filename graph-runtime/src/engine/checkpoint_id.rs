//! Which checkpoint of a thread something is, and what made it.

use serde::{Deserialize, Serialize};
use std::fmt;

/// Identifies a snapshot within its thread. Later snapshots have greater ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CheckpointId(pub(in crate::engine) u64);

impl CheckpointId {
    /// The empty state before a thread's first step. It is never stored, and only a hosted run starts from it.
    pub(crate) const BLANK: Self = Self(0);
}

impl fmt::Display for CheckpointId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::str::FromStr for CheckpointId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.parse().map(Self)
    }
}

/// What made a snapshot.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Origin {
    /// New input.
    Input,
    /// A step of the graph.
    Step,
    /// `update_state` or `update_state_as`.
    Edit,
    /// `resume` from an earlier snapshot.
    Fork,
    /// `abandon`.
    Abandon,
}
