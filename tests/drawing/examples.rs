//! Typical graphs look as they do in `expected/`. Run with `DRAWINGS=overwrite` to redraw those files.

use graph_runtime::__private::wiring::Target::{End, Node, Send};
use graph_runtime::__private::wiring::{Exits, Join, NodeWiring, Target, Wiring};
use graph_runtime::Diagram;

use crate::wirings::{exits, node, to, wiring};

fn arms(arms: &[(&str, Target)]) -> Exits {
    exits(Vec::new(), arms.iter().map(|&(label, target)| (label.into(), vec![target])).collect())
}

fn subgraph(name: &str, exits: Exits, child: &'static Wiring) -> NodeWiring {
    NodeWiring { subgraph: Some(child), ..node(name, exits) }
}

fn chat() -> &'static Wiring {
    wiring(
        vec![node("chatbot", arms(&[("true", Node(1)), ("false", End)])), node("tools", to(Node(0)))],
        Vec::new(),
    )
}

fn logs() -> &'static Wiring {
    let pair = |first, second| wiring(vec![node(first, to(Node(1))), node(second, to(End))], Vec::new());
    let nodes = vec![
        node("clean", exits(vec![Node(1), Node(3)], Vec::new())),
        subgraph("failures", arms(&[]), pair("find", "explain")),
        node("report", to(End)),
        subgraph("summary", arms(&[]), pair("count", "summarize")),
    ];
    wiring(nodes, vec![Join { sources: &[1, 3], targets: &[Node(2)] }])
}

fn research() -> &'static Wiring {
    let send = Send { worker: 5, sender: 0 };
    let nodes = vec![
        node("plan", arms(&[("0", Node(0)), ("1", Node(1)), ("2", Node(1)), ("n if n > 2", send)])),
        subgraph("ask", to(Node(3)), chat()),
        subgraph("check", to(End), chat()),
        NodeWiring { defer: true, ..node("gather", to(Node(2))) },
        NodeWiring { pause_before: true, ..node("recover", to(End)) },
        NodeWiring { on_error: Some(4), ..node("search", to(Node(3))) },
    ];
    wiring(nodes, Vec::new())
}

#[track_caller]
fn looks_like(file: &str, drawn: &str) {
    let path = format!("{}/tests/drawing/expected/{file}", env!("CARGO_MANIFEST_DIR"));
    let drawn = format!("{}\n", drawn.trim_end());
    if std::env::var("DRAWINGS").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write(&path, &drawn).unwrap();
    }
    assert!(std::fs::read_to_string(path).unwrap() == drawn, "{file} is now:\n{drawn}");
}

#[test]
fn a_loop_shows_both_ways_and_displays_as_text() {
    looks_like("chat.txt", &Diagram::new(chat()).text());
    assert_eq!(Diagram::new(chat()).to_string(), Diagram::new(chat()).text());
}

#[test]
fn subgraphs_are_marked_until_they_are_opened() {
    looks_like("logs_closed.txt", &Diagram::new(logs()).text());
    looks_like("logs_open.txt", &Diagram::new(logs()).open_subgraphs().text());
}

#[test]
fn each_format_shows_sends_errors_repeated_arms_and_a_child_used_twice() {
    let diagram = Diagram::new(research()).open_subgraphs();
    looks_like("research.txt", &diagram.text());
    looks_like("research.mmd", &diagram.mermaid());
    looks_like("research.dot", &diagram.dot());
    looks_like("research.svg", &diagram.svg());
}
