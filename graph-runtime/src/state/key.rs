//! One key of a state, and the ways to write it.

use super::abandoned::Abandoned;
use super::codec::CodecError;
use super::effects::Effects;
use super::live::Writer;
use super::memo::Memo;
use super::probe::{MaybeCodec, read_back, required};
use super::reducer::{Overflow, Reissue, Rule};
use super::update::Writes;
use super::{State, StateError};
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
    /// Its name in JSON that is written, and in JSON that is read.
    pub sent_as: &'static str,
    pub read_as: &'static str,
    pub aliases: &'static [&'static str],
    /// Under `#[serde(with)]` a part of a value need not look like a part of the stored whole.
    pub custom_serde: bool,
}

impl KeyInfo {
    #[inline]
    pub const fn overwrites(&self) -> bool {
        self.reducer.is_none()
    }

    /// Whether the key is stored, and this is one of its names. The derive lets no two keys share one.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        self.stored_as.is_some_and(|stored_as| {
            [stored_as, self.sent_as, self.read_as].contains(&name) || self.aliases.contains(&name)
        })
    }
}

/// The field behind one or two setters.
pub struct Field<S: State, T> {
    pub get: fn(&S) -> &T,
    pub get_mut: fn(&mut S) -> &mut T,
    pub overwrite: fn(T) -> S::Write,
    pub codec: MaybeCodec<T>,
    /// `#[serde(skip_serializing_if)]`.
    pub is_left_out: fn(&T) -> bool,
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

impl<S: State, T: Clone + Send + 'static, U, K> Key<S, T, U, K> {
    /// The key is a constant, so once this is inlined its function pointers are direct calls.
    #[doc(hidden)]
    #[inline(always)]
    pub fn apply(&self, writer: &mut Writer<'_, S>, update: U) -> Result<(), StateError> {
        let mut effects = Effects::new(
            &self.info,
            self.field.codec,
            writer.memos,
            writer.journal.as_deref_mut(),
        );
        let update = match writer.reads_back && self.may_lose_data() {
            true => effects.read_back(self.codec, update),
            false => update,
        };
        let reduced = self
            .rule
            .reduce((self.field.get_mut)(writer.state), update, &mut effects);
        reduced.map_err(|error| reducer_error(self.info.name, error))
    }

    /// Whether an update may come back from storage as something else.
    #[inline(always)]
    fn may_lose_data(&self) -> bool {
        self.info.stored_as.is_some() && !self.rule.is_lossless
    }
}

#[cold]
fn reducer_error(key: &'static str, source: crate::Error) -> StateError {
    if source.is::<Overflow>() {
        StateError::Overflow { key }
    } else {
        StateError::Reducer { key, source }
    }
}

/// Puts a key and its memo back as they were before a write.
pub type Undo<T> = Box<dyn FnOnce(&mut T, Memo<'_>) + Send>;

/// A [`Key`] with its value types erased. Each `write` must be one of this setter's own.
pub trait Setter<S: State>: Sync {
    fn info(&self) -> &KeyInfo;
    fn undo(&self, state: &S, write: &S::Write, memo: Memo<'_>) -> Undo<S>;
    /// Prepares to reuse this setter's own among `writes`. `None` if they can be given again as they are.
    fn reuse(&self, state: &S, writes: &Writes<S>) -> Option<Reissue<S, S::Write>>;
    fn settle(&self, state: &S, step: &Abandoned) -> Option<S::Write>;
    /// What storage would give back for the write.
    fn read_back(&self, write: S::Write) -> S::Write;
    fn encode_value(&self, state: &S, out: &mut Vec<u8>) -> Result<(), CodecError>;
    /// Encodes the value, and puts in its place what that reads back as.
    fn store_value(&self, state: &mut S, out: &mut Vec<u8>) -> Result<(), CodecError>;
    fn load_value(&self, state: &mut S, bytes: &[u8]) -> Result<(), CodecError>;
    fn encode_write(&self, write: &S::Write, out: &mut Vec<u8>) -> Result<(), CodecError>;
    fn decode_write(&self, bytes: &[u8]) -> Result<S::Write, CodecError>;
    fn unstorable_type(&self) -> Option<&'static str>;
    fn debug(&self, write: &S::Write, f: &mut fmt::Formatter<'_>) -> fmt::Result;
    fn json(&self) -> &dyn super::json::JsonSetter<S>;
}

pub(super) const OWN_WRITE: &str = "a setter is looked up by the id of the write it is given";

impl<S: State, T: Clone + Send + 'static, U: 'static, K> Setter<S> for Key<S, T, U, K> {
    fn info(&self) -> &KeyInfo {
        &self.info
    }

    fn undo(&self, state: &S, write: &S::Write, memo: Memo<'_>) -> Undo<S> {
        let Field { get, get_mut, .. } = self.field;
        let undo = (self.rule.undo)(get(state), (self.peek)(write).expect(OWN_WRITE), memo);
        Box::new(move |state, memo| undo(get_mut(state), memo))
    }

    fn reuse(&self, state: &S, writes: &Writes<S>) -> Option<Reissue<S, S::Write>> {
        let get = self.field.get;
        let wrap = self.wrap;
        let reissue =
            (self.rule.reuse?)(get(state), writes.0.iter().filter_map(self.peek).collect());
        Some(Box::new(move |state| {
            Some(reissue(get(state))?.into_iter().map(wrap).collect())
        }))
    }

    fn settle(&self, state: &S, step: &Abandoned) -> Option<S::Write> {
        (self.rule.settle)((self.field.get)(state), step).map(self.wrap)
    }

    fn read_back(&self, write: S::Write) -> S::Write {
        let update = (self.peek)(&write).filter(|_| self.may_lose_data());
        update
            .and_then(|update| read_back(self.codec, update, &mut Vec::new()))
            .map_or(write, self.wrap)
    }

    fn encode_value(&self, state: &S, out: &mut Vec<u8>) -> Result<(), CodecError> {
        required(self.field.codec)?
            .encode((self.field.get)(state), out)
            .map(drop)
    }

    fn store_value(&self, state: &mut S, out: &mut Vec<u8>) -> Result<(), CodecError> {
        let value = (self.field.get_mut)(state);
        *value = required(self.field.codec)?.encode(value, out)?;
        Ok(())
    }

    fn load_value(&self, state: &mut S, bytes: &[u8]) -> Result<(), CodecError> {
        *(self.field.get_mut)(state) = required(self.field.codec)?.decode(bytes)?;
        Ok(())
    }

    fn encode_write(&self, write: &S::Write, out: &mut Vec<u8>) -> Result<(), CodecError> {
        required(self.codec)?
            .encode((self.peek)(write).expect(OWN_WRITE), out)
            .map(drop)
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

    fn json(&self) -> &dyn super::json::JsonSetter<S> {
        self
    }
}
