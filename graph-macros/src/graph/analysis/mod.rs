//! Which nodes can share a step, and which parts of a graph can never run or never stop.
//!
//! [`rules`] restates a [`Flow`] as facts and their effects. [`search`] lists every step that those rules can
//! reach. If its budget runs out, [`approximation`] covers whatever follows the steps that it left open.

mod approximation;
mod bits;
mod budget;
mod coexistence;
mod digraph;
mod flow;
mod infinite_loops;
mod pending_pairs;
mod row_set;
mod rules;
mod search;
mod successors;
mod termination;
#[cfg(test)]
mod tests;
mod trace;

use budget::Budget;
use coexistence::Coexistence;
pub(crate) use flow::{Exits, Flow, Join, Node, Target};
use rules::Rules;
use search::Search;
use trace::Traces;

#[derive(Debug)]
pub(crate) struct Analysis {
    /// False when the budget ran out and the over-approximation was used.
    #[cfg_attr(
        not(test),
        expect(
            dead_code,
            reason = "messages go by `Pair::step`, which is more precise"
        )
    )]
    pub(crate) exact: bool,
    /// Every pair of distinct nodes that can share a step, sorted.
    pub(crate) together: Vec<Pair>,
    /// The same, also for deferred nodes that wait and for arrivals at joins.
    pub(crate) pending_pairs: Vec<u8>,
    /// A tree of the steps that the pairs refer to, parents before children.
    pub(crate) trace: Vec<TraceStep>,
    /// Nodes that can never run, apart from those that only an unsatisfiable join or an infinite loop holds up.
    pub(crate) unreached: Vec<usize>,
    pub(crate) unsatisfiable_joins: Vec<UnsatisfiableJoin>,
    /// The nodes of each loop with no exit, in cycle order where there is one.
    pub(crate) infinite_loops: Vec<Vec<usize>>,
}

#[derive(Debug)]
pub(crate) struct Pair {
    pub(crate) first: usize,
    /// Greater than `first`.
    pub(crate) second: usize,
    /// Where in the trace a shortest path to a step with both ends. Only the over-approximation may not know.
    pub(crate) step: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct TraceStep {
    /// `None` for a step that follows `START`.
    pub(crate) parent: Option<usize>,
    /// The nodes that run; none in a step of only empty sends.
    pub(crate) nodes: Vec<usize>,
    /// Workers that the step before sent nothing to.
    pub(crate) empty_sends: Vec<usize>,
}

/// A join that can never fill, although each of its sources can run.
#[derive(Debug)]
pub(crate) struct UnsatisfiableJoin {
    pub(crate) join: usize,
    /// Two sources that never both arrive, if such a pair is known.
    pub(crate) apart: Option<(usize, usize)>,
}

impl Flow {
    pub(crate) fn analyse(&self) -> Analysis {
        let rules = Rules::new(self);
        self.analyse_within(&rules, Budget::for_rules(&rules))
    }

    fn analyse_within(&self, rules: &Rules, budget: Budget) -> Analysis {
        let search = Search::run(rules, budget);
        let (traces, mut seen) = Traces::find(rules, &search);
        let mut fired = search.fired.clone();
        if !search.is_complete() {
            let approximate = approximation::beyond(rules, &search);
            seen.include(&approximate.coexistence);
            approximate
                .fired
                .into_iter()
                .for_each(|join| fired[join] = true);
        }
        let (together, trace) = traces.pairs_and_trace(&seen);
        Analysis {
            exact: search.is_complete(),
            together,
            pending_pairs: pending_pairs::table(rules, &seen),
            trace,
            unreached: self.unreached(),
            unsatisfiable_joins: unsatisfiable_joins(rules, &seen, &fired),
            infinite_loops: infinite_loops::find(self, rules, &search, &seen),
        }
    }
}

fn unsatisfiable_joins(
    rules: &Rules,
    seen: &Coexistence,
    fired: &[bool],
) -> Vec<UnsatisfiableJoin> {
    let joins = rules.joins.iter().enumerate();
    joins
        .filter(|(join, rule)| {
            !fired[*join] && rule.slots.iter().all(|slot| seen.can_hold(slot.source))
        })
        .map(|(join, rule)| {
            // The join never empties, so two sources that both arrive stay in their slots together.
            let apart = rule.slots.iter().enumerate().find_map(|(at, one)| {
                let other = rule.slots[at + 1..]
                    .iter()
                    .find(|other| !seen.has(one.fact, other.fact))?;
                Some((one.source, other.source))
            });
            UnsatisfiableJoin { join, apart }
        })
        .collect()
}
