//! Accepts a run: in the background, streamed, or waited for.

use super::admission::{Entered, enter};
use super::authenticated::Authenticated;
use super::body::Body;
use super::params::Path;
use super::reply::{self, Reply};
use super::run_request::{Plan, ResponseMode, RunRequest};
use super::subscription::Subscription;
use super::{resume, runs};
use crate::checkpoint::runs::{NewRun, RunRecord, RunStatus};
use crate::server::Refusal;
use crate::server::runs::{Action, Admitted, Fault, RunInfo, RunStream, Strategy, Watch};
use crate::server::wire::Modes;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::future::BoxFuture;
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
    let id = id.unwrap_or_else(Uuid::now_v7).to_string();
    let reader = match response_mode {
        ResponseMode::Background => None,
        ResponseMode::Stream => Some(Watch {
            modes: plan.modes,
            after: None,
        }),
        ResponseMode::Wait => Some(Watch::END),
    };
    let mut run = NewRun {
        queues: plan.info.strategy != Strategy::Reject,
        is_temporary: plan.spec.deletes_thread,
        ..NewRun::new(&thread.stored, &id, info, Bytes::new())
    };
    let wanted =
        plan.spec.kept.unwrap_or_default() | reader.map_or(Modes::empty(), |reader| reader.modes);
    app.runner.prepare(&mut run, wanted);
    let Entered {
        record,
        asked,
        claimed,
    } = enter(&auth, &thread, &mut plan, run).await?;

    let Plan {
        spec,
        info: RunInfo { strategy, .. },
        modes,
        cancels_on_disconnect,
        ..
    } = plan;
    let is_resumable = spec.kept.is_some();
    let deletes_thread = spec.deletes_thread;
    let admitted = Admitted {
        record: record.clone(),
        asked,
        spec,
        checked,
        claimed,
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
