//! One stored checkpoint of a thread.

use super::StoredFrontier;
use super::envelope::count;
use crate::engine::{Interrupt, Origin};
use crate::state::journal::Change;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::sync::Arc;

#[derive(Serialize, Deserialize)]
pub(in crate::engine) struct CheckpointRecord<'a> {
    pub parent: Option<u64>,
    /// Each step from this number up to this one is the parent of the next, so they are read as one range.
    pub since: u64,
    /// Whether `changes` holds every key whole, so that no earlier step is needed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "snapshot")]
    pub is_full: bool,
    pub origin: Origin,
    /// Steps since the last input.
    #[serde(deserialize_with = "count")]
    pub step: u64,
    /// Milliseconds since the Unix epoch.
    #[serde(deserialize_with = "count")]
    pub at: u64,
    /// What the idempotency keys of the next step derive from.
    #[serde(with = "serde_bytes")]
    pub key: [u8; 16],
    /// Whether each `once` effect of the next step has a key of its own.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    #[serde(rename = "keyed")]
    pub has_effect_keys: bool,
    /// The state's own version.
    pub version: u32,
    #[serde(rename = "wear")]
    pub replay_cost: ReplayCost,
    #[serde(borrow)]
    pub changes: Vec<Change<'a>>,
    pub next: StoredFrontier,
    /// The questions whose answers went into this step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answered: Vec<(Interrupt, Value)>,
    /// The questions that were asked, and never will be answered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub abandoned: Vec<Interrupt>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<RunMark>,
}

/// What a hosted run leaves on all that it stores, by which a later attempt knows its work.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::engine) struct RunMark {
    pub id: Arc<str>,
    /// The step after which the run began.
    pub from: u64,
    /// How long the run took over this step.
    pub micros: u64,
}

/// What it costs to rebuild the state at a step, in bytes: the last full checkpoint, what has only been added
/// since, and everything else.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(in crate::engine) struct ReplayCost(
    #[serde(deserialize_with = "count")] u64,
    #[serde(deserialize_with = "count")] u64,
    #[serde(deserialize_with = "count")] u64,
);

impl ReplayCost {
    /// What reading a record costs besides its changes.
    const STEP: u64 = 384;
    /// What one more round trip to the checkpointer costs, which each fork adds.
    const FORK: u64 = 16 * 1024;
    /// Less waste than this is not worth a full checkpoint.
    const TOLERATED: u64 = 64 * 1024;

    pub fn of_full_checkpoint(size: usize) -> Self {
        Self(size as u64, 0, 0)
    }

    pub fn after_step(self, size: usize, grown: usize, shrunk: bool, forks: bool) -> Self {
        let Self(snapshot, added, waste) = self;
        let added = added + grown as u64;
        let waste = waste
            + size.saturating_sub(grown) as u64
            + Self::STEP
            + if forks { Self::FORK } else { 0 };
        if shrunk {
            Self(snapshot, 0, waste + added)
        } else {
            Self(snapshot, added, waste)
        }
    }

    /// Whether the waste may outweigh the data. It is only an upper bound, since a change does not say how
    /// many bytes it replaces.
    pub fn may_need_full_checkpoint(self) -> bool {
        self.2 > Self::TOLERATED.max(self.0 + self.1)
    }

    /// The cost given the state's true `size`, and whether a full checkpoint is due. One is never more than twice
    /// the waste that it ends, which keeps a thread's size linear.
    pub fn measured(self, size: usize) -> (Self, bool) {
        let waste = self.state_size().saturating_sub(size);
        (Self(size as u64, 0, waste as u64), waste > size / 2)
    }

    pub fn state_size(self) -> usize {
        (self.0 + self.1 + self.2) as usize
    }
}
