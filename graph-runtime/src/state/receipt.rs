//! Gets writes back after they have been applied, for the rare step that has to store them after all.

use super::key_set::KeySet;
use super::update::Writes;
use super::{State, schema};
use crate::few::Few;

/// It holds a copy only of what cannot be read back out of the state.
pub(crate) struct Receipt<S: State>(Few<Kept<S::Write>>);

enum Kept<W> {
    Copy(W),
    /// The setter's id, and what it needs to find the write in the state.
    Mark(usize, usize),
}

impl<S: State> Receipt<S> {
    /// For writes that are about to be applied to `state`.
    pub fn before(state: &S, writes: &Writes<S>) -> Self {
        if writes.0.only().is_none() && !has_distinct_keys(writes) {
            return Self::copy(writes);
        }
        let keep = |write| match schema::setter::<S>(write).mark(state) {
            Some(mark) => Kept::Mark(S::setter_id(write), mark),
            None => Kept::Copy(write.clone()),
        };
        Self(writes.0.iter().map(keep).collect())
    }

    pub fn copy(writes: &Writes<S>) -> Self {
        Self(writes.0.iter().cloned().map(Kept::Copy).collect())
    }

    /// `state` has taken these writes, and no others since.
    pub fn writes(self, state: &S) -> Writes<S> {
        let recover = |kept| match kept {
            Kept::Copy(write) => write,
            Kept::Mark(setter, mark) => S::SCHEMA.setters[setter].reread(state, mark),
        };
        Writes(self.0.into_iter().map(recover).collect())
    }
}

fn has_distinct_keys<S: State>(writes: &Writes<S>) -> bool {
    let mut seen = KeySet::NONE;
    writes.keys().all(|key| {
        let is_new = !seen.has(key.slot);
        seen.insert(key.slot);
        is_new
    })
}
