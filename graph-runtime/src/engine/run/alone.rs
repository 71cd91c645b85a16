//! A step of one task, which runs on the caller's own tokio task.

use super::execute::{Access, bare_function, call, give_up, judge, perform};
use super::plan::Decision;
use super::route::{self, Effort};
use super::{Halt, Run, saved};
use crate::engine::Context;
use crate::engine::blueprint::Done;
use crate::engine::wiring::NodeId;
use crate::state::State;

impl<S: State, D> Run<'_, S, D> {
    pub(super) async fn step_alone(&mut self) -> Result<(), Box<Halt>> {
        let Some(mut job) = self.agenda.jobs.pop() else { return Ok(()) };
        let (blueprint, node, cx) = (self.blueprint, job.node, &mut self.cx);
        cx.seat.enter(blueprint.name(node), self.step, 0);
        let done = match bare_function(&blueprint.nodes[node], cx) {
            Some(function) => {
                let result = call!(function, &*self.live.value, cx, &mut job.payload);
                judge(cx, result).or_else(|fault| give_up(blueprint, node, cx, fault))?
            }
            None => perform(blueprint, Access::Alone(self.live), cx, job).await?,
        };
        self.finish_alone(node, done).await
    }

    /// Ends the step of a lone task. The merged state is then the very view that its routers need.
    pub(super) async fn finish_alone(&mut self, node: NodeId, done: Done<S>) -> Result<(), Box<Halt>> {
        let effort = self.blueprint.effort(Some(node), &done.exit);
        let spare = (self.on_thread && effort != Effort::None).then(|| done.clone());
        self.merge(Some(node), done.writes, &done.exit)?;
        self.validate()?;
        let mut decision = Decision::from_exit(&done.exit);
        if effort != Effort::None {
            self.cx.seat.enter(self.blueprint.name(node), self.step, 0);
            // If routing fails, pauses or is cancelled, the node must not run again.
            let save = |cx: &Context<D>| {
                spare.iter().try_for_each(|done| saved::save(self.blueprint, node, &cx.seat, done))
            };
            if effort == Effort::Async {
                save(&self.cx)?;
            }
            let decided =
                route::decide(self.blueprint, Some(node), decision, &*self.live.value, &mut self.cx).await;
            if decided.is_err() {
                self.cx.seat.routing = false;
                save(&self.cx)?;
            }
            decision = decided?;
        }
        self.follow(node, done.exit, decision);
        Ok(())
    }
}
