//! Begins a step: takes its tasks from the frontier, unless something stops the run first.

use super::task::StepTask;
use super::{Run, Stoppable};
use crate::engine::RunError;
use crate::state::State;

/// How many of its last steps a run at the step limit reports.
const STEPS_REPORTED: u64 = 6;

pub(super) struct StepLimit {
    limit: u64,
    left: u64,
    /// The nodes of the steps just before the limit.
    last_steps: Vec<Vec<&'static str>>,
}

impl StepLimit {
    pub fn new(limit: u64) -> Self {
        Self {
            limit,
            left: limit,
            last_steps: Vec::new(),
        }
    }
}

impl<S: State, D> Run<'_, S, D> {
    /// Counts steps that an earlier attempt took against the step limit.
    pub fn count_taken(&mut self, steps: u64) {
        self.step_limit.left = self.step_limit.left.saturating_sub(steps);
    }

    /// Returns whether there is another step to take.
    #[inline]
    pub(super) fn plan(&mut self) -> Stoppable<bool> {
        if self.has_breakpoints {
            self.stop_at_breakpoint()?;
        }
        if self.frontier.tasks.is_empty() {
            self.check_joins()?;
            return Ok(false);
        }
        if self.step_limit.left <= STEPS_REPORTED {
            self.approach_limit()?;
        }
        self.step_limit.left -= 1;
        self.take_tasks();
        self.record_start()?;
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn take_tasks(&mut self) {
        self.step += 1;
        // The last step's entries are filled in again, which is cheaper than building new ones.
        if self.tasks.len() != self.frontier.tasks.len() {
            self.tasks
                .resize_with(self.frontier.tasks.len(), StepTask::default);
        }
        for (task, next) in self.tasks.iter_mut().zip(&mut self.frontier.tasks) {
            task.node = next.node;
            task.payload = next.payload.take();
            task.output = None;
            task.decision = None;
        }
        self.frontier.tasks.clear();
    }

    fn check_joins(&self) -> Result<(), RunError> {
        match self.frontier.unfilled_join(self.blueprint.wiring) {
            None => Ok(()),
            Some((target, missing)) => {
                let path = self.cx.current.graph.path.clone();
                Err(RunError::UnfilledJoin {
                    path,
                    step: self.step,
                    target,
                    missing,
                })
            }
        }
    }

    #[cold]
    fn approach_limit(&mut self) -> Result<(), RunError> {
        let StepLimit {
            limit,
            left,
            last_steps,
        } = &mut self.step_limit;
        if *left == 0 {
            let path = self.cx.current.graph.path.clone();
            return Err(RunError::StepLimit {
                path,
                limit: *limit,
                last: std::mem::take(last_steps),
            });
        }
        let mut nodes: Vec<_> = self
            .frontier
            .tasks
            .iter()
            .map(|task| self.blueprint.name(task.node))
            .collect();
        nodes.dedup();
        last_steps.push(nodes);
        Ok(())
    }
}
