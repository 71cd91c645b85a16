//! The shortest trace to each pair of nodes that the search saw in one step.

use super::coexistence::Coexistence;
use super::rules::Rules;
use super::search::Search;
use super::{Pair, TraceStep, bits};

/// `START`'s step, which holds no node and is no part of a trace.
const START: usize = 0;

pub(super) struct Traces<'a> {
    rules: &'a Rules,
    search: &'a Search,
    /// For each pair of nodes, the first step with both, or `START` if there is none.
    first_step: Vec<usize>,
}

impl<'a> Traces<'a> {
    /// Also returns all the pairs of facts that the search saw.
    pub(super) fn find(rules: &'a Rules, search: &'a Search) -> (Self, Coexistence) {
        let mut first_step = vec![START; cell(0, rules.nodes)];
        let mut seen = Coexistence::new(rules.facts);
        let words = rules.fact_words();
        let steps = (0..search.steps.len()).map(|step| &search.steps.row(step)[..words]);
        seen.pair_within(steps, |one, other, step| {
            if one != other && one < rules.nodes && other < rules.nodes {
                first_step[cell(one, other)] = step;
            }
        });
        (
            Self {
                rules,
                search,
                first_step,
            },
            seen,
        )
    }

    pub(super) fn pairs_and_trace(&self, coexistence: &Coexistence) -> (Vec<Pair>, Vec<TraceStep>) {
        let mut pairs = Vec::new();
        let mut trace = Vec::new();
        let mut places = vec![None; self.search.steps.len()];
        let mut later_nodes = bits::of(self.rules.nodes, 0..self.rules.nodes);
        for first in 0..self.rules.nodes {
            bits::remove(&mut later_nodes, first);
            let mut partners = later_nodes.clone();
            bits::intersect(&mut partners, coexistence.partners(first));
            for second in bits::members(&partners) {
                let step = self.first_step[cell(first, second)];
                if step != START && places[step].is_none() {
                    self.extend(&mut trace, &mut places, step);
                }
                pairs.push(Pair {
                    first,
                    second,
                    step: places[step],
                });
            }
        }
        (pairs, trace)
    }

    /// Adds the part of the way to `last` that the trace lacks, and records each step's place in it.
    fn extend(&self, trace: &mut Vec<TraceStep>, places: &mut [Option<usize>], last: usize) {
        let parents = &self.search.parents;
        let path = std::iter::successors(Some(last), |&step| Some(parents[step]));
        let missing: Vec<usize> = path
            .take_while(|&step| step != START && places[step].is_none())
            .collect();
        for step in missing.into_iter().rev() {
            let row = self.search.steps.row(step);
            let mut nodes = bits::members(row);
            nodes.retain(|&fact| fact < self.rules.nodes);
            let empty_sends = (self.rules.workers.iter())
                .filter(|worker| bits::has(row, worker.note) && !bits::has(row, worker.node))
                .map(|worker| worker.node)
                .collect();
            places[step] = Some(trace.len());
            trace.push(TraceStep {
                parent: places[parents[step]],
                nodes,
                empty_sends,
            });
        }
    }
}

/// The place of two distinct nodes in a triangular table.
fn cell(one: usize, other: usize) -> usize {
    let (low, high) = if one < other {
        (one, other)
    } else {
        (other, one)
    };
    high * high.saturating_sub(1) / 2 + low
}
