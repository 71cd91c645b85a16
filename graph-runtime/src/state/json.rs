//! Keys as JSON, with their types erased.

use super::State;
use super::key::{Key, KeyInfo, OWN_WRITE};
use super::probe::required;
use super::update::Writes;
use crate::json::wire::{self, Sink, WireDeserializer, Written};
use serde::de::DeserializeOwned;
use serde::{Serialize, ser};
use serde_json::de::StrRead;
use serde_json::{Error, Result};
use serde_path_to_error::Track;
use std::any::{Any, TypeId};

type Source<'a, 'de> = WireDeserializer<
    serde_path_to_error::Deserializer<'a, 'a, &'a mut serde_json::Deserializer<StrRead<'de>>>,
>;

/// How values of one type are sent and received.
pub struct JsonCodec<T> {
    pub write: fn(&T, Sink<'_, '_>) -> std::result::Result<(), wire::Error>,
    pub read: fn(Source<'_, '_>) -> std::result::Result<T, wire::Error>,
}

impl<T: Serialize + DeserializeOwned> JsonCodec<T> {
    pub(super) const SERDE: Self = Self {
        write: |value, out| value.serialize(out),
        read: |from| T::deserialize(from),
    };
}

/// One key's value, or one write to it.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub(crate) key: &'a KeyInfo,
    pub(crate) value: &'a dyn Any,
    setter: &'a dyn WritesJson,
}

impl<'a> Part<'a> {
    /// Every key but those that `#[serde(skip)]` or `skip_serializing_if` leaves out.
    pub(crate) fn of_state<S: State>(state: &'a S) -> impl Iterator<Item = Self> {
        S::SCHEMA
            .stored_keys()
            .filter_map(move |setter| setter.json().held(state))
    }

    /// Every write but those to keys under `#[serde(skip)]`.
    pub(crate) fn of_writes<S: State>(writes: &'a Writes<S>) -> impl Iterator<Item = Self> {
        let parts = writes
            .0
            .iter()
            .map(|write| super::schema::setter::<S>(write).json().written(write));
        parts.filter(|part| part.key.stored_as.is_some())
    }

    pub(crate) fn sent_as(&self) -> &'static str {
        self.key.sent_as
    }

    pub(crate) fn write_json(&self, out: &mut Vec<u8>) -> Result<()> {
        self.write(out).map(drop)
    }

    /// Whether it holds, at any depth, a value that only an operator may send.
    pub(crate) fn is_privileged(&self) -> Result<bool> {
        Ok(self.write(&mut Vec::new())?.is_privileged)
    }

    fn write(&self, out: &mut Vec<u8>) -> Result<Written> {
        let named = |error| {
            ser::Error::custom(format_args!(
                "key `{}` is not JSON: {error}",
                self.sent_as()
            ))
        };
        self.setter.write_json(self.value, out).map_err(named)
    }
}

pub trait WritesJson {
    fn write_json(&self, value: &dyn Any, out: &mut Vec<u8>) -> Result<Written>;
}

pub trait JsonSetter<S: State> {
    /// The key's value, unless it is left out. The setter must be the one that overwrites.
    fn held<'a>(&'a self, state: &'a S) -> Option<Part<'a>>;
    fn written<'a>(&'a self, write: &'a S::Write) -> Part<'a>;
    /// The type that a write holds.
    fn takes(&self) -> TypeId;
    /// On an error, `track` has the way to the fault.
    fn read(&self, json: &str, track: &mut Track) -> Result<S::Write>;
}

impl<S: State, T, U: 'static, K> WritesJson for Key<S, T, U, K> {
    fn write_json(&self, value: &dyn Any, out: &mut Vec<u8>) -> Result<Written> {
        let write = required(self.codec)
            .map_err(<Error as ser::Error>::custom)?
            .json
            .write;
        let value = value.downcast_ref().expect(OWN_WRITE);
        wire::write_with(out, |sink| write(value, sink))
    }
}

impl<S: State, T: 'static, U: 'static, K> JsonSetter<S> for Key<S, T, U, K> {
    fn held<'a>(&'a self, state: &'a S) -> Option<Part<'a>> {
        let value = (self.field.get)(state);
        self.is_sent(value).then_some(Part {
            key: &self.info,
            value,
            setter: self,
        })
    }

    fn written<'a>(&'a self, write: &'a S::Write) -> Part<'a> {
        Part {
            key: &self.info,
            value: (self.peek)(write).expect(OWN_WRITE),
            setter: self,
        }
    }

    fn takes(&self) -> TypeId {
        TypeId::of::<U>()
    }

    fn read(&self, json: &str, track: &mut Track) -> Result<S::Write> {
        let read = required(self.codec)
            .map_err(<Error as ser::Error>::custom)?
            .json
            .read;
        let mut json = serde_json::Deserializer::from_str(json);
        let tracked = serde_path_to_error::Deserializer::new(&mut json, track);
        read(WireDeserializer(tracked))
            .map(self.wrap)
            .map_err(|error| error.0)
    }
}
