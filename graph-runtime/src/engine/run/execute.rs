//! Runs a step's tasks: a lone one on the caller's own tokio task, and several on all cores.

use super::task::run_task;
use super::{Run, Stoppable, parallel};
use crate::engine::RunError;
use crate::engine::blueprint::Access;
use crate::state::State;
use crate::state::update::find_clash;

impl<S: State, D> Run<'_, S, D> {
    #[inline]
    pub(super) async fn execute(&mut self) -> Stoppable {
        match &mut self.tasks[..] {
            [task] => {
                self.cx
                    .current
                    .enter(self.blueprint.name(task.node), self.step, 0);
                run_task(
                    self.blueprint,
                    Access::Exclusive(self.live),
                    &mut self.cx,
                    task,
                )
                .await
            }
            _ => Box::pin(self.execute_in_parallel()).await,
        }
    }

    async fn execute_in_parallel(&mut self) -> Stoppable {
        parallel::run_all(
            self.blueprint,
            &self.live.value,
            &self.cx,
            self.step,
            &mut self.tasks,
        )
        .await?;
        self.check_for_conflict()?;
        // A router sees only its own node's update, so these cannot wait for the merge.
        self.decide_on_own_views().await
    }

    fn check_for_conflict(&self) -> Result<(), RunError> {
        let outputs = self.tasks.iter().flat_map(|task| &task.output);
        let Some(clash) = find_clash(outputs.map(|output| &output.writes)) else {
            return Ok(());
        };
        let describe =
            |index: usize| format!("node `{}`", self.blueprint.name(self.tasks[index].node)).into();
        Err(RunError::Conflict {
            path: self.cx.current.graph.path.clone(),
            step: self.step,
            key: clash.key,
            first: describe(clash.first),
            second: describe(clash.second),
        })
    }
}
