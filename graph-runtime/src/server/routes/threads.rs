//! Makes, reads, labels and deletes one thread.

use super::body::{Body, Unsupported};
use super::params::{Params, Path};
use super::reply::{self, Reply};
use super::visit::{ThreadId, Visit};
use crate::RunError;
use crate::checkpoint::{Metadata, Status, StorageError, ThreadInfo, When};
use crate::server::graphs::View;
use crate::server::storage::{
    GRAPH_LABEL, OWNER_LABEL, graph_labels, graph_of, other_graphs_thread,
};
use crate::server::{Refusal, wire};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ThreadStatus {
    Busy,
    Error,
    Idle,
    Interrupted,
}

impl ThreadStatus {
    /// `has_runs` is whether a run on it is unfinished, even if it has yet to claim the thread.
    pub fn of(thread: &ThreadInfo, has_runs: bool) -> Self {
        match thread.status {
            _ if has_runs => Self::Busy,
            Status::Running => Self::Busy,
            Status::Paused => Self::Interrupted,
            Status::Failed => Self::Error,
            Status::Done | Status::Cancelled | Status::Stopped => Self::Idle,
        }
    }
}

#[derive(Serialize)]
struct ThreadJson<'a, Time> {
    thread_id: &'a str,
    created_at: Time,
    updated_at: Time,
    metadata: &'a Metadata,
    status: ThreadStatus,
    config: Metadata,
    context: Metadata,
    interrupts: Box<RawValue>,
}

/// A state that does not fit its graph, or is damaged, is left out, so that the thread can still be listed and deleted.
pub(super) async fn describe(
    visit: &Visit,
    own_id: &str,
    thread: &ThreadInfo,
    status: ThreadStatus,
    with_state: bool,
) -> Result<serde_json::Result<Bytes>, Refusal> {
    let view = match if with_state {
        super::state::views(visit, thread, None).next().await
    } else {
        None
    } {
        Some(Err(RunError::Storage(error))) if !matches!(error, StorageError::Damaged(_)) => {
            return Err(error.into());
        }
        view => view.and_then(Result::ok),
    };
    Ok(write(own_id, thread, status, view))
}

fn write(
    own_id: &str,
    thread: &ThreadInfo,
    status: ThreadStatus,
    view: Option<Box<dyn View>>,
) -> serde_json::Result<Bytes> {
    let values = view.as_ref().and_then(|view| view.values().ok());
    let thread = ThreadJson {
        thread_id: own_id,
        created_at: wire::time(thread.created_at),
        updated_at: wire::time(thread.updated_at),
        metadata: &thread.metadata,
        status,
        config: Metadata::new(),
        context: Metadata::new(),
        interrupts: serde_json::from_slice(
            &view.map_or(Ok("{}".into()), |view| view.interrupts())?,
        )?,
    };
    wire::with_values(values.as_deref().unwrap_or(b"null"), &thread)
}

async fn answer(visit: &Visit, id: &ThreadId) -> Reply {
    // Runs first: one that ended between the two reads would otherwise leave a stale status.
    let has_runs = !visit
        .app
        .storage
        .unfinished_runs(&id.stored, 1)
        .await?
        .is_empty();
    let thread = visit.thread(id).await?;
    reply::written(
        describe(
            visit,
            &id.own,
            &thread,
            ThreadStatus::of(&thread, has_runs),
            true,
        )
        .await?,
    )
}

fn check_owner(visit: &Visit, labels: &Metadata) -> Result<(), Refusal> {
    match (labels.get(OWNER_LABEL), visit.identity.as_deref()) {
        (Some(owner), Some(user)) if owner != user => {
            Err(Refusal::invalid("metadata.owner: the server sets this"))
        }
        _ => Ok(()),
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Create {
    thread_id: Option<String>,
    metadata: Option<Metadata>,
    if_exists: Option<IfExists>,
    #[serde(rename = "supersteps")]
    _supersteps: Option<Unsupported>,
    #[serde(rename = "ttl")]
    _ttl: Option<Unsupported>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    Raise,
    DoNothing,
}

pub(super) async fn create(visit: Visit, Body(create): Body<Create>) -> Reply {
    let id = visit.thread_id(
        create
            .thread_id
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
    )?;
    let mut labels = create.metadata.unwrap_or_default();
    check_owner(&visit, &labels)?;
    match labels.get(GRAPH_LABEL) {
        None | Some(Value::Null) => {}
        Some(name) => labels.extend(graph_labels(
            visit.assistant(name.as_str().unwrap_or_default())?.name(),
        )),
    }
    match (visit.make_thread(&id, labels).await?, create.if_exists) {
        (Some(thread), _) => reply::written(write(&id.own, &thread, ThreadStatus::Idle, None)),
        (None, Some(IfExists::DoNothing)) => answer(&visit, &id).await,
        (None, _) => Err(Refusal::conflict(format_args!(
            "thread `{}` exists already",
            id.own
        ))),
    }
}

pub(super) async fn get(visit: Visit, path: Path, params: Params) -> Reply {
    params.finish()?;
    answer(&visit, &visit.thread_id(path.get("thread"))?).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    metadata: Option<Metadata>,
    #[serde(rename = "ttl")]
    _ttl: Option<Unsupported>,
}

pub(super) async fn update(
    visit: Visit,
    path: Path,
    headers: HeaderMap,
    Body(patch): Body<Patch>,
) -> Reply {
    let id = visit.thread_id(path.get("thread"))?;
    let mut labels = patch.metadata.unwrap_or_default();
    check_owner(&visit, &labels)?;
    // Read through another graph, the thread could show keys that its own keeps private.
    if let Some(wanted) = labels.remove(GRAPH_LABEL) {
        match graph_of(&visit.thread(&id).await?) {
            current if current == wanted.as_str() => {}
            Some(current) => return Err(other_graphs_thread(current)),
            None => {
                return Err(Refusal::invalid(
                    "metadata.graph_id: this is set when the thread is made, or by its first run",
                ));
            }
        }
    }
    visit
        .app
        .storage
        .threads
        .label(&id.stored, &labels, When::IfPresent)
        .await?
        .ok_or_else(|| id.not_found())?;
    if headers
        .get("prefer")
        .is_some_and(|wish| wish == "return=minimal")
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    answer(&visit, &id).await
}

pub(super) async fn delete(visit: Visit, path: Path, params: Params) -> Reply {
    params.finish()?;
    let id = visit.thread_id(path.get("thread"))?;
    visit.thread(&id).await?;
    super::runs::cancel_all(&visit.app, &id.stored, None).await?;
    visit.app.storage.delete_thread(&id.stored).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
