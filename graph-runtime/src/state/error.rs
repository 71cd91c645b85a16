//! What can go wrong in updating, storing or reading a state.

use super::codec::CodecError;
use crate::Error;

/// Why a state could not be updated, stored or read back.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum StateError {
    /// The `sum` in `key` does not fit its type.
    #[error("the sum in key `{key}` overflows")]
    #[non_exhaustive]
    Overflow { key: &'static str },
    /// The reducer of `key` refused an update, or panicked.
    #[error("the reducer of key `{key}` failed: {source}")]
    #[non_exhaustive]
    Reducer { key: &'static str, source: Error },
    /// The state's `validate` function refused it.
    #[error("the state is not valid: {source}")]
    #[non_exhaustive]
    Invalid { source: Error },
    /// The value of `key` would not come back from storage, so it was not written.
    #[error("key `{key}` cannot be stored: {source}")]
    #[non_exhaustive]
    Unstorable {
        key: &'static str,
        source: CodecError,
    },
    /// A stored `key` holds data, and the state has no key of that name.
    #[error(
        "the stored key `{key}` holds data, but `{state}` has no such key; if it was renamed, put \
         `#[serde(alias = \"{key}\")]` on the new field, or else remove it in a migration"
    )]
    #[non_exhaustive]
    UnknownKey { key: String, state: &'static str },
    /// The stored value of `key` does not fit the key's type.
    #[error("the stored value of key `{key}` does not fit its type: {source}")]
    #[non_exhaustive]
    Mismatch { key: String, source: CodecError },
    /// A migration read a `key` that was not stored.
    #[error("no value is stored for key `{key}`")]
    #[non_exhaustive]
    Missing { key: String },
    /// The state was stored under a higher `#[state(version = ..)]` than this program's.
    #[error(
        "`{state}` was stored as version {stored}, and this program only knows version {known}"
    )]
    #[non_exhaustive]
    NewerVersion {
        state: &'static str,
        stored: u32,
        known: u32,
    },
    /// The state's `migrate` function failed.
    #[error("the migration from version {from} failed: {source}")]
    #[non_exhaustive]
    Migration { from: u32, source: Error },
}

/// So that `?` turns it into an [`Error`], although it holds one.
impl Unpin for StateError {}
