//! What the run log holds of a run: its spec, what is listed of it, and its outcome.

use super::ErrorBody;
use crate::CheckpointId;
use crate::checkpoint::StorageError;
use crate::engine::hosting::Position;
use crate::server::Caller;
use crate::server::graphs::Exposure;
use crate::server::wire::Modes;
use crate::state::codec;
use crate::state::stored::StoredWrites;
use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use std::sync::Arc;

/// All that it takes to run a run, in any process. The log drops it when the run ends.
///
/// A release must not run a spec that it only half understands, so skip a new field while it has its default.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunSpec {
    pub graph: Arc<str>,
    #[serde(with = "StoredCaller")]
    pub caller: Caller,
    pub action: Action,
    pub at: Option<CheckpointId>,
    pub pause_before: Vec<String>,
    pub pause_after: Vec<String>,
    pub saves_on_exit: bool,
    pub step_limit: Option<u64>,
    #[serde(rename = "reveal")]
    pub exposure: Exposure,
    /// The thread named no graph when the run was accepted.
    pub binds_thread: bool,
    /// Its starter waits for the output, and reads no events.
    pub is_awaited: bool,
    /// The thread was made for this run, and is deleted after it.
    pub deletes_thread: bool,
    /// The events to keep for readers that reconnect.
    pub kept: Option<Modes>,
    /// Its caller is signed in, and is not an operator.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_restricted: bool,
    /// For a run with no input and no answers, where its thread was when it was accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen: Option<Position>,
}

/// `Caller` itself has no serde traits, since its config may hold keys.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Caller")]
struct StoredCaller {
    identity: Option<Arc<str>>,
    config: Arc<Map<String, Value>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Action {
    Input(Json),
    Continue {
        update: Option<Json>,
        resume: Option<Value>,
    },
    End {
        update: Option<Json>,
    },
    /// As `Thread::invoke`, from a client that has the graph's types.
    TypedInput(StoredWrites),
    /// As `Thread::resume`.
    TypedResume(Vec<(String, Value)>),
}

/// The answers in a `command.resume` that names their questions: a map whose keys all look like the ids of questions.
pub(crate) fn answers_by_id(resume: &Value) -> Option<&Map<String, Value>> {
    let is_id = |key: &String| key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    resume
        .as_object()
        .filter(|map| !map.is_empty() && map.keys().all(is_id))
}

/// JSON as the caller wrote it, stored as text.
pub(crate) struct Json(pub Box<RawValue>);

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.serialize_str(self.0.get())
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        RawValue::from_string(String::deserialize(from)?)
            .map(Self)
            .map_err(serde::de::Error::custom)
    }
}

/// What is listed of a run for as long as its thread exists. The config is not, since it may hold keys.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct RunInfo {
    pub graph: Arc<str>,
    pub strategy: Strategy,
    /// What a reader that names no modes gets.
    pub modes: Option<Modes>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub metadata: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    /// Temporal's namespace and task queue, for a run that workers run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<String>,
    /// Whether its events are kept for readers that reconnect.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_resumable: bool,
    /// For a typed client's call without input, a checksum of the ids of the questions that it answers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answers: Option<u32>,
}

/// What a run does about its thread's unfinished runs.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Strategy {
    Reject,
    #[default]
    Enqueue,
    Interrupt,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct StoredOutcome {
    /// Where a run that finished or paused has left its thread.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint: Option<CheckpointId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<ErrorBody>,
    /// What a worker adds for typed clients. It is never sent over HTTP.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Value>,
}

fn encode(value: &impl Serialize) -> Result<Bytes, StorageError> {
    let mut bytes = Vec::with_capacity(64);
    codec::encode(value, &mut bytes)
        .map_err(|error| StorageError::Invalid(format!("the run cannot be stored: {error}")))?;
    Ok(bytes.into())
}

impl RunSpec {
    pub fn encode(&self) -> Result<Bytes, StorageError> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, StorageError> {
        codec::decode(bytes)
            .map_err(|error| StorageError::Damaged(format!("a run's spec cannot be read: {error}")))
    }
}

impl RunInfo {
    pub fn encode(&self) -> Result<Bytes, StorageError> {
        encode(self)
    }

    /// Blank if it is damaged, so that the thread's other runs can still be listed.
    pub fn decode(bytes: &[u8]) -> Self {
        codec::decode(bytes).unwrap_or_default()
    }
}

impl StoredOutcome {
    pub fn encode(&self) -> Result<Bytes, StorageError> {
        encode(self)
    }

    pub fn decode(bytes: &[u8]) -> Option<Self> {
        codec::decode(bytes).ok()
    }
}
