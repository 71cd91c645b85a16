//! Nodes after which a run certainly never stops, judged by structure alone.
//!
//! A greatest fixpoint: every node starts out non-terminating, and is cleared once one of its branches leads to no
//! such node. A branch leads through a join only if it fills every slot on each run that stops, so a cleared node
//! keeps the set of slots that it is sure to fill.

use super::rules::{Branch, Rules};
use super::{bits, digraph};

pub(super) struct Termination<'a> {
    rules: &'a Rules,
    /// For each node, the slots that a run fills from there on if it stops; `None` if it cannot stop.
    fills: Vec<Option<Vec<u64>>>,
}

/// A non-terminating node that a branch is sure to trigger.
pub(super) struct Cause {
    pub(super) node: usize,
    /// The join that triggers it, unless the branch does so itself.
    pub(super) join: Option<usize>,
}

impl<'a> Termination<'a> {
    pub(super) fn new(rules: &'a Rules, edges: &[Vec<usize>]) -> Self {
        let mut termination = Self {
            rules,
            fills: vec![None; rules.nodes],
        };
        let mut order = digraph::postorder(edges);
        let mut changed = true;
        while changed {
            changed = false;
            for &node in &order {
                let fills = termination.sure_fills(node);
                changed |= fills != termination.fills[node];
                termination.fills[node] = fills;
            }
            // The way to an exit may run along back edges, which the opposite order crosses in one sweep.
            order.reverse();
        }
        termination
    }

    /// For each branch of a non-terminating node, why it is non-terminating. Any other node has no entries.
    pub(super) fn causes(&self, node: usize) -> Vec<Vec<Cause>> {
        let branches = self.branches(node).filter(|_| self.fills[node].is_none());
        branches.map(|branch| self.follow(branch).1).collect()
    }

    fn branches(&self, node: usize) -> impl Iterator<Item = &'a Branch> + use<'a> {
        self.rules.alternatives[node].iter().flatten()
    }

    fn sure_fills(&self, node: usize) -> Option<Vec<u64>> {
        let followed = self.branches(node).map(|branch| self.follow(branch));
        let ways_out = followed
            .filter(|(_, causes)| causes.is_empty())
            .map(|(fills, _)| fills);
        ways_out.reduce(|mut common, fills| {
            bits::intersect(&mut common, &fills);
            common
        })
    }

    /// The slots that a branch is sure to fill, and the non-terminating nodes that it is sure to trigger.
    fn follow(&self, branch: &Branch) -> (Vec<u64>, Vec<Cause>) {
        let mut fills = bits::empty(self.rules.facts);
        let mut causes = Vec::new();
        let mut pending = vec![(branch.facts.as_slice(), None)];
        let mut fired = vec![false; self.rules.joins.len()];
        while !pending.is_empty() {
            for (facts, join) in pending.drain(..) {
                for &fact in facts {
                    match self
                        .rules
                        .triggered_node(fact)
                        .map(|node| (node, &self.fills[node]))
                    {
                        Some((_, Some(later))) => bits::unite(&mut fills, later),
                        Some((node, None)) => causes.push(Cause { node, join }),
                        None => bits::insert(&mut fills, fact),
                    }
                }
            }
            for (join, rule) in self.rules.joins.iter().enumerate() {
                if !fired[join] && rule.slots.iter().all(|slot| bits::has(&fills, slot.fact)) {
                    fired[join] = true;
                    pending.push((&rule.targets, Some(join)));
                }
            }
        }
        (fills, causes)
    }
}
