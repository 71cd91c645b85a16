//! Sets of small numbers, as slices of words.
//!
//! Macros are built without optimisation, where an iterator costs several calls for each item. Hence the
//! `while` loops over plain slices, here and in the other hot paths of the analysis.

pub(super) const WORD: usize = u64::BITS as usize;

pub(super) fn empty(capacity: usize) -> Vec<u64> {
    vec![0; capacity.div_ceil(WORD)]
}

pub(super) fn of(capacity: usize, members: impl IntoIterator<Item = usize>) -> Vec<u64> {
    let mut set = empty(capacity);
    members
        .into_iter()
        .for_each(|member| insert(&mut set, member));
    set
}

pub(super) fn has(set: &[u64], member: usize) -> bool {
    set[member / WORD] & (1 << (member % WORD)) != 0
}

pub(super) fn insert(set: &mut [u64], member: usize) {
    set[member / WORD] |= 1 << (member % WORD);
}

pub(super) fn remove(set: &mut [u64], member: usize) {
    set[member / WORD] &= !(1 << (member % WORD));
}

/// Defines an operation that updates `set` in place, over the words that both sets have.
macro_rules! in_place {
    ($name:ident, $($operator:tt)+) => {
        pub(super) fn $name(set: &mut [u64], other: &[u64]) {
            let mut at = shared_words(set, other);
            while at > 0 {
                at -= 1;
                set[at] $($operator)+ other[at];
            }
        }
    };
}

in_place!(unite, |=);
in_place!(intersect, &=);
in_place!(subtract, &= !);

pub(super) fn overlap(one: &[u64], other: &[u64]) -> bool {
    let mut at = shared_words(one, other);
    while at > 0 {
        at -= 1;
        if one[at] & other[at] != 0 {
            return true;
        }
    }
    false
}

/// The members of `set`, in ascending order.
pub(super) fn members(set: &[u64]) -> Vec<usize> {
    members_outside(set, &[])
}

/// The members of `set` that `other` lacks, in ascending order.
pub(super) fn members_outside(set: &[u64], other: &[u64]) -> Vec<usize> {
    let mut members = Vec::new();
    let mut at = 0;
    let words = set.len();
    let shared = other.len();
    while at < words {
        let mut word = if at < shared {
            set[at] & !other[at]
        } else {
            set[at]
        };
        while word != 0 {
            members.push(at * WORD + word.trailing_zeros() as usize);
            word &= word - 1;
        }
        at += 1;
    }
    members
}

fn shared_words(one: &[u64], other: &[u64]) -> usize {
    if one.len() < other.len() {
        one.len()
    } else {
        other.len()
    }
}
