//! A graph's wiring by index, and what follows from its shape alone.

use super::digraph;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Target {
    Node(usize),
    /// Any number of tasks of this worker.
    Send(usize),
    End,
}

/// Where a node leads: to all of `fixed`, or to one of `arms` (any number of them under `each`).
#[derive(Default, Debug)]
pub(crate) struct Exits {
    pub(crate) fixed: Vec<Target>,
    pub(crate) arms: Vec<Vec<Target>>,
    pub(crate) each: bool,
}

#[derive(Default, Debug)]
pub(crate) struct Node {
    pub(crate) exits: Exits,
    pub(crate) defer: bool,
    pub(crate) on_error: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct Join {
    pub(crate) sources: Vec<usize>,
    /// Never a send.
    pub(crate) targets: Vec<Target>,
}

/// The analysis relies on these: indices are valid; a node with arms has no fixed exits and is no join's
/// source; a worker is reached only by sends, a handler only by `on_error`, and neither is deferred.
#[derive(Debug)]
pub(crate) struct Flow {
    pub(crate) start: Exits,
    pub(crate) nodes: Vec<Node>,
    pub(crate) joins: Vec<Join>,
}

impl Target {
    pub(super) fn node(&self) -> Option<usize> {
        match *self {
            Self::Node(node) | Self::Send(node) => Some(node),
            Self::End => None,
        }
    }

    pub(super) fn worker(&self) -> Option<usize> {
        match *self {
            Self::Send(worker) => Some(worker),
            Self::Node(_) | Self::End => None,
        }
    }
}

impl Exits {
    pub(super) fn targets(&self) -> impl Iterator<Item = &Target> {
        self.fixed.iter().chain(self.arms.iter().flatten())
    }
}

impl Node {
    /// The nodes that this one can trigger without a join.
    fn leads_to(&self) -> impl Iterator<Item = usize> {
        self.exits
            .targets()
            .filter_map(Target::node)
            .chain(self.on_error)
    }
}

impl Flow {
    /// For each deferred node, the deferred nodes strictly upstream: they reach it, and it does not reach them.
    pub(crate) fn waits_for(&self) -> Vec<Vec<usize>> {
        let edges = self.edges(|_| true);
        let component = digraph::component_of(&edges);
        let deferred: Vec<usize> = (0..self.nodes.len())
            .filter(|&node| self.nodes[node].defer)
            .collect();
        let mut waits_for = vec![Vec::new(); self.nodes.len()];
        for &upstream in &deferred {
            for node in digraph::breadth_first(&edges, &[upstream], |_| true) {
                if self.nodes[node].defer && component[node] != component[upstream] {
                    waits_for[node].push(upstream);
                }
            }
        }
        waits_for
    }

    /// For each node, the workers among its fixed sends that are not on a cycle of fixed sends with it.
    pub(crate) fn passes_empty_to(&self) -> Vec<Vec<usize>> {
        let sent_by = |node: &Node| node.exits.fixed.iter().filter_map(Target::worker).collect();
        let mut sends: Vec<Vec<usize>> = self.nodes.iter().map(sent_by).collect();
        let component = digraph::component_of(&sends);
        for (node, workers) in sends.iter_mut().enumerate() {
            workers.retain(|&worker| component[worker] != component[node]);
            workers.sort_unstable();
            workers.dedup();
        }
        sends
    }

    /// Each node's successors over every kind of edge, through the joins that `keep` accepts.
    pub(super) fn edges(&self, keep: impl Fn(&Join) -> bool) -> Vec<Vec<usize>> {
        let mut edges: Vec<Vec<usize>> = self
            .nodes
            .iter()
            .map(|node| node.leads_to().collect())
            .collect();
        for join in self.joins.iter().filter(|join| keep(join)) {
            for &source in &join.sources {
                edges[source].extend(join.targets.iter().filter_map(Target::node));
            }
        }
        edges
    }

    /// The nodes that would not run even if every join filled once each of its sources could run.
    ///
    /// Any other node that never runs is behind an unsatisfiable join, or deferred until an infinite loop ends.
    pub(super) fn unreached(&self) -> Vec<usize> {
        let mut joins_of = vec![Vec::new(); self.nodes.len()];
        for (at, join) in self.joins.iter().enumerate() {
            join.sources
                .iter()
                .for_each(|&source| joins_of[source].push(at));
        }
        let mut missing: Vec<usize> = self.joins.iter().map(|join| join.sources.len()).collect();
        let mut reached = vec![false; self.nodes.len()];
        let mut pending: Vec<usize> = self.start.targets().filter_map(Target::node).collect();
        while let Some(node) = pending.pop() {
            if std::mem::replace(&mut reached[node], true) {
                continue;
            }
            pending.extend(self.nodes[node].leads_to());
            for &join in &joins_of[node] {
                missing[join] -= 1;
                if missing[join] == 0 {
                    pending.extend(self.joins[join].targets.iter().filter_map(Target::node));
                }
            }
        }
        (0..self.nodes.len())
            .filter(|&node| !reached[node])
            .collect()
    }
}
