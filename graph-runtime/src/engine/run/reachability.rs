//! Compares what a thread has pending with what the graph's own runs can have pending.
//!
//! The race check covers every step that a run can reach. An edit or a deploy can leave a thread with another.

use super::Frontier;
use crate::engine::blueprint::Blueprint;
use crate::engine::wiring::{NodeId, Wiring};
use crate::state::State;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum FrontierItem {
    Task(NodeId),
    Deferred(NodeId),
    Arrival { join: usize, source: NodeId },
}

impl FrontierItem {
    /// What an edge into the node leaves pending.
    pub fn triggered(wiring: &Wiring, node: NodeId) -> Self {
        if wiring.nodes[node].defer {
            Self::Deferred(node)
        } else {
            Self::Task(node)
        }
    }

    pub fn describe(self, wiring: &Wiring) -> String {
        match self {
            Self::Task(node) => format!("node `{}`", wiring.nodes[node].name),
            Self::Deferred(node) => format!("the deferred node `{}`", wiring.nodes[node].name),
            Self::Arrival { source, .. } => {
                format!("the join that `{}` has reached", wiring.nodes[source].name)
            }
        }
    }
}

/// The graph's `pending_pairs`, ready for lookups.
pub(super) struct ReachablePairs {
    table: &'static [u8],
    /// In the order of their numbers, which is also their sorted order.
    all: Vec<FrontierItem>,
}

impl ReachablePairs {
    pub fn of<S: State, D>(blueprint: &Blueprint<S, D>) -> Self {
        let Wiring { nodes, joins, .. } = blueprint.wiring;
        let mut all: Vec<_> = (0..nodes.len()).map(FrontierItem::Task).collect();
        all.extend(
            (0..nodes.len())
                .filter(|&node| nodes[node].defer)
                .map(FrontierItem::Deferred),
        );
        for (join, wiring) in joins.iter().enumerate() {
            all.extend(
                wiring
                    .sources
                    .iter()
                    .map(|&source| FrontierItem::Arrival { join, source }),
            );
        }
        Self {
            table: blueprint.pending_pairs,
            all,
        }
    }

    /// Whether some run of the graph has both pending at once.
    pub fn has(&self, one: FrontierItem, other: FrontierItem) -> bool {
        let numbers = (
            self.all.binary_search(&one.min(other)),
            self.all.binary_search(&one.max(other)),
        );
        let (Ok(low), Ok(high)) = numbers else {
            return false;
        };
        if low == high {
            return true;
        }
        let cell = high * (high - 1) / 2 + low;
        self.table
            .get(cell / 8)
            .is_some_and(|byte| byte >> (cell % 8) & 1 == 1)
    }
}

impl Frontier {
    /// The pairs of things in this frontier that no run of the graph has pending at once. Each pair is sorted.
    pub(super) fn unreachable_pairs<S: State, D>(
        &self,
        blueprint: &Blueprint<S, D>,
    ) -> Vec<(FrontierItem, FrontierItem)> {
        if self.tasks.len() + self.deferred.len() + self.arrivals.len() < 2 {
            return Vec::new();
        }
        let mut pending: Vec<_> = self
            .tasks
            .iter()
            .map(|task| FrontierItem::Task(task.node))
            .collect();
        pending.extend(self.deferred.iter().copied().map(FrontierItem::Deferred));
        pending.extend(
            self.arrivals
                .iter()
                .map(|&(join, source)| FrontierItem::Arrival { join, source }),
        );
        pending.sort_unstable();
        pending.dedup();
        let reachable = ReachablePairs::of(blueprint);
        let mut pairs = Vec::new();
        for (at, &one) in pending.iter().enumerate() {
            let others = pending[at + 1..]
                .iter()
                .filter(|&&other| !reachable.has(one, other));
            pairs.extend(others.map(|&other| (one, other)));
        }
        pairs
    }
}
