//! Steps in which an edit stands in for a node.

use super::frontier::NextTask;
use super::{Run, Stoppable};
use crate::engine::blueprint::TaskOutput;
use crate::engine::wiring::NodeId;
use crate::engine::{Origin, RunError};
use crate::state::State;
use crate::state::update::Writes;

impl<S: State, D> Run<'_, S, D> {
    /// Commits the next step as an edit, with `node` and its update in place of the tasks that were due.
    pub async fn reroute_as(&mut self, node: NodeId, update: Writes<S>) -> Stoppable {
        let keeps_work = !self.frontier.deferred.is_empty() || !self.frontier.arrivals.is_empty();
        self.frontier.empty_sends.clear();
        self.frontier.tasks = vec![NextTask {
            node,
            payload: None,
        }];
        self.take_tasks();
        self.tasks[0].output = Some(TaskOutput::plain(update));
        self.merge()?;
        self.route().await?;
        if keeps_work {
            self.check_reachable(node)?;
        }
        self.commit_edit().await
    }

    /// Commits the next step as an edit. All of its tasks have finished, so none runs.
    pub async fn commit_finished(&mut self) -> Stoppable {
        self.take_tasks();
        self.execute().await?;
        self.merge()?;
        self.route().await?;
        self.commit_edit().await
    }

    fn check_reachable(&self, node: NodeId) -> Result<(), RunError> {
        let Some((one, other)) = self.frontier.unreachable_pairs(self.blueprint).pop() else {
            return Ok(());
        };
        let reason = format!(
            "it would leave {} pending beside {}, which no run of the graph does; `abandon` the step first",
            other.describe(self.blueprint.wiring),
            one.describe(self.blueprint.wiring)
        );
        Err(RunError::InvalidEdit {
            node: self.blueprint.name(node),
            reason,
        })
    }

    async fn commit_edit(&mut self) -> Stoppable {
        self.frontier.pause_after = None;
        self.checkpoint(Origin::Edit).await
    }
}
