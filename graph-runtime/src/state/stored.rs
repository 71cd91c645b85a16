//! Turns stored values back into today's state and writes.

use super::journal::{Change, Journal, Op};
use super::key::KeyInfo;
use super::key_set::KeySet;
use super::live::Live;
use super::update::Writes;
use super::{State, StateError, migration, schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::sync::Arc;

/// One key's stored value, or one write that is waiting for its step to commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct KeyValue<'a> {
    pub key: Cow<'a, str>,
    /// The reducer that `value` has yet to go through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reducer: Option<Cow<'static, str>>,
    #[serde(
        serialize_with = "serde_bytes::serialize",
        deserialize_with = "owned_bytes"
    )]
    pub value: Cow<'a, [u8]>,
    /// The newest of the changes that the value was replayed from, if it was.
    #[serde(skip)]
    pub last_op: Option<Op>,
}

fn owned_bytes<'de, 'a, D: serde::Deserializer<'de>>(from: D) -> Result<Cow<'a, [u8]>, D::Error> {
    serde_bytes::deserialize(from).map(Cow::Owned)
}

impl KeyValue<'_> {
    /// Whether this is only the default that the key began with.
    fn is_seed(&self) -> bool {
        self.last_op == Some(Op::Seed)
    }

    pub(super) fn into_owned(self) -> KeyValue<'static> {
        let Self {
            key,
            reducer,
            value,
            last_op,
        } = self;
        KeyValue {
            key: key.into_owned().into(),
            reducer,
            value: value.into_owned().into(),
            last_op,
        }
    }

    pub(crate) fn as_change(&self) -> Change<'_> {
        Change(
            &self.key,
            if self.is_seed() { Op::Seed } else { Op::Set },
            &self.value,
        )
    }

    pub(super) fn mismatch(&self, source: super::codec::CodecError) -> StateError {
        StateError::Mismatch {
            key: self.key.to_string(),
            source,
        }
    }

    /// Today's key for this entry. `None` if there is none and no data depends on it.
    fn resolve<S: State>(&self) -> Result<Option<&'static KeyInfo>, StateError> {
        match S::SCHEMA.find(&self.key) {
            None if !self.is_seed() => Err(StateError::UnknownKey {
                key: self.key.to_string(),
                state: S::SCHEMA.name,
            }),
            key => Ok(key.filter(|key| key.stored_as.is_some())),
        }
    }

    fn decode<S: State>(&self, key: &KeyInfo) -> Result<S::Write, StateError> {
        let is_ours =
            |info: &KeyInfo| info.slot == key.slot && info.reducer == self.reducer.as_deref();
        let Some(setter) = S::SCHEMA.setters[key.id.saturating_sub(1)..]
            .iter()
            .find(|s| is_ours(s.info()))
        else {
            let reducer = self.reducer.as_deref().unwrap_or_default();
            let cause = format_args!(
                "it is an update for the reducer `{reducer}`, which the key no longer has"
            );
            return Err(self.mismatch(serde::de::Error::custom(cause)));
        };
        setter
            .decode_write(&self.value)
            .map_err(|source| self.mismatch(source))
    }
}

/// The state that the entries describe.
pub(crate) fn state<S: State>(entries: Vec<KeyValue<'_>>, version: u32) -> Result<S, StateError> {
    let (live, ..) = decode_all(&migration::run::<S>(entries, version, true)?)?;
    Ok(Arc::unwrap_or_clone(live.into_value()))
}

/// The state for a thread to go on from, and whether today's program would store it in another shape.
/// If so, further changes cannot be stacked on the stored ones.
pub(crate) fn restore<S: State>(
    entries: Vec<KeyValue<'_>>,
    version: u32,
) -> Result<(Live<S>, bool), StateError> {
    let entries = migration::run::<S>(entries, version, true)?;
    let (mut live, written, unchanged) = decode_all::<S>(&entries)?;
    let same_keys = unchanged == entries.len() && unchanged == S::SCHEMA.stored_keys().count();
    let journal = live.journal.insert(Box::new(Journal::new(written)));
    // Replay copies a value each time that its changes switch between patches and other kinds.
    for entry in entries
        .into_iter()
        .filter(|entry| !matches!(entry.last_op, Some(Op::Extend | Op::Splice(..))))
    {
        if let Some(key) = entry.resolve::<S>()? {
            journal.build_on(key.slot, entry.value);
        }
    }
    Ok((live, !same_keys || version != S::SCHEMA.version))
}

/// Also returns the keys that hold data, and how many entries were read under the name that they have today.
fn decode_all<S: State>(entries: &[KeyValue<'_>]) -> Result<(Live<S>, KeySet, usize), StateError> {
    let mut live = Live::new(S::SCHEMA.first_state());
    let mut written = KeySet::NONE;
    let mut unchanged = 0;
    for entry in entries {
        let Some(key) = entry.resolve::<S>()? else {
            continue;
        };
        if written.has(key.slot) {
            if entry.is_seed() {
                continue;
            }
            let cause = format_args!("another stored key also holds data for `{}`", key.name);
            return Err(entry.mismatch(serde::de::Error::custom(cause)));
        }
        match entry.decode::<S>(key) {
            Ok(write) => live.apply(Writes(smallvec::smallvec![write]))?,
            Err(_) if entry.is_seed() => continue,
            Err(error) => return Err(error),
        }
        if !entry.is_seed() {
            written.insert(key.slot);
        }
        unchanged += usize::from(key.stored_as == Some(&entry.key));
    }
    Ok((live, written, unchanged))
}

/// How many bytes a snapshot's values would take.
pub(crate) fn size<S: State>(state: &S) -> Result<usize, StateError> {
    let mut bytes = Vec::new();
    for key in S::SCHEMA.stored_keys() {
        let unstorable = |source| StateError::Unstorable {
            key: key.info().name,
            source,
        };
        key.encode_value(state, &mut bytes).map_err(unstorable)?;
    }
    Ok(bytes.len())
}

/// The writes of a task whose step has not committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredWrites {
    pub version: u32,
    pub writes: Vec<KeyValue<'static>>,
}

impl StoredWrites {
    pub(crate) fn encode<S: State>(writes: &Writes<S>) -> Result<Self, StateError> {
        Self::encode_all::<S>(writes.0.iter())
    }

    /// The first key that `writes` sets and that is never stored.
    pub(crate) fn left_out<S: State>(writes: &Writes<S>) -> Option<&'static str> {
        let mut keys = writes
            .0
            .iter()
            .map(|write| schema::setter::<S>(write).info());
        keys.find(|key| key.stored_as.is_none()).map(|key| key.name)
    }

    pub(crate) fn encode_all<'a, S: State>(
        writes: impl Iterator<Item = &'a S::Write>,
    ) -> Result<Self, StateError> {
        let mut stored = Vec::new();
        for write in writes {
            let setter = schema::setter::<S>(write);
            let KeyInfo {
                name,
                reducer,
                stored_as: Some(key),
                ..
            } = *setter.info()
            else {
                continue;
            };
            let mut value = Vec::new();
            setter
                .encode_write(write, &mut value)
                .map_err(|source| StateError::Unstorable { key: name, source })?;
            stored.push(KeyValue {
                key: key.into(),
                reducer: reducer.map(Into::into),
                value: value.into(),
                last_op: None,
            });
        }
        Ok(Self {
            version: S::SCHEMA.version,
            writes: stored,
        })
    }

    pub(crate) fn decode<S: State>(self) -> Result<Writes<S>, StateError> {
        let mut writes = Writes::default();
        for entry in migration::run::<S>(self.writes, self.version, false)? {
            if let Some(key) = entry.resolve::<S>()? {
                writes.push(entry.decode::<S>(key)?);
            }
        }
        Ok(writes)
    }
}
