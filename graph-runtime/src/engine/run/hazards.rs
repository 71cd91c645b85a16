//! Finds out whether a step that another version of the graph stored would race, or run a node twice.
//!
//! Two things that today's graph never has pending at once are often harmless all the same, as when a deploy has made
//! one branch longer. So such a pair is followed, step by step, until it is one that the race check has covered.

use super::Frontier;
use super::reachability::{FrontierItem, ReachablePairs};
use crate::engine::blueprint::Blueprint;
use crate::engine::wiring::{Join, NodeId, Target, Wiring};
use crate::state::State;
use std::collections::HashSet;

impl Frontier {
    /// What would go wrong if the thread went on from here.
    pub fn hazard<S: State, D>(&self, blueprint: &Blueprint<S, D>) -> Option<String> {
        if let Some(node) = self.repeated_node(blueprint) {
            return Some(runs_twice(blueprint.wiring, node));
        }
        let mut open = self.unreachable_pairs(blueprint);
        if open.is_empty() {
            return None;
        }
        let search = Search {
            blueprint,
            downstream: Downstream::of(blueprint.wiring),
        };
        let (reachable, mut seen) = (ReachablePairs::of(blueprint), HashSet::new());
        while let Some((one, other)) = open.pop() {
            let pair = (one.min(other), one.max(other));
            if !reachable.has(one, other) && seen.insert(pair) {
                match search.follow(pair) {
                    Ok(next) => open.extend(next),
                    Err(hazard) => return Some(hazard),
                }
            }
        }
        None
    }

    /// A node that has two tasks and is not sent them, which happens when it is the alias of two.
    fn repeated_node<S: State, D>(&self, blueprint: &Blueprint<S, D>) -> Option<NodeId> {
        let mut nodes: Vec<_> = self.tasks.iter().map(|task| task.node).collect();
        nodes.sort_unstable();
        let mut repeated = nodes
            .chunk_by(|a, b| a == b)
            .filter(|tasks| tasks.len() > 1)
            .map(|tasks| tasks[0]);
        let is_handler = |node| {
            blueprint
                .wiring
                .nodes
                .iter()
                .any(|other| other.on_error == Some(node))
        };
        repeated.find(|&node| blueprint.nodes[node].payload.is_none() || is_handler(node))
    }
}

fn runs_twice(wiring: &Wiring, node: NodeId) -> String {
    format!("node `{}` would run twice", wiring.nodes[node].name)
}

struct Search<'a, S: State, D: 'static> {
    blueprint: &'a Blueprint<S, D>,
    downstream: Downstream,
}

impl<S: State, D> Search<'_, S, D> {
    /// The pairs that a sorted pair can become one step later, or its hazard.
    fn follow(
        &self,
        pair: (FrontierItem, FrontierItem),
    ) -> Result<Vec<(FrontierItem, FrontierItem)>, String> {
        let wiring = self.blueprint.wiring;
        match pair {
            (FrontierItem::Task(one), FrontierItem::Task(other)) => {
                self.check_not_repeated(one, other)?;
                self.check_not_repeated(other, one)?;
                self.check_no_race(one, other)?;
                let (ones, others) = (self.next(one, other), self.next(other, one));
                Ok(ones
                    .iter()
                    .flat_map(|&one| others.iter().map(move |&other| (one, other)))
                    .collect())
            }
            (FrontierItem::Task(task), waiting @ FrontierItem::Deferred(deferred)) => {
                self.check_not_repeated(deferred, task)?;
                Ok(self
                    .next(task, deferred)
                    .into_iter()
                    .map(|next| (next, waiting))
                    .collect())
            }
            (FrontierItem::Deferred(one), FrontierItem::Deferred(other)) => {
                let waits = |node: NodeId, first| wiring.nodes[node].waits_for.contains(&first);
                let run_together = !waits(one, other) && !waits(other, one);
                Ok(Vec::from_iter(run_together.then_some((
                    FrontierItem::Task(one),
                    FrontierItem::Task(other),
                ))))
            }
            (
                FrontierItem::Task(node) | FrontierItem::Deferred(node),
                FrontierItem::Arrival { source, .. },
            ) => self.check_not_repeated(node, source).map(|()| Vec::new()),
            _ => Ok(Vec::new()),
        }
    }

    fn check_not_repeated(&self, later: NodeId, node: NodeId) -> Result<(), String> {
        if self.downstream.has(later, node) {
            Err(runs_twice(self.blueprint.wiring, node))
        } else {
            Ok(())
        }
    }

    fn check_no_race(&self, one: NodeId, other: NodeId) -> Result<(), String> {
        let Blueprint { nodes, .. } = self.blueprint;
        let Some(key) = nodes[one]
            .writes
            .race_among(&nodes[other].writes, S::SCHEMA.keys)
        else {
            return Ok(());
        };
        let (one, other) = (self.blueprint.name(one), self.blueprint.name(other));
        Err(format!(
            "nodes `{one}` and `{other}` would race on key `{}`",
            key.name
        ))
    }

    /// What may be pending after `node`. A join that also waits for the `other` branch brings the two together.
    fn next(&self, node: NodeId, other: NodeId) -> Vec<FrontierItem> {
        let wiring = self.blueprint.wiring;
        let fires_alone = |join: &Join| {
            !join
                .sources
                .iter()
                .any(|&source| self.downstream.has(other, source))
        };
        successors(wiring, node, fires_alone)
            .into_iter()
            .map(|next| FrontierItem::triggered(wiring, next))
            .collect()
    }
}

fn successors(wiring: &Wiring, node: NodeId, follows: impl Fn(&Join) -> bool) -> Vec<NodeId> {
    let node = &wiring.nodes[node];
    let joins = node
        .exits
        .joins
        .iter()
        .map(|&join| &wiring.joins[join])
        .filter(|join| follows(join));
    nodes_of(
        node.exits
            .targets()
            .chain(joins.flat_map(|join| join.targets)),
    )
    .chain(node.on_error)
    .collect()
}

fn nodes_of<'a>(targets: impl Iterator<Item = &'a Target>) -> impl Iterator<Item = NodeId> {
    targets.filter_map(|target| match *target {
        Target::Node(node) | Target::Send { worker: node, .. } => Some(node),
        Target::End => None,
    })
}

/// For each node, itself and those that it leads to without going round a loop. A loop is meant to run its nodes again.
struct Downstream(Vec<Vec<bool>>);

impl Downstream {
    /// An edge goes round a loop if it leads back to where the loop is entered. Taking those out reveals the
    /// loops inside, so it is repeated.
    fn of(wiring: &Wiring) -> Self {
        let nodes = 0..wiring.nodes.len();
        let mut edges: Vec<_> = nodes
            .clone()
            .map(|node| successors(wiring, node, |_| true))
            .collect();
        loop {
            let downstream = Self(nodes.clone().map(|node| reachable(&edges, node)).collect());
            let mut is_entry = vec![false; edges.len()];
            nodes_of(wiring.start.targets()).for_each(|node| is_entry[node] = true);
            for (from, targets) in edges.iter().enumerate() {
                targets
                    .iter()
                    .for_each(|&to| is_entry[to] |= !downstream.has(to, from));
            }
            let mut has_loops = false;
            for (from, targets) in edges.iter_mut().enumerate() {
                has_loops |= targets
                    .extract_if(.., |to| is_entry[*to] && downstream.has(*to, from))
                    .count()
                    > 0;
            }
            if !has_loops {
                return downstream;
            }
        }
    }

    fn has(&self, from: NodeId, to: NodeId) -> bool {
        self.0[from][to]
    }
}

fn reachable(edges: &[Vec<NodeId>], from: NodeId) -> Vec<bool> {
    let (mut reached, mut open) = (vec![false; edges.len()], vec![from]);
    while let Some(node) = open.pop() {
        if !std::mem::replace(&mut reached[node], true) {
            open.extend(&edges[node]);
        }
    }
    reached
}
