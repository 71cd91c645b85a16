//! What reducers tell the journal.

use super::journal::{Journal, Op};
use super::key::KeyInfo;
use super::memo::{Memo, Memos};
use super::probe::{MaybeCodec, read_back};

/// A reducer's account of what it does to one key.
pub struct Effects<'a, T> {
    key: &'a KeyInfo,
    codec: MaybeCodec<T>,
    memos: &'a mut Memos,
    journal: Option<&'a mut Journal>,
    /// Whether the key's draft in the journal holds the update.
    is_drafted: bool,
}

impl<'a, T> Effects<'a, T> {
    #[inline]
    pub(super) fn new(
        key: &'a KeyInfo,
        codec: MaybeCodec<T>,
        memos: &'a mut Memos,
        journal: Option<&'a mut Journal>,
    ) -> Self {
        Self {
            key,
            codec,
            memos,
            journal: journal.filter(|_| key.stored_as.is_some()),
            is_drafted: false,
        }
    }

    /// What storage would give back for the update. The journal keeps the bytes, to store them as they are.
    #[inline(never)]
    pub(super) fn read_back<U>(&mut self, codec: MaybeCodec<U>, update: U) -> U {
        let mut own = Vec::new();
        let bytes = self
            .journal
            .as_mut()
            .map_or(&mut own, |journal| journal.draft(self.key.slot));
        let stored = read_back(codec, &update, bytes);
        self.is_drafted = stored.is_some();
        stored.unwrap_or(update)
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
        self.is_drafted = false;
        self.overwritten();
    }

    /// The update took the value's place.
    #[inline]
    pub(super) fn overwritten(&mut self) {
        self.memo().forget();
        if let Some(journal) = &mut self.journal {
            journal.note_rewritten(self.key, self.is_drafted);
        }
    }

    /// The items of the update itself were added at the end.
    #[inline]
    pub(super) fn appended_update(&mut self, update: &T) {
        if self.are_stored() {
            self.record(Op::Extend, Some(update).filter(|_| !self.is_drafted), true);
        }
    }

    /// The items of `more` were added at the end.
    #[inline]
    pub fn appended(&mut self, more: &T) {
        if self.are_stored() {
            self.record(Op::Extend, Some(more), true);
        }
    }

    /// The entries of `more` were added, each in place of any entry with its key.
    #[inline]
    pub fn merged(&mut self, more: &T) {
        self.record(Op::Extend, Some(more), false);
    }

    /// From position `at`, `removed` items gave way to those of `inserted`. Positions count in the list
    /// as earlier changes left it.
    pub fn spliced(&mut self, at: usize, removed: usize, inserted: &T) {
        self.record(Op::Splice(at, removed), Some(inserted), false);
    }

    /// `part` is `None` if the key's draft holds it.
    fn record(&mut self, op: Op, part: Option<&T>, only_grows: bool) {
        if self.key.custom_serde {
            self.rewritten();
        } else if let Some(journal) = &mut self.journal {
            journal.note_part(
                self.key,
                op,
                part.map(|part| (part, self.codec)),
                only_grows,
            );
        }
    }
}
