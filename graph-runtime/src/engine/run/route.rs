//! Works out where each of a step's tasks leads, asking its `match` and `send` functions.

use super::call::{Fault, call, end_attempt};
use super::frontier::Decision;
use super::{Run, Stoppable, saved};
use crate::engine::adapt::Callable;
use crate::engine::blueprint::{Arms, Blueprint, Exit};
use crate::engine::wiring::{NodeId, Target};
use crate::engine::{Context, RunError};
use crate::state::State;

/// What it takes to learn where a task leads.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum RouterKind {
    /// None of the user's functions.
    None,
    Sync,
    Async,
}

impl<S: State, D> Blueprint<S, D> {
    #[inline]
    fn router(&self, from: Option<NodeId>) -> Option<&Callable<S, D, Arms>> {
        from.map_or(&self.start_router, |node| &self.routers[node])
            .as_ref()
    }

    #[inline]
    pub(super) fn router_kind(&self, from: Option<NodeId>, exit: &Exit) -> RouterKind {
        let router = self.router(from);
        let exits = self.wiring.exits(from);
        let is_async_send = |target: &Target| matches!(*target, Target::Send { sender, .. } if self.senders[sender].is_async);
        if matches!(exit, Exit::Failed(_)) || (router.is_none() && !exits.has_sends) {
            RouterKind::None
        } else if router.is_some_and(|router| router.is_async)
            || (exits.has_sends && exits.targets().any(is_async_send))
        {
            RouterKind::Async
        } else {
            RouterKind::Sync
        }
    }
}

impl<S: State, D> Run<'_, S, D> {
    /// Fills the frontier. The routers that have not decided yet are a lone task's, whose view the merged state is.
    #[inline]
    pub(super) async fn route(&mut self) -> Stoppable {
        let blueprint = self.blueprint;
        for task in &mut self.tasks {
            let node = task.node;
            let Some(output) = &task.output else { continue };
            let mut own_decision = Decision::from_exit(&output.exit);
            let kind = blueprint.router_kind(Some(node), &output.exit);
            if kind != RouterKind::None && task.decision.is_none() {
                self.cx.current.enter(blueprint.name(node), self.step, 0);
                // The run may be dropped while an async router waits.
                if kind == RouterKind::Async {
                    saved::save(blueprint, node, &self.cx.current, output)?;
                }
                if let Err(stop) = decide(
                    blueprint,
                    Some(node),
                    &*self.live.value,
                    &mut self.cx,
                    &mut own_decision,
                )
                .await
                {
                    self.cx.current.is_routing = false;
                    saved::save(blueprint, node, &self.cx.current, output)?;
                    return Err(stop);
                }
            }
            match &output.exit {
                Exit::Failed(error) => {
                    self.frontier
                        .fail_over(blueprint.wiring, node, error.clone())
                }
                _ => {
                    let decision = task.decision.as_deref_mut().unwrap_or(&mut own_decision);
                    self.frontier.follow(blueprint.wiring, Some(node), decision);
                }
            }
        }
        if self.has_breakpoints {
            self.mark_pause_after();
        }
        self.frontier.close(blueprint.wiring);
        Ok(())
    }
}

/// Completes `decision`. `view` is the step's starting state plus the node's own update.
#[inline]
pub(super) async fn decide<S: State, D>(
    blueprint: &Blueprint<S, D>,
    from: Option<NodeId>,
    view: &S,
    cx: &mut Context<D>,
    decision: &mut Decision,
) -> Stoppable {
    cx.current.is_routing = true;
    if let Some(router) = blueprint.router(from) {
        let result = call(router, view, cx, &mut None, &mut decision.arms).await;
        end_routing(cx, result)?;
    }
    if blueprint.wiring.exits(from).has_sends {
        Box::pin(call_senders(blueprint, from, view, cx, decision)).await?;
    }
    Ok(())
}

async fn call_senders<S: State, D>(
    blueprint: &Blueprint<S, D>,
    from: Option<NodeId>,
    view: &S,
    cx: &mut Context<D>,
    decision: &mut Decision,
) -> Stoppable {
    let exits = blueprint.wiring.exits(from);
    let arms = decision
        .arms
        .iter()
        .flatten()
        .map(|&arm| exits.arms[arm].targets);
    let chosen: Vec<_> = [exits.fixed].into_iter().chain(arms).flatten().collect();
    for target in chosen {
        if let Target::Send { sender, .. } = *target {
            let mut items = None;
            let result = call(&blueprint.senders[sender], view, cx, &mut None, &mut items).await;
            end_routing(cx, result)?;
            decision.sends.extend(items);
        }
    }
    Ok(())
}

#[inline]
fn end_routing<D>(cx: &mut Context<D>, result: crate::Result<()>) -> Stoppable {
    end_attempt(cx, result).map_err(|fault| match fault {
        Fault::Stopped(stop) => stop,
        Fault::Failed(source) => RunError::Router {
            task: cx.current.task(),
            source,
        }
        .into(),
    })
}
