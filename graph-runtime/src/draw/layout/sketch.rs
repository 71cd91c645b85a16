//! A picture as sized blocks, and links that all point down the page.

use super::{Form, Scene, columns};
use crate::draw::picture::{END, Edge, Kind, Node, Picture, START, Stroke};

/// The reach of a point on the frame, which stands for a whole side of it.
const ANYWHERE: i32 = i32::MAX / 2;

pub(super) struct Sketch<'a> {
    /// The picture's nodes, and then a label for each edge from a node to itself. Such an edge is two
    /// links: down to one end of its label, and back from the other.
    pub(super) blocks: Vec<Block<'a>>,
    pub(super) links: Vec<Link<'a>>,
    /// Pairs of blocks, the first of which must be above the second although no link says so.
    pub(super) above: Vec<(usize, usize)>,
}

pub(super) struct Block<'a> {
    /// `None` for a point on the surrounding frame.
    pub(super) form: Option<Form>,
    pub(super) text: &'a str,
    pub(super) path: &'a str,
    /// The number of columns on each side of the middle.
    pub(super) half: i32,
    /// How far from the middle a link may attach.
    pub(super) reach: i32,
    pub(super) height: i32,
    pub(super) inside: Option<Scene>,
}

pub(super) struct Link<'a> {
    pub(super) upper: usize,
    pub(super) lower: usize,
    /// Whether the edge closes a loop, and so runs from `lower` to `upper`.
    pub(super) back: bool,
    pub(super) label: &'a str,
    pub(super) stroke: Stroke,
}

impl<'a> Sketch<'a> {
    pub(super) fn new(picture: &'a Picture, insides: Vec<Option<Scene>>, framed: bool) -> Self {
        let mut blocks: Vec<_> = picture
            .nodes
            .iter()
            .zip(insides)
            .map(|(node, inside)| Block::new(node, inside))
            .collect();
        if framed {
            for terminal in [START, END] {
                blocks[terminal] = Block {
                    reach: ANYWHERE,
                    ..Block::word(None, "")
                };
            }
        }

        let mut links = Vec::new();
        for (
            &Edge {
                from,
                to,
                ref label,
                stroke,
            },
            back,
        ) in picture.edges.iter().zip(closes_loop(picture))
        {
            if from == to {
                let lower = blocks.len();
                let turn = Block::word(Some(Form::Label), label);
                blocks.push(Block {
                    half: turn.half + 2,
                    ..turn
                });
                links.extend([false, true].map(|back| Link {
                    upper: from,
                    lower,
                    back,
                    label: "",
                    stroke,
                }));
            } else {
                let (upper, lower) = if back { (to, from) } else { (from, to) };
                links.push(Link {
                    upper,
                    lower,
                    back,
                    label,
                    stroke,
                });
            }
        }

        let mut entered = vec![false; blocks.len()];
        let mut left = vec![false; blocks.len()];
        for link in &links {
            (entered[link.lower], left[link.upper]) = (true, true);
            if link.back {
                blocks[link.upper].make_room_for_a_loop();
                blocks[link.lower].make_room_for_a_loop();
            }
        }
        let mut above: Vec<_> = (END..blocks.len())
            .filter(|&id| !entered[id])
            .map(|id| (START, id))
            .collect();
        if framed {
            above.extend(
                (END + 1..blocks.len())
                    .filter(|&id| !left[id])
                    .map(|id| (id, END)),
            );
        }
        Self {
            blocks,
            links,
            above,
        }
    }
}

impl<'a> Block<'a> {
    fn new(node: &'a Node, inside: Option<Scene>) -> Self {
        let word = Self::word(Some(Form::Node(node.kind)), &node.caption);
        let (form, half, height) = match (&inside, node.kind) {
            (Some(inside), _) => (
                Some(Form::Frame),
                (word.half + 3).max(inside.width / 2 + 2),
                inside.height,
            ),
            (None, Kind::Terminal | Kind::Join) => return word,
            (None, _) => (word.form, word.half + 2, 3),
        };
        Self {
            form,
            text: word.text,
            path: &node.path,
            half,
            reach: half - 1,
            height,
            inside,
        }
    }

    fn word(form: Option<Form>, text: &'a str) -> Self {
        Self {
            form,
            text,
            path: "",
            half: columns(text) / 2,
            reach: 0,
            height: 1,
            inside: None,
        }
    }

    /// A loop attaches two columns or more from the other links.
    fn make_room_for_a_loop(&mut self) {
        let corner = i32::from(self.height > 1);
        self.half = self.half.max(2 + corner);
        self.reach = self.half - corner;
    }
}

/// For each edge, whether it leads back to a node on the way from `START` to it.
fn closes_loop(picture: &Picture) -> Vec<bool> {
    #[derive(Clone, Copy, PartialEq)]
    enum Visit {
        NotYet,
        OnTheWay,
        Done,
    }
    // Last first, since they are popped.
    let mut exits = vec![Vec::new(); picture.nodes.len()];
    picture
        .edges
        .iter()
        .enumerate()
        .rev()
        .for_each(|(id, edge)| exits[edge.from].push((id, edge.to)));

    let mut closes = vec![false; picture.edges.len()];
    let mut visits = vec![Visit::NotYet; picture.nodes.len()];
    for root in 0..picture.nodes.len() {
        let mut way = vec![root];
        while let Some(&node) = way.last() {
            visits[node] = Visit::OnTheWay;
            match exits[node].pop() {
                Some((_, next)) if visits[next] == Visit::NotYet => way.push(next),
                Some((edge, next)) => closes[edge] = visits[next] == Visit::OnTheWay,
                None => {
                    visits[node] = Visit::Done;
                    way.pop();
                }
            }
        }
    }
    closes
}
