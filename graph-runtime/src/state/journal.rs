//! What a step did to the state, noted as it happens so that a checkpoint holds only the change.

use super::codec::patch;
use super::key::KeyInfo;
use super::key_set::KeySet;
use super::memo::{Memo, Memos};
use super::probe::{MaybeCodec, required};
use super::{State, StateError};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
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
    /// The new value's bytes, in terms of the old one's.
    Patch,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Change<'a>(pub &'a str, pub Op, #[serde(with = "serde_bytes")] pub &'a [u8]);

/// A smaller value is stored whole at each write.
const WORTH_PATCHING: usize = 1024;

/// The changes since the last checkpoint.
#[derive(Default)]
pub struct Journal {
    bytes: Vec<u8>,
    edits: Vec<Edit>,
    /// Keys whose whole value is encoded when the step ends.
    rewritten: KeySet,
    /// By slot, the stored bytes of the large values that a patch can build on. The others are empty.
    bases: Vec<Vec<u8>>,
    /// Where a rewritten value is encoded. It changes places with a base of its own size, which saves a copy.
    scratch: Vec<u8>,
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
    /// `None` for all of the key's base.
    bytes: Option<Range<usize>>,
}

impl Journal {
    pub(crate) fn new(written: KeySet) -> Self {
        Self { written, ..Self::default() }
    }

    fn note_rewritten(&mut self, key: &KeyInfo) {
        self.written.insert(key.slot);
        self.shrunk |= key.has_reducer && key.overwrites();
        self.rewritten.insert(key.slot);
    }

    /// Notes the bytes that are stored for a key, so that its next value can be stored as a patch.
    pub(super) fn build_on(&mut self, slot: usize, stored: Cow<'_, [u8]>) {
        if stored.len() >= WORTH_PATCHING {
            *base(&mut self.bases, slot) = stored.into_owned();
        }
    }

    /// Encodes the rewritten keys, or all of them for a snapshot, which completes [`Self::changes`].
    ///
    /// The next patches build on these changes, so they must be stored or the journal given up.
    pub(crate) fn close<S: State>(&mut self, state: &S, snapshot: bool) -> Result<(), StateError> {
        self.dirty = true;
        self.failure.take().map_or(Ok(()), Err)?;
        if snapshot {
            self.bytes.clear();
            self.bases.iter_mut().for_each(Vec::clear);
            self.rewritten = KeySet::ALL;
        }
        self.edits.retain(|edit| !self.rewritten.has(edit.slot));
        for edit in &self.edits {
            self.bases.get_mut(edit.slot).map(std::mem::take);
        }
        let (rewritten, mut slot) = (std::mem::take(&mut self.rewritten), 0);
        while let Some(key) = S::SCHEMA.keys.get(rewritten.next(slot)) {
            slot = key.slot + 1;
            if key.stored_as.is_some() {
                self.scratch.clear();
                S::SCHEMA.setters[key.id]
                    .encode_value(state, &mut self.scratch)
                    .map_err(|source| StateError::Unstorable { key: key.name, source })?;
                self.take_scratch(key.slot);
            }
        }
        Ok(())
    }

    /// Adds the change that gives a key the value in `scratch`.
    fn take_scratch(&mut self, slot: usize) {
        let (start, op) = (self.bytes.len(), if self.written.has(slot) { Op::Set } else { Op::Seed });
        if self.scratch.len() < WORTH_PATCHING {
            self.bases.get_mut(slot).map(std::mem::take);
            self.bytes.extend_from_slice(&self.scratch);
            return self.edits.push(Edit { slot, op, bytes: Some(start..self.bytes.len()) });
        }
        let (old, new) = (base(&mut self.bases, slot), &mut self.scratch);
        self.edits.push(if !old.is_empty() && patch::diff(old, new, &mut self.bytes) {
            self.grown += new.len().saturating_sub(old.len());
            self.shrunk |= new.len() < old.len();
            Edit { slot, op: Op::Patch, bytes: Some(start..self.bytes.len()) }
        } else {
            Edit { slot, op, bytes: None }
        });
        // A buffer that a larger key has stretched stays the scratch.
        if new.capacity() > 2 * new.len() { *old = new.clone() } else { std::mem::swap(old, new) }
    }

    fn bytes_of(&self, edit: &Edit) -> &[u8] {
        edit.bytes.clone().map_or_else(|| &*self.bases[edit.slot], |range| &self.bytes[range])
    }

    pub(crate) fn changes<S: State>(&self) -> impl Iterator<Item = Change<'_>> {
        let change =
            |edit: &Edit| Some(Change(S::SCHEMA.keys[edit.slot].stored_as?, edit.op, self.bytes_of(edit)));
        self.edits.iter().filter_map(change)
    }

    pub(crate) fn size(&self) -> usize {
        self.edits.iter().map(|edit| self.bytes_of(edit).len()).sum()
    }

    /// Frees what only a running thread needs, and returns how many bytes are still held.
    pub(crate) fn rest(&mut self) -> usize {
        self.scratch = Vec::new();
        self.bases.iter().map(Vec::len).sum()
    }

    pub(crate) fn clear(&mut self) {
        const KEPT_BUFFER: usize = 64 * 1024;
        self.bytes.clear();
        self.bytes.shrink_to(KEPT_BUFFER);
        self.edits.clear();
        (self.dirty, self.grown, self.shrunk) = (false, 0, false);
    }
}

fn base(bases: &mut Vec<Vec<u8>>, slot: usize) -> &mut Vec<u8> {
    bases.resize_with(bases.len().max(slot + 1), Vec::new);
    &mut bases[slot]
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

    /// It is dropped when the key is rewritten.
    #[inline]
    pub fn memo(&mut self) -> Memo<'_> {
        self.memos.of(self.key.slot)
    }

    /// Whether changes are being stored. If not, there is no need to build a description of them.
    #[inline]
    pub fn are_stored(&self) -> bool {
        self.journal.is_some()
    }

    /// The value changed in a way that only its whole new self describes.
    #[inline]
    pub fn rewritten(&mut self) {
        self.memo().forget();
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
        journal.edits.push(Edit { slot: self.key.slot, op, bytes: Some(bytes) });
    }
}
