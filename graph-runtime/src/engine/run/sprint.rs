//! Takes step after step of one task each, while nobody watches and nothing is saved.
//!
//! Such a step needs no agenda, and the state can stay borrowed from one to the next. That is most of
//! what a step otherwise costs. Anything else is handed back to the main loop.

use super::execute::{FILLED, call, give_up, judge, start};
use super::plan::Decision;
use super::route::routed;
use super::{Halt, Run, STEPS_REPORTED, state_error};
use crate::engine::adapt::Callable;
use crate::engine::blueprint::{Arms, Blueprint, Done};
use crate::engine::wiring::{NodeId, Target};
use crate::state::State;

impl<S: State, D> Blueprint<S, D> {
    /// The node's function, if it and a router that does not wait are all there is to its step.
    #[inline]
    pub(super) fn sprinter(&self, id: NodeId) -> Option<&Callable<S, D, Done<S>>> {
        let (node, router) = (&self.nodes[id], &self.routers[id]);
        let routes_at_once = !self.wiring.nodes[id].exits.has_sends
            && router.as_ref().is_none_or(|router| !router.is_async);
        node.plain_function()
            .filter(|_| node.payload.is_none() && routes_at_once)
    }

    /// The one node that runs next, if following the exits means nothing more than that.
    #[inline]
    fn sole_successor(&self, node: NodeId, arm: Option<usize>) -> Option<NodeId> {
        let exits = &self.wiring.nodes[node].exits;
        match arm.map_or(exits.fixed, |arm| exits.arms[arm].targets) {
            &[Target::Node(next)] if exits.joins.is_empty() && !self.wiring.nodes[next].defer => {
                Some(next)
            }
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
        let Self {
            blueprint,
            live,
            cx,
            agenda,
            step,
            steps_left,
            pace,
            keeper,
            ..
        } = self;
        agenda.jobs.clear();
        let (blueprint, mut writer, mut no_payload) = (*blueprint, live.writer(), None);
        let (mut done, mut chosen) = (None, None);
        loop {
            cx.seat.enter(blueprint.name(node), *step, 0);
            let result = call!(function, writer.state(), cx, &mut no_payload, &mut done);
            if let Err(fault) = judge(cx, result) {
                let Done { exit, .. } = give_up(blueprint, node, cx, fault)?;
                self.follow(node, exit, Decision::default());
                return Ok(());
            }
            // The slots are used in place and emptied by forgetting, since moving them costs a third of a step.
            let Done { writes, exit } = done.as_mut().expect(FILLED);
            let mut arm = exit.arm();
            keeper.collect(writes);
            writer
                .drain(writes)
                .map_err(|source| state_error(&cx.seat, Some(cx.seat.node), *step, source))?;
            std::mem::forget(done.take());
            writer
                .validate()
                .map_err(|source| state_error(&cx.seat, None, *step, source))?;
            if let Some(router) = &blueprint.routers[node] {
                cx.seat.routing = true;
                let result =
                    start(router, writer.state(), cx, &mut no_payload, &mut chosen).into_ready();
                routed(cx, result)?;
                arm = chosen.as_ref().and_then(Arms::only).copied();
            }

            let next = blueprint
                .sole_successor(node, arm)
                .filter(|_| *steps_left > STEPS_REPORTED);
            let Some(next) = next.and_then(|next| Some((next, blueprint.sprinter(next)?))) else {
                let arms = chosen.unwrap_or_else(|| arm.into_iter().collect());
                agenda.follow(
                    blueprint.wiring,
                    Some(node),
                    Decision {
                        arms,
                        sends: Vec::new(),
                    },
                );
                return Ok(());
            };
            std::mem::forget(chosen.take());
            ((node, function), *step, *steps_left) = (next, *step + 1, *steps_left - 1);
            keeper.forget_step(cx.seat.ledger());
            if pace.is_due() {
                tokio::task::yield_now().await;
            }
        }
    }
}
