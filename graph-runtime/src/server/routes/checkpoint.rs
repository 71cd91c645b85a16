//! The ways in which a request names a checkpoint.

use crate::CheckpointId;
use crate::checkpoint::Metadata;
use crate::server::Refusal;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

/// A checkpoint as the SDKs name one.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Checkpoint {
    checkpoint_id: Option<String>,
    checkpoint_ns: Option<String>,
    /// This and the next repeat what the path and the id say.
    #[serde(rename = "thread_id")]
    _thread_id: Option<IgnoredAny>,
    #[serde(rename = "checkpoint_map")]
    _checkpoint_map: Option<IgnoredAny>,
}

/// The checkpoint that a request names as an object, as an id, or both.
pub(super) fn chosen(
    checkpoint: Option<Checkpoint>,
    id: Option<String>,
) -> Result<Option<CheckpointId>, Refusal> {
    let Checkpoint {
        checkpoint_id,
        checkpoint_ns,
        ..
    } = checkpoint.unwrap_or_default();
    if checkpoint_ns.is_some_and(|namespace| !namespace.is_empty()) {
        return Err(Refusal::unsupported(
            "a subgraph's checkpoint (`checkpoint_ns`)",
        ));
    }
    let parse = |id: String| {
        id.parse()
            .map_err(|_| Refusal::not_found("the thread has no such checkpoint"))
    };
    agreed(
        checkpoint_id.map(parse).transpose()?,
        id.map(parse).transpose()?,
    )
}

/// The checkpoint in a config's `configurable`, whose other keys are the user's own.
pub(super) fn configured(configurable: &Metadata) -> Result<Option<CheckpointId>, Refusal> {
    let text = |key| match configurable.get(key) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(text.clone())),
        Some(_) => Err(Refusal::invalid(format_args!(
            "configurable.{key}: expected a string"
        ))),
    };
    let checkpoint = Checkpoint {
        checkpoint_ns: text("checkpoint_ns")?,
        ..Checkpoint::default()
    };
    chosen(Some(checkpoint), text("checkpoint_id")?)
}

fn agreed(
    one: Option<CheckpointId>,
    other: Option<CheckpointId>,
) -> Result<Option<CheckpointId>, Refusal> {
    if one.zip(other).is_some_and(|(one, other)| one != other) {
        return Err(Refusal::invalid(
            "the request names two different checkpoints",
        ));
    }
    Ok(one.or(other))
}
