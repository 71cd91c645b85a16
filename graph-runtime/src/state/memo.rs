//! Indexes that reducers keep beside their keys.

use std::any::Any;

/// By slot.
#[derive(Default)]
pub struct Memos(Vec<(usize, Box<dyn Any + Send + Sync>)>);

impl Memos {
    #[inline]
    pub(super) fn of(&mut self, slot: usize) -> Memo<'_> {
        Memo { memos: self, slot }
    }
}

/// The index over one key's value. It is built on first use, and kept while the thread or run is in memory.
pub struct Memo<'a> {
    memos: &'a mut Memos,
    slot: usize,
}

impl<'a> Memo<'a> {
    pub fn or_build<M: Any + Send + Sync>(self, build: impl FnOnce() -> M) -> &'a mut M {
        let memos = &mut self.memos.0;
        let position = memos
            .iter()
            .position(|(slot, _)| *slot == self.slot)
            .unwrap_or_else(|| {
                memos.push((self.slot, Box::new(build())));
                memos.len() - 1
            });
        memos[position]
            .1
            .downcast_mut()
            .expect("a key has one reducer, with one kind of memo")
    }

    #[inline]
    pub fn forget(self) {
        if !self.memos.0.is_empty() {
            self.remove();
        }
    }

    fn remove(self) {
        self.memos.0.retain(|(kept, _)| *kept != self.slot);
    }
}
