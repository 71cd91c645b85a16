//! Finds the parts of a graph that could never run, or never stop.

use super::analysis::{Analysis, UnsatisfiableJoin};
use super::model::{Graph, Target};
use crate::report::{Report, listed};

pub(super) fn flow(graph: &mut Graph, report: &mut Report) -> Analysis {
    let mut analysis = graph.flow().analyse();
    if !graph.header.is_complete {
        graph
            .nodes
            .iter_mut()
            .for_each(|node| node.has_error = true);
        analysis.together.clear();
        return analysis;
    }
    let was_sound = graph
        .nodes
        .iter()
        .all(|node| !node.has_error || node.declared.is_none());
    unreached(graph, &analysis.unreached, report);
    dead_ends(graph, report);
    // With edges missing or dropped, these could be consequences and not mistakes.
    if was_sound {
        analysis
            .unsatisfiable_joins
            .iter()
            .for_each(|unsatisfiable| report_unsatisfiable_join(graph, unsatisfiable, report));
    }
    analysis
        .infinite_loops
        .iter()
        .for_each(|nodes| report_infinite_loop(graph, nodes, report));
    analysis
}

fn in_written_order(graph: &Graph, nodes: impl IntoIterator<Item = usize>) -> Vec<usize> {
    let mut nodes: Vec<usize> = nodes.into_iter().collect();
    nodes.sort_by_key(|&node| graph.nodes[node].declared);
    nodes
}

/// Reports only the first node of each unreachable part, since one edge mends it all.
fn unreached(graph: &mut Graph, unreached: &[usize], report: &mut Report) {
    let mut has_way_in = vec![false; graph.nodes.len()];
    unreached
        .iter()
        .flat_map(|&node| graph.successors(node))
        .for_each(|next| has_way_in[next] = true);
    let mut candidates = in_written_order(graph, unreached.iter().copied());
    candidates.sort_by_key(|&node| (!graph.nodes[node].has_error, has_way_in[node]));

    let mut explained = vec![false; graph.nodes.len()];
    if graph.start.is_empty() {
        let first = candidates
            .first()
            .map_or("first_node", |&node| &graph.nodes[node].name);
        let problem = format!("graph `{}` has no edge from `START`", graph.header.name);
        report.add(
            graph.header.name.span(),
            problem,
            format!("say where it begins: `START -> {first};`"),
        );
        explained.fill(true);
    }
    for root in candidates {
        let node = &graph.nodes[root];
        if !explained[root] && !node.has_error {
            let help = format!(
                "add an edge to it, such as `START -> {};`, or remove it",
                node.ident
            );
            report.add(
                node.ident.span(),
                format!("nothing reaches node `{}`", node.name),
                help,
            );
            graph.nodes[root].has_error = true;
        }
        let mut stack = vec![root];
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut explained[node], true) {
                stack.extend(graph.successors(node));
            }
        }
    }
}

fn dead_ends(graph: &mut Graph, report: &mut Report) {
    for node in in_written_order(graph, 0..graph.nodes.len()) {
        let node = &mut graph.nodes[node];
        if node.exits.is_empty() && !std::mem::replace(&mut node.has_error, true) {
            let help = format!("if the branch ends there, say so: `{} -> END;`", node.ident);
            report.add(
                node.ident.span(),
                format!("node `{}` has no way out", node.name),
                help,
            );
        }
    }
}

fn report_unsatisfiable_join(
    graph: &Graph,
    unsatisfiable: &UnsatisfiableJoin,
    report: &mut Report,
) {
    let join = &graph.joins[unsatisfiable.join];
    let reason = match unsatisfiable.apart {
        Some((one, other)) => format!(
            "no run reaches both {}",
            listed(&graph.names(&[one, other]), "and")
        ),
        None => format!(
            "no run reaches all of {}",
            listed(&graph.names(&join.sources), "and")
        ),
    };
    let target = match join.targets.first() {
        Some(Target::Node(node)) => &graph.nodes[*node].name,
        _ => "END",
    };
    let edges: Vec<String> = graph
        .names(&join.sources)
        .iter()
        .map(|source| format!("{source} -> {target};"))
        .collect();
    let help = format!(
        "to go on after any one of them, write separate edges: `{}`",
        edges.join(" ")
    );
    report.add(
        join.span,
        format!("this join can never fill: {reason}"),
        help,
    );
}

fn report_infinite_loop(graph: &Graph, nodes: &[usize], report: &mut Report) {
    let Some(&first) = in_written_order(graph, nodes.iter().copied()).first() else {
        return;
    };
    let mut cycle = nodes.to_vec();
    cycle.rotate_left(nodes.iter().position(|&node| node == first).unwrap_or(0));
    cycle.push(first);
    let is_cycle = cycle
        .windows(2)
        .all(|pair| graph.successors(pair[0]).any(|next| next == pair[1]));
    let shown = match is_cycle {
        true => format!("`{}`", graph.names(&cycle).join(" -> ")),
        false => format!("through {}", listed(&graph.names(nodes), "and")),
    };
    let help = "every way through it leads back in; give one of its nodes a `match` with an arm that only leaves";
    report.add(
        graph.nodes[first].ident.span(),
        format!("the loop {shown} has no exit"),
        help,
    );
}
