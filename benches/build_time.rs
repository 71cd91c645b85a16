//! How long `cargo check` takes after an edit to a large graph: 200 nodes and 50 keys, in parallel loops.

#[path = "../tests/support/scratch.rs"]
mod scratch;

use scratch::{Scratch, succeed};
use std::time::Instant;

const BRANCHES: usize = 10;
const NODES_PER_BRANCH: usize = 20;
const NODES_PER_LOOP: usize = 5;
const KEYS_PER_BRANCH: usize = 4;
const SHARED_KEYS: usize = 10;
const ROUNDS: usize = 5;

fn main() {
    let project = Scratch::new("build-time");
    project.package(".", "build-time", "");
    let check = |source: String| {
        project.write("src/lib.rs", source);
        let start = Instant::now();
        succeed(&mut project.cargo("check"));
        start.elapsed().as_secs_f64()
    };
    let median = |source: fn(usize) -> String| {
        check(source(0));
        let mut seconds: Vec<f64> = (1..=ROUNDS).map(|round| check(source(round))).collect();
        seconds.sort_by(f64::total_cmp);
        seconds[ROUNDS / 2]
    };
    let (node_edit, graph_edit) = (
        median(|round| program(round, 0)),
        median(|round| program(0, round)),
    );
    let (nodes, keys) = (
        BRANCHES * NODES_PER_BRANCH,
        BRANCHES * KEYS_PER_BRANCH + SHARED_KEYS,
    );
    println!(
        "{{\"workload\": \"build_time\", \"nodes\": {nodes}, \"keys\": {keys}, \
         \"check_after_node_edit_s\": {node_edit:.2}, \"check_after_graph_edit_s\": {graph_edit:.2}}}"
    );
}

/// Each branch is a row of retry loops over plain keys of its own, and all meet in a join.
/// An edit adds lines at the top too, so that everything below has moved.
fn program(node_edit: usize, graph_edit: usize) -> String {
    let (mut keys, mut functions, mut statements) = (String::new(), String::new(), String::new());
    for key in 0..SHARED_KEYS {
        keys += &format!("    #[reducer(append)]\n    shared{key}: Vec<String>,\n");
    }
    let mut lasts = Vec::new();
    for branch in 0..BRANCHES {
        for key in 0..KEYS_PER_BRANCH {
            keys += &format!("    own{branch}_{key}: usize,\n");
        }
        let node = |at: usize| format!("node{branch}_{at}");
        statements += &format!("    START -> {};\n", node(0));
        for at in 0..NODES_PER_BRANCH {
            let (name, next) = (node(at), node(at + 1));
            let (own, shared) = (
                format!("own{branch}_{}", at % KEYS_PER_BRANCH),
                at % SHARED_KEYS,
            );
            let added = if (branch, at) == (0, 0) { node_edit } else { 1 };
            let returns = format!("Update![Big: {own}, shared{shared}]");
            let update =
                format!("Big::update().{own}(big.{own} + {added}).shared{shared}([\"done\"])");
            functions += &match at % 2 {
                0 => format!(
                    "async fn {name}(big: &Big, _: &Context) -> Result<{returns}> {{ Ok({update}) }}\n"
                ),
                _ => format!("fn {name}(big: &Big) -> {returns} {{ {update} }}\n"),
            };
            statements += &format!("    node {name};\n");
            if at + 1 == NODES_PER_BRANCH {
                lasts.push(name);
            } else if (at + 1) % NODES_PER_LOOP == 0 {
                let back = node(at + 1 - NODES_PER_LOOP);
                statements += &format!(
                    "    {name} -> match |big| big.{own} > 3 {{ true => {next}, false => {back} }};\n"
                );
            } else {
                statements += &format!("    {name} -> {next};\n");
            }
        }
    }
    let (moved, lasts) = ("\n".repeat(node_edit + graph_edit), lasts.join(", "));
    format!(
        "{moved}use graph_runtime::prelude::*;\n\n#[derive(State, Clone, Default)]\npub struct Big {{\n{keys}}}\n\n\
         {functions}\ngraph! {{ pub Large<Big> {{\n{statements}    node finish{graph_edit} = pass;\n    \
         [{lasts}] -> finish{graph_edit} -> END;\n}} }}\n"
    )
}
