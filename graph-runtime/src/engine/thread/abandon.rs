//! Gives up the step in progress, and keeps what has visibly happened in it.

use super::session::Session;
use crate::Error;
use crate::engine::format::StoredFrontier;
use crate::engine::subgraph::{recover_step, without_conflicts};
use crate::engine::{Definition, Origin, RunError};
use crate::state::abandoned::Abandoned;
use crate::state::update::Writes;

impl<G: Definition> Session<G> {
    pub(super) async fn abandon(&mut self) -> Result<(), RunError> {
        if self.writer.is_finished() {
            return Err(RunError::Finished {
                thread: self.thread.id.clone(),
            });
        }
        self.give_up_step().await?;
        self.live
            .validate()
            .map_err(|source| self.state_error(source))?;
        self.append(Origin::Abandon, StoredFrontier::default(), false)
    }

    /// Keeps what has already happened in a step that will never commit: the steps of its subgraphs over
    /// this state, and its finished tool calls. Reducers then close what was left open.
    pub(super) async fn give_up_step(&mut self) -> Result<(), RunError> {
        if self.writer.is_finished() {
            return Ok(());
        }
        let mut abandoned = Abandoned::default();
        if !self.writer.forks()
            && fits(Box::pin(self.check_waiting_updates(false)).await)?.is_some()
        {
            let started = self.claimed.started();
            abandoned = started
                .map(|started| started.abandoned())
                .unwrap_or_default();
            let mut pending = Vec::new();
            let stored = self.pending().index().waiting_writes(false);
            for (place, writes) in stored {
                pending.push((
                    place.scope,
                    writes
                        .decode()
                        .map_err(|cause| self.claimed.unreadable(cause))?,
                ));
            }
            let mut recovered = without_conflicts(pending, &mut abandoned);
            match fits(Box::pin(self.current_step()).await)? {
                Some(current) => {
                    recovered.append(self.recover_subgraphs(&current.frontier, &mut abandoned))
                }
                None => abandoned = Abandoned::default(),
            }
            // They may be the very writes that the step failed on, and must not block the thread for good.
            if self.live.would_accept(&recovered).is_ok() {
                self.live
                    .apply(recovered)
                    .map_err(|source| self.state_error(source))?;
            } else {
                abandoned = Abandoned::default();
            }
        }
        self.live
            .apply(self.live.settling(&abandoned))
            .map_err(|source| self.state_error(source))
    }

    /// Nothing if the step no longer fits the graph, since giving it up is the way past such a step.
    fn recover_subgraphs(
        &self,
        stored: &StoredFrontier,
        abandoned: &mut Abandoned,
    ) -> Writes<G::State> {
        let step = self.step();
        let recovered = self
            .decode(stored)
            .map_err(Error::from)
            .and_then(|frontier| {
                recover_step(
                    G::BLUEPRINT,
                    &mut self.context(),
                    &frontier,
                    step + 1,
                    &self.live.value,
                    abandoned,
                )
            });
        recovered.unwrap_or_else(|error| {
            tracing::warn!(%error, "a subgraph's unfinished work is dropped");
            *abandoned = Abandoned::default();
            Writes::default()
        })
    }
}

/// `None` for what no longer fits the program, since giving a step up is the way past that.
fn fits<T>(result: Result<T, RunError>) -> Result<Option<T>, RunError> {
    match result {
        Err(error @ RunError::Unreadable { .. }) => {
            tracing::warn!(%error, "unfinished work of a step that is given up is dropped");
            Ok(None)
        }
        result => result.map(Some),
    }
}
