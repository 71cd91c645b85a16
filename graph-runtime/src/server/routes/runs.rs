//! Lists, follows, cancels and forgets runs that have been accepted.

use super::authenticated::{Authenticated, ThreadId};
use super::listing::{self, Page};
use super::params::{Params, Path};
use super::reply::{self, Reply};
use super::run_request::stream_modes;
use super::subscription::Subscription;
use crate::checkpoint::runs::{RunRecord, RunStatus};
use crate::server::Refusal;
use crate::server::runs::{RunInfo, StoredOutcome, Watch};
use crate::server::service::App;
use crate::server::wire::{self, Modes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::IntoResponse;
use serde_json::{Value, json};
use std::time::Duration;

const CANCEL_WAIT: Duration = Duration::from_secs(2);

/// To the SDKs, a run that pauses has succeeded, and it is its thread that is interrupted.
const STATUSES: [(RunStatus, &str); 6] = [
    (RunStatus::Pending, "pending"),
    (RunStatus::Running, "running"),
    (RunStatus::Done, "success"),
    (RunStatus::Paused, "success"),
    (RunStatus::Failed, "error"),
    (RunStatus::Cancelled, "interrupted"),
];

pub(super) fn status_name(status: RunStatus) -> &'static str {
    STATUSES
        .iter()
        .find(|(known, _)| *known == status)
        .map_or("error", |(_, name)| name)
}

pub(super) fn describe(thread: &str, run: &RunRecord) -> Value {
    let info = RunInfo::decode(&run.info);
    json!({
        "run_id": run.id, "thread_id": thread, "assistant_id": info.graph, "status": status_name(run.status),
        "created_at": wire::time(run.created_at), "updated_at": wire::time(run.updated_at),
        "metadata": info.metadata, "kwargs": { "config": { "tags": info.tags } },
        "multitask_strategy": info.strategy, "cancel_reason": null,
        "error": StoredOutcome::decode(&run.outcome).and_then(|outcome| outcome.failure),
    })
}

async fn find(auth: &Authenticated, path: &Path) -> Result<(ThreadId, RunRecord), Refusal> {
    let thread = auth.thread_id(path.get("thread"))?;
    let run = auth
        .app
        .storage
        .runs
        .run(&thread.stored, &path.get("run"))
        .await?;
    Ok((
        thread,
        run.ok_or_else(|| Refusal::not_found("there is no such run on that thread"))?,
    ))
}

pub(super) async fn list(auth: Authenticated, path: Path, mut params: Params) -> Reply {
    let limit = listing::limit(params.one("limit")?)?;
    let offset = params.one("offset")?.unwrap_or(0);
    let status = params.one::<String>("status")?;
    let mut page = Page::new(params.list("select").into());
    params.finish()?;
    let thread = auth.thread_id(path.get("thread"))?;
    auth.thread(&thread).await?;
    let statuses: Vec<_> = STATUSES
        .iter()
        .filter(|(_, name)| Some(*name) == status.as_deref())
        .map(|(status, _)| *status)
        .collect();
    match status.as_deref() {
        // No run here ever has this status.
        Some("timeout") => return page.reply(),
        Some(other) if statuses.is_empty() => {
            return Err(Refusal::invalid(format_args!(
                "status: a run cannot be `{other}`"
            )));
        }
        _ => {}
    }
    let runs = auth
        .app
        .storage
        .runs
        .runs(&thread.stored, &statuses, offset, limit)
        .await?;
    runs.iter()
        .try_for_each(|run| page.push(&describe(&thread.own, run)))?;
    page.reply()
}

pub(super) async fn get(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    let (thread, run) = find(&auth, &path).await?;
    reply::json(&describe(&thread.own, &run))
}

pub(super) async fn delete(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    let (_, run) = find(&auth, &path).await?;
    if run.status.is_unfinished() {
        return Err(Refusal::conflict("the run has not ended: cancel it first"));
    }
    auth.app
        .storage
        .runs
        .forget(&run.thread, Some(&run.id))
        .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

async fn follow(
    auth: Authenticated,
    path: &Path,
    mut params: Params,
) -> Result<(Subscription, RunRecord), Refusal> {
    let cancels_on_disconnect = params.flag("cancel_on_disconnect")?;
    params.finish()?;
    let slot = auth.app.slots.take(&auth.identity)?;
    let (thread, run) = find(&auth, path).await?;
    Ok((
        Subscription {
            auth,
            thread,
            run: run.clone(),
            cancels_on_disconnect,
            deletes_thread: false,
            _slot: slot,
        },
        run,
    ))
}

pub(super) async fn join(auth: Authenticated, path: Path, params: Params) -> Reply {
    let runner = auth.app.runner.clone();
    let (subscription, run) = follow(auth, &path, params).await?;
    subscription
        .wait(runner.watch(&run, Watch::END).await?)
        .await
}

pub(super) async fn join_stream(
    auth: Authenticated,
    path: Path,
    headers: HeaderMap,
    mut params: Params,
) -> Reply {
    let asked = stream_modes(&params.list("stream_mode"))?;
    let with_subgraphs = params.flag("stream_subgraphs")?;
    let last_event = headers
        .get("last-event-id")
        .map(|id| id.to_str().ok().and_then(|id| id.parse::<i64>().ok()));
    let last_event = last_event
        .map(|id| {
            id.ok_or_else(|| Refusal::invalid("Last-Event-ID: expected an event's id, or -1"))
        })
        .transpose()?;
    let runner = auth.app.runner.clone();
    let (subscription, run) = follow(auth, &path, params).await?;
    let own = RunInfo::decode(&run.info).modes.unwrap_or(Modes::VALUES);
    let subgraphs = if with_subgraphs || own.include(Modes::SUBGRAPHS) {
        Modes::SUBGRAPHS
    } else {
        Modes::empty()
    };
    let reader = Watch {
        modes: asked.unwrap_or(own) | subgraphs,
        after: last_event.map(|id| id.max(0).unsigned_abs()),
    };
    let items = runner.watch(&run, reader).await?;
    subscription.stream(
        items,
        reader.modes,
        false,
        last_event.is_none_or(|id| id < 0),
    )
}

pub(super) async fn cancel(auth: Authenticated, path: Path, mut params: Params) -> Reply {
    let waits = params.flag("wait")?;
    if let Some(action) = params
        .one::<String>("action")?
        .filter(|action| action != "interrupt")
    {
        return Err(Refusal::unsupported(format_args!("the action `{action}`")));
    }
    params.finish()?;
    let (_, run) = find(&auth, &path).await?;
    if !run.status.is_unfinished() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    let runner = auth.app.runner.clone();
    let cancel = async move { runner.cancel(&run).await };
    let cancelled = if waits {
        Some(cancel.await)
    } else {
        briefly(cancel).await
    };
    Ok(cancelled
        .transpose()?
        .map_or(StatusCode::ACCEPTED, |()| StatusCode::NO_CONTENT)
        .into_response())
}

/// Waits a while for a cancel, which goes on after that. A node that blocks can hold one up for any time.
pub(super) async fn briefly<T: Send + 'static>(
    cancel: impl Future<Output = T> + Send + 'static,
) -> Option<T> {
    tokio::time::timeout(CANCEL_WAIT, tokio::spawn(cancel))
        .await
        .ok()?
        .ok()
}

/// The thread's runs, or those that came `before` one of them. Newest first, so that no queued run starts on the way.
pub(super) async fn cancel_all(
    app: &App,
    thread: &str,
    before: Option<u64>,
) -> Result<(), Refusal> {
    let runs = app.storage.unfinished_runs(thread, app.limits.runs).await?;
    for run in runs
        .iter()
        .filter(|run| before.is_none_or(|key| run.key < key))
    {
        app.runner.cancel(run).await?;
    }
    Ok(())
}
