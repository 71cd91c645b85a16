//! What a thread runs next, by node name.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;
use std::borrow::Cow;

pub(in crate::engine) type NodeName = Cow<'static, str>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(in crate::engine) struct StoredFrontier {
    /// The input is stored, and the routers after `START` have yet to decide.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unrouted: bool,
    /// Each task's node and payload, in merge order.
    #[serde(skip_serializing_if = "SmallVec::is_empty")]
    pub tasks: SmallVec<[(NodeName, Option<ByteBuf>); 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sent_nothing: Vec<NodeName>,
    /// For each half-filled join, the sources that have arrived and those that have not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub joins: Vec<(Vec<NodeName>, Vec<NodeName>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<NodeName>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reached_end: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pause_after: Option<NodeName>,
}

impl StoredFrontier {
    pub fn unrouted() -> Self {
        Self {
            unrouted: true,
            ..Self::default()
        }
    }

    pub fn is_finished(&self) -> bool {
        self.tasks.is_empty()
            && !self.unrouted
            && self.pause_after.is_none()
            && (self.reached_end || self.joins.is_empty())
    }

    /// Whether the tasks are all that is pending.
    pub fn has_only_tasks(&self) -> bool {
        self.sent_nothing.is_empty() && self.joins.is_empty() && self.deferred.is_empty()
    }
}
