//! Accepts a run: in the background, streamed, or waited for.

use super::authenticated::{Authenticated, ThreadId};
use super::body::Body;
use super::params::Path;
use super::reply::{self, Reply};
use super::run_request::{Plan, ResponseMode, RunRequest};
use super::subscription::Subscription;
use super::{resume, runs, state};
use crate::checkpoint::Status;
use crate::checkpoint::runs::{Admission, NewRun, RunRecord, RunStatus};
use crate::server::Refusal;
use crate::server::runs::{Action, Admitted, Fault, RunInfo, RunStream, Strategy, Watch};
use crate::server::storage::{graph_metadata, needs_binding};
use crate::server::wire::Modes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
use std::time::Instant;
use uuid::Uuid;

pub(super) async fn background(
    auth: Authenticated,
    path: Path,
    Body(request): Body<RunRequest>,
) -> Reply {
    let Accepted { subscription, .. } =
        accept_whole(auth, path, request, ResponseMode::Background).await?;
    // The SDKs expect a run as it was accepted, although it may have begun in the same write.
    let accepted = RunRecord {
        status: RunStatus::Pending,
        ..subscription.run.clone()
    };
    subscription.locate(reply::json(&runs::describe(
        &subscription.thread.own,
        &accepted,
    ))?)
}

pub(super) async fn stream(
    auth: Authenticated,
    path: Path,
    Body(request): Body<RunRequest>,
) -> Reply {
    let Accepted {
        subscription,
        items,
        modes,
        is_resumable,
        ..
    } = accept_whole(auth, path, request, ResponseMode::Stream).await?;
    subscription.stream(items, modes, is_resumable, true)
}

pub(super) async fn wait(
    auth: Authenticated,
    path: Path,
    Body(request): Body<RunRequest>,
) -> Reply {
    let Accepted {
        subscription,
        items,
        ..
    } = accept_whole(auth, path, request, ResponseMode::Wait).await?;
    subscription.wait(items).await
}

struct Accepted {
    subscription: Subscription,
    items: RunStream,
    modes: Modes,
    is_resumable: bool,
}

/// A client that leaves drops its handler. A run that was in the log by then and had no runner would block its
/// thread.
async fn accept_whole(
    auth: Authenticated,
    path: Path,
    request: RunRequest,
    response_mode: ResponseMode,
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
            auth,
            path.optional("thread"),
            request,
            response_mode,
        )))
        .await;
    guard.0 = None;
    accepted
}

async fn accept(
    auth: Authenticated,
    thread: Option<String>,
    request: RunRequest,
    response_mode: ResponseMode,
) -> Result<Accepted, Refusal> {
    let app = &auth.app;
    let graph = auth.assistant(&request.assistant_id)?;
    let slot = app.slots.take(&auth.identity)?;
    let mut plan = request.plan(&auth, &**graph, response_mode, thread.is_some())?;
    let mut checked = graph.check(&plan.spec)?;
    let info = plan.encoded_info()?;
    let thread = auth.thread_id(thread.unwrap_or_else(|| Uuid::now_v7().to_string()))?;
    let mut id = None;
    if let Action::Continue { .. } = plan.spec.action {
        let refusal = |fault: Fault| fault.into_refusal(app.exposure.errors);
        id = Box::pin(resume::bind(&auth, &thread, &mut plan))
            .await
            .map_err(refusal)?;
        graph
            .check_replay(&app.storage, &thread.stored, &plan.spec)
            .await
            .map_err(|error| refusal(error.into()))?;
        checked = graph.check(&plan.spec)?;
    }
    make_way(&auth, &thread, &mut plan).await?;

    let Plan {
        spec,
        info: RunInfo { strategy, .. },
        modes,
        cancels_on_disconnect,
        ..
    } = plan;
    let reader = match response_mode {
        ResponseMode::Background => None,
        ResponseMode::Stream => Some(Watch { modes, after: None }),
        ResponseMode::Wait => Some(Watch::END),
    };
    let is_resumable = spec.kept.is_some();
    let deletes_thread = spec.deletes_thread;
    let id = id.unwrap_or_else(Uuid::now_v7).to_string();
    let mut run = NewRun {
        queues: strategy != Strategy::Reject,
        is_temporary: deletes_thread,
        ..NewRun::new(&thread.stored, &id, info, spec.encode()?)
    };
    let wanted =
        spec.kept.unwrap_or_default() | reader.map_or(Modes::empty(), |reader| reader.modes);
    app.runner.prepare(&mut run, wanted);
    let asked = Instant::now();
    let record = match app.storage.runs.admit(&run).await? {
        Admission::New(record) => *record,
        Admission::Known => return Err(resume::already_resumed()),
        Admission::Busy => return Err(Refusal::busy()),
    };
    drop(run);

    let admitted = Admitted {
        record: record.clone(),
        asked,
        spec,
        checked,
        slot: slot.clone(),
        memory: auth.memory.clone(),
    };
    let items = app.runner.clone().start(admitted, reader).await;
    let items = items.unwrap_or_else(|| futures_util::stream::empty().boxed());
    let subscription = Subscription {
        auth,
        thread,
        run: record,
        cancels_on_disconnect,
        deletes_thread,
        _slot: slot,
    };
    // Only now, so that of two such runs the later one wins. The run is accepted, whatever comes of this.
    if strategy == Strategy::Interrupt {
        let app = subscription.auth.app.clone();
        let RunRecord {
            key, thread, id, ..
        } = subscription.run.clone();
        let interrupt = async move {
            if let Err(error) = runs::cancel_all(&app, &thread, Some(key)).await {
                tracing::warn!(run = id, %error, "a run waits behind those that it was to interrupt");
            }
        };
        runs::briefly(interrupt).await;
    }
    Ok(Accepted {
        subscription,
        items,
        modes,
        is_resumable,
    })
}

/// Sees that the thread exists, is this graph's, and can take the run.
async fn make_way(auth: &Authenticated, id: &ThreadId, plan: &mut Plan) -> Result<(), Refusal> {
    if plan.creates_thread
        && auth
            .make_thread(id, graph_metadata(&plan.spec.graph))
            .await?
            .is_some()
    {
        return Ok(());
    }
    let thread = auth.thread(id).await?;
    plan.spec.binds_thread = needs_binding(&thread, &plan.spec.graph)?;
    match plan.info.strategy {
        Strategy::Reject if thread.status == Status::Running => Err(Refusal::busy()),
        // A run that cannot start must not cost the others theirs.
        Strategy::Interrupt if plan.spec.at.is_some() => {
            state::view(auth, &thread, plan.spec.at).await.map(drop)
        }
        _ => Ok(()),
    }
}
