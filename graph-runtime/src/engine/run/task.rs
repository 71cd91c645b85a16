//! Runs one task, inline or in a parallel step, and reports on it.

use super::call::{Fault, call, end_attempt};
use super::frontier::Decision;
use super::{Stoppable, policy, saved};
use crate::Error;
use crate::engine::blueprint::{
    Access, Blueprint, Body, Exit, Node, Payload, Subgraph, TaskOutput,
};
use crate::engine::events::Emitted;
use crate::engine::events::tokens::TokenSink;
use crate::engine::wiring::NodeId;
use crate::engine::{Context, Kinds, RunError, SubgraphUpdate, TaskEnd};
use crate::state::State;
use crate::state::update::Writes;
use std::sync::Arc;
use tokio::sync::Semaphore;

/// A task of the step that is running.
pub(super) struct StepTask<S: State> {
    pub node: NodeId,
    pub payload: Option<Payload>,
    /// Set once the task has ended.
    pub output: Option<TaskOutput<S>>,
    /// Set if its routers had to decide before the merge.
    pub decision: Option<Box<Decision>>,
}

impl<S: State> Default for StepTask<S> {
    fn default() -> Self {
        Self {
            node: 0,
            payload: None,
            output: None,
            decision: None,
        }
    }
}

/// Gives the task its output, or stops. `cx` has entered the task.
#[inline]
pub(super) async fn run_task<S: State, D>(
    blueprint: &'static Blueprint<S, D>,
    access: Access<'_, S>,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Stoppable {
    if cx.current.pending().has_entries() {
        task.output = saved::recall(blueprint, task.node, &cx.current)?;
        if task.output.is_some() {
            return Ok(());
        }
    }
    let node = &blueprint.nodes[task.node];
    // A subgraph's own nodes take the permits.
    let permits = match (&cx.current.graph.limit, &node.body) {
        (Some(limit), Body::Function(_)) => Some(limit.acquire().await),
        _ => None,
    };
    if permits.is_some() {
        cx.current.spare_permit = Some(Arc::new(Semaphore::new(1)));
    }
    if let Some(sink) = cx.current.graph.own_sink(Kinds::TASKS) {
        sink.push(Emitted::Started(cx.current.task()));
        if let Access::Exclusive(_) = access {
            sink.drained().await;
        }
    }
    if !cx.current.graph.span.is_disabled() {
        open_span(cx);
    }

    let result = match node.policy {
        Some(policy) => Box::pin(policy::run_under(policy, node, access.state(), cx, task)).await,
        None => {
            let has_handler = blueprint.wiring.nodes[task.node].on_error.is_some();
            // A handler needs the state as it was before the subgraph that failed.
            let access = if has_handler {
                access.into_shared()
            } else {
                access
            };
            attempt(node, access, cx, task).await
        }
    };
    cx.current.end_task();
    let result = result.or_else(|fault| handle_fault(blueprint, cx, task, fault));
    if cx.current.run().sink.is_some() {
        report_end(cx, task, &result);
    }
    result
}

#[cold]
fn open_span<D>(cx: &mut Context<D>) {
    let current = &mut cx.current;
    let span = tracing::info_span!(parent: &current.graph.span, "node", node = current.node, step = current.step);
    current.span = Some(span);
}

/// Runs the node's body once.
#[inline]
pub(super) async fn attempt<S: State, D>(
    node: &Node<S, D>,
    access: Access<'_, S>,
    cx: &mut Context<D>,
    task: &mut StepTask<S>,
) -> Result<(), Fault> {
    if let Some(thread) = cx.current.thread() {
        thread
            .check_lease()
            .map_err(|error| Fault::Stopped(error.into()))?;
    }
    match &node.body {
        Body::Function(function) => {
            if let Some(sink) = cx.current.graph.sink(Kinds::TOKENS) {
                cx.current.tokens = Some(TokenSink::new(sink.clone(), cx.current.task()));
            }
            let result = call(
                function,
                access.state(),
                cx,
                &mut task.payload,
                &mut task.output,
            )
            .await;
            end_attempt(cx, result).inspect_err(|fault| retract_tokens(cx, fault))
        }
        Body::Subgraph(child) => Box::pin(run_subgraph(*child, access, cx, task)).await,
        Body::Pass => {
            task.output = Some(TaskOutput::plain(Writes::default()));
            Ok(())
        }
    }
}

async fn run_subgraph<S: State, D>(
    child: &dyn Subgraph<S, D>,
    access: Access<'_, S>,
    cx: &Context<D>,
    task: &mut StepTask<S>,
) -> Result<(), Fault> {
    let output = child
        .run(access, cx, task.payload.take())
        .await
        .map_err(|stop| match stop.into_failure() {
            Ok(failure) => Fault::Failed(failure.into()),
            Err(stop) => Fault::Stopped(stop),
        })?;
    task.output = Some(output);
    Ok(())
}

/// Takes back what an attempt that failed has streamed.
pub(super) fn retract_tokens<D>(cx: &Context<D>, fault: &Fault) {
    if let (Fault::Failed(_), Some(tokens)) = (fault, &cx.current.tokens) {
        tokens.retract_all();
    }
}

/// Turns a task's last fault into a way to its handler, or into the end of the run.
#[cold]
fn handle_fault<S: State, D>(
    blueprint: &Blueprint<S, D>,
    cx: &Context<D>,
    task: &mut StepTask<S>,
    fault: Fault,
) -> Stoppable {
    let is_subgraph = matches!(blueprint.nodes[task.node].body, Body::Subgraph(_));
    match fault {
        Fault::Stopped(stop) if is_subgraph => Err(stop),
        Fault::Stopped(stop) => {
            cx.current.pending().write_stop(cx.current.scope(), &stop)?;
            Err(stop)
        }
        Fault::Failed(error) if blueprint.wiring.nodes[task.node].on_error.is_some() => {
            task.output = Some(TaskOutput {
                writes: Writes::default(),
                exit: Exit::Failed(error),
            });
            Ok(())
        }
        Fault::Failed(source) => Err(node_error(cx, source, is_subgraph).into()),
    }
}

fn node_error<D>(cx: &Context<D>, source: Error, is_subgraph: bool) -> RunError {
    match source.downcast_ref::<RunError>() {
        // These name their own node and path.
        Some(inner) if is_subgraph || matches!(inner, RunError::Conflict { .. }) => inner.clone(),
        _ => RunError::Node {
            task: cx.current.task(),
            source,
        },
    }
}

fn report_end<S: State, D>(cx: &Context<D>, task: &StepTask<S>, result: &Stoppable) {
    let graph = &cx.current.graph;
    let end = match (result, &task.output) {
        (Err(stop), _) => stop
            .error
            .as_ref()
            .map_or(TaskEnd::Paused, TaskEnd::of_error),
        (
            Ok(()),
            Some(TaskOutput {
                exit: Exit::Failed(error),
                ..
            }),
        ) => TaskEnd::Failed(error.clone()),
        (Ok(()), output) => {
            if let Some((sink, output)) = graph.own_sink(Kinds::UPDATES).zip(output.as_ref()) {
                sink.push(Emitted::Update(
                    cx.current.task(),
                    SubgraphUpdate::new(output.writes.clone()),
                ));
            }
            TaskEnd::Finished
        }
    };
    if let Some(sink) = graph.own_sink(Kinds::TASKS) {
        sink.push(Emitted::Ended(cx.current.task(), end));
    }
}
