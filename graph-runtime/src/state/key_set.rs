//! Sets of keys that work in constants, where the race check runs.

use super::key::KeyInfo;

/// The most keys that a state may have. The derive refuses more.
pub const MAX_KEYS: usize = 1024;
const WORDS: usize = MAX_KEYS / 128;

/// A set of keys, by the position of their fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct KeySet([u128; WORDS]);

impl KeySet {
    pub const NONE: Self = Self([0; WORDS]);
    pub const ALL: Self = Self([u128::MAX; WORDS]);

    #[inline]
    pub const fn has(&self, slot: usize) -> bool {
        self.0[slot / 128] >> (slot % 128) & 1 == 1
    }

    #[inline]
    pub const fn insert(&mut self, slot: usize) {
        self.0[slot / 128] |= 1 << (slot % 128);
    }

    #[inline]
    pub(crate) fn remove(&mut self, slot: usize) {
        self.0[slot / 128] &= !(1 << (slot % 128));
    }

    /// The first key at or after `from`, or `MAX_KEYS`.
    pub const fn next(&self, mut from: usize) -> usize {
        while from < MAX_KEYS {
            let rest = self.0[from / 128] >> (from % 128);
            if rest != 0 {
                return from + rest.trailing_zeros() as usize;
            }
            from = (from / 128 + 1) * 128;
        }
        MAX_KEYS
    }

    const fn add(&mut self, other: &Self) {
        let mut word = 0;
        while word < WORDS {
            self.0[word] |= other.0[word];
            word += 1;
        }
    }
}

/// The keys that a node may write.
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteSet {
    /// Keys written in any way.
    pub touched: KeySet,
    /// Keys written with no reducer between, which is what races.
    pub overwritten: KeySet,
    /// Whether this came from `Update![S]`, which the race message then mentions.
    pub unlisted: bool,
}

impl WriteSet {
    pub const NONE: Self = Self {
        touched: KeySet::NONE,
        overwritten: KeySet::NONE,
        unlisted: false,
    };
    pub const ALL: Self = Self {
        touched: KeySet::ALL,
        overwritten: KeySet::ALL,
        unlisted: true,
    };

    pub const fn with(mut self, slot: usize, overwrites: bool) -> Self {
        self.insert(slot, overwrites);
        self
    }

    #[inline]
    pub const fn insert(&mut self, slot: usize, overwrites: bool) {
        self.touched.insert(slot);
        if overwrites {
            self.overwritten.insert(slot);
        }
    }

    pub const fn union(mut self, other: &Self) -> Self {
        self.touched.add(&other.touched);
        self.overwritten.add(&other.overwritten);
        self.unlisted |= other.unlisted;
        self
    }

    /// The first of `keys` on which this set races with another.
    pub(crate) fn race_among<'a>(&self, other: &Self, keys: &'a [KeyInfo]) -> Option<&'a KeyInfo> {
        keys.iter().find(|key| {
            other.touched.has(key.slot)
                && self.races_with(key.slot, other.overwritten.has(key.slot))
        })
    }

    /// Whether a node with this set may use the setter.
    pub(crate) fn allows(&self, setter: &KeyInfo) -> bool {
        if setter.overwrites() {
            self.overwritten.has(setter.slot)
        } else {
            self.touched.has(setter.slot)
        }
    }

    /// Whether one more write to `slot`, in the same step, would lose data.
    #[inline]
    pub const fn races_with(&self, slot: usize, overwrites: bool) -> bool {
        self.overwritten.has(slot) || (overwrites && self.touched.has(slot))
    }
}
