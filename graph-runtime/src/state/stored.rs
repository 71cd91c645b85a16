//! Turns stored values back into today's state and writes.

use super::codec::Fold;
use super::journal::{Change, Journal, Op};
use super::key::KeyInfo;
use super::key_set::KeySet;
use super::live::Live;
use super::update::Writes;
use super::{State, StateError, migration, schema};
use serde::{Deserialize, Serialize};
use std::borrow::Cow;
use std::collections::BTreeMap;

/// One key's stored value, or one write that is waiting for its step to commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry<'a> {
    pub key: String,
    /// The reducer that `value` has yet to go through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reducer: Option<String>,
    #[serde(serialize_with = "serde_bytes::serialize", deserialize_with = "owned_bytes")]
    pub value: Cow<'a, [u8]>,
    /// Whether this is only the default that the key began with.
    #[serde(skip)]
    pub seed: bool,
}

fn owned_bytes<'de, 'a, D: serde::Deserializer<'de>>(from: D) -> Result<Cow<'a, [u8]>, D::Error> {
    serde_bytes::deserialize(from).map(Cow::Owned)
}

impl Entry<'_> {
    pub(crate) fn as_change(&self) -> Change<'_> {
        Change(&self.key, if self.seed { Op::Seed } else { Op::Set }, &self.value)
    }

    pub(super) fn mismatch(&self, source: super::codec::CodecError) -> StateError {
        StateError::Mismatch { key: self.key.clone(), source }
    }

    /// Today's key for this entry. `None` if there is none and no data depends on it.
    fn resolve<S: State>(&self) -> Result<Option<&'static KeyInfo>, StateError> {
        match S::SCHEMA.find(&self.key) {
            None if !self.seed => {
                Err(StateError::UnknownKey { key: self.key.clone(), state: S::SCHEMA.name })
            }
            key => Ok(key.filter(|key| key.stored_as.is_some())),
        }
    }

    fn decode<S: State>(&self, key: &KeyInfo) -> Result<S::Write, StateError> {
        let is_ours = |info: &KeyInfo| info.slot == key.slot && info.reducer == self.reducer.as_deref();
        let Some(setter) = S::SCHEMA.setters[key.id.saturating_sub(1)..].iter().find(|s| is_ours(s.info()))
        else {
            let reducer = self.reducer.as_deref().unwrap_or_default();
            let cause =
                format_args!("it is an update for the reducer `{reducer}`, which the key no longer has");
            return Err(self.mismatch(serde::de::Error::custom(cause)));
        };
        setter.decode_write(&self.value).map_err(|source| self.mismatch(source))
    }
}

/// Replays changes, oldest first, into the value of each key.
pub(crate) fn fold<'a>(changes: impl Iterator<Item = &'a Change<'a>>) -> Result<Vec<Entry<'a>>, StateError> {
    let mismatch = |key: &str, source| StateError::Mismatch { key: key.into(), source };
    let mut values = BTreeMap::new();
    for &Change(key, op, bytes) in changes {
        if let Op::Seed | Op::Set = op {
            values.insert(key, (Fold::new(bytes), op == Op::Seed));
            continue;
        }
        let (value, seed) = values.get_mut(key).ok_or_else(|| StateError::Missing { key: key.into() })?;
        *seed = false;
        let applied =
            if let Op::Splice(at, count) = op { value.splice(at, count, bytes) } else { value.extend(bytes) };
        applied.map_err(|source| mismatch(key, source))?;
    }
    let finish = |(key, (value, seed)): (&str, (Fold<'a>, bool))| {
        let value = value.finish().map_err(|source| mismatch(key, source))?;
        Ok(Entry { key: key.into(), reducer: None, value, seed })
    };
    values.into_iter().map(finish).collect()
}

/// The state that the entries describe, and whether today's program would store it in another shape.
/// If so, further changes cannot be stacked on the stored ones.
pub(crate) fn restore<S: State>(
    entries: Vec<Entry<'_>>,
    version: u32,
) -> Result<(Live<S>, bool), StateError> {
    let entries = migration::run::<S>(entries, version, true)?;
    let mut live = Live::new(S::default());
    let (mut written, mut unchanged) = (KeySet::NONE, 0);
    for entry in &entries {
        let Some(key) = entry.resolve::<S>()? else { continue };
        if written.has(key.slot) {
            if entry.seed {
                continue;
            }
            let cause = format_args!("another stored key also holds data for `{}`", key.name);
            return Err(entry.mismatch(serde::de::Error::custom(cause)));
        }
        match entry.decode::<S>(key) {
            Ok(write) => live.apply(Writes(crate::few::Few::one(write)))?,
            Err(_) if entry.seed => continue,
            Err(error) => return Err(error),
        }
        if !entry.seed {
            written.insert(key.slot);
        }
        unchanged += usize::from(key.stored_as == Some(&entry.key));
    }
    live.journal = Some(Box::new(Journal::new(written)));
    let same_keys = unchanged == entries.len() && unchanged == S::SCHEMA.stored_keys().count();
    Ok((live, !same_keys || version != S::SCHEMA.version))
}

/// How many bytes a snapshot's values would take.
pub(crate) fn size<S: State>(state: &S) -> Result<usize, StateError> {
    let mut bytes = Vec::new();
    for key in S::SCHEMA.stored_keys() {
        let unstorable = |source| StateError::Unstorable { key: key.info().name, source };
        key.encode_value(state, &mut bytes).map_err(unstorable)?;
    }
    Ok(bytes.len())
}

/// The writes of a task whose step has not committed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredWrites {
    version: u32,
    pub writes: Vec<Entry<'static>>,
}

impl StoredWrites {
    pub(crate) fn encode<S: State>(writes: &Writes<S>) -> Result<Self, StateError> {
        Self::encode_all::<S>(writes.0.iter())
    }

    pub(crate) fn encode_all<'a, S: State>(
        writes: impl Iterator<Item = &'a S::Write>,
    ) -> Result<Self, StateError> {
        let mut stored = Vec::new();
        for write in writes {
            let setter = schema::setter::<S>(write);
            let KeyInfo { name, reducer, stored_as: Some(key), .. } = *setter.info() else { continue };
            let mut value = Vec::new();
            setter
                .encode_write(write, &mut value)
                .map_err(|source| StateError::Unstorable { key: name, source })?;
            stored.push(Entry {
                key: key.into(),
                reducer: reducer.map(Into::into),
                value: value.into(),
                seed: false,
            });
        }
        Ok(Self { version: S::SCHEMA.version, writes: stored })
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
