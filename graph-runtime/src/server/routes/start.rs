//! Accepts a run: in the background, streamed, or waited for.

use super::body::Body;
use super::params::Path;
use super::reply::{self, Reply};
use super::run_reply::Following;
use super::run_request::{Manner, Plan, RunRequest};
use super::visit::{ThreadId, Visit};
use super::{resume, runs, state};
use crate::checkpoint::Status;
use crate::checkpoint::runs::{Admission, NewRun, RunRecord};
use crate::server::Refusal;
use crate::server::runs::{About, Action, Admitted, Fault, Items, Strategy, Watch};
use crate::server::storage::{graph_labels, needs_binding};
use crate::server::wire::Modes;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use uuid::Uuid;

pub(super) async fn background(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted {
        following, record, ..
    } = accept_whole(visit, path, request, Manner::Background).await?;
    following.locate(reply::json(&runs::describe(
        &following.thread.own,
        &record,
    ))?)
}

pub(super) async fn stream(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted {
        following,
        items,
        modes,
        is_resumable,
        ..
    } = accept_whole(visit, path, request, Manner::Stream).await?;
    following.stream(items, modes, is_resumable, true)
}

pub(super) async fn wait(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted {
        following, items, ..
    } = accept_whole(visit, path, request, Manner::Wait).await?;
    following.wait(items).await
}

struct Accepted {
    following: Following,
    record: RunRecord,
    items: Items,
    modes: Modes,
    is_resumable: bool,
}

/// A client that leaves drops its handler. A run that was in the log by then and had no runner would block its
/// thread.
async fn accept_whole(
    visit: Visit,
    path: Path,
    request: RunRequest,
    manner: Manner,
) -> Result<Accepted, Refusal> {
    struct SeenThrough(Option<BoxFuture<'static, Result<Accepted, Refusal>>>);

    impl Drop for SeenThrough {
        fn drop(&mut self) {
            if let Some(rest) = self.0.take().filter(|_| !std::thread::panicking())
                && let Ok(runtime) = tokio::runtime::Handle::try_current()
            {
                runtime.spawn(rest);
            }
        }
    }

    let mut guard = SeenThrough(None);
    let accepted = guard
        .0
        .insert(Box::pin(accept(
            visit,
            path.optional("thread"),
            request,
            manner,
        )))
        .await;
    guard.0 = None;
    accepted
}

async fn accept(
    visit: Visit,
    thread: Option<String>,
    request: RunRequest,
    manner: Manner,
) -> Result<Accepted, Refusal> {
    let (app, graph) = (&visit.app, visit.assistant(&request.assistant_id)?);
    let slot = app.slots.take(&visit.identity)?;
    let mut plan = request.plan(&visit, &**graph, manner, thread.is_some())?;
    let (mut checked, about) = (graph.check(&plan.order)?, plan.encoded_about()?);
    let thread = visit.thread_id(thread.unwrap_or_else(|| Uuid::now_v7().to_string()))?;
    let mut id = None;
    if let Action::Continue { .. } = plan.order.action {
        let refusal = |fault: Fault| fault.into_refusal(app.reveal.errors);
        id = Box::pin(resume::bind(&visit, &thread, &mut plan))
            .await
            .map_err(refusal)?;
        graph
            .check_replay(&app.storage, &thread.stored, &plan.order)
            .await
            .map_err(|error| refusal(error.into()))?;
        checked = graph.check(&plan.order)?;
    }
    make_way(&visit, &thread, &mut plan).await?;

    let Plan {
        order,
        about: About { strategy, .. },
        modes,
        cancels_on_disconnect,
        ..
    } = plan;
    let run = NewRun {
        id: id.unwrap_or_else(Uuid::now_v7).to_string(),
        thread: thread.stored.clone(),
        about,
        order: if app.storage.is_durable {
            order.encode()?
        } else {
            Bytes::new()
        },
        queues: strategy != Strategy::Reject,
    };
    let record = match app.storage.runs.admit(run).await? {
        Admission::New(record) => record,
        Admission::Known(_) => return Err(resume::already_resumed()),
        Admission::Busy => return Err(Refusal::busy()),
    };
    let reader = match manner {
        Manner::Background => None,
        Manner::Stream => Some(Watch { modes, after: None }),
        Manner::Wait => Some(Watch::END),
    };
    let (is_resumable, deletes_thread) = (order.kept.is_some(), order.deletes_thread);
    let admitted = Admitted {
        record: record.clone(),
        order,
        checked,
        slot: slot.clone(),
    };
    slot.give_way().await;
    let items = app
        .runner
        .clone()
        .start(admitted, reader)
        .await?
        .unwrap_or_else(|| futures_util::stream::empty().boxed());
    let following = Following {
        visit,
        thread,
        run: record.id.clone(),
        cancels_on_disconnect,
        deletes_thread,
        slot,
    };
    // Only now, so that of two such runs the later one wins. The run is accepted, whatever comes of this.
    if strategy == Strategy::Interrupt
        && let Err(error) =
            runs::cancel_all(&following.visit.app, &record.thread, Some(&record.id)).await
    {
        tracing::warn!(run = record.id, %error, "a run waits behind those that it was to interrupt");
    }
    Ok(Accepted {
        following,
        record,
        items,
        modes,
        is_resumable,
    })
}

/// Sees that the thread exists, is this graph's, and can take the run.
async fn make_way(visit: &Visit, id: &ThreadId, plan: &mut Plan) -> Result<(), Refusal> {
    let thread = match visit.app.storage.threads.info(&id.stored).await? {
        Some(thread) => thread,
        None if !plan.creates_thread => return Err(id.not_found()),
        None => match visit
            .make_thread(id, graph_labels(&plan.order.graph))
            .await?
        {
            Some(_) => return Ok(()),
            None => visit.thread(id).await?,
        },
    };
    plan.order.binds_thread = needs_binding(&thread, &plan.order.graph)?;
    match plan.about.strategy {
        Strategy::Reject if thread.status == Status::Running => Err(Refusal::busy()),
        // A run that cannot start must not cost the others theirs.
        Strategy::Interrupt if plan.order.at.is_some() => {
            state::view(visit, &thread, plan.order.at).await.map(drop)
        }
        _ => Ok(()),
    }
}
