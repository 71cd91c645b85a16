//! Which nodes can share a step, and which parts of a graph can never run or never stop.
//!
//! [`rules`] restates a [`Flow`] as facts and their effects. [`search`] lists every step that those rules can
//! reach. If its budget runs out, [`widen`] covers whatever follows the steps that it left open.

mod bits;
mod budget;
mod coexistence;
mod digraph;
mod doom;
mod endless;
mod flow;
mod pending_pairs;
mod row_set;
mod rules;
mod search;
mod successors;
#[cfg(test)]
mod tests;
mod trail;
mod widen;

use budget::Budget;
use coexistence::Coexistence;
pub(crate) use flow::{Exits, Flow, Join, Node, Target};
use rules::Rules;
use search::Search;
use trail::Ways;

#[derive(Debug)]
pub(crate) struct Analysis {
    /// False when the budget ran out and the wider answer was used.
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
    pub(crate) trail: Vec<TrailStep>,
    /// Nodes that can never run, apart from those that only a starved join or an endless loop holds up.
    pub(crate) unreached: Vec<usize>,
    pub(crate) starved: Vec<Starved>,
    /// The nodes of each loop with no exit, in cycle order where there is one.
    pub(crate) endless: Vec<Vec<usize>>,
}

#[derive(Debug)]
pub(crate) struct Pair {
    pub(crate) first: usize,
    /// Greater than `first`.
    pub(crate) second: usize,
    /// Where in the trail a shortest way to a step with both ends. Only the wider answer may not know.
    pub(crate) step: Option<usize>,
}

#[derive(Debug)]
pub(crate) struct TrailStep {
    /// `None` for a step that follows `START`.
    pub(crate) parent: Option<usize>,
    /// The nodes that run; none in a step of only ghosts.
    pub(crate) nodes: Vec<usize>,
    /// Workers that the step before sent nothing to.
    pub(crate) empty_sends: Vec<usize>,
}

/// A join that can never fill, although each of its sources can run.
#[derive(Debug)]
pub(crate) struct Starved {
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
        let (ways, mut seen) = Ways::find(rules, &search);
        let mut fired = search.fired.clone();
        if !search.is_complete() {
            let wider = widen::beyond(rules, &search);
            seen.include(&wider.coexistence);
            wider.fired.into_iter().for_each(|join| fired[join] = true);
        }
        let (together, trail) = ways.pairs_and_trail(&seen);
        Analysis {
            exact: search.is_complete(),
            together,
            pending_pairs: pending_pairs::table(rules, &seen),
            trail,
            unreached: self.unreached(),
            starved: starved(rules, &seen, &fired),
            endless: endless::loops(self, rules, &search, &seen),
        }
    }
}

fn starved(rules: &Rules, seen: &Coexistence, fired: &[bool]) -> Vec<Starved> {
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
            Starved { join, apart }
        })
        .collect()
}
