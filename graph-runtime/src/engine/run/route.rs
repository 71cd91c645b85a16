//! Asks the `match` and `send` functions after a node where the run goes next.

use super::Halt;
use super::execute::{Fault, call, judge};
use super::plan::{Decision, exits, targets};
use crate::engine::adapt::Callable;
use crate::engine::blueprint::{Arms, Blueprint, Exit};
use crate::engine::wiring::{NodeId, Target};
use crate::engine::{Context, RunError};
use crate::state::State;

/// What it takes to learn where a task leads.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Effort {
    /// None of the user's functions.
    None,
    Sync,
    Async,
}

impl<S: State, D> Blueprint<S, D> {
    #[inline]
    pub(super) fn router(&self, from: Option<NodeId>) -> Option<&Callable<S, D, Arms>> {
        from.map_or(&self.start_router, |node| &self.routers[node])
            .as_ref()
    }

    #[inline]
    pub(super) fn effort(&self, from: Option<NodeId>, exit: &Exit) -> Effort {
        let exits = exits(self.wiring, from);
        if matches!(exit, Exit::Failed(_)) || (!exits.has_sends && self.router(from).is_none()) {
            return Effort::None;
        }
        let mut senders = exits.targets().filter_map(|target| match target {
            Target::Send { sender, .. } => Some(&self.senders[*sender]),
            _ => None,
        });
        let waits = self.router(from).is_some_and(|router| router.is_async)
            || senders.any(|sender| sender.is_async);
        if waits { Effort::Async } else { Effort::Sync }
    }
}

impl Decision {
    /// All that is known without calling anything.
    #[inline]
    pub(super) fn from_exit(exit: &Exit) -> Self {
        Self {
            arms: exit.arm().into_iter().collect(),
            sends: Vec::new(),
        }
    }
}

/// `view` is the step's starting state plus the node's own update.
pub(super) async fn decide<S: State, D>(
    blueprint: &Blueprint<S, D>,
    from: Option<NodeId>,
    mut decision: Decision,
    view: &S,
    cx: &mut Context<D>,
) -> Result<Decision, Box<Halt>> {
    cx.seat.routing = true;
    let mut no_payload = None;
    if let Some(router) = blueprint.router(from) {
        let arms = call!(router, view, cx, &mut no_payload);
        decision.arms = routed(cx, arms)?;
    }
    for target in targets(exits(blueprint.wiring, from), &decision.arms) {
        if let Target::Send { sender, .. } = target {
            let items = call!(&blueprint.senders[sender], view, cx, &mut no_payload);
            decision.sends.push(routed(cx, items)?);
        }
    }
    Ok(decision)
}

#[inline]
pub(super) fn routed<T, D>(cx: &mut Context<D>, result: crate::Result<T>) -> Result<T, Box<Halt>> {
    judge(cx, result).map_err(|fault| match fault {
        Fault::Halted(halt) => halt,
        Fault::Failed(source) => RunError::Router {
            task: cx.task(),
            source,
        }
        .into(),
    })
}
