//! The shape of a graph, without its types. `graph!` writes it as a constant.

use super::Unreadable;

/// A position in [`Wiring::nodes`].
pub type NodeId = usize;

/// The nodes of a graph and the ways between them.
#[derive(Debug)]
pub struct Wiring {
    /// The name of the graph's type.
    pub name: &'static str,
    /// Sorted by name, which is the order that updates merge in.
    pub nodes: &'static [NodeWiring],
    /// The ways out of `START`.
    pub start: Exits,
    /// Every `[a, b] -> c`.
    pub joins: &'static [Join],
}

impl Wiring {
    /// The node that has, or used to have, this name.
    pub(crate) fn node_called(&self, name: &str) -> Result<NodeId, Unreadable> {
        let today = self.nodes.binary_search_by(|node| node.name.cmp(name)).ok();
        today
            .or_else(|| {
                self.nodes
                    .iter()
                    .position(|node| node.aliases.contains(&name))
            })
            .ok_or_else(|| Unreadable::UnknownNode {
                graph: self.name,
                node: name.into(),
            })
    }

    /// The ways out of a node, or out of `START`.
    #[inline]
    pub(crate) fn exits(&self, from: Option<NodeId>) -> &Exits {
        from.map_or(&self.start, |node| &self.nodes[node].exits)
    }
}

/// One node's place in the graph.
#[derive(Debug)]
pub struct NodeWiring {
    /// The name in the `node` declaration.
    pub name: &'static str,
    /// Names that stored threads may still use for this node.
    pub aliases: &'static [&'static str],
    /// The ways out when the node succeeds.
    pub exits: Exits,
    /// The node that runs when this one fails.
    pub on_error: Option<NodeId>,
    /// Whether the node waits until nothing else is left to run.
    pub defer: bool,
    /// The deferred nodes strictly upstream of this deferred node.
    pub waits_for: &'static [NodeId],
    /// Whether a thread stops before the node runs.
    pub pause_before: bool,
    /// Whether a thread stops after the node has run.
    pub pause_after: bool,
    /// The graph that this node runs, if it is a subgraph.
    pub subgraph: Option<&'static Wiring>,
}

/// The ways out of a node, or out of `START`.
#[derive(Debug)]
pub struct Exits {
    /// Always followed.
    pub fixed: &'static [Target],
    /// The arms of the node's `match`. Empty if it has none.
    pub arms: &'static [Arm],
    /// The positions in [`Wiring::joins`] of the joins that wait for this node.
    pub joins: &'static [usize],
    /// Whether any fixed target or arm is a send.
    pub has_sends: bool,
    /// The workers that get an empty send when this worker itself was sent nothing.
    pub passes_empty_to: &'static [NodeId],
}

impl Exits {
    /// The fixed targets, and those of every arm.
    pub(crate) fn targets(&self) -> impl Iterator<Item = &'static Target> {
        self.fixed
            .iter()
            .chain(self.arms.iter().flat_map(|arm| arm.targets))
    }
}

/// One arm of a `match`.
#[derive(Debug)]
pub struct Arm {
    /// The arm's pattern and guard, as written.
    pub label: &'static str,
    /// Where the arm leads.
    pub targets: &'static [Target],
}

/// Where an edge leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Target {
    /// One task of a node.
    Node(NodeId),
    /// One task of `worker` for each item.
    Send {
        /// The node that gets the items.
        worker: NodeId,
        /// Which of the graph's `send(..)` functions makes the items.
        sender: usize,
    },
    /// The branch is finished.
    End,
}

/// An edge that waits for several nodes.
#[derive(Debug)]
pub struct Join {
    /// The nodes to wait for.
    pub sources: &'static [NodeId],
    /// Where the join leads once it is full. Never a send.
    pub targets: &'static [Target],
}
