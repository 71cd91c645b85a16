//! Writes a case as a user would: a function for each node, and a `graph!` block.

use super::case::{Case, Node};

/// A module that declares the graph `Case`. `writes` gives the plain keys that a node sets.
pub fn module(case: &Case, writes: impl Fn(&Node) -> Vec<String>) -> String {
    let mut functions = String::new();
    let mut statements = Vec::new();
    for (index, node) in case.nodes.iter().enumerate() {
        let name = &node.name;
        functions += &function(case, node, index, &writes(node));
        statements.push(format!(
            "{}node {name};",
            if node.defer { "#[defer] " } else { "" }
        ));
        if let Some(worker) = case.sends.get(name) {
            statements.push(format!(
                "{name} -> send(|state| payloads(state, {index})) -> {worker};"
            ));
        }
        if let Some(route) = case.routes.get(name) {
            let count = route.arms.len();
            let router = match &*route.by {
                "router" => format!("|state| digest(state, {index}) % {count}"),
                _ => String::new(),
            };
            let arms = route.arms.iter().enumerate().map(|(at, targets)| {
                let pattern = if at + 1 < count {
                    at.to_string()
                } else {
                    "_".into()
                };
                format!("{pattern} => [{}],", targets.join(", "))
            });
            statements.push(format!(
                "{name} -> match {router} {{ {} }};",
                arms.collect::<String>()
            ));
        }
    }
    statements.extend(
        case.edges
            .iter()
            .map(|(from, to)| format!("{from} -> {to};")),
    );
    statements.extend(
        case.joins
            .iter()
            .map(|join| format!("[{}] -> {};", join.from.join(", "), join.to)),
    );
    let statements = statements.join("\n    ");
    format!(
        "use super::state::*;\nuse graph_runtime::prelude::*;\n\n{functions}\
         graph! {{ pub Case<Tally, Finished> {{\n    {statements}\n}} }}\n"
    )
}

fn function(case: &Case, node: &Node, index: usize, writes: &[String]) -> String {
    let (parameter, value) = match node.worker {
        true => ("payload: i64, _: &Tally", format!("mix(payload, {index})")),
        false => ("state: &Tally", format!("digest(state, {index})")),
    };
    let setters: String = writes.iter().map(|key| format!(".{key}(value)")).collect();
    let mut returns = format!("Update![Tally: log, total, {}]", writes.join(", "));
    let mut result = format!("Tally::update(){setters}.and(finish(value, cx))");
    if let Some(route) = case
        .routes
        .get(&node.name)
        .filter(|route| route.by == "node")
    {
        (returns, result) = (
            format!("({returns}, i64)"),
            format!("({result}, value % {})", route.arms.len()),
        );
    }
    let signature = format!("fn {}({parameter}, cx: &Context<Finished>)", node.name);
    match node.asks {
        true => format!(
            "async {signature} -> Result<{returns}> {{\n    let value = ask({value}, cx).await?;\n    Ok({result})\n}}\n\n"
        ),
        false => {
            format!("{signature} -> {returns} {{\n    let value = {value};\n    {result}\n}}\n\n")
        }
    }
}

/// Declares one of this folder's files as a module of a generated crate.
pub fn shared(module: &str) -> String {
    let path = format!(
        "{}/tests/conformance/{module}.rs",
        env!("CARGO_MANIFEST_DIR")
    );
    format!("#[path = {path:?}]\nmod {module};\n")
}
