//! Loops with no exit, each narrowed to the nodes that keep it going.

use std::collections::BTreeSet;

use super::coexistence::Coexistence;
use super::rules::Rules;
use super::search::Search;
use super::termination::{Cause, Termination};
use super::{Flow, bits, digraph};

pub(super) fn find(
    flow: &Flow,
    rules: &Rules,
    search: &Search,
    seen: &Coexistence,
) -> Vec<Vec<usize>> {
    let recurring = search.is_complete().then(|| recurring_nodes(rules, search));
    if recurring.as_ref().is_some_and(BTreeSet::is_empty) {
        return Vec::new();
    }
    let edges = flow.edges(|_| true);
    // Structure names a loop most sharply; the search adds those that only timing keeps going.
    let mut candidates = structural_loops(flow, rules, &edges, seen);
    candidates.extend(
        recurring
            .iter()
            .flatten()
            .flat_map(|nodes| driving_loops(flow, nodes)),
    );
    let mut reported = vec![false; rules.nodes];
    let mut loops = Vec::new();
    for members in candidates {
        if members.iter().all(|&node| !reported[node]) {
            members.iter().for_each(|&node| reported[node] = true);
            loops.push(digraph::in_flow_order(&edges, &members));
        }
    }
    loops.sort_unstable();
    loops
}

/// For each group of steps that a run can neither leave nor stop in, the set of nodes that take part.
fn recurring_nodes(rules: &Rules, search: &Search) -> BTreeSet<Vec<u64>> {
    let nodes_in = |steps: Vec<usize>| {
        let mut facts = bits::empty(rules.facts);
        steps
            .into_iter()
            .for_each(|step| bits::unite(&mut facts, search.steps.row(step)));
        let empty_sends = rules.workers.iter().filter(|it| {
            it.empty_send
                .is_some_and(|empty_send| bits::has(&facts, empty_send))
        });
        let tasks = (0..rules.nodes).filter(|&node| bits::has(&facts, node));
        bits::of(
            rules.nodes,
            tasks.chain(empty_sends.map(|worker| worker.node)),
        )
    };
    // A run that has stopped is a step that follows itself, with no node in it.
    let traps = digraph::traps(&search.successors).into_iter().map(nodes_in);
    traps
        .filter(|nodes| nodes.iter().any(|&word| word != 0))
        .collect()
}

/// The cycles among the recurring `nodes` that no other of them feeds.
fn driving_loops(flow: &Flow, nodes: &[u64]) -> Vec<Vec<usize>> {
    let mut edges = flow.edges(|join| join.sources.iter().all(|&source| bits::has(nodes, source)));
    for (from, targets) in edges.iter_mut().enumerate() {
        targets.retain(|&to| bits::has(nodes, from) && bits::has(nodes, to));
    }
    digraph::traps(&digraph::reversed(&edges))
}

/// The loops that can be entered and are infinite by structure, each in ascending order.
fn structural_loops(
    flow: &Flow,
    rules: &Rules,
    edges: &[Vec<usize>],
    seen: &Coexistence,
) -> Vec<Vec<usize>> {
    let termination = Termination::new(rules, edges);
    let mut causes: Vec<Vec<Vec<Cause>>> = (0..rules.nodes)
        .map(|node| termination.causes(node))
        .collect();
    let non_terminating: Vec<bool> = causes.iter().map(|branches| !branches.is_empty()).collect();
    let predecessors = digraph::reversed(edges);
    let mut loops = self_sustaining(&mut causes);
    loops.retain(|members| members.iter().any(|&node| seen.can_hold(node)));
    for members in &mut loops {
        // The nodes on the way to a join may each terminate, yet they belong to the loop.
        let joins = members
            .iter()
            .flat_map(|&node| causes[node].iter().flatten())
            .filter_map(|cause| cause.join);
        let sources: Vec<usize> = joins
            .flat_map(|join| &flow.joins[join].sources)
            .copied()
            .collect();
        let before = bits::of(
            rules.nodes,
            digraph::breadth_first(&predecessors, &sources, |node| !non_terminating[node]),
        );
        let inside = |node| members.binary_search(&node).is_ok() || bits::has(&before, node);
        *members = digraph::breadth_first(edges, members, inside);
        members.sort_unstable();
    }
    loops
}

/// The cycles in which every branch of every node leads back into the cycle. Drops all other causes.
fn self_sustaining(causes: &mut [Vec<Vec<Cause>>]) -> Vec<Vec<usize>> {
    loop {
        let edges: Vec<Vec<usize>> = causes
            .iter()
            .map(|branches| branches.iter().flatten().map(|cause| cause.node).collect())
            .collect();
        let component = digraph::component_of(&edges);
        let mut dropped = false;
        for (node, branches) in causes.iter_mut().enumerate() {
            branches
                .iter_mut()
                .for_each(|branch| branch.retain(|cause| component[cause.node] == component[node]));
            if branches.iter().any(Vec::is_empty) {
                branches.clear();
                dropped = true;
            }
        }
        if !dropped {
            return digraph::cycles(&edges);
        }
    }
}
