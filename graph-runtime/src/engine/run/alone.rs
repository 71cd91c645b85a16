//! A step of one task, which runs on the caller's own tokio task.

use super::execute::{Access, bare_function, call_bare, perform};
use super::plan::Decision;
use super::route::{self, Effort};
use super::{Halt, Run, saved};
use crate::engine::RunError;
use crate::engine::blueprint::{Done, Exit};
use crate::engine::wiring::NodeId;
use crate::state::State;
use crate::state::receipt::Receipt;

impl<S: State, D> Run<'_, S, D> {
    pub(super) async fn step_alone(&mut self) -> Result<(), Box<Halt>> {
        let Some(mut job) = self.agenda.jobs.pop() else {
            return Ok(());
        };
        let (blueprint, node, cx) = (self.blueprint, job.node, &mut self.cx);
        cx.seat.enter(blueprint.name(node), self.step, 0);
        let done = match bare_function(&blueprint.nodes[node], cx) {
            Some(function) => {
                call_bare(blueprint, function, &self.live.value, cx, &mut job).await?
            }
            None => perform(blueprint, Access::Alone(self.live), cx, job).await?,
        };
        self.finish_alone(node, done).await
    }

    /// Ends the step of a lone task. The merged state is then the very view that its routers need.
    pub(super) async fn finish_alone(
        &mut self,
        node: NodeId,
        done: Done<S>,
    ) -> Result<(), Box<Halt>> {
        let effort = self.blueprint.effort(Some(node), &done.exit);
        // If routing fails, pauses or is cancelled, the node must not run again.
        let mut unsaved = (self.on_thread && effort != Effort::None).then(|| match done.exit {
            Exit::Applied => Receipt::copy(&done.writes),
            _ => Receipt::before(&*self.live.value, &done.writes),
        });
        self.merge(Some(node), done.writes, &done.exit)?;
        self.validate()?;
        let mut decision = Decision::from_exit(&done.exit);
        if effort != Effort::None {
            self.cx.seat.enter(self.blueprint.name(node), self.step, 0);
            if effort == Effort::Async {
                self.save_merged(node, unsaved.take(), &done.exit)?;
            }
            let decided = route::decide(
                self.blueprint,
                Some(node),
                decision,
                &*self.live.value,
                &mut self.cx,
            )
            .await;
            if decided.is_err() {
                self.cx.seat.routing = false;
                self.save_merged(node, unsaved.take(), &done.exit)?;
            }
            decision = decided?;
        }
        self.follow(node, done.exit, decision);
        Ok(())
    }

    fn save_merged(
        &self,
        node: NodeId,
        receipt: Option<Receipt<S>>,
        exit: &Exit,
    ) -> Result<(), RunError> {
        let Some(receipt) = receipt else {
            return Ok(());
        };
        let done = Done {
            writes: receipt.writes(&self.live.value),
            exit: exit.clone(),
        };
        saved::save(self.blueprint, node, &self.cx.seat, &done)
    }
}
