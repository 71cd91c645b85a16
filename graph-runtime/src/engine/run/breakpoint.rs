//! `pause_before` and `pause_after`.

use super::{Run, Stoppable};
use crate::engine::persistence::RunControls;
use crate::engine::stop_reason::StopReason;
use crate::engine::wiring::NodeId;
use crate::engine::{RunError, Task};
use crate::state::State;

impl<S: State, D> Run<'_, S, D> {
    /// A breakpoint is passed only once a run has ended in a pause at it, so no crash or failure skips one.
    pub(super) fn stop_at_breakpoint(&mut self) -> Stoppable {
        let after = self
            .frontier
            .pause_after
            .take()
            .map(|node| (node, self.step));
        let mut next_nodes = self.frontier.tasks.iter().map(|task| task.node);
        let before = || {
            Some((
                next_nodes.find(|&node| self.pauses_before(node))?,
                self.step + 1,
            ))
        };
        let Some((node, step)) = after.or_else(before) else {
            return Ok(());
        };
        let current = &self.cx.current;
        if current.thread().is_none() {
            return Err(RunError::NeedsThread {
                task: Task {
                    step,
                    ..self.task_of(node)
                },
            }
            .into());
        }
        let next_step = current.graph.scope.step(self.step + 1);
        match current.pending().index().has_seen(&next_step) {
            true => Ok(()),
            false => Err(StopReason::for_breakpoint(next_step.breakpoint())),
        }
    }

    /// Has the run stop before the next step, if a node of this one asks for that.
    pub(super) fn mark_pause_after(&mut self) {
        let mut nodes = self.tasks.iter().map(|task| task.node);
        if let Some(node) = nodes.rfind(|&node| self.pauses_after(node)) {
            self.frontier.pause_after = Some(node);
        }
    }

    fn pauses_before(&self, node: NodeId) -> bool {
        self.blueprint.wiring.nodes[node].pause_before
            || self.is_listed(node, |controls| &controls.pause_before)
    }

    fn pauses_after(&self, node: NodeId) -> bool {
        self.blueprint.wiring.nodes[node].pause_after
            || self.is_listed(node, |controls| &controls.pause_after)
    }

    fn is_listed(&self, node: NodeId, list: fn(&RunControls) -> &Vec<String>) -> bool {
        let list = self
            .cx
            .current
            .thread()
            .map(|thread| list(&thread.controls));
        list.is_some_and(|list| !list.is_empty() && list.contains(&self.task_of(node).to_string()))
    }

    fn task_of(&self, node: NodeId) -> Task {
        Task {
            node: self.blueprint.name(node),
            index: 0,
            ..self.cx.task()
        }
    }
}
