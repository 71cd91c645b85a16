//! Typical graphs look as they do in `expected/`. Run with `DRAWINGS=overwrite` to redraw those files.

use graph_runtime::prelude::*;

#[derive(State, Clone, Default)]
struct Any {
    number: u8,
}

graph! { Chat<Any> {
    node chatbot = pass, tools = pass;
    START -> chatbot -> match |any| any.number > 0 { true => tools, false => END };
    tools -> chatbot;
} }

graph! { Failures<Any> { node find = pass, explain = pass; START -> find -> explain -> END; } }

graph! { Summary<Any> { node count = pass, summarize = pass; START -> count -> summarize -> END; } }

graph! { Logs<Any> {
    node clean = pass, failures = graph Failures, summary = graph Summary, report = pass;
    START -> clean -> [failures, summary] -> report -> END;
} }

fn search(_: u8) {}

graph! { Research<Any> {
    node plan = pass, ask = graph Chat, check = graph Chat;
    #[defer]
    node gather = pass;
    #[pause_before]
    node recover = pass;
    #[on_error(recover)]
    node search;
    START -> plan -> match |any| any.number {
        0 => plan,
        1 => ask,
        2..=3 | 5 => ask,
        n if n > u8::MAX / 2 => send(|_| [1, 2]) -> search,
        _ => END,
    };
    ask -> gather -> check -> END;
    search -> gather;
    recover -> END;
} }

#[track_caller]
fn looks_like(file: &str, drawn: &str) {
    let path = format!(
        "{}/tests/drawing/expected/{file}",
        env!("CARGO_MANIFEST_DIR")
    );
    let drawn = format!("{}\n", drawn.trim_end());
    if std::env::var("DRAWINGS").is_ok_and(|mode| mode == "overwrite") {
        std::fs::write(&path, &drawn).unwrap();
    }
    assert!(
        std::fs::read_to_string(path).unwrap() == drawn,
        "{file} is now:\n{drawn}"
    );
}

#[test]
fn a_loop_shows_both_ways_and_displays_as_text() {
    looks_like("chat.txt", &Chat::diagram().text());
    assert_eq!(Chat::diagram().to_string(), Chat::diagram().text());
}

#[test]
fn subgraphs_are_marked_until_they_are_opened() {
    looks_like("logs_closed.txt", &Logs::diagram().text());
    looks_like("logs_open.txt", &Logs::diagram().open_subgraphs().text());
}

#[test]
fn each_format_shows_sends_errors_repeated_arms_and_a_child_used_twice() {
    let diagram = Research::diagram().open_subgraphs();
    looks_like("research.txt", &diagram.text());
    looks_like("research.mmd", &diagram.mermaid());
    looks_like("research.dot", &diagram.dot());
    looks_like("research.svg", &diagram.svg());
}

#[test]
fn an_svg_names_each_node_by_its_path() {
    let svg = Logs::diagram().open_subgraphs().svg();
    let document = roxmltree::Document::parse(&svg).unwrap();
    let nodes = document
        .descendants()
        .filter(|group| group.attribute("class") == Some("node"));
    let mut paths: Vec<_> = nodes
        .map(|group| group.attribute("data-node").unwrap())
        .collect();
    paths.sort_unstable();
    assert_eq!(
        paths,
        [
            "clean",
            "failures/explain",
            "failures/find",
            "report",
            "summary/count",
            "summary/summarize"
        ]
    );
}
