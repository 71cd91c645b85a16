//! Running another graph from inside a node.

use super::run_child;
use crate::engine::{Context, Definition, Graph, RunError};
use crate::state::live::Live;
use crate::state::{State, StateUpdate};
use crate::{Error, Result};
use std::sync::Arc;

impl<D> Context<D> {
    /// Runs another graph as a part of this run, with the same checkpoints, pauses, events and settings.
    /// The graph keeps its own dependencies and cache. Where it has limits of its own, the lower ones hold.
    ///
    /// When the node starts over, the call with this `name` goes on from where it stopped, with the input
    /// that it first had. Calls that run at the same time need different names. A failure is a
    /// [`RunError`] inside the returned error.
    pub async fn call<G: Definition, Mode>(
        &self,
        name: &str,
        graph: &Graph<G, Mode>,
        input: G::Input,
    ) -> Result<G::Output> {
        let current = &self.current;
        if current.thread().is_some()
            && let Err(reason) = G::BLUEPRINT.check_storable()
        {
            return Err(current.stop(RunError::unstorable_type(reason).into()).await);
        }
        let called = current
            .called::<G>(G::BLUEPRINT.wiring.name, name, &graph.settings)
            .map_err(Error::fatal)?;
        let child = Context::new(graph.deps.share(), Arc::new(called));
        let mut live = Live::new(G::State::SCHEMA.first_state());
        let alive = current.keep_alive();
        let result = match run_child(G::BLUEPRINT, &mut live, child, input.into_writes()).await {
            Ok(_) => current.run().flush().await.map_err(Into::into),
            Err(stop) => Err(stop),
        };
        drop(alive);
        match result.map_err(|stop| stop.into_failure()) {
            Ok(()) => Ok(G::output(live.into_value())),
            Err(Ok(failure)) => Err(failure.into()),
            Err(Err(stop)) => Err(current.stop(stop).await),
        }
    }
}
