//! Brings values stored by an earlier version of a state up to date.

use super::key::KeyInfo;
use super::probe::Codec;
use super::stored::{KeyValue, StoredWrites};
use super::{State, StateError};
use crate::Result;
use crate::error::catching;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::collections::VecDeque;

/// The changes between a stored version of a state and today's, described by its `migrate` function.
///
/// The function runs when an older thread is read: for the state, for each finished task whose update is still
/// waiting for its step, and for whatever else that step has stored. Storage changes only when the thread next
/// moves on.
///
/// ```
/// use graph_runtime::prelude::*;
/// use graph_runtime::state::Migration;
///
/// #[derive(State, Clone, Default)]
/// #[state(version = 1, migrate = upgrade)]
/// struct Order {
///     cents: u64,
/// }
///
/// fn upgrade(stored: &mut Migration) -> Result<()> {
///     if stored.version() < 1 {
///         stored.rename("euros", "cents");
///         stored.convert("cents", |euros: u64| Ok(euros * 100))?;
///         stored.convert_payloads("pay", |euros: u64| Ok(euros * 100))?;
///     }
///     Ok(())
/// }
/// ```
pub struct Migration {
    version: u32,
    values: StoredValues,
    whole_state: bool,
    /// For each call of `compute`, in order, the keys that it reads from the whole state.
    computed_from: VecDeque<Vec<String>>,
    in_progress: InProgress,
}

/// What a step in progress has stored, besides updates.
#[derive(Default)]
pub(crate) struct InProgress {
    pub payloads: Vec<Held>,
    pub once_results: Vec<Held>,
    /// Whether whatever was not converted still means the same.
    pub is_kept: bool,
}

impl InProgress {
    pub fn without_values(&self) -> Self {
        let blank = |held: &Held| Held {
            name: held.name.clone(),
            bytes: None,
            ..*held
        };
        Self {
            payloads: self.payloads.iter().map(blank).collect(),
            once_results: self.once_results.iter().map(blank).collect(),
            is_kept: false,
        }
    }

    /// Describes the first value that is not converted.
    pub fn left_out(&self) -> Option<String> {
        let first = |held: &[Held]| Some(held.iter().find(|held| !held.is_converted)?.name.clone());
        let payload = first(&self.payloads).map(|node| format!("a payload for node `{node}`"));
        payload.or_else(|| {
            first(&self.once_results).map(|name| format!("the result of `once({name:?})`"))
        })
    }
}

/// A value that belongs to no key, under the name of its node or its effect.
pub(crate) struct Held {
    pub name: String,
    /// `None` if the migration is run only to see what it covers.
    pub bytes: Option<Vec<u8>>,
    pub is_converted: bool,
}

impl Held {
    pub fn new(name: &str, bytes: &[u8]) -> Self {
        Self {
            name: name.into(),
            bytes: Some(bytes.into()),
            is_converted: false,
        }
    }

    fn convert<Old, New>(&mut self, convert: impl FnOnce(Old) -> Result<New>) -> Result<()>
    where
        Old: DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        let misfit = |error| {
            format!(
                "what is stored for `{}` has another type: {error}",
                self.name
            )
        };
        if let Some(bytes) = &mut self.bytes {
            let old = super::codec::decode(bytes).map_err(misfit)?;
            *bytes = Codec::SERDE.to_bytes(&convert(old)?)?;
        }
        self.is_converted = true;
        Ok(())
    }
}

/// The stored values that [`Migration::compute`] can read.
pub struct StoredValues {
    entries: Vec<KeyValue<'static>>,
    keys: &'static [KeyInfo],
    keys_read: Mutex<Vec<String>>,
}

impl StoredValues {
    fn new(entries: Vec<KeyValue<'_>>, keys: &'static [KeyInfo]) -> Self {
        Self {
            entries: entries.into_iter().map(KeyValue::into_owned).collect(),
            keys,
            keys_read: Mutex::default(),
        }
    }

    /// Under serde's `rename_all`, a key's name in JSON is not the one that it is stored under. Either will do.
    fn stored_name<'a>(&self, key: &'a str) -> &'a str {
        if self.entries.iter().any(|entry| entry.key == key) {
            return key;
        }
        let renamed = self
            .keys
            .iter()
            .find(|known| known.sent_as == key || known.read_as == key);
        renamed.and_then(|known| known.stored_as).unwrap_or(key)
    }

    /// The value of a key, as the type that it was stored with.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, StateError> {
        let key = self.stored_name(key);
        self.keys_read.lock().push(key.into());
        let entry = self
            .entries
            .iter()
            .rev()
            .find(|entry| entry.key == key)
            .filter(|entry| entry.reducer.is_none());
        read(entry.ok_or_else(|| StateError::Missing { key: key.into() })?)
    }
}

fn read<T: DeserializeOwned>(entry: &KeyValue<'_>) -> Result<T, StateError> {
    super::codec::decode(&entry.value).map_err(|source| entry.mismatch(source))
}

impl Migration {
    /// The version that the values were stored under. A state that names none is version 0.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Gives a key another name.
    pub fn rename(&mut self, from: &str, to: &str) {
        let from = self.values.stored_name(from);
        self.values
            .entries
            .iter_mut()
            .filter(|entry| entry.key == from)
            .for_each(|entry| entry.key = to.to_owned().into());
    }

    /// Drops a key and its data.
    pub fn remove(&mut self, key: &str) {
        let key = self.values.stored_name(key);
        self.values.entries.retain(|entry| entry.key != key);
    }

    /// Rewrites a key's value, and any waiting addition to it.
    pub fn convert<Old, New>(
        &mut self,
        key: &str,
        mut convert: impl FnMut(Old) -> Result<New>,
    ) -> Result<()>
    where
        Old: DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        let key = self.values.stored_name(key);
        for entry in self
            .values
            .entries
            .iter_mut()
            .filter(|entry| entry.key == key)
        {
            entry.value = Codec::SERDE.to_bytes(&convert(read(entry)?)?)?.into();
        }
        Ok(())
    }

    /// Sets a key from other stored values. A waiting update gets the key too, if it sets all the values that
    /// `compute` reads. One that changes only some of them would leave the key wrong, so its step is refused.
    pub fn compute<T>(
        &mut self,
        key: &str,
        compute: impl Fn(&StoredValues) -> Result<T>,
    ) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        let value = if self.whole_state {
            let value = compute(&self.values)?;
            self.computed_from
                .push_back(std::mem::take(self.values.keys_read.get_mut()));
            value
        } else {
            let Some(value) = self.compute_for_update(key, compute)? else {
                return Ok(());
            };
            value
        };
        let value = Codec::SERDE.to_bytes(&value)?.into();
        self.remove(key);
        self.values.entries.push(KeyValue {
            key: key.to_owned().into(),
            reducer: None,
            value,
            last_op: None,
        });
        Ok(())
    }

    fn compute_for_update<T>(
        &mut self,
        key: &str,
        compute: impl Fn(&StoredValues) -> Result<T>,
    ) -> Result<Option<T>> {
        let sources = self.computed_from.pop_front().unwrap_or_default();
        // What can be computed from nothing belongs to the state, not to each waiting update.
        if compute(&StoredValues::new(Vec::new(), &[])).is_ok() {
            return Ok(None);
        }
        match compute(&self.values) {
            Err(error) if matches!(error.downcast_ref(), Some(StateError::Missing { .. })) => {
                match self.values.entries.iter().find(|entry| sources.iter().any(|source| *source == entry.key)) {
                    None => Ok(None),
                    Some(KeyValue { key: changed, .. }) => Err(format!(
                        "an update that waits for its step changes `{changed}`, and does not set all that `{key}` is \
                         computed from; let the earlier version finish the step, or `abandon` it"
                    )
                    .into()),
                }
            }
            value => value.map(Some),
        }
    }

    /// Rewrites the payloads that the step in progress has for `node`, which is named as it is today.
    pub fn convert_payloads<Old, New>(
        &mut self,
        node: &str,
        mut convert: impl FnMut(Old) -> Result<New>,
    ) -> Result<()>
    where
        Old: DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        let mut payloads = self
            .in_progress
            .payloads
            .iter_mut()
            .filter(|payload| payload.name == node);
        payloads.try_for_each(|payload| payload.convert(&mut convert))
    }

    /// Rewrites the `once` results of the step in progress whose names pass `is_named`.
    pub fn convert_once_results<Old, New>(
        &mut self,
        is_named: impl Fn(&str) -> bool,
        mut convert: impl FnMut(Old) -> Result<New>,
    ) -> Result<()>
    where
        Old: DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        let mut results = self
            .in_progress
            .once_results
            .iter_mut()
            .filter(|result| is_named(&result.name));
        results.try_for_each(|result| result.convert(&mut convert))
    }

    /// Says that all else in a step in progress still means the same: payloads and `once` results that were not
    /// converted, answers, and the states of subgraphs. Without this, a step that holds any of them is refused.
    pub fn keep_in_progress(&mut self) {
        self.in_progress.is_kept = true;
    }

    fn new<S: State>(version: u32, entries: Vec<KeyValue<'_>>, whole_state: bool) -> Self {
        let values = StoredValues::new(entries, S::SCHEMA.keys);
        Self {
            version,
            values,
            whole_state,
            computed_from: VecDeque::new(),
            in_progress: InProgress::default(),
        }
    }

    fn run(mut self, migrate: fn(&mut Self) -> Result<()>) -> Result<Self, StateError> {
        let migrated = catching(|| migrate(&mut self)).flatten();
        migrated.map_err(|source| StateError::Migration {
            from: self.version,
            source,
        })?;
        Ok(self)
    }
}

/// The function to run on what was stored under `version`, if there is any.
pub(crate) fn needed<S: State>(version: u32) -> Option<fn(&mut Migration) -> Result<()>> {
    S::SCHEMA.migrate.filter(|_| version < S::SCHEMA.version)
}

pub(super) fn run<S: State>(
    entries: Vec<KeyValue<'_>>,
    version: u32,
    whole_state: bool,
) -> Result<Vec<KeyValue<'_>>, StateError> {
    let schema = S::SCHEMA;
    if version > schema.version {
        return Err(StateError::NewerVersion {
            state: schema.name,
            stored: version,
            known: schema.version,
        });
    }
    let Some(migrate) = needed::<S>(version) else {
        return Ok(entries);
    };
    Ok(Migration::new::<S>(version, entries, whole_state)
        .run(migrate)?
        .values
        .entries)
}

pub(crate) fn run_on_step<S: State>(
    in_progress: InProgress,
    version: u32,
) -> Result<InProgress, StateError> {
    let Some(migrate) = needed::<S>(version) else {
        return Ok(InProgress {
            is_kept: true,
            ..in_progress
        });
    };
    Ok(Migration {
        in_progress,
        ..Migration::new::<S>(version, Vec::new(), false)
    }
    .run(migrate)?
    .in_progress)
}

/// Fails if one of the updates that wait for a step would leave a key wrong which is computed from the `state`.
pub(crate) fn check_updates<S: State>(
    state: Vec<KeyValue<'_>>,
    version: u32,
    updates: impl Iterator<Item = StoredWrites>,
) -> Result<(), StateError> {
    let Some(migrate) = needed::<S>(version) else {
        return Ok(());
    };
    let computed_from = Migration::new::<S>(version, state, true)
        .run(migrate)?
        .computed_from;
    for update in updates.filter(|update| update.version == version) {
        Migration {
            computed_from: computed_from.clone(),
            ..Migration::new::<S>(version, update.writes, false)
        }
        .run(migrate)?;
    }
    Ok(())
}
