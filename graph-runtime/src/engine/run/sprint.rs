//! Takes step after step of one task each, while nobody watches and nothing is saved.
//!
//! Such a step needs no agenda, and the state can stay borrowed from one to the next. That is most of
//! what a step otherwise costs. Anything else is handed back to the main loop.

use super::execute::{call, give_up, judge, start};
use super::plan::Decision;
use super::route::routed;
use super::{Halt, Keeper, Run, STEPS_REPORTED, state_error};
use crate::engine::adapt::Callable;
use crate::engine::blueprint::{Arms, Blueprint, Body, Done, Exit};
use crate::engine::wiring::{NodeId, Target};
use crate::state::State;

impl<S: State, D> Blueprint<S, D> {
    /// The node's function, if it and a router that does not wait are all there is to its step.
    #[inline]
    pub(super) fn sprinter(&self, id: NodeId) -> Option<&Callable<S, D, Done<S>>> {
        let (node, router) = (&self.nodes[id], &self.routers[id]);
        let Body::Function(function) = &node.body else { return None };
        let routes_at_once =
            !self.wiring.nodes[id].exits.has_sends && router.as_ref().is_none_or(|router| !router.is_async);
        (node.policy.is_none() && node.payload.is_none() && routes_at_once).then_some(function)
    }

    /// The one node that runs next, if following the exits means nothing more than that.
    #[inline]
    fn sole_successor(&self, node: NodeId, arms: &Arms) -> Option<NodeId> {
        let exits = &self.wiring.nodes[node].exits;
        match arms.only().map_or(exits.fixed, |&arm| exits.arms[arm].targets) {
            &[Target::Node(next)] if exits.joins.is_empty() && !self.wiring.nodes[next].defer => Some(next),
            _ => None,
        }
    }
}

impl<S: State, D> Run<'_, S, D> {
    /// Runs the step of `node`, which has been planned, and as many of the following ones as it can.
    pub(super) async fn sprint(
        &mut self,
        mut node: NodeId,
        mut function: &'static Callable<S, D, Done<S>>,
    ) -> Result<(), Box<Halt>> {
        let Self { blueprint, live, cx, agenda, step, steps_left, pace, keeper, .. } = self;
        agenda.jobs.clear();
        let (blueprint, mut writer, mut no_payload) = (*blueprint, live.writer(), None);
        loop {
            cx.seat.enter(blueprint.name(node), *step, 0);
            let result = call!(function, writer.state(), cx, &mut no_payload);
            let Done { writes, exit } = match judge(cx, result) {
                Ok(done) => done,
                Err(fault) => {
                    let Done { exit, .. } = give_up(blueprint, node, cx, fault)?;
                    self.follow(node, exit, Decision::default());
                    return Ok(());
                }
            };
            let mut arms = if let Exit::Arm(arm) = exit { Arms::one(arm) } else { Arms::default() };
            keeper.collect(&writes);
            writer
                .apply(writes)
                .map_err(|source| state_error(&cx.seat, Some(cx.seat.node), *step, source))?;
            writer.validate().map_err(|source| state_error(&cx.seat, None, *step, source))?;
            if let Some(router) = &blueprint.routers[node] {
                cx.seat.routing = true;
                let chosen = start(router, writer.state(), cx, &mut no_payload).into_ready();
                arms = routed(cx, chosen)?;
            }

            let next = blueprint.sole_successor(node, &arms).filter(|_| *steps_left > STEPS_REPORTED);
            let Some(next) = next.and_then(|next| Some((next, blueprint.sprinter(next)?))) else {
                agenda.follow(blueprint.wiring, Some(node), Decision { arms, sends: Vec::new() });
                return Ok(());
            };
            ((node, function), *step, *steps_left) = (next, *step + 1, *steps_left - 1);
            if let Keeper::Nobody = keeper {
                cx.seat.ledger().turn_page();
            }
            if pace.is_due() {
                tokio::task::yield_now().await;
            }
        }
    }
}
