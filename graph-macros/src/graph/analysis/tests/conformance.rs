//! The analysis agrees with the graphs recorded from LangGraph.

use std::path::Path;

use serde_json::Value;

use crate::graph::analysis::{Exits, Flow, Join, Node, Target};

struct Case {
    name: String,
    flow: Flow,
    together: Vec<(usize, usize)>,
}

fn cases() -> Vec<Case> {
    let file = std::env::var("CONFORMANCE_CASES")
        .unwrap_or_else(|_| "tests/conformance/cases.jsonl".into());
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(file);
    let text = std::fs::read_to_string(&path)
        .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    let cases: Vec<Case> = lines
        .map(|line| read_case(&serde_json::from_str(line).unwrap()))
        .collect();
    assert!(!cases.is_empty(), "{} holds no case", path.display());
    cases
}

fn read_case(case: &Value) -> Case {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let declared = list(&case["nodes"]);
    let index = |name: &Value| {
        declared
            .iter()
            .position(|node| node["name"] == *name)
            .unwrap()
    };
    let target = |name: &Value| {
        if name == "END" {
            Target::End
        } else {
            Target::Node(index(name))
        }
    };
    let edges = list(&case["edges"]);
    let exits = |name: &str| {
        let fixed = edges
            .iter()
            .filter(|edge| edge[0] == name)
            .map(|edge| target(&edge[1]));
        let send = case["sends"]
            .get(name)
            .map(|worker| Target::Send(index(worker)));
        let arms = case["routes"]
            .get(name)
            .map(|route| list(&route["arms"]))
            .unwrap_or_default();
        let arms = arms
            .iter()
            .map(|arm| list(arm).iter().map(target).collect())
            .collect();
        Exits {
            fixed: fixed.chain(send).collect(),
            arms,
            each: false,
        }
    };
    let node = |node: &Value| Node {
        exits: exits(node["name"].as_str().unwrap()),
        defer: node["defer"] == true,
        on_error: None,
    };
    let join = |join: &Value| Join {
        sources: list(&join["from"]).iter().map(index).collect(),
        targets: vec![target(&join["to"])],
    };
    let mut together: Vec<(usize, usize)> = (list(&case["together"]).iter())
        .map(|pair| (index(&pair[0]), index(&pair[1])))
        .filter(|(one, other)| one != other)
        .map(|(one, other)| (one.min(other), one.max(other)))
        .collect();
    together.sort_unstable();
    let nodes = declared.iter().map(node).collect();
    let flow = Flow {
        start: exits("START"),
        nodes,
        joins: list(&case["joins"]).iter().map(join).collect(),
    };
    Case {
        name: case["name"].to_string(),
        flow,
        together,
    }
}

#[test]
fn recorded_graphs_have_exactly_the_recorded_pairs_and_no_mistakes() {
    for Case {
        name,
        flow,
        together,
    } in cases()
    {
        let analysis = flow.analyse();
        assert!(analysis.exact, "{name}");
        assert_eq!(analysis.pairs(), together, "{name}");
        assert!(analysis.has_no_mistakes(), "{name}: {analysis:?}");
    }
}

#[test]
fn the_over_approximation_misses_no_recorded_pair_and_finds_no_mistake() {
    for Case {
        name,
        flow,
        together,
    } in cases()
    {
        let analysis = flow.analyse_with_budget(0);
        let pairs = analysis.pairs();
        assert!(together.iter().all(|pair| pairs.contains(pair)), "{name}");
        assert!(analysis.has_no_mistakes(), "{name}: {analysis:?}");
    }
}
