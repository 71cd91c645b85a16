//! The part of the race check that needs types, and so runs in constants.
//!
//! `graph!` works out which nodes can share a step. Here that meets the nodes' write sets.

mod message;
mod recovery;
mod text;

pub use recovery::{HasNode, IsBroken, WritesOf, WritesOfSound};
pub use text::Text;

use crate::state::key::KeyInfo;
use crate::state::key_set::{KeySet, WriteSet};

/// A node that can share a step with another, or with copies of itself.
pub struct Suspect<const WORDS: usize> {
    pub name: &'static str,
    pub writes: &'static WriteSet,
    pub is_sent: bool,
    /// The earlier suspects that it can share a step with, as bits.
    pub partners: [u128; WORDS],
    /// For each of those with a known way there: its number, then where in the trail the way ends.
    /// Both are little-endian `u32`s.
    pub ways: &'static [u8],
}

/// What one suspect is to be told.
#[derive(Clone, Copy)]
pub struct Verdict {
    /// The suspect that it races with, which is itself for a sent task.
    rival: Option<usize>,
    keys: KeySet,
}

/// The facts about one graph that its race messages draw on.
pub struct Inquiry<const WORDS: usize> {
    pub state: &'static str,
    pub keys: &'static [KeyInfo],
    pub suspects: &'static [Suspect<WORDS>],
    /// Steps, each as the offset of the one before (`u32::MAX` after `START`), a length and its text.
    pub trail: &'static [u8],
}

impl<const WORDS: usize> Inquiry<WORDS> {
    /// Takes the suspects in order, keeping for each key the set of those that write it. So the cost
    /// follows the number of writes, not of pairs.
    pub const fn verdicts<const SUSPECTS: usize, const KEYS: usize>(&self) -> [Verdict; SUSPECTS] {
        let mut verdicts = [Verdict {
            rival: None,
            keys: KeySet::NONE,
        }; SUSPECTS];
        let mut touching = [[0u128; WORDS]; KEYS];
        let mut overwriting = [[0u128; WORDS]; KEYS];
        // A writer that an error has named already. One reducer mends all of its races.
        let mut named = [[0u128; WORDS]; KEYS];
        let mut number = 0;
        while number < SUSPECTS {
            let (suspect, word, bit) = (&self.suspects[number], number / 128, 1 << (number % 128));
            let mut key = suspect.writes.touched.next(0);
            while key < KEYS {
                let overwrites = suspect.writes.overwritten.has(key);
                let rivals = if overwrites {
                    &touching[key]
                } else {
                    &overwriting[key]
                };
                let rival = match overwrites && suspect.is_sent {
                    true => Some(number),
                    false => first_of_both(rivals, &suspect.partners),
                };
                if let Some(rival) = rival {
                    let verdict = &mut verdicts[number];
                    let is_new = named[key][rival / 128] >> (rival % 128) & 1 == 0;
                    if is_new && verdict.rival.is_none() {
                        verdict.rival = Some(rival);
                    }
                    let is_told = matches!(verdict.rival, Some(told) if told == rival);
                    if is_new && is_told {
                        verdict.keys.insert(key);
                    }
                    if is_told || !is_new {
                        named[key][rival / 128] |= 1 << (rival % 128);
                        named[key][word] |= bit;
                    }
                }
                touching[key][word] |= bit;
                if overwrites {
                    overwriting[key][word] |= bit;
                }
                key = suspect.writes.touched.next(key + 1);
            }
            number += 1;
        }
        verdicts
    }
}

const fn first_of_both<const WORDS: usize>(a: &[u128; WORDS], b: &[u128; WORDS]) -> Option<usize> {
    let mut word = 0;
    while word < WORDS {
        if a[word] & b[word] != 0 {
            return Some(word * 128 + (a[word] & b[word]).trailing_zeros() as usize);
        }
        word += 1;
    }
    None
}

impl Verdict {
    pub const fn is_race(&self) -> bool {
        self.rival.is_some()
    }
}
