//! Large graphs are drawn, and those past the limits still say what they hold.

use graph_runtime::__private::wiring::{Exits, NodeWiring, Target, Wiring};
use graph_runtime::Diagram;

use crate::svg_texts;
use crate::wirings::{exits, node, to, wiring};

/// `exits` is given each node's position and the next node, or `END` after the last.
fn numbered(len: usize, exits: impl Fn(usize, Target) -> Exits) -> Diagram {
    let next = |id| {
        if id + 1 < len {
            Target::Node(id + 1)
        } else {
            Target::End
        }
    };
    Diagram::new(wiring(
        (0..len)
            .map(|id| node(format!("node{id}"), exits(id, next(id))))
            .collect(),
        Vec::new(),
    ))
}

fn subgraph(name: &str, next: Target, child: &'static Wiring) -> NodeWiring {
    NodeWiring {
        subgraph: Some(child),
        ..node(name, to(next))
    }
}

#[test]
fn two_hundred_nodes_that_can_each_stop_early_are_laid_out() {
    let arms = |_, next| {
        exits(
            Vec::new(),
            vec![
                ("go".into(), vec![next]),
                ("stop".into(), vec![Target::End]),
            ],
        )
    };
    let text = numbered(200, arms).text();
    assert_eq!(
        ["│ node", "go", "stop"].map(|word| text.matches(word).count()),
        [200; 3]
    );
}

#[test]
fn a_long_chain_does_not_overflow_the_stack() {
    assert_eq!(
        numbered(5000, |_, next| to(next))
            .text()
            .matches("│ node")
            .count(),
        5000
    );
}

#[test]
fn a_tangle_is_listed_edge_by_edge() {
    let everywhere = |id, _| {
        exits(
            Vec::new(),
            vec![(format!("arm{id}"), (0..70).map(Target::Node).collect())],
        )
    };
    let diagram = numbered(70, everywhere);
    let text = diagram.text();
    let lines: Vec<_> = text.lines().collect();
    assert_eq!(
        lines[..3],
        [
            "Made is too tangled to lay out. Its edges:",
            "START ──▶ node0",
            "node0 ┄┄ arm0 ┄┄▶ node0"
        ]
    );
    assert_eq!(lines.len(), 2 + 70 * 70);
    assert_eq!(svg_texts(&diagram.svg()), lines);
}

#[test]
fn opening_stops_at_32_levels() {
    let leaf = wiring(vec![node("leaf", to(Target::End))], Vec::new());
    let deep = (0..40).fold(leaf, |child, _| {
        wiring(vec![subgraph("level", Target::End, child)], Vec::new())
    });
    let text = Diagram::new(deep).open_subgraphs().text();
    assert_eq!(
        (
            text.matches("═ level ═").count(),
            text.matches("level (subgraph)").count()
        ),
        (32, 1)
    );
}

#[test]
fn opening_stops_at_5000_nodes() {
    let leaf = wiring(vec![node("leaf", to(Target::End))], Vec::new());
    let twice = |child, _| {
        wiring(
            vec![
                subgraph("half", Target::Node(1), child),
                subgraph("half", Target::End, child),
            ],
            Vec::new(),
        )
    };
    let mermaid = Diagram::new((0..30).fold(leaf, twice))
        .open_subgraphs()
        .mermaid();
    assert!(
        (4999..=5000)
            .contains(&(mermaid.matches("half").count() + mermaid.matches("leaf").count()))
    );
    assert!(mermaid.contains("half (subgraph)"));
}
