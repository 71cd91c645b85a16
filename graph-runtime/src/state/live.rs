//! The state of a run in progress.

use super::abandoned::Abandoned;
use super::codec::CodecError;
use super::journal::Journal;
use super::key::Undo;
use super::memo::Memos;
use super::update::Writes;
use super::{State, StateError, schema};
use crate::error::catching;
use std::sync::Arc;

/// Each written slot, with the way to take the write back.
type Undos<S> = Vec<(usize, Undo<S>)>;

/// Parallel tasks and stream readers share the value. It is copied only if one of them still holds it
/// when the next write comes.
pub struct Live<S> {
    pub(crate) value: Arc<S>,
    memos: Memos,
    /// Present on a thread.
    pub(crate) journal: Option<Box<Journal>>,
    /// Whether the run is on a thread, even if this is only a subgraph's state or a router's view. Each
    /// write is then taken as storage would give it back, so that a restart changes nothing.
    pub(crate) is_on_thread: bool,
}

impl<S: State> Live<S> {
    pub(crate) fn new(value: impl Into<Arc<S>>) -> Self {
        Self {
            value: value.into(),
            memos: Memos::default(),
            journal: None,
            is_on_thread: false,
        }
    }

    pub(crate) fn into_value(self) -> Arc<S> {
        self.value
    }

    pub(crate) fn apply(&mut self, mut writes: Writes<S>) -> Result<(), StateError> {
        self.drain(&mut writes)
    }

    /// Applies the writes, and leaves the list empty. It copies the value first if that is shared.
    #[inline(always)]
    pub(crate) fn drain(&mut self, writes: &mut Writes<S>) -> Result<(), StateError> {
        if writes.is_empty() {
            return Ok(());
        }
        if let Some(journal) = &mut self.journal {
            journal.dirty = true;
        }
        let mut writer = Writer {
            reads_back: self.reads_back(),
            state: Arc::make_mut(&mut self.value),
            memos: &mut self.memos,
            journal: self.journal.as_deref_mut(),
        };
        // Popping is much cheaper than a draining iterator, and most updates hold one write.
        if writes.0.len() > 1 {
            writes.0.reverse();
        }
        while let Some(write) = writes.0.pop() {
            S::apply_write(&mut writer, write)?;
        }
        Ok(())
    }

    #[inline]
    fn reads_back(&self) -> bool {
        self.is_on_thread || self.journal.is_some()
    }

    /// Reads anew the keys that are stored whole. That drops what was changed in place since, behind a
    /// lock or in a cell, by a node or by whoever got the last run's output. Keys that grow by parts are
    /// left as they are, so that the cost does not grow with the thread.
    pub(crate) fn reload(&mut self) -> Result<(), CodecError> {
        let Some(journal) = &self.journal else {
            return Ok(());
        };
        for key in S::SCHEMA.keys {
            let grows =
                key.has_reducer && S::SCHEMA.setters[key.id - 1].info().reducer != Some("with");
            if let Some(bytes) = journal.stored(key.slot).filter(|_| !grows) {
                S::SCHEMA.setters[key.id].load_value(Arc::make_mut(&mut self.value), bytes)?;
            }
        }
        Ok(())
    }

    /// Applies writes that [`Self::undo`] can take back, and that no checkpoint will see.
    pub(crate) fn try_out(
        &mut self,
        writes: Writes<S>,
        undo: &mut Undos<S>,
    ) -> Result<(), StateError> {
        let reads_back = self.reads_back();
        writes.0.into_iter().try_for_each(|write| {
            let setter = schema::setter::<S>(&write);
            let state = Arc::make_mut(&mut self.value);
            let slot = setter.info().slot;
            // Before the undo is made, which has to see the very write that is applied.
            let write = if reads_back {
                setter.read_back(write)
            } else {
                write
            };
            undo.push((slot, setter.undo(state, &write, self.memos.of(slot))));
            S::apply_write(
                &mut Writer {
                    state,
                    memos: &mut self.memos,
                    journal: None,
                    reads_back: false,
                },
                write,
            )
        })
    }

    pub(crate) fn undo(&mut self, undo: Undos<S>) {
        for (slot, undo) in undo.into_iter().rev() {
            undo(Arc::make_mut(&mut self.value), self.memos.of(slot));
        }
    }

    /// Whether the writes would apply and leave the state valid.
    pub(crate) fn would_accept(&mut self, writes: &Writes<S>) -> Result<(), StateError> {
        let mut undo = Vec::new();
        let result = self
            .try_out(writes.clone(), &mut undo)
            .and_then(|()| self.validate());
        self.undo(undo);
        result
    }

    /// The writes with which the reducers tidy their keys after a step was abandoned.
    pub(crate) fn settling(&self, step: &Abandoned) -> Writes<S> {
        Writes(
            S::SCHEMA
                .setters
                .iter()
                .filter_map(|setter| setter.settle(&self.value, step))
                .collect(),
        )
    }

    #[inline]
    pub(crate) fn validate(&self) -> Result<(), StateError> {
        let Some(validate) = S::SCHEMA.validate else {
            return Ok(());
        };
        catching(|| validate(&self.value))
            .flatten()
            .map_err(|source| StateError::Invalid { source })
    }
}

/// A state that is borrowed for writing, with the records that reducers keep beside it.
pub struct Writer<'a, S> {
    pub(super) state: &'a mut S,
    pub(super) memos: &'a mut Memos,
    pub(super) journal: Option<&'a mut Journal>,
    pub(super) reads_back: bool,
}
