//! Reads and edits a thread's state, and reads its history.

use super::authenticated::{Authenticated, ThreadId};
use super::body::{Body, Unsupported};
use super::checkpoint::{Checkpoint, chosen, configured};
use super::listing::{self, Page, Select};
use super::params::{Params, Path};
use super::reply::{self, Reply};
use crate::checkpoint::{Metadata, ThreadInfo};
use crate::server::graphs::{Edit, View, Views};
use crate::server::runs::Fault;
use crate::server::storage::graph_of;
use crate::server::{Caller, Refusal, wire};
use crate::{CheckpointId, RunError};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(super) fn views(
    auth: &Authenticated,
    thread: &ThreadInfo,
    at: Option<CheckpointId>,
    with_values: bool,
) -> Views {
    match auth
        .graph(thread)
        .filter(|_| at != Some(CheckpointId::BLANK))
    {
        Some(graph) => graph.history(
            &auth.app.storage,
            &thread.id,
            at,
            auth.app.exposure,
            with_values,
        ),
        None => match graph_of(thread).filter(|_| at != Some(CheckpointId::BLANK)) {
            Some(graph) => stream::iter([Err(RunError::UnknownGraph {
                graph: graph.into(),
            })])
            .boxed(),
            None => stream::empty().boxed(),
        },
    }
}

/// `None` at the start of the thread, and on one that has no steps.
async fn next(auth: &Authenticated, views: &mut Views) -> Result<Option<Box<dyn View>>, Refusal> {
    match views.next().await.transpose() {
        Err(RunError::ThreadNotFound { .. }) => Ok(None),
        Err(RunError::UnknownGraph { graph }) => Err(Refusal::conflict(format_args!(
            "the thread belongs to the graph `{graph}`, which this server lacks"
        ))),
        view => view.map_err(|error| Fault::from(error).into_refusal(auth.app.exposure.errors)),
    }
}

pub(super) async fn view(
    auth: &Authenticated,
    thread: &ThreadInfo,
    at: Option<CheckpointId>,
) -> Result<Option<Box<dyn View>>, Refusal> {
    next(auth, &mut views(auth, thread, at, true)).await
}

async fn state(
    auth: &Authenticated,
    path: &Path,
    at: Option<CheckpointId>,
    subgraphs: bool,
    select: Select,
) -> Reply {
    if subgraphs {
        return Err(Refusal::unsupported(
            "reading the states of subgraphs (`subgraphs`)",
        ));
    }
    let id = auth.thread_id(path.get("thread"))?;
    let mut views = views(auth, &auth.thread(&id).await?, at, select.wants("values"));
    let state = match (next(auth, &mut views).await?, at) {
        (Some(view), _) => view.state(&id.own),
        (None, Some(at)) if at != CheckpointId::BLANK => {
            return Err(Refusal::not_found(format_args!(
                "the thread has no checkpoint {at}"
            )));
        }
        (None, at) => wire::to_bytes(&blank_state(&id, at)),
    };
    select.apply(state).map(reply::json_body)
}

fn blank_state(id: &ThreadId, at: Option<CheckpointId>) -> Value {
    let at = at.map(wire::checkpoint_id);
    json!({
        "values": {}, "next": [], "tasks": [], "interrupts": [], "metadata": {}, "created_at": null,
        "checkpoint": { "thread_id": id.own, "checkpoint_ns": "", "checkpoint_id": at, "checkpoint_map": null },
        "parent_checkpoint": null,
    })
}

pub(super) async fn get(auth: Authenticated, path: Path, mut params: Params) -> Reply {
    let subgraphs = params.flag("subgraphs")?;
    let select = params.list("select");
    params.finish()?;
    state(
        &auth,
        &path,
        chosen(None, path.optional("checkpoint"))?,
        subgraphs,
        select.into(),
    )
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct At {
    checkpoint: Option<Checkpoint>,
    subgraphs: Option<bool>,
    #[serde(default)]
    select: Select,
}

pub(super) async fn at_checkpoint(auth: Authenticated, path: Path, Body(at): Body<At>) -> Reply {
    state(
        &auth,
        &path,
        chosen(at.checkpoint, None)?,
        at.subgraphs.unwrap_or(false),
        at.select,
    )
    .await
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Update {
    values: Option<Box<RawValue>>,
    as_node: Option<String>,
    checkpoint: Option<Checkpoint>,
    checkpoint_id: Option<String>,
}

pub(super) async fn update(auth: Authenticated, path: Path, Body(update): Body<Update>) -> Reply {
    let id = auth.thread_id(path.get("thread"))?;
    let app = &auth.app;
    if update.as_node.is_some() {
        auth.require_operator("edit a thread as a node (`as_node`)")?;
    }
    let unbound = || {
        Refusal::conflict(
            "the thread has no assistant yet: run it first, or create it with a `graph_id`",
        )
    };
    let graph = auth.graph(&auth.thread(&id).await?).ok_or_else(unbound)?;
    if !app.storage.unfinished_runs(&id.stored, 1).await?.is_empty() {
        return Err(Refusal::busy());
    }
    let edit = Edit {
        storage: &app.storage,
        thread: &id.stored,
        caller: Caller {
            identity: auth.identity.clone(),
            config: Default::default(),
        },
        values: update.values.as_deref(),
        as_node: update.as_node.as_deref(),
        at: chosen(update.checkpoint, update.checkpoint_id)?,
        exposure: app.exposure,
        is_restricted: !auth.is_operator,
    };
    let made = graph
        .edit(edit)
        .await
        .map_err(|fault| fault.into_refusal(app.exposure.errors))?;
    // The Python SDK reads `checkpoint`, and the JS one `configurable`.
    let checkpoint = wire::checkpoint(&id.own, made);
    reply::json(
        &json!({ "checkpoint": checkpoint, "configurable": checkpoint, "checkpoint_id": wire::checkpoint_id(made) }),
    )
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct History {
    limit: Option<usize>,
    before: Option<Before>,
    checkpoint: Option<Checkpoint>,
    #[serde(default)]
    select: Select,
    #[serde(rename = "metadata")]
    _metadata: Option<Unsupported>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected a checkpoint, its id, or a config that holds it"
)]
enum Before {
    Id(String),
    Config { configurable: Metadata },
    Checkpoint(Checkpoint),
}

pub(super) async fn history(
    auth: Authenticated,
    path: Path,
    Body(history): Body<History>,
) -> Reply {
    let id = auth.thread_id(path.get("thread"))?;
    let limit = listing::limit(history.limit)?;
    let before = match history.before {
        Some(Before::Id(id)) => chosen(None, Some(id))?,
        Some(Before::Config { configurable }) => configured(&configurable)?,
        Some(Before::Checkpoint(checkpoint)) => chosen(Some(checkpoint), None)?,
        None => None,
    };
    let from = before
        .into_iter()
        .chain(chosen(history.checkpoint, None)?)
        .min();
    let mut views = views(
        &auth,
        &auth.thread(&id).await?,
        from,
        history.select.wants("values"),
    );
    if before.is_some() && before == from {
        next(&auth, &mut views).await?;
    }
    let mut page = Page::new(history.select);
    for _ in 0..limit {
        let Some(view) = next(&auth, &mut views).await? else {
            break;
        };
        page.push_written(view.state(&id.own))?;
        // A history in memory is never pending, and a page of it can take a while.
        tokio::task::yield_now().await;
    }
    page.reply()
}
