//! Layers and columns, from `dugong`'s port of dagre.

use dugong::graphlib::{Graph, GraphOptions};
use dugong::{EdgeLabel, GraphLabel, NodeLabel, WorkControl, WorkError};

use super::columns;
use super::sketch::Sketch;

/// In `dugong`'s units of work, which do not depend on the machine. A chain of 200 nodes takes 90,000, and
/// 7,400,000 if each of them also leads to `END`.
const MAX_WORK: usize = 12_000_000;
/// The least number of columns between two blocks, and between two links.
const BLOCK_GAP: f64 = 2.0;
const LINK_GAP: f64 = 3.0;

/// The work done so far for one picture. Dagre's cost grows much faster than a tangled graph does.
#[derive(Default)]
pub(super) struct Budget {
    spent: usize,
}

impl WorkControl for Budget {
    fn charge(&mut self, units: usize) -> Result<(), WorkError> {
        self.spent = self.spent.saturating_add(units);
        if self.spent <= MAX_WORK {
            Ok(())
        } else {
            Err(WorkError::Interrupted)
        }
    }
}

/// A block, or the place where a link passes through a layer.
#[derive(Clone, Copy)]
pub(super) struct Spot {
    /// Blocks are in the even layers and labels in the odd ones.
    pub(super) layer: usize,
    pub(super) x: i32,
    pub(super) half: i32,
}

/// The way of one link.
pub(super) struct Way {
    /// A spot in each layer between the link's blocks, of which there is at least one.
    pub(super) spots: std::ops::Range<usize>,
    /// The spot that has room for the label.
    pub(super) label: usize,
    /// The columns where the link meets its upper and lower blocks.
    pub(super) ports: [i32; 2],
}

pub(super) struct Layers {
    /// The sketch's blocks come first.
    pub(super) spots: Vec<Spot>,
    /// One for each of the sketch's links.
    pub(super) ways: Vec<Way>,
}

impl Layers {
    pub(super) fn new(sketch: &Sketch<'_>, budget: &mut Budget) -> Option<Self> {
        let mut graph = dagre_graph(sketch);
        dugong::layout_controlled(&mut graph, budget).ok()?;

        let mut spots = Vec::new();
        for (id, block) in sketch.blocks.iter().enumerate() {
            let node = graph.node(&name(id))?;
            spots.push(Spot {
                layer: node.y? as usize,
                x: column(node.x?),
                half: block.half,
            });
        }
        let mut ways = Vec::new();
        for (id, link) in sketch.links.iter().enumerate() {
            let edge = graph.edge(&name(link.upper), &name(link.lower), Some(&name(id)))?;
            let upper = spots[link.upper];
            let lower = spots[link.lower];
            let first = spots.len();
            let mut label = first;
            for (point, layer) in edge.points.iter().skip(1).zip(upper.layer + 1..lower.layer) {
                let mut half = 0;
                if edge.y == Some(point.y) {
                    (label, half) = (spots.len(), columns(link.label) / 2);
                }
                spots.push(Spot {
                    layer,
                    x: column(point.x),
                    half,
                });
            }
            ways.push(Way {
                spots: first..spots.len(),
                label,
                ports: [upper.x, lower.x],
            });
        }
        Some(Self { spots, ways })
    }

    /// The column of a link in the layer next to its upper (0) or lower (1) block.
    pub(super) fn column_near(&self, link: usize, end: usize) -> i32 {
        let spots = &self.ways[link].spots;
        self.spots[if end == 0 { spots.start } else { spots.end - 1 }].x
    }

    pub(super) fn count(&self) -> usize {
        self.spots
            .iter()
            .map(|spot| spot.layer + 1)
            .max()
            .unwrap_or(0)
    }
}

/// Heights are chosen so that the whole part of a block's `y` is its layer: rows are found later.
fn dagre_graph(sketch: &Sketch<'_>) -> Graph<NodeLabel, EdgeLabel, GraphLabel> {
    let mut graph = Graph::new(GraphOptions {
        multigraph: true,
        compound: true,
        directed: true,
    });
    graph.set_graph(GraphLabel {
        nodesep: BLOCK_GAP,
        edgesep: LINK_GAP,
        ranksep: 0.5,
        ..GraphLabel::default()
    });
    let width = |half: i32| f64::from(2 * half + 1);
    for (id, block) in sketch.blocks.iter().enumerate() {
        graph.set_node(
            name(id),
            NodeLabel {
                width: width(block.half),
                height: 1.0,
                ..NodeLabel::default()
            },
        );
    }
    let links = sketch
        .links
        .iter()
        .map(|link| (link.upper, link.lower, link.label));
    let unseen = sketch
        .above
        .iter()
        .map(|&(upper, lower)| (upper, lower, ""));
    for (id, (upper, lower, label)) in links.chain(unseen).enumerate() {
        let edge = EdgeLabel {
            width: width(columns(label) / 2),
            height: 0.5,
            weight: 1.0,
            ..EdgeLabel::default()
        };
        graph.set_edge_named(name(upper), name(lower), Some(name(id)), Some(edge));
    }
    graph
}

/// Not a bare number, which dagre would sort as JavaScript sorts the keys of an object.
fn name(id: usize) -> String {
    format!("n{id}")
}

fn column(x: f64) -> i32 {
    x.floor() as i32
}
