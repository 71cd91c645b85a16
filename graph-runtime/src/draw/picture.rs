//! What a diagram shows, whatever its format.

use crate::engine::wiring::{Exits, NodeId, NodeWiring, Target, Wiring};

// Children that are each used twice double the picture at every level.
const MAX_OPEN_DEPTH: usize = 32;
const MAX_OPEN_NODES: usize = 5000;

/// Positions in [`Picture::nodes`]. The graph's own nodes follow, and then its joins.
pub(super) const START: usize = 0;
pub(super) const END: usize = 1;
const FIRST_NODE: usize = 2;

/// One graph. Every string in it is a single line with no control characters.
pub(super) struct Picture {
    pub(super) name: String,
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
}

pub(super) struct Node {
    /// As in `research/search`, for a node inside a subgraph. Empty for `START`, `END` and joins.
    #[cfg_attr(not(feature = "draw"), expect(dead_code, reason = "only SVG shows it"))]
    pub(super) path: String,
    pub(super) caption: String,
    pub(super) kind: Kind,
    /// The inside of an opened subgraph.
    pub(super) inside: Option<Picture>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// `START` or `END`.
    Terminal,
    Join,
    Task,
    Deferred,
    Subgraph,
}

pub(super) struct Edge {
    pub(super) from: usize,
    pub(super) to: usize,
    /// Empty for a plain edge.
    pub(super) label: String,
    pub(super) stroke: Stroke,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Stroke {
    /// Whether the edge is only sometimes taken.
    pub(super) dashed: bool,
    pub(super) role: Role,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Role {
    #[default]
    Plain,
    Send,
    Error,
}

impl Picture {
    pub(super) fn new(wiring: &Wiring, open_subgraphs: bool) -> Self {
        let depth = if open_subgraphs { MAX_OPEN_DEPTH } else { 0 };
        Self::within(
            wiring,
            "",
            depth,
            &mut MAX_OPEN_NODES.saturating_sub(wiring.nodes.len()),
        )
    }

    /// Opens subgraphs `depth` levels down, while there is `room` for their nodes.
    fn within(wiring: &Wiring, prefix: &str, depth: usize, room: &mut usize) -> Self {
        let mark = |caption: &str, kind| Node {
            path: String::new(),
            caption: caption.to_owned(),
            kind,
            inside: None,
        };
        let mut nodes = vec![mark("START", Kind::Terminal), mark("END", Kind::Terminal)];
        for node in wiring.nodes {
            let path = format!("{prefix}{}", one_line(node.name));
            let inside = node.subgraph.filter(|_| depth > 0).and_then(|child| {
                *room = room.checked_sub(child.nodes.len())?;
                Some(Self::within(child, &format!("{path}/"), depth - 1, room))
            });
            nodes.push(Node::new(node, path, inside));
        }

        let mut picture = Self {
            name: one_line(wiring.name),
            nodes,
            edges: Vec::new(),
        };
        picture.add_exits(START, &wiring.start);
        for (id, node) in wiring.nodes.iter().enumerate() {
            picture.add_exits(place(id), &node.exits);
            if let Some(handler) = node.on_error {
                let stroke = Stroke {
                    dashed: true,
                    role: Role::Error,
                };
                let label = "on error".to_owned();
                picture.edges.push(Edge {
                    from: place(id),
                    to: place(handler),
                    label,
                    stroke,
                });
            }
        }
        for join in wiring.joins {
            let gate = picture.nodes.len();
            picture.nodes.push(mark("join", Kind::Join));
            picture.edges.extend(
                join.sources
                    .iter()
                    .map(|&source| Edge::plain(place(source), gate)),
            );
            picture.edges.extend(
                join.targets
                    .iter()
                    .map(|&target| Edge::new(gate, target, None)),
            );
        }
        picture
    }

    fn add_exits(&mut self, from: usize, exits: &Exits) {
        self.edges.extend(
            exits
                .fixed
                .iter()
                .map(|&target| Edge::new(from, target, None)),
        );
        // Arms with one target share an edge, since their labels side by side would read as one.
        let mut arms: Vec<(Target, String)> = Vec::new();
        for arm in exits.arms {
            // A lone underscore is easily taken for a piece of the line.
            let label = if arm.label == "_" {
                "_ (else)"
            } else {
                arm.label
            };
            // An arm that leads nowhere finishes its branch, and still needs an edge to carry its label.
            let targets = if arm.targets.is_empty() {
                &[Target::End]
            } else {
                arm.targets
            };
            for &target in targets {
                match arms.iter_mut().find(|(earlier, _)| *earlier == target) {
                    Some((_, labels)) => *labels = format!("{labels}, {label}"),
                    None => arms.push((target, label.into())),
                }
            }
        }
        self.edges.extend(
            arms.iter()
                .map(|(target, label)| Edge::new(from, *target, Some(label))),
        );
    }
}

impl Node {
    fn new(node: &NodeWiring, path: String, inside: Option<Picture>) -> Self {
        let notes = [
            (node.subgraph.is_some() && inside.is_none(), "subgraph"),
            (node.defer, "deferred"),
            (node.pause_before, "pause before"),
            (node.pause_after, "pause after"),
        ];
        let notes: Vec<_> = notes
            .into_iter()
            .filter_map(|(holds, note)| holds.then_some(note))
            .collect();
        let name = one_line(node.name);
        let caption = if notes.is_empty() {
            name
        } else {
            format!("{name} ({})", notes.join(", "))
        };
        let kind = match (node.subgraph, node.defer) {
            (Some(_), _) => Kind::Subgraph,
            (None, true) => Kind::Deferred,
            (None, false) => Kind::Task,
        };
        Self {
            path,
            caption,
            kind,
            inside,
        }
    }
}

impl Edge {
    fn plain(from: usize, to: usize) -> Self {
        Self {
            from,
            to,
            label: String::new(),
            stroke: Stroke::default(),
        }
    }

    fn new(from: usize, target: Target, arm: Option<&str>) -> Self {
        let (to, role) = match target {
            Target::Node(node) => (place(node), Role::Plain),
            Target::Send { worker, .. } => (place(worker), Role::Send),
            Target::End => (END, Role::Plain),
        };
        let label = match (arm.map(one_line), role) {
            (Some(arm), Role::Send) => format!("{arm} (send)"),
            (None, Role::Send) => "send".to_owned(),
            (arm, _) => arm.unwrap_or_default(),
        };
        Self {
            from,
            to,
            label,
            stroke: Stroke {
                dashed: arm.is_some(),
                role,
            },
        }
    }
}

fn place(node: NodeId) -> usize {
    FIRST_NODE + node
}

/// Joins lines with a space, and spells out the characters that steer a terminal, reorder the text around
/// them or are not allowed in XML.
fn one_line(text: &str) -> String {
    let lines: Vec<_> = text.lines().map(|line| line.trim_matches(' ')).collect();
    let mut shown = String::new();
    for c in lines.join(" ").chars() {
        let reorders = matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if c.is_control() || reorders || matches!(c, '\u{fffe}' | '\u{ffff}') {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}
