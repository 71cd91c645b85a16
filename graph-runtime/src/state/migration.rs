//! Brings values stored by an earlier version of a state up to date.

use super::probe::Codec;
use super::stored::Entry;
use super::{State, StateError};
use crate::Result;
use crate::error::catching;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The changes between a stored version of a state and today's, described by its `migrate` function.
///
/// The function runs when an older thread is read: once for the state, and once for each finished task
/// whose update is still waiting for its step. Storage changes only when the thread next moves on.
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
///     }
///     Ok(())
/// }
/// ```
pub struct Migration {
    version: u32,
    values: StoredValues,
    whole_state: bool,
}

/// The stored values that [`Migration::compute`] can read.
pub struct StoredValues(Vec<Entry<'static>>);

impl StoredValues {
    /// The value of a key, as the type that it was stored with.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<T, StateError> {
        let entry =
            self.0.iter().rev().find(|entry| entry.key == key).filter(|entry| entry.reducer.is_none());
        read(entry.ok_or_else(|| StateError::Missing { key: key.into() })?)
    }
}

fn read<T: DeserializeOwned>(entry: &Entry<'_>) -> Result<T, StateError> {
    super::codec::decode(&entry.value).map_err(|source| entry.mismatch(source))
}

impl Migration {
    /// The version that the values were stored under. A state that names none is version 0.
    pub fn version(&self) -> u32 {
        self.version
    }

    /// Gives a key another name.
    pub fn rename(&mut self, from: &str, to: &str) {
        self.values
            .0
            .iter_mut()
            .filter(|entry| entry.key == from)
            .for_each(|entry| entry.key = to.to_owned().into());
    }

    /// Drops a key and its data.
    pub fn remove(&mut self, key: &str) {
        self.values.0.retain(|entry| entry.key != key);
    }

    /// Rewrites a key's value, and any waiting addition to it.
    pub fn convert<Old, New>(&mut self, key: &str, mut convert: impl FnMut(Old) -> Result<New>) -> Result<()>
    where
        Old: DeserializeOwned,
        New: Serialize + DeserializeOwned,
    {
        for entry in self.values.0.iter_mut().filter(|entry| entry.key == key) {
            entry.value = Codec::SERDE.to_bytes(&convert(read(entry)?)?)?.into();
        }
        Ok(())
    }

    /// Sets a key from other stored values. A waiting update gets the key too, if it sets all the
    /// values that `compute` reads.
    pub fn compute<T>(&mut self, key: &str, compute: impl Fn(&StoredValues) -> Result<T>) -> Result<()>
    where
        T: Serialize + DeserializeOwned,
    {
        // What can be computed from nothing belongs to the state, not to each waiting update.
        if !self.whole_state && compute(&StoredValues(Vec::new())).is_ok() {
            return Ok(());
        }
        let value = match compute(&self.values) {
            Err(error)
                if !self.whole_state && matches!(error.downcast_ref(), Some(StateError::Missing { .. })) =>
            {
                return Ok(());
            }
            value => Codec::SERDE.to_bytes(&value?)?,
        };
        self.remove(key);
        self.values.0.push(Entry {
            key: key.to_owned().into(),
            reducer: None,
            value: value.into(),
            last_op: None,
        });
        Ok(())
    }
}

pub(super) fn run<S: State>(
    entries: Vec<Entry<'_>>,
    version: u32,
    whole_state: bool,
) -> Result<Vec<Entry<'_>>, StateError> {
    let schema = S::SCHEMA;
    if version > schema.version {
        return Err(StateError::NewerVersion { state: schema.name, stored: version, known: schema.version });
    }
    let Some(migrate) = schema.migrate.filter(|_| version < schema.version) else { return Ok(entries) };
    let values = StoredValues(entries.into_iter().map(Entry::into_owned).collect());
    let mut migration = Migration { version, values, whole_state };
    catching(|| migrate(&mut migration))
        .flatten()
        .map_err(|source| StateError::Migration { from: version, source })?;
    Ok(migration.values.0)
}
