//! The exact search: every reachable step, breadth first.

use super::bits;
use super::budget::Budget;
use super::row_set::RowSet;
use super::rules::Rules;
use super::successors::Successors;

pub(super) struct Search {
    /// The steps found, nearest first. The first is `START`'s.
    pub(super) steps: RowSet,
    /// The step before each, on a shortest way to it.
    pub(super) parents: Vec<usize>,
    /// What can follow each step. It is shorter than `steps` if the budget ran out.
    pub(super) successors: Vec<Vec<usize>>,
    /// For each join, whether it was seen to fire.
    pub(super) fired: Vec<bool>,
}

impl Search {
    pub(super) fn run(rules: &Rules, budget: Budget) -> Self {
        let mut next = Successors::new(rules, budget);
        let mut search = Self {
            steps: next.row_set(1),
            parents: vec![],
            successors: vec![],
            fired: vec![],
        };
        search.reach(&bits::of(rules.row_bits, [rules.start()]));
        while !search.is_complete() {
            let step = search.steps.row(search.successors.len()).to_vec();
            let mut successors = Vec::new();
            if next
                .visit_all(&step, |row| successors.push(search.reach(row)))
                .is_err()
            {
                // After a wide `match each`, this one step shows the way to every pair of its arms.
                search.reach(&next.fullest(&step));
                break;
            }
            search.successors.push(successors);
            next.budget.refill(search.steps.len());
        }
        Self {
            fired: next.fired,
            ..search
        }
    }

    pub(super) fn is_complete(&self) -> bool {
        self.successors.len() == self.steps.len()
    }

    fn reach(&mut self, row: &[u64]) -> usize {
        let index = self.steps.insert(row);
        if index == self.parents.len() {
            self.parents.push(self.successors.len());
        }
        index
    }
}
