//! A graph's shape, as the SDKs' `get_graph` returns it.

use crate::Definition;
use crate::engine::wiring::{Exits, Target, Wiring};
use serde_json::{Value, json};

const START: &str = "__start__";
const END: &str = "__end__";
/// Subgraphs that are each used twice double the drawing at every level.
const MAX_OPEN_NODES: usize = 5000;

/// Opens subgraphs `xray_depth` levels down. The ids of their nodes begin with their own and a colon.
pub(crate) fn drawing<G: Definition>(xray_depth: usize) -> Value {
    let mut drawing = Drawing {
        nodes: Vec::new(),
        edges: Vec::new(),
        room: MAX_OPEN_NODES,
    };
    drawing.add(G::BLUEPRINT.wiring, "", xray_depth);
    json!({"nodes": drawing.nodes, "edges": drawing.edges})
}

struct Drawing {
    nodes: Vec<Value>,
    edges: Vec<Value>,
    room: usize,
}

/// The ids by which edges enter and leave a node. They differ for an opened subgraph.
struct Doors {
    entry: String,
    exit: String,
}

impl Drawing {
    fn add(&mut self, wiring: &Wiring, prefix: &str, depth: usize) -> Doors {
        self.room = self.room.saturating_sub(wiring.nodes.len());
        let start = self.node(prefix, START, json!({}));
        let mut doors = Vec::new();
        for node in wiring.nodes {
            doors.push(
                match node
                    .subgraph
                    .filter(|child| depth > 0 && child.nodes.len() <= self.room)
                {
                    Some(child) => self.add(child, &format!("{prefix}{}:", node.name), depth - 1),
                    None => {
                        let pauses = [(node.pause_before, "before"), (node.pause_after, "after")];
                        let pauses: Vec<_> = pauses
                            .iter()
                            .filter(|(holds, _)| *holds)
                            .map(|(_, when)| *when)
                            .collect();
                        let mut metadata = json!({});
                        if !pauses.is_empty() {
                            metadata["__interrupt"] = pauses.join(",").into();
                        }
                        if node.defer {
                            metadata["defer"] = true.into();
                        }
                        let id = self.node(prefix, node.name, metadata);
                        Doors {
                            entry: id.clone(),
                            exit: id,
                        }
                    }
                },
            );
        }
        let end = self.node(prefix, END, json!({}));

        let entry = |target: Target| match target {
            Target::Node(node) | Target::Send { worker: node, .. } => &*doors[node].entry,
            Target::End => &end,
        };
        self.exits(&start, &wiring.start, entry);
        for (node, Doors { exit, .. }) in wiring.nodes.iter().zip(&doors) {
            self.exits(exit, &node.exits, entry);
            if let Some(handler) = node.on_error {
                self.edge(exit, &doors[handler].entry, true, Some("on error"));
            }
            for &target in node
                .exits
                .joins
                .iter()
                .flat_map(|&join| wiring.joins[join].targets)
            {
                self.edge(exit, entry(target), false, None);
            }
        }
        Doors {
            entry: start,
            exit: end,
        }
    }

    fn node(&mut self, prefix: &str, name: &str, metadata: Value) -> String {
        let id = format!("{prefix}{name}");
        let mut node = json!({"id": id, "type": "runnable", "data": {"name": id}});
        if metadata != json!({}) {
            node["metadata"] = metadata;
        }
        self.nodes.push(node);
        id
    }

    fn exits<'a>(&mut self, source: &str, exits: &Exits, entry: impl Fn(Target) -> &'a str) {
        for &target in exits.fixed {
            self.edge(
                source,
                entry(target),
                matches!(target, Target::Send { .. }),
                None,
            );
        }
        for arm in exits.arms {
            for &target in if arm.targets.is_empty() {
                &[Target::End]
            } else {
                arm.targets
            } {
                self.edge(source, entry(target), true, Some(arm.label));
            }
        }
    }

    fn edge(&mut self, source: &str, target: &str, conditional: bool, label: Option<&str>) {
        let mut edge = json!({"source": source, "target": target, "conditional": conditional});
        if let Some(label) = label {
            edge["data"] = label.into();
        }
        self.edges.push(edge);
    }
}
