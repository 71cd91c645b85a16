//! Accepts a run: in the background, streamed, or waited for.

use super::body::Body;
use super::params::Path;
use super::reply::{self, Reply};
use super::run_reply::Following;
use super::run_request::{OnCompletion, Plan, RunRequest};
use super::runs;
use super::visit::{ThreadId, Visit};
use crate::checkpoint::Status;
use crate::checkpoint::runs::{Admission, NewRun, RunRecord};
use crate::server::Refusal;
use crate::server::runs::{About, Admitted, Items, Strategy, Watch};
use crate::server::storage::{graph_labels, needs_binding};
use crate::server::wire::Modes;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use uuid::Uuid;

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    Background,
    Stream,
    Wait,
}

pub(super) async fn background(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted { following, record, .. } = accept_whole(visit, path, request, Manner::Background).await?;
    following.locate(reply::json(&runs::describe(&following.thread.own, &record))?)
}

pub(super) async fn stream(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted { following, items, modes, is_resumable, .. } =
        accept_whole(visit, path, request, Manner::Stream).await?;
    following.stream(items, modes, is_resumable, true)
}

pub(super) async fn wait(visit: Visit, path: Path, Body(request): Body<RunRequest>) -> Reply {
    let Accepted { following, items, .. } = accept_whole(visit, path, request, Manner::Wait).await?;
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
    let accepted = guard.0.insert(Box::pin(accept(visit, path.optional("thread"), request, manner))).await;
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
    let mut plan = request.plan(&visit, &**graph, manner == Manner::Wait)?;
    let (checked, about) = (graph.check(&plan.order)?, plan.encoded_about()?);
    if manner == Manner::Background && plan.cancels_on_disconnect {
        return Err(Refusal::invalid("on_disconnect: a background run has no connection to lose"));
    }
    // A background run's result could not be fetched from a thread that was gone.
    let deletes_thread = match (&thread, plan.on_completion) {
        (Some(_), Some(OnCompletion::Delete)) => {
            return Err(Refusal::invalid("on_completion: only a run without a thread can delete it"));
        }
        (Some(_), _) | (None, Some(OnCompletion::Keep)) => false,
        (None, asked) => asked.is_some() || manner != Manner::Background,
    };
    plan.order.saves_on_exit |= deletes_thread && manner != Manner::Background;
    plan.creates_thread |= thread.is_none();
    let thread = visit.thread_id(thread.unwrap_or_else(|| Uuid::now_v7().to_string()))?;
    make_way(&visit, &thread, &mut plan).await?;

    let Plan { order, about: About { strategy, .. }, modes, cancels_on_disconnect, .. } = plan;
    let run = NewRun {
        id: Uuid::now_v7().to_string(),
        thread: thread.stored.clone(),
        about,
        order: if app.storage.is_durable { order.encode()? } else { Bytes::new() },
        queues: strategy != Strategy::Reject,
    };
    let Admission::New(record) = app.storage.runs.admit(run).await? else { return Err(busy()) };
    let reader = match manner {
        Manner::Background => None,
        Manner::Stream => Some(Watch { modes, after: None }),
        Manner::Wait => Some(Watch::END),
    };
    let is_resumable = order.kept.is_some();
    let admitted = Admitted { record: record.clone(), order, checked, slot: slot.clone() };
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
        _slot: slot,
    };
    Ok(Accepted { following, record, items, modes, is_resumable })
}

/// Sees that the thread exists and is this graph's, and deals with its runs as the strategy says.
async fn make_way(visit: &Visit, id: &ThreadId, plan: &mut Plan) -> Result<(), Refusal> {
    let thread = match visit.app.storage.threads.info(&id.stored).await? {
        Some(thread) => thread,
        None if !plan.creates_thread => return Err(id.not_found()),
        None => match visit.make_thread(id, graph_labels(&plan.order.graph)).await? {
            Some(_) => return Ok(()),
            None => visit.thread(id).await?,
        },
    };
    plan.order.binds_thread = needs_binding(&thread, &plan.order.graph)?;
    match plan.about.strategy {
        Strategy::Reject if thread.status == Status::Running => Err(busy()),
        Strategy::Interrupt => runs::cancel_all(&visit.app, &id.stored).await,
        Strategy::Reject | Strategy::Enqueue => Ok(()),
    }
}

fn busy() -> Refusal {
    Refusal::conflict("the thread is busy with a run; send `multitask_strategy: \"enqueue\"` to wait for it")
}
