//! Running another graph from inside a node.

use super::Context;
use crate::engine::ledger::scope;
use crate::engine::subgraph::run_child;
use crate::engine::{Definition, Graph, RunError};
use crate::state::live::Live;
use crate::state::{State, StateUpdate};
use crate::{Error, Result};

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
        let seat = &self.seat;
        if seat.ledger().is_thread()
            && let Err(reason) = G::BLUEPRINT.check_storable()
        {
            return Err(seat.halt(RunError::unstorable_type(reason).into()).await);
        }
        let scope = scope::call(&seat.scope(), name, seat.count_use(&format!("call {name}")));
        let frame = seat
            .frame
            .called::<G>(seat, name, scope, &graph.settings)
            .map_err(Error::fatal)?;
        let mut live = Live::new(G::State::SCHEMA.first_state());
        let alive = seat.keep_alive();
        let child = Context::new(graph.deps.share(), frame);
        let result = match run_child(G::BLUEPRINT, &mut live, child, input.into_writes()).await {
            Ok(_) => seat.ledger().flush().await.map_err(Into::into),
            Err(halt) => Err(halt),
        };
        drop(alive);
        match result.map_err(|halt| halt.into_failure()) {
            Ok(()) => Ok(G::output(live.into_value())),
            Err(Ok(failure)) => Err(failure.into()),
            Err(Err(halt)) => Err(seat.halt(halt).await),
        }
    }
}
