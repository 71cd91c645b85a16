//! A run's error in the run log, from which another process builds the same variant with the same fields.
//!
//! The names of these variants and fields are a stored format. They are serde's remote definitions of the public
//! errors, which thus promise no form of their own. A variant that is missing here does not compile.

mod fields;

use crate::checkpoint::StorageError;
use crate::state::StateError;
use crate::state::codec::CodecError;
use crate::{CheckpointId, Error, Path, RunError, Task, Unreadable};
use fields::{Cause, Name, chain, codec_error, error, names, path};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Serialize, Deserialize)]
pub(super) struct StoredError(#[serde(with = "StoredRunError")] pub RunError);

#[derive(Serialize, Deserialize)]
#[serde(remote = "RunError", tag = "variant")]
enum StoredRunError {
    Node {
        #[serde(with = "StoredTask")]
        task: Task,
        #[serde(with = "error")]
        source: Error,
    },
    Router {
        #[serde(with = "StoredTask")]
        task: Task,
        #[serde(with = "error")]
        source: Error,
    },
    State {
        #[serde(with = "path")]
        path: Path,
        step: u64,
        #[serde(deserialize_with = "names")]
        node: Option<Name>,
        #[serde(with = "StoredStateError")]
        source: StateError,
    },
    Conflict {
        #[serde(with = "path")]
        path: Path,
        step: u64,
        #[serde(deserialize_with = "names")]
        key: Name,
        first: Box<str>,
        second: Box<str>,
    },
    StepLimit {
        #[serde(with = "path")]
        path: Path,
        limit: u64,
        #[serde(deserialize_with = "names")]
        last: Vec<Vec<Name>>,
    },
    UnfilledJoin {
        #[serde(with = "path")]
        path: Path,
        step: u64,
        #[serde(deserialize_with = "names")]
        target: Name,
        #[serde(deserialize_with = "names")]
        missing: Vec<Name>,
    },
    NeedsThread {
        #[serde(with = "StoredTask")]
        task: Task,
    },
    Cancelled {
        thread: String,
    },
    Stopped {
        thread: String,
    },
    Busy {
        thread: String,
    },
    ThreadNotFound {
        thread: String,
    },
    CheckpointNotFound {
        thread: String,
        checkpoint: CheckpointId,
    },
    Finished {
        thread: String,
    },
    QuestionOpen {
        thread: String,
        id: String,
    },
    UnknownQuestion {
        thread: String,
        id: String,
    },
    NoSoleQuestion {
        thread: String,
        open: usize,
    },
    AlreadyAnswered {
        thread: String,
        id: String,
    },
    InvalidAnswer {
        id: String,
        #[serde(with = "error")]
        source: Error,
    },
    UnknownNode {
        #[serde(deserialize_with = "names")]
        graph: Name,
        node: String,
    },
    ChoosesItself {
        #[serde(deserialize_with = "names")]
        node: Name,
    },
    InvalidEdit {
        #[serde(deserialize_with = "names")]
        node: Name,
        reason: String,
    },
    NeedsOperator {
        action: String,
    },
    CannotPause,
    Unstorable {
        reason: String,
    },
    Unreadable {
        thread: String,
        checkpoint: CheckpointId,
        #[serde(with = "StoredUnreadable")]
        source: Unreadable,
    },
    RunNotFound {
        thread: String,
        run: String,
    },
    UnknownGraph {
        graph: String,
    },
    Setup {
        #[serde(with = "error")]
        source: Error,
    },
    WorkersLost {
        thread: String,
        attempts: u64,
    },
    Storage(#[serde(with = "storage_variant")] StorageError),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StateError", tag = "variant")]
enum StoredStateError {
    Overflow {
        #[serde(deserialize_with = "names")]
        key: Name,
    },
    Reducer {
        #[serde(deserialize_with = "names")]
        key: Name,
        #[serde(with = "error")]
        source: Error,
    },
    Invalid {
        #[serde(with = "error")]
        source: Error,
    },
    Unstorable {
        #[serde(deserialize_with = "names")]
        key: Name,
        #[serde(with = "codec_error")]
        source: CodecError,
    },
    UnknownKey {
        key: String,
        #[serde(deserialize_with = "names")]
        state: Name,
    },
    Mismatch {
        key: String,
        #[serde(with = "codec_error")]
        source: CodecError,
    },
    Missing {
        key: String,
    },
    NewerVersion {
        #[serde(deserialize_with = "names")]
        state: Name,
        stored: u32,
        known: u32,
    },
    Migration {
        from: u32,
        #[serde(with = "error")]
        source: Error,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Unreadable", tag = "variant")]
enum StoredUnreadable {
    State(#[serde(with = "state_variant")] StateError),
    UnknownNode {
        #[serde(deserialize_with = "names")]
        graph: Name,
        node: String,
    },
    GraphChanged {
        detail: String,
    },
    NotMigrated {
        what: String,
        #[serde(deserialize_with = "names")]
        state: Name,
        version: u32,
    },
    NewerFormat {
        found: u8,
        known: u8,
    },
    Damaged {
        detail: String,
    },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "StorageError", tag = "variant")]
enum StoredStorageError {
    ClaimLost,
    DiskFull(#[serde(with = "text_variant")] String),
    NotADatabase(#[serde(with = "text_variant")] String),
    Damaged(#[serde(with = "text_variant")] String),
    NewerSchema { found: u32, supported: u32 },
    Unreachable(#[serde(with = "text_variant")] String),
    InvalidId(#[serde(with = "text_variant")] String),
    Invalid(#[serde(with = "text_variant")] String),
    Backend(#[serde(with = "chain_variant")] Cause),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Task")]
struct StoredTask {
    #[serde(with = "path")]
    path: Path,
    #[serde(deserialize_with = "names")]
    node: Name,
    step: u64,
    index: usize,
}

/// Makes a module for `#[serde(with)]` that stores a tuple variant's field under the name `0`, beside the tag.
macro_rules! tuple_variant {
    ($module:ident, $type:ty, $form:literal) => {
        mod $module {
            use super::*;

            #[derive(Serialize, Deserialize)]
            struct Fields {
                #[serde(rename = "0", with = $form)]
                value: $type,
            }

            pub fn serialize<S: Serializer>(
                value: &impl ToOwned<Owned = $type>,
                out: S,
            ) -> Result<S::Ok, S::Error> {
                Fields {
                    value: value.to_owned(),
                }
                .serialize(out)
            }

            pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<$type, D::Error> {
                Ok(Fields::deserialize(from)?.value)
            }
        }
    };
}

tuple_variant!(text_variant, String, "String");
tuple_variant!(chain_variant, Cause, "chain");
tuple_variant!(state_variant, StateError, "StoredStateError");
tuple_variant!(storage_variant, StorageError, "StoredStorageError");
