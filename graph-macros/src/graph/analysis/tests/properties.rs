//! On random graphs, the exact answer equals the brute-force model and the over-approximation errs on the safe side.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use super::model::{Engine, Model, Nodes, list, set};
use super::random;
use crate::graph::analysis::{Analysis, Flow};

const GRAPHS: u64 = 2_000;

struct Sample {
    seed: u64,
    flow: Flow,
    model: Model,
    exact: Analysis,
    /// With no budget, and with one that runs out part of the way.
    approximate: [Analysis; 2],
}

static SAMPLES: LazyLock<Vec<Sample>> = LazyLock::new(|| {
    let sample = |seed| {
        let flow = random::flow(seed);
        let model = Model::explore(&flow, 1_000)?;
        let approximate =
            [0, 5 + seed as usize % 60].map(|budget| flow.analyse_with_budget(budget));
        Some(Sample {
            seed,
            exact: flow.analyse(),
            approximate,
            flow,
            model,
        })
    };
    let samples: Vec<Sample> = (0..GRAPHS).filter_map(sample).collect();
    assert!(
        samples.len() as u64 > GRAPHS * 9 / 10,
        "too many graphs were too large for the model"
    );
    samples
});

impl Sample {
    fn answers(&self) -> impl Iterator<Item = &Analysis> {
        self.approximate.iter().chain([&self.exact])
    }

    fn ran(&self) -> Nodes {
        self.model.tasks.iter().fold(0, |ran, tasks| ran | tasks)
    }
}

#[test]
fn the_samples_hold_every_kind_of_graph() {
    let count = |kind: fn(&Sample) -> bool| SAMPLES.iter().filter(|sample| kind(sample)).count();
    assert!(count(|it| it.exact.has_no_mistakes() && !it.exact.together.is_empty()) > 100);
    assert!(count(|it| !it.exact.unsatisfiable_joins.is_empty()) > 10);
    assert!(count(|it| !it.exact.infinite_loops.is_empty()) > 100);
    assert!(count(|it| !it.model.fired.is_empty()) > 100);
    assert!(
        count(|it| it
            .exact
            .trace
            .iter()
            .any(|step| !step.empty_sends.is_empty()))
            > 10
    );
    assert!(
        count(|it| it
            .flow
            .waits_for()
            .iter()
            .any(|upstream| !upstream.is_empty()))
            > 100
    );
}

#[test]
fn the_tables_for_the_engine_equal_the_models() {
    for Sample { seed, flow, .. } in SAMPLES.iter() {
        let engine = Engine::new(flow);
        let lists = |sets: Vec<Nodes>| Vec::from_iter(sets.into_iter().map(list));
        assert_eq!(flow.waits_for(), lists(engine.waits_for), "seed {seed}");
        assert_eq!(
            flow.passes_empty_to(),
            lists(engine.passes_empty_to),
            "seed {seed}"
        );
    }
}

#[test]
fn the_exact_pairs_equal_the_models() {
    for Sample {
        seed, model, exact, ..
    } in SAMPLES.iter()
    {
        assert!(exact.exact, "seed {seed}");
        assert_eq!(
            exact.pairs(),
            Vec::from_iter(model.pairs().into_keys()),
            "seed {seed}"
        );
    }
}

#[test]
fn the_over_approximation_misses_no_pair() {
    for Sample {
        seed,
        exact,
        approximate,
        ..
    } in SAMPLES.iter()
    {
        for pairs in approximate.iter().map(Analysis::pairs) {
            assert!(
                pairs.is_sorted() && exact.pairs().iter().all(|pair| pairs.contains(pair)),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn every_trace_is_a_real_and_shortest_path() {
    for sample @ Sample { seed, model, .. } in SAMPLES.iter() {
        let depths = model.pairs();
        for answer in sample.answers() {
            // The model's steps that each step of the trace can stand for.
            let mut matches: Vec<BTreeSet<usize>> = Vec::new();
            for step in &answer.trace {
                let before = step
                    .parent
                    .map_or([0].into(), |parent| matches[parent].clone());
                let shown = (set(&step.nodes), set(&step.empty_sends));
                let next = before.into_iter().flat_map(|before| &model.next[before]);
                let next = next.filter(|&&(next, empty)| (model.tasks[next], empty) == shown);
                matches.push(next.map(|&(next, _)| next).collect());
            }
            assert!(matches.iter().all(|steps| !steps.is_empty()), "seed {seed}");
            let mut used: BTreeSet<usize> =
                answer.trace.iter().filter_map(|step| step.parent).collect();
            for pair in answer
                .together
                .iter()
                .filter(|pair| answer.exact || pair.step.is_some())
            {
                let path = answer.trace_to(pair.first, pair.second);
                assert_eq!(
                    path.len(),
                    depths[&(pair.first, pair.second)],
                    "seed {seed}"
                );
                let (last, _) = &path[path.len() - 1];
                assert!(
                    last.contains(&pair.first) && last.contains(&pair.second),
                    "seed {seed}"
                );
                used.extend(pair.step);
            }
            assert_eq!(used.len(), answer.trace.len(), "seed {seed}");
        }
    }
}

#[test]
fn a_node_never_runs_exactly_if_it_is_unreached_or_behind_another_mistake() {
    for sample @ Sample {
        seed,
        flow,
        model,
        exact,
        ..
    } in SAMPLES.iter()
    {
        assert!(
            sample
                .answers()
                .all(|answer| set(&answer.unreached) & sample.ran() == 0),
            "seed {seed}"
        );
        let downstream = Engine::new(flow).downstream;
        let unsatisfiable = exact
            .unsatisfiable_joins
            .iter()
            .flat_map(|unsatisfiable| &flow.joins[unsatisfiable.join].targets);
        let held_up =
            list(model.waiting.iter().fold(0, |all, waiting| all | waiting) & !sample.ran());
        assert!(
            held_up.is_empty() || !exact.infinite_loops.is_empty(),
            "seed {seed}"
        );
        let blocked = unsatisfiable
            .filter_map(|target| target.node())
            .chain(held_up);
        let excused = blocked.fold(0, |all, node| all | 1 << node | downstream[node]);
        assert_eq!(
            sample.ran() | set(&exact.unreached) | excused,
            (1 << flow.nodes.len()) - 1,
            "seed {seed}"
        );
    }
}

#[test]
fn unsatisfiable_joins_are_those_that_never_fire() {
    for sample @ Sample {
        seed,
        flow,
        model,
        exact,
        ..
    } in SAMPLES.iter()
    {
        let unsatisfiable = (0..flow.joins.len()).filter(|join| {
            !model.fired.contains(join) && set(&flow.joins[*join].sources) & !sample.ran() == 0
        });
        assert!(
            unsatisfiable.eq(exact
                .unsatisfiable_joins
                .iter()
                .map(|unsatisfiable| unsatisfiable.join)),
            "seed {seed}"
        );
        for unsatisfiable in sample
            .answers()
            .flat_map(|answer| &answer.unsatisfiable_joins)
        {
            assert!(!model.fired.contains(&unsatisfiable.join), "seed {seed}");
            if let Some((one, other)) = unsatisfiable.apart {
                let both = set(&[one, other]);
                assert!(
                    model
                        .arrived
                        .iter()
                        .all(|slots| slots[unsatisfiable.join] & both != both),
                    "seed {seed}"
                );
            }
        }
    }
}

#[test]
fn infinite_loops_are_found_exactly_when_a_run_cannot_stop() {
    for sample @ Sample {
        seed,
        flow,
        model,
        exact,
        ..
    } in SAMPLES.iter()
    {
        let non_terminating = model.non_terminating();
        let downstream = Engine::new(flow).downstream;
        assert_eq!(
            exact.infinite_loops.is_empty(),
            non_terminating == 0,
            "seed {seed}"
        );
        for answer in sample.answers() {
            for nodes in &answer.infinite_loops {
                assert!(
                    nodes
                        .iter()
                        .all(|&node| set(nodes) & !downstream[node] == 0),
                    "seed {seed}: not a cycle"
                );
                // The over-approximation may also name a true loop that another mistake keeps from starting.
                let hidden = !answer.exact
                    && set(nodes) & sample.ran() != set(nodes)
                    && !exact.has_no_mistakes();
                assert!(set(nodes) & non_terminating != 0 || hidden, "seed {seed}");
            }
        }
    }
}
