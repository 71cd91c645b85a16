//! The steps that can follow a step.

use super::bits;
use super::budget::{Budget, OverBudget};
use super::row_set::RowSet;
use super::rules::{Alternative, Branch, Rules};

pub(super) struct Successors<'a> {
    rules: &'a Rules,
    pub(super) budget: Budget,
    /// Every distinct outcome of each running fact, listed when it first runs.
    outcomes: Vec<Option<RowSet>>,
    /// For each running fact, the joins at which it can arrive.
    joins_of: Vec<Vec<usize>>,
    running: Vec<u64>,
    /// Filled slots and waiting nodes, which carry over from step to step.
    lasting: Vec<u64>,
    /// Each worker's task and empty send.
    empty_sends: Vec<(usize, usize)>,
    /// For each join, whether it has fired.
    pub(super) fired: Vec<bool>,
}

impl<'a> Successors<'a> {
    pub(super) fn new(rules: &'a Rules, budget: Budget) -> Self {
        let running = rules.alternatives.len();
        let mut joins_of = vec![Vec::new(); running];
        for (join, rule) in rules.joins.iter().enumerate() {
            rule.slots
                .iter()
                .flat_map(|slot| &slot.fillers)
                .for_each(|&filler| joins_of[filler].push(join));
        }
        Self {
            rules,
            budget,
            outcomes: (0..running).map(|_| None).collect(),
            joins_of,
            running: bits::of(running, 0..running),
            lasting: bits::of(rules.row_bits, running..rules.facts),
            empty_sends: rules
                .workers
                .iter()
                .filter_map(|worker| Some((worker.node, worker.empty_send?)))
                .collect(),
            fired: vec![false; rules.joins.len()],
        }
    }

    pub(super) fn row_set(&self, capacity: usize) -> RowSet {
        RowSet::new(self.rules.fact_words(), self.lasting.len(), capacity)
    }

    /// Visits every step that can follow `step`, some perhaps twice, or else none.
    pub(super) fn visit_all(
        &mut self,
        step: &[u64],
        mut visit: impl FnMut(&[u64]),
    ) -> Result<(), OverBudget> {
        let (running, mut row) = self.split(step);
        self.budget.spend(running.len())?;
        let mut choosers = Vec::new();
        let mut certain_joins = Vec::new();
        let mut open_joins = Vec::new();
        for fact in running {
            let outcomes = self.take_outcomes(fact)?;
            if outcomes.len() == 1 {
                bits::unite(&mut row, outcomes.row(0));
                certain_joins.extend_from_slice(&self.joins_of[fact]);
            } else {
                choosers.push(fact);
                open_joins.extend_from_slice(&self.joins_of[fact]);
            }
            self.outcomes[fact] = Some(outcomes);
        }
        // Most joins fare the same in every successor, so they are checked once.
        for joins in [&mut certain_joins, &mut open_joins] {
            joins.sort_unstable();
            joins.dedup();
        }
        certain_joins.retain(|join| open_joins.binary_search(join).is_err());
        self.fire(&mut row, &certain_joins);

        let mut partial = self.only(&row);
        for fact in choosers {
            let outcomes = self.take_outcomes(fact)?;
            partial = self.product(&partial, &outcomes)?;
            self.outcomes[fact] = Some(outcomes);
        }
        self.budget
            .spend(partial.len() * (1 + (open_joins.len() + self.empty_sends.len()) / 8))?;
        for index in 0..partial.len() {
            row.copy_from_slice(partial.row(index));
            self.fire(&mut row, &open_joins);
            self.settle(&mut row);
            visit(&row);
        }
        Ok(())
    }

    /// One step that can follow `step`, in which each node triggers as much as it can. It costs no budget.
    pub(super) fn fullest(&mut self, step: &[u64]) -> Vec<u64> {
        let rules = self.rules;
        let (running, mut row) = self.split(step);
        for fact in running {
            let alternatives = rules.alternatives[fact].iter();
            if let Some(alternative) =
                alternatives.max_by_key(|alternative| rules.fullest(alternative).count())
            {
                rules
                    .fullest(alternative)
                    .for_each(|effect| bits::insert(&mut row, effect));
                let empty_sends = alternative.iter().flat_map(|branch| &branch.empty_sends);
                empty_sends.for_each(|&worker| self.send_nothing(&mut row, worker));
            }
        }
        self.fire(&mut row, &Vec::from_iter(0..rules.joins.len()));
        self.settle(&mut row);
        row
    }

    /// A step's running facts, and a row of those that carry over.
    fn split(&self, step: &[u64]) -> (Vec<usize>, Vec<u64>) {
        let mut lasting = step.to_vec();
        bits::intersect(&mut lasting, &self.lasting);
        (
            bits::members_outside(&step[..self.rules.fact_words()], &lasting),
            lasting,
        )
    }

    fn fire(&mut self, row: &mut [u64], joins: &[usize]) {
        for &join in joins {
            let rule = &self.rules.joins[join];
            if rule.slots.iter().all(|slot| bits::has(row, slot.fact)) {
                rule.slots
                    .iter()
                    .for_each(|slot| bits::remove(row, slot.fact));
                rule.targets
                    .iter()
                    .for_each(|&target| bits::insert(row, target));
                self.fired[join] = true;
            }
        }
    }

    /// Drops the empty sends of workers that have tasks, and starts deferred nodes if nothing else is left.
    fn settle(&self, row: &mut [u64]) {
        for &(task, empty_send) in &self.empty_sends {
            if bits::has(row, task) {
                bits::remove(row, empty_send);
            }
        }
        if !bits::overlap(row, &self.running) {
            let before = row.to_vec();
            for deferred in &self.rules.deferred {
                if bits::has(&before, deferred.waiting)
                    && !bits::overlap(&before, &deferred.upstream)
                {
                    bits::remove(row, deferred.waiting);
                    bits::insert(row, deferred.node);
                }
            }
        }
    }

    fn take_outcomes(&mut self, fact: usize) -> Result<RowSet, OverBudget> {
        if let Some(outcomes) = self.outcomes[fact].take() {
            return Ok(outcomes);
        }
        let mut outcomes = self.row_set(1);
        for alternative in &self.rules.alternatives[fact] {
            outcomes.include(&self.alternative_outcomes(alternative)?);
        }
        Ok(outcomes)
    }

    fn alternative_outcomes(&mut self, alternative: &Alternative) -> Result<RowSet, OverBudget> {
        let mut outcomes = self.row_set(1);
        for branch in alternative {
            let alone = self.branch_outcomes(branch)?;
            let with_earlier = self.product(&outcomes, &alone)?;
            self.budget.spend(with_earlier.len())?;
            outcomes.include(&alone);
            outcomes.include(&with_earlier);
        }
        Ok(outcomes)
    }

    fn branch_outcomes(&mut self, branch: &Branch) -> Result<RowSet, OverBudget> {
        let mut row = bits::of(self.rules.row_bits, branch.facts.iter().copied());
        branch
            .empty_sends
            .iter()
            .for_each(|&worker| self.send_nothing(&mut row, worker));
        let mut outcomes = self.only(&row);
        for &worker in &branch.sends {
            let mut send = self.only(&bits::of(
                self.rules.row_bits,
                [self.rules.workers[worker].node],
            ));
            row.fill(0);
            self.send_nothing(&mut row, worker);
            send.insert(&row);
            outcomes = self.product(&outcomes, &send)?;
        }
        Ok(outcomes)
    }

    fn send_nothing(&self, row: &mut [u64], worker: usize) {
        let worker = &self.rules.workers[worker];
        worker
            .empty_send
            .into_iter()
            .chain([worker.note])
            .for_each(|bit| bits::insert(row, bit));
    }

    fn only(&self, row: &[u64]) -> RowSet {
        let mut set = self.row_set(1);
        set.insert(row);
        set
    }

    /// The distinct unions of a row from each set. It pays first, so a hopeless product is never begun.
    fn product(&mut self, left: &RowSet, right: &RowSet) -> Result<RowSet, OverBudget> {
        let size = left.len().saturating_mul(right.len());
        self.budget.spend(size)?;
        let mut product = self.row_set(size);
        product.include_unions(left, right);
        Ok(product)
    }
}
