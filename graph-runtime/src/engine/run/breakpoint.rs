//! `pause_before` and `pause_after`.

use super::{Halt, Run};
use crate::engine::ledger::{OnThread, scope};
use crate::engine::wiring::NodeId;
use crate::engine::{RunError, Task};
use crate::state::State;

impl<S: State, D> Run<'_, S, D> {
    /// A breakpoint is passed only once a run has ended in a pause at it, so no crash or failure skips one.
    pub(super) fn stop_at_breakpoint(&mut self) -> Result<(), Box<Halt>> {
        let before = || {
            self.agenda
                .jobs
                .iter()
                .map(|job| job.node)
                .find(|&node| self.pauses_before(node))
        };
        let after = self.agenda.pause_after.map(|node| (node, self.step));
        let Some((node, step)) = after.or_else(|| Some((before()?, self.step + 1))) else {
            return Ok(());
        };
        self.agenda.pause_after = None;
        let (ledger, graph) = (self.cx.seat.ledger(), &self.cx.seat.frame.scope);
        if !self.on_thread {
            return Err(RunError::NeedsThread {
                task: Task {
                    step,
                    ..self.task_of(node)
                },
            }
            .into());
        }
        if ledger.has_seen(&scope::step(graph, self.step + 1)) {
            return Ok(());
        }
        Err(Box::new(Halt {
            breakpoints: vec![scope::breakpoint(graph, self.step + 1)],
            ..Halt::default()
        }))
    }

    fn pauses_before(&self, node: NodeId) -> bool {
        self.blueprint.wiring.nodes[node].pause_before
            || self.is_listed(node, |thread| &thread.pause_before)
    }

    pub(super) fn pauses_after(&self, node: NodeId) -> bool {
        self.blueprint.wiring.nodes[node].pause_after
            || self.is_listed(node, |thread| &thread.pause_after)
    }

    fn is_listed(&self, node: NodeId, list: fn(&OnThread) -> &Vec<String>) -> bool {
        let list = self
            .cx
            .seat
            .ledger()
            .thread()
            .map(list)
            .filter(|list| !list.is_empty());
        list.is_some_and(|list| list.contains(&self.task_of(node).to_string()))
    }

    fn task_of(&self, node: NodeId) -> Task {
        Task {
            node: self.blueprint.name(node),
            index: 0,
            ..self.cx.task()
        }
    }
}
