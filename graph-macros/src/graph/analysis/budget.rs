//! The limit on the exact search, counted in successors so that every machine gives the same answer.

use super::bits;
use super::rules::Rules;

/// The words that the search may build: about 0.15 s without optimisation.
const WORDS: usize = 12_000_000;
/// What a successor costs beyond its words, in words.
const OVERHEAD: usize = 16;

/// A small graph with few steps deserves an exact answer even when thousands of ways lead between those steps.
const SMALL_GRAPH: usize = 32;
const FEW_STEPS: usize = 4_096;
const RESERVE: usize = 8_000_000;

pub(super) struct Budget {
    /// The successors, whole or partial, that may be built.
    limit: usize,
    spent: usize,
    reserve: usize,
}

pub(super) struct OverBudget;

impl Budget {
    pub(super) fn of(successors: usize) -> Self {
        Self {
            limit: successors,
            spent: 0,
            reserve: 0,
        }
    }

    pub(super) fn for_rules(rules: &Rules) -> Self {
        let successors = WORDS / (rules.row_bits.div_ceil(bits::WORD) + OVERHEAD);
        Self {
            reserve: if rules.nodes <= SMALL_GRAPH {
                RESERVE
            } else {
                0
            },
            ..Self::of(successors)
        }
    }

    pub(super) fn spend(&mut self, successors: usize) -> Result<(), OverBudget> {
        self.spent = self.spent.saturating_add(successors);
        if self.spent <= self.limit {
            Ok(())
        } else {
            Err(OverBudget)
        }
    }

    /// Pays back what was spent out of the reserve, for as long as the search has found few steps.
    pub(super) fn refill(&mut self, steps_found: usize) {
        if steps_found <= FEW_STEPS {
            let refund = self.spent.min(self.reserve);
            self.spent -= refund;
            self.reserve -= refund;
        }
    }
}
