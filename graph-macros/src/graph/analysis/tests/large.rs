//! Graphs past the budget: the over-approximation finds their real pairs and no others.

use super::to;
use crate::graph::analysis::Target::{End, Node, Send};
use crate::graph::analysis::{Analysis, Flow};

/// Node 0 fans out to retry loops of `length` nodes, which join at node 1; that may start over.
fn retry_loops(loops: usize, length: usize) -> Flow {
    let mut flow = Flow::starting(2 + loops * length, [Node(0)]);
    let firsts = (0..loops).map(|index| 2 + index * length);
    for first in firsts.clone() {
        let done = first + length - 1;
        flow.chain(&Vec::from_iter(first..done))
            .route(done - 1, to([first, done]));
    }
    flow.edge(0, to(firsts.clone()))
        .join(firsts.map(|first| first + length - 1), 1)
        .route(1, [Node(0), End]);
    flow
}

fn assert_pairs(answer: &Analysis, nodes: usize, expected: impl Fn(usize, usize) -> bool) {
    let pairs = (0..nodes).flat_map(|first| (first + 1..nodes).map(move |second| (first, second)));
    assert!(
        pairs
            .filter(|&(first, second)| expected(first, second))
            .eq(answer.pairs())
    );
    assert!(!answer.exact && answer.has_no_mistakes());
}

#[test]
fn parallel_retry_loops_race_only_with_each_other() {
    for (loops, length) in [(20, 2), (50, 4)] {
        let flow = retry_loops(loops, length);
        let branch = |node| (node - 2) / length;
        let phase = |node| (node - 2) % length % (length - 1);
        let answer = flow.analyse();
        assert_pairs(&answer, flow.nodes.len(), |one, other| {
            one >= 2 && branch(one) != branch(other) && phase(one) == phase(other)
        });
        assert_eq!(answer.trace_to(2, 2 + length).len(), 2);
    }
}

#[test]
fn a_supervisor_of_many_workers_is_exact() {
    let mut flow = Flow::starting(31, [Node(0)]);
    flow.route(0, to(1..31).chain([End]));
    (1..31).for_each(|worker| _ = flow.chain(&[worker, 0]));
    for answer in flow.both_answers() {
        assert!(answer.together.is_empty() && answer.has_no_mistakes());
    }
}

#[test]
fn under_match_each_only_the_workers_race_and_the_way_is_known() {
    let mut flow = Flow::starting(101, [Node(0)]);
    flow.route(0, to(1..101)).nodes[0].exits.each = true;
    (1..101).for_each(|worker| _ = flow.chain(&[worker, 0]));
    let answer = flow.analyse();
    assert_pairs(&answer, 101, |one, _| one > 0);
    assert!(answer.together.iter().all(|pair| pair.step.is_some()));
}

#[test]
fn a_hundred_sent_branches_are_exact() {
    let mut flow = Flow::starting(101, (1..101).map(Send));
    flow.join(1..101, 0);
    let answer = flow.analyse();
    assert!(answer.exact && answer.has_no_mistakes());
    assert_eq!(answer.together.len(), 100 * 99 / 2);
}

#[test]
fn the_arms_of_a_hundred_parallel_branches_exclude_each_other_unless_sent() {
    for sent in [false, true] {
        let routers = (0..100).map(|branch| 1 + 3 * branch);
        let mut flow = Flow::starting(301, routers.clone().map(if sent { Send } else { Node }));
        for router in routers {
            flow.route(router, to([router + 1, router + 2]))
                .chain(&[router + 1, 0])
                .chain(&[router + 2, 0]);
        }
        let branch = |node| (node - 1) / 3;
        let is_router = |node| node % 3 == 1;
        assert_pairs(&flow.analyse(), 301, |one, other| {
            one > 0 && is_router(one) == is_router(other) && (sent || branch(one) != branch(other))
        });
    }
}

#[test]
fn an_infinite_loop_around_parallel_loops_is_found_by_structure() {
    let mut flow = retry_loops(20, 2);
    flow.nodes[1].exits.arms.pop();
    let answer = flow.analyse();
    assert!(!answer.exact);
    assert_eq!(
        Vec::from_iter(answer.infinite_loops.iter().map(Vec::len)),
        [flow.nodes.len()]
    );
}

#[test]
fn a_small_graph_with_a_million_ways_between_its_steps_is_exact() {
    let mut flow = Flow::starting(20, to(0..10));
    for one in 0..10 {
        flow.route(one, to([one, one + 10]))
            .route(one + 10, to([one, one + 10]));
    }
    let answer = flow.analyse();
    assert!(answer.exact);
    assert_eq!(
        answer.infinite_loops,
        Vec::from_iter((0..10).map(|one| [one, one + 10]))
    );
}

#[test]
fn a_long_chain_is_exact() {
    let mut flow = Flow::starting(2_000, [Node(0)]);
    flow.chain(&Vec::from_iter(0..2_000));
    let answer = flow.analyse();
    assert!(answer.exact && answer.together.is_empty() && answer.has_no_mistakes());
}
