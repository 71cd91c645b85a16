//! Runs one task: its node, under its cache, timeout, retries and handler.

use super::plan::Job;
use super::{Halt, saved};
use crate::engine::adapt::{Call, Callable, Started};
use crate::engine::blueprint::{Blueprint, Body, Done, Exit, Node, Payload, Policy};
use crate::engine::cache::Address;
use crate::engine::events::Emitted;
use crate::engine::tokens::TokenSink;
use crate::engine::wiring::NodeId;
use crate::engine::{Context, Kinds, RunError, SubgraphUpdate, TaskEnd};
use crate::error::catching;
use crate::state::State;
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::{Error, TimedOut};
use futures_util::future::BoxFuture;
use std::sync::Arc;
use tracing::Instrument;

/// How a task may use the state.
pub enum Access<'a, S> {
    /// Other tasks are reading it.
    Shared(&'a Arc<S>),
    /// Nothing else runs, so a subgraph may change it in place.
    Alone(&'a mut Live<S>),
}

impl<S> Access<'_, S> {
    #[inline]
    pub(crate) fn state(&self) -> &Arc<S> {
        match self {
            Self::Shared(state) => state,
            Self::Alone(live) => &live.value,
        }
    }
}

pub(super) type Outcome<S> = Result<Done<S>, Box<Halt>>;

/// How an attempt went wrong: in a way that `retry` and `on_error` deal with, or not.
pub(super) enum Fault {
    Failed(Error),
    Halted(Box<Halt>),
}

/// The node's function, if calling it is all that the task consists of.
#[inline]
pub(super) fn bare_function<'b, S: State, D>(
    node: &'b Node<S, D>,
    cx: &Context<D>,
) -> Option<&'b Callable<S, D, Done<S>>> {
    node.plain_function()
        .filter(|_| cx.seat.frame.is_quiet && !cx.seat.ledger().has_entries())
}

/// Calls a user's function, whose value goes in the empty `out`. One that is not async is finished when
/// this returns.
#[inline]
pub(super) fn start<'a, S, D, T>(
    callable: &Callable<S, D, T>,
    state: &'a S,
    cx: &'a Context<D>,
    payload: &'a mut Option<Payload>,
    out: &'a mut Option<T>,
) -> Started<'a> {
    catching(|| callable.function.start(Call { state, cx, payload }, out))
        .unwrap_or_else(|panic| Started::Ready(Err(panic)))
}

pub(super) const FILLED: &str = "a function that succeeds fills its slot";

/// The result of [`start`], waiting for it if need be. A macro, because one more async function between
/// the step and the node costs as much as the rest of the step.
macro_rules! call {
    ($callable:expr, $state:expr, $cx:expr, $payload:expr, $out:expr) => {
        match $crate::engine::run::execute::start($callable, $state, $cx, $payload, $out) {
            $crate::engine::adapt::Started::Ready(result) => result,
            $crate::engine::adapt::Started::Pending(future) => $cx.seat.supervise(future).await,
        }
    };
    ($callable:expr, $state:expr, $cx:expr, $payload:expr) => {{
        let mut out = None;
        let result = call!($callable, $state, $cx, $payload, &mut out);
        result.map(|()| out.expect($crate::engine::run::execute::FILLED))
    }};
}
pub(super) use call;

/// Runs a task that has a [`bare_function`].
#[inline]
pub(super) async fn call_bare<S: State, D>(
    blueprint: &Blueprint<S, D>,
    function: &Callable<S, D, Done<S>>,
    state: &S,
    cx: &mut Context<D>,
    job: &mut Job,
) -> Outcome<S> {
    let result = call!(function, state, cx, &mut job.payload);
    judge(cx, result).or_else(|fault| give_up(blueprint, job.node, cx, fault))
}

/// A pause outranks whatever the function went on to return.
#[inline]
pub(super) fn judge<T, D>(cx: &mut Context<D>, result: Result<T, Error>) -> Result<T, Fault> {
    match cx.seat.end_attempt() {
        Some(halt) => Err(Fault::Halted(halt)),
        None => result.map_err(Fault::Failed),
    }
}

/// Turns a task's last fault into a way to its handler, or into the end of the run.
#[cold]
pub(super) fn give_up<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    cx: &Context<D>,
    fault: Fault,
) -> Outcome<S> {
    let is_subgraph = matches!(blueprint.nodes[node].body, Body::Subgraph(_));
    match fault {
        Fault::Halted(halt) if is_subgraph => Err(halt),
        Fault::Halted(halt) => {
            cx.seat.ledger().note_halt(cx.seat.scope(), &halt)?;
            Err(halt)
        }
        Fault::Failed(error) if blueprint.wiring.nodes[node].on_error.is_some() => Ok(Done {
            writes: Writes::default(),
            exit: Exit::Failed(error),
        }),
        Fault::Failed(source) => Err(match source.downcast_ref::<RunError>() {
            // These name their own node and path.
            Some(inner) if is_subgraph || matches!(inner, RunError::Conflict { .. }) => {
                inner.clone().into()
            }
            _ => RunError::Node {
                task: cx.seat.task(),
                source,
            }
            .into(),
        }),
    }
}

/// Runs a task with all that can surround one.
pub(super) fn perform<'a, S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    access: Access<'a, S>,
    cx: &'a mut Context<D>,
    job: Job,
) -> BoxFuture<'a, Outcome<S>> {
    Box::pin(async move {
        if let Some(done) = saved::recall(blueprint, job.node, &cx.seat)? {
            return Ok(done);
        }
        let (frame, id, node) = (cx.seat.frame.clone(), job.node, &blueprint.nodes[job.node]);
        // A subgraph's own nodes take the permits.
        let permit = if let Body::Function(_) = node.body {
            frame.permit().await
        } else {
            None
        };
        cx.seat.spare_permit = permit
            .as_ref()
            .map(|_| Arc::new(tokio::sync::Semaphore::new(1)));
        if let Some(sink) = frame.own_sink(Kinds::TASKS) {
            sink.push(Emitted::Started(cx.seat.task()));
            if let Access::Alone(_) = access {
                sink.drained().await;
            }
        }
        let span = match frame.span.is_disabled() {
            true => tracing::Span::none(),
            false => {
                tracing::info_span!(parent: &frame.span, "node", node = cx.seat.node, step = cx.seat.step)
            }
        };
        let result = match node.policy {
            Some(policy) => {
                under_policy(node, policy, access.state(), cx, job.payload)
                    .instrument(span)
                    .await
            }
            None => {
                // A handler needs the state as it was before the subgraph that failed.
                let is_final = blueprint.wiring.nodes[id].on_error.is_none();
                let state = (!is_final).then(|| access.state().clone());
                let access = state.as_ref().map_or(access, Access::Shared);
                attempt(node, access, cx, job.payload, None)
                    .instrument(span)
                    .await
            }
        };
        (cx.seat.spare_permit, cx.seat.may_retry) = (None, frame.may_retry);
        let outcome = result.or_else(|fault| give_up(blueprint, id, cx, fault));
        report(cx, &outcome);
        outcome
    })
}

fn report<S: State, D>(cx: &Context<D>, outcome: &Outcome<S>) {
    let end = match outcome {
        Ok(Done {
            exit: Exit::Failed(error),
            ..
        }) => TaskEnd::Failed(error.clone()),
        Ok(Done { writes, .. }) => {
            if let Some(sink) = cx.seat.frame.own_sink(Kinds::UPDATES) {
                sink.push(Emitted::Update(
                    cx.seat.task(),
                    SubgraphUpdate::new(writes.clone()),
                ));
            }
            TaskEnd::Finished
        }
        Err(halt) => halt
            .error
            .as_ref()
            .map_or(TaskEnd::Paused, TaskEnd::of_error),
    };
    if let Some(sink) = cx.seat.frame.own_sink(Kinds::TASKS) {
        sink.push(Emitted::Ended(cx.seat.task(), end));
    }
}

async fn under_policy<S: State, D>(
    node: &Node<S, D>,
    policy: &Policy<S, D>,
    state: &Arc<S>,
    cx: &mut Context<D>,
    mut payload: Option<Payload>,
) -> Result<Done<S>, Fault> {
    let frame = cx.seat.frame.clone();
    let (cache, mut address) = (&frame.settings.cache, None);
    if let Some(caching) = &policy.cache {
        let key = call!(&caching.key, state, cx, &mut payload);
        let key = judge(cx, key)?;
        let found = Address {
            graphs: frame.graphs(),
            path: frame.path.clone(),
            node: cx.seat.node,
            key,
        };
        if let Some(done) = cache.get::<S>(&found, caching.ttl, state) {
            return Ok(done);
        }
        address = Some(found);
    }
    cx.seat.may_retry |= policy.retry.is_some();
    let mut number = 0;
    loop {
        number += 1;
        let spare = node
            .payload
            .zip(payload.as_ref())
            .filter(|_| policy.retry.is_some());
        let spare = spare.and_then(|(kind, payload)| kind.copy(payload));
        let this = std::mem::replace(&mut payload, spare);
        let error = match attempt(node, Access::Shared(state), cx, this, policy.timeout).await {
            Ok(done) => {
                // An answer holds for one question on one thread, so a result that may rest on one is not reused.
                if let Some(address) =
                    address.filter(|_| !frame.shared.ledger.has_asked_under(&cx.seat.scope()))
                {
                    cache.put(address, done.clone(), state);
                }
                return Ok(done);
            }
            Err(Fault::Failed(error)) => error,
            Err(halted) => return Err(halted),
        };
        let Some(delay) = policy
            .retry
            .as_ref()
            .and_then(|retry| retry.delay(number, &error))
        else {
            return Err(Fault::Failed(error));
        };
        tracing::warn!(attempt = number, ?delay, %error, "retrying");
        if let Some(sink) = frame.own_sink(Kinds::TASKS) {
            sink.push(Emitted::Retrying(cx.seat.task(), number, error, delay));
        }
        tokio::time::sleep(delay).await;
    }
}

async fn attempt<S: State, D>(
    node: &Node<S, D>,
    access: Access<'_, S>,
    cx: &mut Context<D>,
    mut payload: Option<Payload>,
    timeout: Option<std::time::Duration>,
) -> Result<Done<S>, Fault> {
    if let Some(thread) = cx.seat.ledger().thread() {
        thread
            .check_lease()
            .map_err(|error| Fault::Halted(error.into()))?;
    }
    let tokens = cx
        .seat
        .frame
        .sink(Kinds::TOKENS)
        .map(|sink| TokenSink::new(sink.clone(), cx.seat.task()));
    let mut child_halt = None;
    let body = async {
        match &node.body {
            Body::Pass => Ok(Done::plain(Writes::default())),
            Body::Function(function) => call!(function, access.state(), cx, &mut payload),
            Body::Subgraph(child) => child.run(access, cx, payload).await.map_err(|halt| {
                halt.into_failure().map_or_else(
                    |halt| {
                        child_halt = Some(halt);
                        Error::msg("paused")
                    },
                    Error::from,
                )
            }),
        }
    };
    let heard = TokenSink::around(tokens.as_ref(), body);
    let result = match timeout {
        Some(after) => Box::pin(tokio::time::timeout(after, heard))
            .await
            .unwrap_or(Err(TimedOut { after }.into())),
        None => heard.await,
    };
    let result = match child_halt {
        Some(halt) => Err(Fault::Halted(halt)),
        None => judge(cx, result),
    };
    if let (Err(Fault::Failed(_)), Some(tokens)) = (&result, &tokens) {
        tokens.retract_all();
    }
    result
}
