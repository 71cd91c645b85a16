//! A graph with its names resolved. After a mistake it is repaired as well as can be, so that the later
//! checks only find other mistakes.

use super::analysis;
use super::ast::{Body, Header, Match, Options};
use proc_macro2::{Ident, Span};
use syn::Expr;

pub(super) struct Graph {
    pub header: Header,
    /// Sorted by name.
    pub nodes: Vec<Node>,
    pub start: Exits,
    pub joins: Vec<Join>,
    pub senders: Vec<Sender>,
}

pub(super) struct Node {
    pub ident: Ident,
    pub name: String,
    /// Its place among the declarations. `None` for a name that was used but never declared.
    pub declared: Option<usize>,
    pub body: Body,
    pub options: Options,
    pub role: Role,
    pub exits: Exits,
    pub handler: Option<usize>,
    /// Whether an error is about this node, so that its function's shape cannot be judged.
    pub has_error: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    Worker,
    Handler,
}

#[derive(Default)]
pub(super) struct Exits {
    pub fixed: Vec<Target>,
    pub routing: Option<Routing>,
    pub joins: Vec<usize>,
}

pub(super) type Routing = Match<Target>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Target {
    Node(usize),
    Send { worker: usize, sender: usize },
    End,
}

pub(super) struct Join {
    pub span: Span,
    /// Sorted.
    pub sources: Vec<usize>,
    pub targets: Vec<Target>,
}

pub(super) struct Sender {
    pub function: Expr,
    pub worker: usize,
}

impl Exits {
    pub fn is_empty(&self) -> bool {
        self.fixed.is_empty() && self.routing.is_none() && self.joins.is_empty()
    }

    /// Fixed targets and those of every arm.
    pub fn targets(&self) -> impl Iterator<Item = Target> {
        let arms = self.routing.iter().flat_map(|routing| &routing.arms);
        self.fixed
            .iter()
            .chain(arms.flat_map(|arm| &arm.targets))
            .copied()
    }

    fn for_analysis(&self) -> analysis::Exits {
        let arms = self.routing.iter().flat_map(|routing| &routing.arms);
        analysis::Exits {
            fixed: for_analysis(&self.fixed),
            arms: arms.map(|arm| for_analysis(&arm.targets)).collect(),
            each: self.routing.as_ref().is_some_and(|routing| routing.each),
        }
    }
}

impl Target {
    pub fn node(self) -> Option<usize> {
        match self {
            Self::Node(node) | Self::Send { worker: node, .. } => Some(node),
            Self::End => None,
        }
    }
}

fn for_analysis(targets: &[Target]) -> Vec<analysis::Target> {
    let convert = |target: &Target| match *target {
        Target::Node(node) => analysis::Target::Node(node),
        Target::Send { worker, .. } => analysis::Target::Send(worker),
        Target::End => analysis::Target::End,
    };
    targets.iter().map(convert).collect()
}

impl Graph {
    pub fn flow(&self) -> analysis::Flow {
        let node = |node: &Node| analysis::Node {
            exits: node.exits.for_analysis(),
            defer: node.options.defer.is_some(),
            on_error: node.handler,
        };
        let join = |join: &Join| analysis::Join {
            sources: join.sources.clone(),
            targets: for_analysis(&join.targets),
        };
        analysis::Flow {
            start: self.start.for_analysis(),
            nodes: self.nodes.iter().map(node).collect(),
            joins: self.joins.iter().map(join).collect(),
        }
    }

    /// The nodes that `node` leads to by any kind of edge.
    pub fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let Node { exits, handler, .. } = &self.nodes[node];
        let through_joins = exits
            .joins
            .iter()
            .flat_map(|&join| self.joins[join].targets.iter().copied());
        exits
            .targets()
            .chain(through_joins)
            .filter_map(Target::node)
            .chain(*handler)
    }

    pub fn names(&self, nodes: &[usize]) -> Vec<&str> {
        nodes.iter().map(|&node| &*self.nodes[node].name).collect()
    }
}
