//! Runs a node under its `cache`, `timeout` and `retry`.

use super::cached_output::CachedOutput;
use super::call::{Fault, call, end_attempt};
use super::task::{StepTask, attempt, retract_tokens};
use crate::TimedOut;
use crate::engine::blueprint::{Access, CachePolicy, Node, Policy};
use crate::engine::cache::CacheAddress;
use crate::engine::events::Emitted;
use crate::engine::{Context, Kinds};
use crate::state::State;
use std::sync::Arc;
use std::time::Duration;

pub(super) async fn run_under<S: State, D>(
    policy: &Policy<S, D>,
    node: &Node<S, D>,
    state: &Arc<S>,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Result<(), Fault> {
    let mut address = None;
    if let Some(caching) = &policy.cache {
        address = cache_address(caching, &**state, cx, task).await?;
        let cache = &cx.current.graph.settings.cache;
        let cached = address
            .as_ref()
            .and_then(|address| cache.get(address, caching.ttl));
        task.output =
            cached.and_then(|cached| cached.downcast_ref::<CachedOutput<S>>()?.reissue(state));
        if task.output.is_some() {
            return Ok(());
        }
    }
    retry(policy, node, state, cx, task).await?;
    // An answer holds for one question on one thread, so a result that may rest on one is not reused.
    if let Some((address, output)) = address.zip(task.output.as_ref())
        && !cx
            .current
            .pending()
            .index()
            .has_asked_within(&cx.current.scope())
    {
        let cached = CachedOutput::new(output.clone(), state);
        cx.current
            .graph
            .settings
            .cache
            .put(address, Arc::new(cached));
    }
    Ok(())
}

async fn cache_address<S: State, D>(
    caching: &CachePolicy<S, D>,
    state: &S,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Result<Option<CacheAddress>, Fault> {
    let mut key = None;
    let result = call(&caching.key, state, cx, &mut task.payload, &mut key).await;
    end_attempt(cx, result)?;
    let graph = &cx.current.graph;
    Ok(key.map(|key| CacheAddress {
        graphs: graph.graph_types,
        path: graph.path.clone(),
        node: cx.current.node,
        key,
    }))
}

async fn retry<S: State, D>(
    policy: &Policy<S, D>,
    node: &Node<S, D>,
    state: &Arc<S>,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Result<(), Fault> {
    let Some(retry) = &policy.retry else {
        return attempt_within(policy.timeout, node, state, cx, task).await;
    };
    cx.current.may_retry = true;
    let mut number = 0;
    loop {
        number += 1;
        let spare = node
            .payload
            .zip(task.payload.as_ref())
            .and_then(|(kind, payload)| kind.copy(payload));
        let error = match attempt_within(policy.timeout, node, state, cx, task).await {
            Err(Fault::Failed(error)) => error,
            ended => return ended,
        };
        let Some(delay) = retry.delay(number, &error) else {
            return Err(Fault::Failed(error));
        };
        let span = cx.current.span.as_ref().and_then(tracing::Span::id);
        tracing::warn!(parent: span, attempt = number, ?delay, %error, "retrying");
        if let Some(sink) = cx.current.graph.own_sink(Kinds::TASKS) {
            sink.push(Emitted::Retrying(cx.current.task(), number, error, delay));
        }
        tokio::time::sleep(delay).await;
        task.payload = spare;
    }
}

async fn attempt_within<S: State, D>(
    timeout: Option<Duration>,
    node: &Node<S, D>,
    state: &Arc<S>,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Result<(), Fault> {
    let attempt = attempt(node, Access::Shared(state), cx, task);
    let Some(after) = timeout else {
        return attempt.await;
    };
    match tokio::time::timeout(after, attempt).await {
        Ok(result) => result,
        Err(_) => end_attempt(cx, Err(TimedOut { after }.into()))
            .inspect_err(|fault| retract_tokens(cx, fault)),
    }
}
