//! Applies a step's updates to the state, in order.

use super::route::RouterKind;
use super::{Run, Stoppable};
use crate::engine::blueprint::Exit;
use crate::state::State;

impl<S: State, D> Run<'_, S, D> {
    #[inline]
    pub(super) fn merge(&mut self) -> Stoppable {
        let is_on_thread = self.live.is_on_thread;
        for task in &mut self.tasks {
            let Some(output) = &mut task.output else {
                continue;
            };
            self.sink.collect(&output.writes);
            if let Exit::Applied = output.exit {
                continue;
            }
            // If a router that has yet to run fails or pauses, the update is saved so that the node does not run again.
            let may_be_saved = is_on_thread
                && task.decision.is_none()
                && self.blueprint.router_kind(Some(task.node), &output.exit) != RouterKind::None;
            let applied = match may_be_saved {
                true => self.live.apply(output.writes.clone()),
                false => self.live.drain(&mut output.writes),
            };
            if let Err(source) = applied {
                let node = task.node;
                return Err(self.state_error(Some(node), source));
            }
        }
        self.validate()
    }
}
