//! Which things can be pending at once, for the runtime to check stored steps against.

use super::bits;
use super::coexistence::Coexistence;
use super::rules::Rules;

/// A triangular table of bits, in the form that the runtime's `Blueprint::pending_pairs` describes.
pub(super) fn table(rules: &Rules, seen: &Coexistence) -> Vec<u8> {
    let waiting = rules.deferred.iter().map(|deferred| deferred.waiting);
    let arrivals = rules
        .joins
        .iter()
        .flat_map(|join| &join.slots)
        .map(|slot| slot.fact);
    let facts: Vec<usize> = (0..rules.nodes).chain(waiting).chain(arrivals).collect();
    let mut numbers = vec![None; rules.facts];
    facts
        .iter()
        .enumerate()
        .for_each(|(number, &fact)| numbers[fact] = Some(number));

    let mut table = Vec::new();
    for (high, &fact) in facts.iter().enumerate() {
        let partners = bits::members(seen.partners(fact))
            .into_iter()
            .filter_map(|partner| numbers[partner]);
        for low in partners.filter(|&low| low < high) {
            let cell = high * (high - 1) / 2 + low;
            table.resize(table.len().max(cell / 8 + 1), 0);
            table[cell / 8] |= 1 << (cell % 8);
        }
    }
    table
}
