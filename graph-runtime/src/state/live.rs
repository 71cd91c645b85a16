//! The state of a run in progress.

use super::journal::{Journal, Memos};
use super::key::Undo;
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
}

impl<S: State> Live<S> {
    pub(crate) fn new(value: impl Into<Arc<S>>) -> Self {
        Self { value: value.into(), memos: Memos::default(), journal: None }
    }

    pub(crate) fn into_value(self) -> Arc<S> {
        self.value
    }

    #[inline]
    pub(crate) fn apply(&mut self, writes: Writes<S>) -> Result<(), StateError> {
        if writes.is_empty() {
            return Ok(());
        }
        if let Some(journal) = &mut self.journal {
            journal.dirty = true;
        }
        let state = Arc::make_mut(&mut self.value);
        for write in writes.0 {
            schema::setter::<S>(&write).apply(state, write, &mut self.memos, self.journal.as_deref_mut())?;
        }
        Ok(())
    }

    /// Applies writes that [`Self::undo`] can take back, and that no checkpoint will see.
    pub(crate) fn try_out(&mut self, writes: Writes<S>, undo: &mut Undos<S>) -> Result<(), StateError> {
        writes.0.into_iter().try_for_each(|write| {
            let (setter, state) = (schema::setter::<S>(&write), Arc::make_mut(&mut self.value));
            undo.push((setter.info().slot, setter.undo(state, &write)));
            setter.apply(state, write, &mut self.memos, None)
        })
    }

    pub(crate) fn undo(&mut self, undo: Undos<S>) {
        for (slot, undo) in undo.into_iter().rev() {
            self.memos.forget(slot);
            undo(Arc::make_mut(&mut self.value));
        }
    }

    /// Whether the writes would apply and leave the state valid.
    pub(crate) fn would_accept(&mut self, writes: &Writes<S>) -> Result<(), StateError> {
        let mut undo = Vec::new();
        let result = self.try_out(writes.clone(), &mut undo).and_then(|()| self.validate());
        self.undo(undo);
        result
    }

    /// The writes with which the reducers tidy their keys after a step was abandoned.
    pub(crate) fn settling(&self) -> Writes<S> {
        Writes(S::SCHEMA.setters.iter().filter_map(|setter| setter.settle(&self.value)).collect())
    }

    #[inline]
    pub(crate) fn validate(&self) -> Result<(), StateError> {
        let Some(validate) = S::SCHEMA.validate else { return Ok(()) };
        catching(|| validate(&self.value)).flatten().map_err(|source| StateError::Invalid { source })
    }
}
