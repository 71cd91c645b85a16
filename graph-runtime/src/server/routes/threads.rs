//! Makes, reads, updates and deletes one thread.

use super::authenticated::{Authenticated, ThreadId};
use super::body::{Body, Unsupported};
use super::listing::Select;
use super::params::{Params, Path};
use super::reply::{self, Reply};
use crate::RunError;
use crate::checkpoint::runs::ThreadStatus;
use crate::checkpoint::{Metadata, StorageError, ThreadInfo, When};
use crate::server::graphs::View;
use crate::server::storage::{GRAPH_KEY, OWNER_KEY, graph_metadata, graph_of, other_graphs_thread};
use crate::server::{Refusal, wire};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use bytes::Bytes;
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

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
    auth: &Authenticated,
    own_id: &str,
    thread: &ThreadInfo,
    status: ThreadStatus,
    select: &Select,
) -> Result<serde_json::Result<Bytes>, Refusal> {
    let with_values = select.wants("values");
    let view = match with_values || select.wants("interrupts") {
        true => {
            super::state::views(auth, thread, None, with_values)
                .next()
                .await
        }
        false => None,
    };
    let view = match view {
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

async fn answer(auth: &Authenticated, id: &ThreadId) -> Reply {
    // Runs first: one that ended between the two reads would otherwise leave a stale status.
    let has_runs = !auth
        .app
        .storage
        .unfinished_runs(&id.stored, 1)
        .await?
        .is_empty();
    let thread = auth.thread(id).await?;
    reply::written(
        describe(
            auth,
            &id.own,
            &thread,
            ThreadStatus::of(thread.status, has_runs),
            &Select::default(),
        )
        .await?,
    )
}

fn check_owner(auth: &Authenticated, metadata: &Metadata) -> Result<(), Refusal> {
    match (metadata.get(OWNER_KEY), auth.identity.as_deref()) {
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

pub(super) async fn create(auth: Authenticated, Body(create): Body<Create>) -> Reply {
    let id = auth.thread_id(
        create
            .thread_id
            .unwrap_or_else(|| uuid::Uuid::now_v7().to_string()),
    )?;
    let mut metadata = create.metadata.unwrap_or_default();
    check_owner(&auth, &metadata)?;
    match metadata.get(GRAPH_KEY) {
        None | Some(Value::Null) => {}
        Some(name) => metadata.extend(graph_metadata(
            auth.assistant(name.as_str().unwrap_or_default())?.name(),
        )),
    }
    match (auth.make_thread(&id, metadata).await?, create.if_exists) {
        (Some(thread), _) => reply::written(write(&id.own, &thread, ThreadStatus::Idle, None)),
        (None, Some(IfExists::DoNothing)) => answer(&auth, &id).await,
        (None, _) => Err(Refusal::conflict(format_args!(
            "thread `{}` exists already",
            id.own
        ))),
    }
}

pub(super) async fn get(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    answer(&auth, &auth.thread_id(path.get("thread"))?).await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Patch {
    metadata: Option<Metadata>,
    #[serde(rename = "ttl")]
    _ttl: Option<Unsupported>,
}

pub(super) async fn update(
    auth: Authenticated,
    path: Path,
    headers: HeaderMap,
    Body(patch): Body<Patch>,
) -> Reply {
    let id = auth.thread_id(path.get("thread"))?;
    let mut metadata = patch.metadata.unwrap_or_default();
    check_owner(&auth, &metadata)?;
    // Read through another graph, the thread could show keys that its own keeps private.
    if let Some(wanted) = metadata.remove(GRAPH_KEY) {
        match graph_of(&auth.thread(&id).await?) {
            current if current == wanted.as_str() => {}
            Some(current) => return Err(other_graphs_thread(current)),
            None => {
                return Err(Refusal::invalid(
                    "metadata.graph_id: this is set when the thread is made, or by its first run",
                ));
            }
        }
    }
    auth.app
        .storage
        .threads
        .label(&id.stored, &metadata, When::IfPresent)
        .await?
        .ok_or_else(|| id.not_found())?;
    if headers
        .get("prefer")
        .is_some_and(|wish| wish == "return=minimal")
    {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    answer(&auth, &id).await
}

pub(super) async fn delete(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    let id = auth.thread_id(path.get("thread"))?;
    auth.thread(&id).await?;
    super::runs::cancel_all(&auth.app, &id.stored, None).await?;
    auth.app.storage.delete_thread(&id.stored).await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}
