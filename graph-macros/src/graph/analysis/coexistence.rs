//! Which pairs of facts can hold in one step.

use super::bits;

/// A symmetric relation, in which a fact that can hold at all is paired with itself.
pub(super) struct Coexistence {
    rows: Box<[Box<[u64]>]>,
}

impl Coexistence {
    pub(super) fn new(facts: usize) -> Self {
        Self {
            rows: vec![bits::empty(facts).into(); facts].into(),
        }
    }

    pub(super) fn partners(&self, fact: usize) -> &[u64] {
        &self.rows[fact]
    }

    pub(super) fn has(&self, one: usize, other: usize) -> bool {
        bits::has(&self.rows[one], other)
    }

    pub(super) fn can_hold(&self, fact: usize) -> bool {
        self.has(fact, fact)
    }

    /// Pairs `fact` with each of the set `others`, and returns those that are new to it.
    pub(super) fn pair(&mut self, fact: usize, others: &[u64]) -> Vec<usize> {
        let new = bits::members_outside(others, &self.rows[fact]);
        if !new.is_empty() {
            bits::unite(&mut self.rows[fact], others);
            for &other in &new {
                bits::insert(&mut self.rows[other], fact);
            }
        }
        new
    }

    /// Pairs the facts within each step, and tells `found` of each new pair with the index of its step.
    pub(super) fn pair_within<'a>(
        &mut self,
        steps: impl Iterator<Item = &'a [u64]>,
        mut found: impl FnMut(usize, usize, usize),
    ) {
        let mut previous: &[u64] = &[];
        for (index, step) in steps.enumerate() {
            // Neighbours differ little, and a new pair needs a fact that the previous step lacks.
            for fact in bits::members_outside(step, previous) {
                self.pair(fact, step)
                    .into_iter()
                    .for_each(|other| found(fact, other, index));
            }
            previous = step;
        }
    }

    /// Adds the pairs of `other`, but not those with facts that only it has, such as the firing of a join.
    pub(super) fn include(&mut self, other: &Self) {
        let own_facts = bits::of(self.rows.len(), 0..self.rows.len());
        for (row, more) in self.rows.iter_mut().zip(&other.rows) {
            bits::unite(row, more);
            bits::intersect(row, &own_facts);
        }
    }
}
