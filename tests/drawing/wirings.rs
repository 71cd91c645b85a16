//! Wirings made at run time, for shapes that are too many or too large to write as `graph!` blocks.

use fastrand::Rng;
use graph_runtime::__private::wiring::{Arm, Exits, Join, NodeWiring, Target, Wiring};

pub fn exits(fixed: Vec<Target>, arms: Vec<(String, Vec<Target>)>) -> Exits {
    let arms: Vec<_> = arms
        .into_iter()
        .map(|(label, targets)| Arm {
            label: label.leak(),
            targets: targets.leak(),
        })
        .collect();
    Exits {
        fixed: fixed.leak(),
        arms: arms.leak(),
        joins: &[],
        has_sends: false,
        passes_empty_to: &[],
    }
}

pub fn to(target: Target) -> Exits {
    exits(vec![target], Vec::new())
}

pub fn node(name: impl Into<String>, exits: Exits) -> NodeWiring {
    NodeWiring {
        name: name.into().leak(),
        aliases: &[],
        exits,
        on_error: None,
        defer: false,
        waits_for: &[],
        pause_before: false,
        pause_after: false,
        subgraph: None,
    }
}

/// A graph that starts at its first node.
pub fn wiring(nodes: Vec<NodeWiring>, joins: Vec<Join>) -> &'static Wiring {
    Box::leak(Box::new(Wiring {
        name: "Made",
        nodes: nodes.leak(),
        start: to(Target::Node(0)),
        joins: joins.leak(),
    }))
}

/// A graph with any edges at all, even those that `graph!` refuses. Its names and labels all differ, and
/// are added to `words`.
pub fn random(rng: &mut Rng, len: usize, depth: u32, words: &mut Vec<String>) -> &'static Wiring {
    let mut nodes = Vec::new();
    for _ in 0..len {
        let exits = match rng.bool() {
            true => exits(targets(rng, len), Vec::new()),
            false => exits(
                Vec::new(),
                (0..rng.u8(1..4))
                    .map(|_| (word(rng, words), targets(rng, len)))
                    .collect(),
            ),
        };
        let mut node = node(word(rng, words), exits);
        node.on_error = (rng.u8(..8) == 0).then(|| rng.usize(..len));
        node.defer = rng.u8(..8) == 0;
        if depth > 0 && rng.u8(..6) == 0 {
            let len = rng.usize(1..5);
            node.subgraph = Some(random(rng, len, depth - 1, words));
        }
        nodes.push(node);
    }
    let joins = (0..rng.u8(..3)).map(|_| Join {
        sources: vec![rng.usize(..len), rng.usize(..len)].leak(),
        targets: vec![Target::Node(rng.usize(..len))].leak(),
    });
    wiring(nodes, joins.collect())
}

fn targets(rng: &mut Rng, len: usize) -> Vec<Target> {
    let count = [0, 1, 1, 1, 1, 1, 2, 3][rng.usize(..8)];
    let target = |_| match rng.u8(..8) {
        0 => Target::End,
        1 => Target::Send {
            worker: rng.usize(..len),
            sender: 0,
        },
        _ => Target::Node(rng.usize(..len)),
    };
    (0..count).map(target).collect()
}

fn word(rng: &mut Rng, words: &mut Vec<String>) -> String {
    let word = format!(
        "w{}{}",
        words.len(),
        ["x", "é", "审核", "quite_a_long_name"][rng.usize(..4)]
    );
    words.push(word.clone());
    word
}
