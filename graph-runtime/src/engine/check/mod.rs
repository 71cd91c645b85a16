//! The part of the race check that needs types, and so runs in constants.
//!
//! `graph!` works out which nodes can share a step. Here that meets the nodes' write sets.

pub(crate) mod bounds;
mod message;
mod recovery;
mod text;

pub use recovery::{HasNode, IsBroken, WritesOf, WritesOfValid};
pub use text::Text;

use crate::state::key::KeyInfo;
use crate::state::key_set::{KeySet, WriteSet};

/// A node that can share a step with another, or with copies of itself.
pub struct ConcurrentNode<const WORDS: usize> {
    pub name: &'static str,
    pub writes: &'static WriteSet,
    pub is_sent: bool,
    /// The earlier nodes that it can share a step with, as bits.
    pub partners: [u128; WORDS],
    /// For each of those with a known trace to such a step: its number, then the offset of that step in
    /// `RaceCheck::trace`. Both are little-endian `u32`s.
    pub trace_ends: &'static [u8],
}

/// What the check found for one node.
#[derive(Clone, Copy)]
pub struct Finding {
    /// The node that it races with, which is itself for a sent task.
    conflicting: Option<usize>,
    keys: KeySet,
}

/// The facts about one graph that its race messages draw on.
pub struct RaceCheck<const WORDS: usize> {
    pub state: &'static str,
    pub keys: &'static [KeyInfo],
    pub nodes: &'static [ConcurrentNode<WORDS>],
    /// Steps, each as the offset of the one before (`u32::MAX` after `START`), a length and its text.
    pub trace: &'static [u8],
}

impl<const WORDS: usize> RaceCheck<WORDS> {
    /// Takes the nodes in order, keeping for each key the set of those that write it. So the cost
    /// follows the number of writes, not of pairs.
    pub const fn findings<const NODES: usize, const KEYS: usize>(&self) -> [Finding; NODES] {
        let mut findings = [Finding {
            conflicting: None,
            keys: KeySet::NONE,
        }; NODES];
        let mut touching = [[0u128; WORDS]; KEYS];
        let mut overwriting = [[0u128; WORDS]; KEYS];
        // A writer that an error has named already. One reducer mends all of its races.
        let mut reported_writers = [[0u128; WORDS]; KEYS];
        let mut number = 0;
        while number < NODES {
            let node = &self.nodes[number];
            let word = number / 128;
            let bit = 1 << (number % 128);
            let mut key = node.writes.touched.next(0);
            while key < KEYS {
                let overwrites = node.writes.overwritten.has(key);
                let conflicting = if overwrites {
                    &touching[key]
                } else {
                    &overwriting[key]
                };
                let conflicting = match overwrites && node.is_sent {
                    true => Some(number),
                    false => first_in_both(conflicting, &node.partners),
                };
                if let Some(conflicting) = conflicting {
                    let finding = &mut findings[number];
                    let is_new =
                        reported_writers[key][conflicting / 128] >> (conflicting % 128) & 1 == 0;
                    if is_new && finding.conflicting.is_none() {
                        finding.conflicting = Some(conflicting);
                    }
                    let is_reported =
                        matches!(finding.conflicting, Some(reported) if reported == conflicting);
                    if is_new && is_reported {
                        finding.keys.insert(key);
                    }
                    if is_reported || !is_new {
                        reported_writers[key][conflicting / 128] |= 1 << (conflicting % 128);
                        reported_writers[key][word] |= bit;
                    }
                }
                touching[key][word] |= bit;
                if overwrites {
                    overwriting[key][word] |= bit;
                }
                key = node.writes.touched.next(key + 1);
            }
            number += 1;
        }
        findings
    }
}

const fn first_in_both<const WORDS: usize>(a: &[u128; WORDS], b: &[u128; WORDS]) -> Option<usize> {
    let mut word = 0;
    while word < WORDS {
        if a[word] & b[word] != 0 {
            return Some(word * 128 + (a[word] & b[word]).trailing_zeros() as usize);
        }
        word += 1;
    }
    None
}

impl Finding {
    pub const fn is_race(&self) -> bool {
        self.conflicting.is_some()
    }
}
