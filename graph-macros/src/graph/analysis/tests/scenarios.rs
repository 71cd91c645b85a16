//! Small graphs with known answers.

use super::to;
use crate::graph::analysis::Flow;
use crate::graph::analysis::Target::{End, Node, Send};

#[test]
fn a_deferred_node_waits_for_one_upstream() {
    let [short, j1, middle, j2] = [0, 1, 2, 3];
    let mut flow = Flow::starting(4, to([short, j1]));
    flow.chain(&[j1, middle, j2])
        .chain(&[short, j2])
        .edge(j2, [End]);
    (flow.nodes[j1].defer, flow.nodes[j2].defer) = (true, true);
    assert_eq!(flow.waits_for(), [vec![], vec![], vec![], vec![j1]]);
    for answer in flow.both_answers() {
        assert!(
            answer.together.is_empty() && answer.has_no_mistakes(),
            "{answer:?}"
        );
    }
}

#[test]
fn deferred_nodes_on_one_cycle_run_together() {
    let mut flow = Flow::starting(2, to([0, 1]));
    flow.route(0, [Node(1), End]).route(1, [Node(0), End]);
    (flow.nodes[0].defer, flow.nodes[1].defer) = (true, true);
    assert!(flow.waits_for().iter().all(Vec::is_empty));
    assert_eq!(flow.analyse().trace_to(0, 1), [(vec![0, 1], vec![])]);
}

#[test]
fn an_empty_send_skips_a_match_so_a_join_fills_later_beside_another_writer() {
    let [worker, gather, early, slow1, slow2, target, slow3, writer] = [0, 1, 2, 3, 4, 5, 6, 7];
    let mut flow = Flow::starting(8, [Send(worker), Node(early), Node(slow1)]);
    flow.route(worker, [Node(gather)])
        .chain(&[slow1, slow2, gather])
        .chain(&[slow2, slow3, writer]);
    flow.join([gather, early], target);
    let path = [
        (vec![early, slow1], vec![worker]),
        (vec![slow2], vec![]),
        (vec![gather, slow3], vec![]),
        (vec![target, writer], vec![]),
    ];
    assert_eq!(flow.analyse().trace_to(target, writer), path);

    // Without arms the worker's edge is followed either way, and the join fills in time.
    flow.nodes[worker].exits.arms.clear();
    flow.chain(&[worker, gather]);
    assert!(!flow.analyse().pairs().contains(&(target, writer)));
}

#[test]
fn an_empty_send_ends_a_cycle_of_sends_and_still_reaches_the_reduce() {
    let [crawl, parse, reduce] = [0, 1, 2];
    let mut flow = Flow::starting(3, [Send(crawl)]);
    flow.edge(crawl, [Send(crawl), Send(parse)])
        .chain(&[parse, reduce])
        .edge(reduce, [End]);
    assert_eq!(flow.passes_empty_to(), [vec![parse], vec![], vec![]]);
    for answer in flow.both_answers() {
        assert!(answer.has_no_mistakes(), "{answer:?}");
    }
}

#[test]
fn a_handler_excludes_the_successors_of_a_node_but_not_of_a_worker() {
    let [risky, next, handler] = [0, 1, 2];
    for (start, pairs) in [(Node(risky), vec![]), (Send(risky), vec![(next, handler)])] {
        let mut flow = Flow::starting(3, [start]);
        flow.chain(&[risky, next]).nodes[risky].on_error = Some(handler);
        flow.both_answers()
            .iter()
            .for_each(|answer| assert_eq!(answer.pairs(), pairs));
    }
}

#[test]
fn a_handler_excludes_the_join_that_its_node_failed_to_reach() {
    let [risky, other, joined, handler] = [0, 1, 2, 3];
    let mut flow = Flow::starting(4, to([risky, other]));
    flow.join([risky, other], joined).nodes[risky].on_error = Some(handler);
    flow.both_answers()
        .iter()
        .for_each(|answer| assert_eq!(answer.pairs(), [(risky, other)]));
}

#[test]
fn a_join_of_exclusive_arms_is_one_mistake() {
    let [fork, always, left, right, joined, after, stray] = [0, 1, 2, 3, 4, 5, 6];
    let mut flow = Flow::starting(7, to([fork, always]));
    flow.route(fork, to([left, right]))
        .join([always, left, right], joined)
        .join([joined, always], after);
    for answer in flow.both_answers() {
        let unsatisfiable: Vec<_> = answer
            .unsatisfiable_joins
            .iter()
            .map(|unsatisfiable| (unsatisfiable.join, unsatisfiable.apart))
            .collect();
        assert_eq!(unsatisfiable, [(0, Some((left, right)))]);
        assert_eq!(answer.unreached, [stray]);
    }
}

#[test]
fn an_infinite_loop_is_named_in_order_without_its_neighbours() {
    let [before, a, c, b, retry, back, last] = [0, 1, 2, 3, 4, 5, 6];
    let mut flow = Flow::starting(7, [Node(before)]);
    flow.route(before, to([before, a]))
        .chain(&[a, b, c, a])
        .edge(b, to([retry, back, last]));
    flow.route(retry, [Node(retry), End])
        .route(back, [Node(a), End])
        .nodes[last]
        .defer = true;
    for answer in flow.both_answers() {
        assert_eq!(answer.infinite_loops, [[a, b, c]]);
        assert!(answer.unreached.is_empty());
    }
}

#[test]
fn each_infinite_loop_is_reported_once() {
    let mut flow = Flow::starting(8, to([0, 4]));
    flow.chain(&[0, 1, 0])
        .chain(&[1, 2, 3, 2])
        .route(4, to([5, 6]))
        .chain(&[5, 4])
        .chain(&[6, 4]);
    for answer in flow.both_answers() {
        assert_eq!(
            answer.infinite_loops,
            [vec![0, 1], vec![2, 3], vec![4, 5, 6]]
        );
    }
}

#[test]
fn a_loop_through_a_join_is_infinite_unless_a_branch_can_leave() {
    let [fan, quick, retry, done, joined] = [0, 1, 2, 3, 4];
    let mut flow = Flow::starting(5, [Node(fan)]);
    flow.edge(fan, to([quick, retry]))
        .route(retry, to([retry, done]));
    flow.join([quick, done], joined).chain(&[joined, fan]);
    for answer in flow.both_answers() {
        assert_eq!(answer.infinite_loops, [[fan, quick, retry, done, joined]]);
    }
    flow.route(retry, [End]);
    assert!(
        flow.both_answers()
            .iter()
            .all(|answer| answer.has_no_mistakes())
    );
}

#[test]
fn a_loop_that_even_empty_sends_keep_going_is_infinite() {
    let [plan, crawl, report] = [0, 1, 2];
    let mut flow = Flow::starting(3, [Node(plan)]);
    flow.edge(plan, [Send(crawl)])
        .edge(crawl, [Send(crawl), Node(plan), Node(report)]);
    flow.route(report, [Node(report), End]);
    assert_eq!(flow.analyse().infinite_loops, [[plan, crawl]]);
}

#[test]
fn an_empty_graph_has_nothing_to_report() {
    let answer = Flow::starting(0, []).analyse();
    assert!(answer.exact && answer.together.is_empty() && answer.has_no_mistakes());
}
