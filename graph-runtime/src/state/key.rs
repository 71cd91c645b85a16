//! One key of a state, and the ways to write it.

use super::codec::CodecError;
use super::journal::{Effects, Journal, Memos};
use super::probe::{MaybeCodec, required};
use super::reducer::{Overflow, Rule};
use super::{State, StateError};
use crate::error::catching;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// What is known about a setter without its types.
#[derive(Clone, Copy, Debug)]
pub struct KeyInfo {
    /// The setter's number. A reducer key has two setters: its own, then its `replace_*`.
    pub id: usize,
    /// The position of the field.
    pub slot: usize,
    pub name: &'static str,
    pub setter: &'static str,
    /// The reducer that this setter goes through.
    pub reducer: Option<&'static str>,
    /// Whether the key has a reducer, even if this setter bypasses it.
    pub has_reducer: bool,
    /// `None` under `#[serde(skip)]`.
    pub stored_as: Option<&'static str>,
    pub aliases: &'static [&'static str],
    /// Under `#[serde(with)]` a part of a value need not look like a part of the stored whole.
    pub custom_serde: bool,
}

impl KeyInfo {
    #[inline]
    pub const fn overwrites(&self) -> bool {
        self.reducer.is_none()
    }
}

/// The field behind one or two setters.
pub struct Field<S: State, T> {
    pub get: fn(&S) -> &T,
    pub get_mut: fn(&mut S) -> &mut T,
    pub overwrite: fn(T) -> S::Write,
    pub codec: MaybeCodec<T>,
}

/// Marks a setter that replaces the value.
pub enum Overwrites {}
/// Marks a setter that goes through a reducer.
pub enum Reduces {}

/// A handle on one setter of the state `S`, found in [`State::KEYS`]. The key holds a `T`, and the
/// setter's writes hold a `U`.
pub struct Key<S: State, T, U, Kind> {
    #[doc(hidden)]
    pub info: KeyInfo,
    #[doc(hidden)]
    pub field: Field<S, T>,
    #[doc(hidden)]
    pub rule: Rule<T, U>,
    #[doc(hidden)]
    pub wrap: fn(U) -> S::Write,
    #[doc(hidden)]
    pub unwrap: fn(S::Write) -> Option<U>,
    #[doc(hidden)]
    pub peek: fn(&S::Write) -> Option<&U>,
    #[doc(hidden)]
    pub codec: MaybeCodec<U>,
    #[doc(hidden)]
    pub debug: fn(&U, &mut fmt::Formatter<'_>) -> fmt::Result,
    #[doc(hidden)]
    pub kind: PhantomData<fn() -> Kind>,
}

impl<S: State, T> Copy for Field<S, T> {}
impl<S: State, T> Clone for Field<S, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: State, T, U, K> Copy for Key<S, T, U, K> {}
impl<S: State, T, U, K> Clone for Key<S, T, U, K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: State, T: Clone, U, K> Key<S, T, U, K> {
    /// Moves the value out of a finished run's state, or copies it if the state is still shared.
    #[doc(hidden)]
    pub fn take(&self, state: &mut Arc<S>) -> T {
        let Field { get, get_mut, .. } = self.field;
        match Arc::get_mut(state) {
            Some(state) => std::mem::replace(get_mut(state), get(&S::default()).clone()),
            None => get(state).clone(),
        }
    }
}

/// Puts a key back as it was before a write.
pub type Undo<T> = Box<dyn FnOnce(&mut T) + Send>;

/// A [`Key`] with its value types erased. Each `write` must be one of this setter's own.
pub trait Setter<S: State>: Sync {
    fn info(&self) -> &KeyInfo;
    fn apply(
        &self,
        state: &mut S,
        write: S::Write,
        memos: &mut Memos,
        journal: Option<&mut Journal>,
    ) -> Result<(), StateError>;
    fn undo(&self, state: &S, write: &S::Write) -> Undo<S>;
    fn settle(&self, state: &S) -> Option<S::Write>;
    fn encode_value(&self, state: &S, out: &mut Vec<u8>) -> Result<(), CodecError>;
    fn encode_write(&self, write: &S::Write, out: &mut Vec<u8>) -> Result<(), CodecError>;
    fn decode_write(&self, bytes: &[u8]) -> Result<S::Write, CodecError>;
    fn unstorable_type(&self) -> Option<&'static str>;
    fn debug(&self, write: &S::Write, f: &mut fmt::Formatter<'_>) -> fmt::Result;
}

const OWN_WRITE: &str = "a setter is looked up by the id of the write it is given";

impl<S: State, T: Clone + Send + 'static, U: 'static, K> Setter<S> for Key<S, T, U, K> {
    fn info(&self) -> &KeyInfo {
        &self.info
    }

    fn apply(
        &self,
        state: &mut S,
        write: S::Write,
        memos: &mut Memos,
        journal: Option<&mut Journal>,
    ) -> Result<(), StateError> {
        let (value, update) = ((self.field.get_mut)(state), (self.unwrap)(write).expect(OWN_WRITE));
        let mut effects = Effects::new(&self.info, self.field.codec, memos, journal);
        match catching(|| self.rule.reduce(value, update, &mut effects)).flatten() {
            Ok(()) => Ok(()),
            Err(error) if error.is::<Overflow>() => Err(StateError::Overflow { key: self.info.name }),
            Err(source) => Err(StateError::Reducer { key: self.info.name, source }),
        }
    }

    fn undo(&self, state: &S, write: &S::Write) -> Undo<S> {
        let Field { get, get_mut, .. } = self.field;
        let undo = (self.rule.undo)(get(state), (self.peek)(write).expect(OWN_WRITE));
        Box::new(move |state| undo(get_mut(state)))
    }

    fn settle(&self, state: &S) -> Option<S::Write> {
        (self.rule.settle)((self.field.get)(state)).map(self.wrap)
    }

    fn encode_value(&self, state: &S, out: &mut Vec<u8>) -> Result<(), CodecError> {
        required(self.field.codec)?.encode((self.field.get)(state), out)
    }

    fn encode_write(&self, write: &S::Write, out: &mut Vec<u8>) -> Result<(), CodecError> {
        required(self.codec)?.encode((self.peek)(write).expect(OWN_WRITE), out)
    }

    fn decode_write(&self, bytes: &[u8]) -> Result<S::Write, CodecError> {
        required(self.codec)?.decode(bytes).map(self.wrap)
    }

    fn unstorable_type(&self) -> Option<&'static str> {
        (self.info.stored_as.is_some() && (self.codec)().is_none()).then(std::any::type_name::<U>)
    }

    fn debug(&self, write: &S::Write, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (self.debug)((self.peek)(write).expect(OWN_WRITE), f)
    }
}
