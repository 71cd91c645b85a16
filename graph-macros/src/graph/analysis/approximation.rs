//! The over-approximation: pairs of facts, grown to a fixpoint instead of whole steps.
//!
//! If two facts can coexist, so can their effects, unless the two actions exclude each other: two alternatives
//! of one node; a join's firing and the holding of its slots; a deferred node's start and anything running.
//! That covers every real step. It may cover more, because three facts may coexist in pairs, yet never all at once.

use super::bits;
use super::coexistence::Coexistence;
use super::digraph;
use super::rules::{Alternative, Deferred, Rules};
use super::search::Search;

pub(super) struct OverApproximation {
    pub(super) coexistence: Coexistence,
    /// The joins that may fire.
    pub(super) fired: Vec<usize>,
}

/// Covers every step that can follow those that the search left open. What came before them stays exact.
pub(super) fn beyond(rules: &Rules, search: &Search) -> OverApproximation {
    let mut fixpoint = Fixpoint::new(rules);
    let words = rules.fact_words();
    let open =
        (search.successors.len()..search.steps.len()).map(|step| &search.steps.row(step)[..words]);
    fixpoint.pairs.pair_within(open, |_, _, _| {});
    fixpoint.grow();
    let fired = (0..rules.joins.len())
        .filter(|join| fixpoint.pairs.can_hold(rules.facts + join))
        .collect();
    OverApproximation {
        coexistence: fixpoint.pairs,
        fired,
    }
}

/// After the facts of the rules comes one more for each join: that it fires at the end of this step.
struct Fixpoint<'a> {
    rules: &'a Rules,
    size: usize,
    pairs: Coexistence,
    /// For each fact, the partners whose effects are already paired with its own.
    followed: Vec<Vec<u64>>,
    /// All that each fact can bring about. A slot or a waiting node holds, and so brings about itself.
    effects: Vec<Vec<usize>>,
    /// For each fact, the joins whose firing depends on its partners.
    joins_of: Vec<Vec<usize>>,
    /// For each join, whether those partners have grown since it was last looked at.
    stale: Vec<bool>,
}

impl<'a> Fixpoint<'a> {
    fn new(rules: &'a Rules) -> Self {
        let size = rules.facts + rules.joins.len();
        let running = rules
            .alternatives
            .iter()
            .map(|alternatives| bits::members(&effects_of(rules, alternatives)));
        let holding = (rules.alternatives.len()..rules.facts).map(|fact| vec![fact]);
        let firing = rules.joins.iter().map(|join| join.targets.clone());
        let mut joins_of = vec![Vec::new(); size];
        for (join, rule) in rules.joins.iter().enumerate() {
            for slot in &rule.slots {
                slot.fillers
                    .iter()
                    .chain([&slot.fact])
                    .for_each(|&fact| joins_of[fact].push(join));
            }
        }
        Self {
            rules,
            size,
            pairs: Coexistence::new(size),
            followed: vec![bits::empty(size); size],
            effects: running.chain(holding).chain(firing).collect(),
            joins_of,
            stale: vec![false; rules.joins.len()],
        }
    }

    fn grow(&mut self) {
        // With causes before their effects, one sweep carries a pair down a whole chain.
        let mut edges = self.effects.clone();
        for (targets, joins) in edges.iter_mut().zip(&self.joins_of) {
            targets.extend(joins.iter().map(|join| self.rules.facts + join));
        }
        self.rules
            .deferred
            .iter()
            .for_each(|deferred| edges[deferred.waiting].push(deferred.node));
        let order = digraph::postorder(&edges);
        let mut grew = true;
        while grew {
            grew = false;
            for &fact in order.iter().rev() {
                grew |= match fact.checked_sub(self.rules.facts) {
                    None => self.follow_fact(fact),
                    Some(join) => self.follow_join(join),
                };
            }
        }
    }

    fn take_new_partners(&mut self, fact: usize) -> Vec<usize> {
        let partners = self.pairs.partners(fact);
        let followed = self.followed[fact].as_mut_slice();
        if partners == followed {
            return Vec::new();
        }
        let new = bits::members_outside(partners, followed);
        followed.copy_from_slice(partners);
        new
    }

    /// Follows a fact's new pairs into the next step, and tells whether it had any.
    fn follow_fact(&mut self, fact: usize) -> bool {
        let new = self.take_new_partners(fact);
        if new.is_empty() {
            return false;
        }
        let rules = self.rules;
        self.joins_of[fact]
            .iter()
            .for_each(|&join| self.stale[join] = true);
        if let Some(alternatives) = rules.alternatives.get(fact)
            && new.binary_search(&fact).is_ok()
        {
            for alternative in alternatives {
                let together = effects_of(rules, [alternative]);
                for effect in bits::members(&together) {
                    self.pairs.pair(effect, &together);
                }
            }
        }
        if let Some(deferred) = rules.waiting(fact) {
            self.start_deferred(deferred);
        }
        // Pairing is symmetric, so each pair is left to its later fact. A firing is later than any other.
        let earlier = &new[..new.partition_point(|&partner| partner < fact)];
        self.pair_effects(fact, &self.effects_of_all(earlier));
        true
    }

    /// A deferred node starts when nothing runs, so only slots and other deferred nodes can be beside it.
    fn start_deferred(&mut self, deferred: &Deferred) {
        let rules = self.rules;
        let first_lasting = rules.alternatives.len();
        let mut beside = bits::of(self.size, first_lasting..rules.facts);
        bits::intersect(&mut beside, self.pairs.partners(deferred.waiting));
        bits::subtract(&mut beside, &deferred.upstream);
        for other in &rules.deferred {
            if !bits::has(&beside, other.waiting) {
                continue;
            }
            if !bits::has(&other.upstream, deferred.waiting) {
                bits::insert(&mut beside, other.node);
            }
            if other.node == deferred.node
                || !bits::overlap(&other.upstream, self.pairs.partners(deferred.waiting))
            {
                bits::remove(&mut beside, other.waiting);
            }
        }
        self.pairs.pair(deferred.node, &beside);
    }

    /// Works out what a join's firing can coexist with, follows the new pairs, and tells whether it had any.
    fn follow_join(&mut self, join: usize) -> bool {
        let rules = self.rules;
        let firing = self.rules.facts + join;
        let stale = std::mem::take(&mut self.stale[join]);
        if stale && let Some(partners) = self.firing_partners(join) {
            self.pairs.pair(firing, &partners);
        }
        let mut new = self.take_new_partners(firing);
        let grew = !new.is_empty();
        if !(grew || stale && self.pairs.can_hold(firing)) {
            return false;
        }
        new.retain(|&partner| !self.joins_of[partner].contains(&join));
        let mut beside = self.effects_of_all(&new);
        for slot in &rules.joins[join].slots {
            for &filler in slot
                .fillers
                .iter()
                .filter(|&&filler| self.pairs.has(firing, filler))
            {
                // A source can fail in the step that fires its join only if it has arrived before.
                let arrived = self.pairs.has(filler, slot.fact);
                let arrives = |branches: &Alternative| {
                    branches.iter().any(|it| it.facts.contains(&slot.fact))
                };
                let possible = rules.alternatives[filler]
                    .iter()
                    .filter(|it| arrived || arrives(it));
                bits::unite(&mut beside, &effects_of(rules, possible));
            }
        }
        rules.joins[join]
            .slots
            .iter()
            .for_each(|slot| bits::remove(&mut beside, slot.fact));
        self.pair_effects(firing, &beside);
        grew
    }

    /// A join fires when each source has arrived or is running, and at least one is running.
    fn firing_partners(&self, join: usize) -> Option<Vec<u64>> {
        let slots = &self.rules.joins[join].slots;
        let mut partners = vec![u64::MAX; self.size.div_ceil(bits::WORD)];
        let mut beside_a_source = bits::empty(self.size);
        for slot in slots {
            let mut beside_slot = self.pairs.partners(slot.fact).to_vec();
            for &filler in &slot.fillers {
                bits::unite(&mut beside_slot, self.pairs.partners(filler));
                bits::unite(&mut beside_a_source, self.pairs.partners(filler));
            }
            bits::intersect(&mut partners, &beside_slot);
        }
        bits::intersect(&mut partners, &beside_a_source);
        let can_fire = slots.iter().all(|slot| {
            slot.fillers
                .iter()
                .chain([&slot.fact])
                .any(|&it| bits::has(&partners, it))
        });
        bits::insert(&mut partners, self.rules.facts + join);
        can_fire.then_some(partners)
    }

    fn effects_of_all(&self, facts: &[usize]) -> Vec<u64> {
        let mut all = bits::empty(self.size);
        let set = all.as_mut_slice();
        let effects = self.effects.as_slice();
        for &fact in facts {
            for &effect in &effects[fact] {
                bits::insert(set, effect);
            }
        }
        all
    }

    fn pair_effects(&mut self, fact: usize, others: &[u64]) {
        for &effect in &self.effects[fact] {
            self.pairs.pair(effect, others);
        }
    }
}

/// The set of facts that any of these alternatives can bring about.
fn effects_of<'a>(
    rules: &Rules,
    alternatives: impl IntoIterator<Item = &'a Alternative>,
) -> Vec<u64> {
    let mut effects = bits::empty(rules.facts);
    for alternative in alternatives {
        let sends = alternative.iter().flat_map(|branch| &branch.sends);
        let empty_sends = sends.filter_map(|&worker| rules.workers[worker].empty_send);
        rules
            .fullest(alternative)
            .chain(empty_sends)
            .for_each(|effect| bits::insert(&mut effects, effect));
    }
    effects
}
