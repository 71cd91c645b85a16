//! What a step did to the state, noted as it happens so that a checkpoint holds only the change.

use super::key::KeyInfo;
use super::key_set::KeySet;
use super::probe::{MaybeCodec, required};
use super::{State, StateError};
use serde::{Deserialize, Serialize};
use std::any::Any;
use std::ops::Range;

/// How a stored change applies to a key's stored value. Replaying one needs none of the user's code.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Op {
    /// The default of a key that nothing has written.
    Seed,
    Set,
    /// More items, entries or text at the end.
    Extend,
    /// At this position, this many items give way to the new ones.
    Splice(usize, usize),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Change<'a>(pub &'a str, pub Op, #[serde(with = "serde_bytes")] pub &'a [u8]);

/// The changes since the last checkpoint.
#[derive(Default)]
pub struct Journal {
    bytes: Vec<u8>,
    edits: Vec<Edit>,
    /// Keys whose whole value is stored when the step ends.
    rewritten: Vec<usize>,
    failure: Option<StateError>,
    /// Keys that have ever been written, and so hold data.
    pub(crate) written: KeySet,
    /// Whether the state may differ from the last checkpoint.
    pub(crate) dirty: bool,
    /// The bytes that were only added to the state.
    pub(crate) grown: usize,
    /// Whether something that an earlier step appended may be gone.
    pub(crate) shrunk: bool,
}

struct Edit {
    slot: usize,
    op: Op,
    bytes: Range<usize>,
}

impl Journal {
    pub(crate) fn new(written: KeySet) -> Self {
        Self { written, ..Self::default() }
    }

    fn note_rewritten(&mut self, key: &KeyInfo) {
        self.written.insert(key.slot);
        self.shrunk |= key.has_reducer && key.overwrites();
        if !self.rewritten.contains(&key.slot) {
            self.rewritten.push(key.slot);
        }
    }

    /// Encodes the rewritten keys, or all of them for a snapshot, which completes [`Self::changes`].
    pub(crate) fn close<S: State>(&mut self, state: &S, snapshot: bool) -> Result<(), StateError> {
        self.failure.take().map_or(Ok(()), Err)?;
        let mut slots = std::mem::take(&mut self.rewritten);
        if snapshot {
            self.bytes.clear();
            self.edits.clear();
            slots = S::SCHEMA.stored_keys().map(|key| key.info().slot).collect();
        }
        self.edits.retain(|edit| !slots.contains(&edit.slot));
        for slot in slots.drain(..) {
            let (key, start) = (&S::SCHEMA.keys[slot], self.bytes.len());
            S::SCHEMA.setters[key.id]
                .encode_value(state, &mut self.bytes)
                .map_err(|source| StateError::Unstorable { key: key.name, source })?;
            let op = if self.written.has(slot) { Op::Set } else { Op::Seed };
            self.edits.push(Edit { slot, op, bytes: start..self.bytes.len() });
        }
        self.rewritten = slots;
        Ok(())
    }

    pub(crate) fn changes<S: State>(&self) -> impl Iterator<Item = Change<'_>> {
        self.edits.iter().filter_map(|edit| {
            Some(Change(S::SCHEMA.keys[edit.slot].stored_as?, edit.op, &self.bytes[edit.bytes.clone()]))
        })
    }

    pub(crate) fn size(&self) -> usize {
        self.bytes.len()
    }

    pub(crate) fn clear(&mut self) {
        const KEPT_BUFFER: usize = 64 * 1024;
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BUFFER);
        self.edits.clear();
        (self.dirty, self.grown, self.shrunk) = (false, 0, false);
    }
}

/// Indexes that reducers keep beside their keys, by slot.
#[derive(Default)]
pub struct Memos(Vec<(usize, Box<dyn Any + Send + Sync>)>);

impl Memos {
    #[inline]
    pub(super) fn forget(&mut self, slot: usize) {
        if !self.0.is_empty() {
            self.remove(slot);
        }
    }

    fn remove(&mut self, slot: usize) {
        self.0.retain(|(kept, _)| *kept != slot);
    }
}

/// A reducer's account of what it does to one key.
pub struct Effects<'a, T> {
    key: &'a KeyInfo,
    codec: MaybeCodec<T>,
    memos: &'a mut Memos,
    journal: Option<&'a mut Journal>,
}

impl<'a, T> Effects<'a, T> {
    #[inline]
    pub(super) fn new(
        key: &'a KeyInfo,
        codec: MaybeCodec<T>,
        memos: &'a mut Memos,
        journal: Option<&'a mut Journal>,
    ) -> Self {
        Self { key, codec, memos, journal: journal.filter(|_| key.stored_as.is_some()) }
    }

    /// An index over the value, built on first use and kept while the thread or run is in memory.
    ///
    /// It is dropped when the key is rewritten or a write is undone.
    pub fn memo<M: Any + Send + Sync>(&mut self, build: impl FnOnce() -> M) -> &mut M {
        let memos = &mut self.memos.0;
        let position = memos.iter().position(|(slot, _)| *slot == self.key.slot).unwrap_or_else(|| {
            memos.push((self.key.slot, Box::new(build())));
            memos.len() - 1
        });
        memos[position].1.downcast_mut().expect("a key has one reducer, with one kind of memo")
    }

    /// Whether changes are being stored. If not, there is no need to build a description of them.
    #[inline]
    pub fn are_stored(&self) -> bool {
        self.journal.is_some()
    }

    /// The value changed in a way that only its whole new self describes.
    #[inline]
    pub fn rewritten(&mut self) {
        self.memos.forget(self.key.slot);
        if let Some(journal) = &mut self.journal {
            journal.note_rewritten(self.key);
        }
    }

    /// The items of `more` were added at the end.
    #[inline]
    pub fn appended(&mut self, more: &T) {
        if self.are_stored() {
            self.record(Op::Extend, more, true);
        }
    }

    /// The entries of `more` were added, each in place of any entry with its key.
    #[inline]
    pub fn merged(&mut self, more: &T) {
        self.record(Op::Extend, more, false);
    }

    /// From position `at`, `removed` items gave way to those of `inserted`. Positions count in the list
    /// as earlier changes left it.
    pub fn spliced(&mut self, at: usize, removed: usize, inserted: &T) {
        self.record(Op::Splice(at, removed), inserted, false);
    }

    fn record(&mut self, op: Op, part: &T, only_grows: bool) {
        if self.key.custom_serde {
            return self.rewritten();
        }
        let Some(journal) = &mut self.journal else { return };
        let start = journal.bytes.len();
        if let Err(source) = required(self.codec).and_then(|codec| codec.encode(part, &mut journal.bytes)) {
            journal.failure.get_or_insert(StateError::Unstorable { key: self.key.name, source });
        }
        let bytes = start..journal.bytes.len();
        journal.grown += if only_grows { bytes.len() } else { 0 };
        journal.shrunk |= op != Op::Extend;
        journal.written.insert(self.key.slot);
        journal.edits.push(Edit { slot: self.key.slot, op, bytes });
    }
}
