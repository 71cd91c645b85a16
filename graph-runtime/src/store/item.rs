use std::fmt;
use std::ops::Deref;
use std::time::SystemTime;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::StoreError;

const MAX_KEY_BYTES: usize = 1024;

/// A path of labels, such as `["users", id]`. A label is any text, and no character in it is special.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Namespace(Vec<String>);

impl Namespace {
    pub(super) fn without_first(mut self, labels: usize) -> Self {
        self.0.drain(..labels.min(self.0.len()));
        self
    }
}

pub(super) fn check_key(key: &str) -> Result<(), StoreError> {
    if key.len() > MAX_KEY_BYTES {
        return Err(StoreError::Invalid(format!(
            "a key of {} bytes is past the limit of {MAX_KEY_BYTES}",
            key.len()
        )));
    }
    Ok(())
}

impl Deref for Namespace {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<S: AsRef<str>> FromIterator<S> for Namespace {
    fn from_iter<I: IntoIterator<Item = S>>(labels: I) -> Self {
        Self(
            labels
                .into_iter()
                .map(|label| label.as_ref().to_owned())
                .collect(),
        )
    }
}

impl<S: AsRef<str>, const N: usize> From<[S; N]> for Namespace {
    fn from(labels: [S; N]) -> Self {
        Self::from_iter(labels)
    }
}

impl<S: AsRef<str>> From<&[S]> for Namespace {
    fn from(labels: &[S]) -> Self {
        Self::from_iter(labels)
    }
}

impl<S: AsRef<str>> From<Vec<S>> for Namespace {
    fn from(labels: Vec<S>) -> Self {
        Self::from_iter(labels)
    }
}

impl From<&Namespace> for Namespace {
    fn from(namespace: &Namespace) -> Self {
        namespace.clone()
    }
}

/// Names one write of an item. It is random, so an item that is deleted and put again never has an old version.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Version(pub u128);

/// A stored value, and what the store knows about it.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Item<T = Value> {
    /// Where it is.
    pub namespace: Namespace,
    /// Its name within the namespace.
    pub key: String,
    /// Its content.
    pub value: T,
    /// For [`Put::if_version`](super::Put::if_version).
    pub version: Version,
    /// When it was first put.
    pub created_at: SystemTime,
    /// When it was last put.
    pub updated_at: SystemTime,
    /// When it will vanish.
    pub expires_at: Option<SystemTime>,
    /// In a similarity search, the cosine similarity of its closest field to the query, from -1 to 1.
    pub score: Option<f32>,
    /// For a backend: the [`Write::origin`](super::Write::origin) that it was put with.
    pub origin: Option<String>,
}

impl Item {
    /// For a backend: an item that was put once and does not expire. Set the rest by field.
    pub fn new(
        namespace: Namespace,
        key: String,
        value: Value,
        version: Version,
        created_at: SystemTime,
    ) -> Self {
        Self {
            namespace,
            key,
            value,
            version,
            created_at,
            updated_at: created_at,
            expires_at: None,
            score: None,
            origin: None,
        }
    }

    pub(super) fn typed<T: DeserializeOwned>(self) -> Result<Item<T>, StoreError> {
        let Self {
            namespace,
            key,
            value,
            version,
            created_at,
            updated_at,
            expires_at,
            score,
            origin,
        } = self;
        match serde_json::from_value(value) {
            Ok(value) => Ok(Item {
                namespace,
                key,
                value,
                version,
                created_at,
                updated_at,
                expires_at,
                score,
                origin,
            }),
            Err(error) => Err(StoreError::WrongType {
                namespace,
                key,
                expected: std::any::type_name::<T>(),
                reason: error.to_string(),
            }),
        }
    }
}
