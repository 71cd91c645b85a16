//! What a step did to the state, noted as it happens so that a checkpoint holds only the change.

use super::codec::patch;
use super::key::KeyInfo;
use super::key_set::KeySet;
use super::probe::{MaybeCodec, required};
use super::{State, StateError};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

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
pub(crate) struct Change<'a>(
    pub &'a str,
    pub Op,
    #[serde(with = "serde_bytes")] pub &'a [u8],
);

/// A smaller value is stored whole at each write.
const WORTH_PATCHING: usize = 1024;

/// The changes since the last checkpoint.
#[derive(Default)]
pub struct Journal {
    bytes: Vec<u8>,
    edits: Vec<Edit>,
    /// Keys whose whole value is encoded when the step ends.
    rewritten: KeySet,
    /// The rewritten keys whose draft holds their value already.
    drafted: KeySet,
    /// By slot, the bytes of the values that were last stored whole or by a patch. The others are empty.
    bases: Vec<Vec<u8>>,
    /// By slot, where a value or an update is encoded. It changes places with its base, which saves a copy.
    drafts: Vec<Vec<u8>>,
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
        Self {
            written,
            ..Self::default()
        }
    }

    /// The key's draft, emptied.
    pub(super) fn draft(&mut self, slot: usize) -> &mut Vec<u8> {
        self.drafted.remove(slot);
        let draft = buffer(&mut self.drafts, slot);
        draft.clear();
        draft
    }

    pub(super) fn note_rewritten(&mut self, key: &KeyInfo, is_drafted: bool) {
        if is_drafted {
            self.drafted.insert(key.slot)
        } else {
            self.drafted.remove(key.slot)
        }
        self.written.insert(key.slot);
        self.shrunk |= key.has_reducer && key.overwrites();
        self.rewritten.insert(key.slot);
    }

    /// Notes a change to a part of a key's value. `part` is `None` if the key's draft holds it.
    pub(super) fn note_part<T>(
        &mut self,
        key: &KeyInfo,
        op: Op,
        part: Option<(&T, MaybeCodec<T>)>,
        only_grows: bool,
    ) {
        let start = self.bytes.len();
        match part {
            None => self.bytes.extend_from_slice(&self.drafts[key.slot]),
            Some((part, codec)) => {
                if let Err(source) =
                    required(codec).and_then(|codec| codec.encode(part, &mut self.bytes))
                {
                    self.failure.get_or_insert(StateError::Unstorable {
                        key: key.name,
                        source,
                    });
                }
            }
        }
        let bytes = start..self.bytes.len();
        self.grown += if only_grows { bytes.len() } else { 0 };
        self.shrunk |= op != Op::Extend;
        self.written.insert(key.slot);
        self.drafted.remove(key.slot);
        self.edits.push(Edit {
            slot: key.slot,
            op,
            bytes: Some(bytes),
        });
    }

    /// Notes the bytes that are stored for a key, so that its next value can be stored as a patch.
    pub(super) fn build_on(&mut self, slot: usize, stored: Cow<'_, [u8]>) {
        *buffer(&mut self.bases, slot) = stored.into_owned();
    }

    /// The bytes that are stored for a key, unless its last change was to a part of it.
    pub(super) fn stored(&self, slot: usize) -> Option<&[u8]> {
        self.bases
            .get(slot)
            .map(Vec::as_slice)
            .filter(|bytes| !bytes.is_empty())
    }

    /// Encodes the rewritten keys, or all of them for a snapshot, which completes [`Self::changes`]. Each
    /// then holds what its bytes read back as.
    ///
    /// The next patches build on these changes, so they must be stored or the journal given up.
    pub(crate) fn close<S: State>(
        &mut self,
        state: &mut Arc<S>,
        snapshot: bool,
    ) -> Result<(), StateError> {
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
            if key.stored_as.is_none() {
                continue;
            }
            if !self.drafted.has(key.slot) {
                S::SCHEMA.setters[key.id]
                    .store_value(Arc::make_mut(state), self.draft(key.slot))
                    .map_err(|source| StateError::Unstorable {
                        key: key.name,
                        source,
                    })?;
            }
            self.take_draft(key.slot);
        }
        Ok(())
    }

    /// Adds the change that gives a key the value in its draft.
    fn take_draft(&mut self, slot: usize) {
        let (start, op) = (
            self.bytes.len(),
            if self.written.has(slot) {
                Op::Set
            } else {
                Op::Seed
            },
        );
        let (old, new) = (buffer(&mut self.bases, slot), &mut self.drafts[slot]);
        let is_large = old.len().min(new.len()) >= WORTH_PATCHING;
        self.edits
            .push(if is_large && patch::diff(old, new, &mut self.bytes) {
                self.grown += new.len().saturating_sub(old.len());
                self.shrunk |= new.len() < old.len();
                Edit {
                    slot,
                    op: Op::Patch,
                    bytes: Some(start..self.bytes.len()),
                }
            } else {
                Edit {
                    slot,
                    op,
                    bytes: None,
                }
            });
        std::mem::swap(old, new);
        self.drafted.remove(slot);
    }

    fn bytes_of(&self, edit: &Edit) -> &[u8] {
        edit.bytes
            .clone()
            .map_or_else(|| &*self.bases[edit.slot], |range| &self.bytes[range])
    }

    pub(crate) fn changes<S: State>(&self) -> impl Iterator<Item = Change<'_>> {
        let change = |edit: &Edit| {
            Some(Change(
                S::SCHEMA.keys[edit.slot].stored_as?,
                edit.op,
                self.bytes_of(edit),
            ))
        };
        self.edits.iter().filter_map(change)
    }

    pub(crate) fn size(&self) -> usize {
        self.edits
            .iter()
            .map(|edit| self.bytes_of(edit).len())
            .sum()
    }

    /// Frees what only a running thread needs, and returns how many bytes are still held.
    pub(crate) fn rest(&mut self) -> usize {
        self.drafts = Vec::new();
        self.bases
            .iter_mut()
            .for_each(|base| base.shrink_to(2 * base.len()));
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

fn buffer(buffers: &mut Vec<Vec<u8>>, slot: usize) -> &mut Vec<u8> {
    buffers.resize_with(buffers.len().max(slot + 1), Vec::new);
    &mut buffers[slot]
}
