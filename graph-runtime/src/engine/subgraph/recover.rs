//! What subgraphs over other states had done when their step was given up.
//!
//! A reducer key that goes into such a subgraph and back is as good as shared, so its additions are kept,
//! like the writes of a subgraph over the thread's own state.

use super::{Bridge, Child, Progress, stored_progress, without_conflicts};
use crate::Result;
use crate::engine::blueprint::{Blueprint, Body};
use crate::engine::run::Frontier;
use crate::engine::{Context, Definition};
use crate::state::State;
use crate::state::abandoned::Abandoned;
use crate::state::live::Live;
use crate::state::update::Writes;

/// The writes of the step in progress, without those that are pending for the thread's own state.
pub(in crate::engine) fn recover_step<S: State, D>(
    blueprint: &Blueprint<S, D>,
    cx: &mut Context<D>,
    frontier: &Frontier,
    step: u64,
    state: &S,
    abandoned: &mut Abandoned,
) -> Result<Writes<S>> {
    let mut writes = Writes::default();
    for (index, task) in frontier.tasks.iter().enumerate() {
        cx.current.enter(blueprint.name(task.node), step, index);
        match blueprint.nodes[task.node].body {
            Body::Subgraph(child) if task.payload.is_none() => {
                writes.append(child.recover(state, cx, abandoned)?)
            }
            Body::Function(_) if !cx.current.graph.has_threads_state::<S>() => {
                let mut subtasks = Vec::new();
                let finished = cx
                    .current
                    .pending()
                    .index()
                    .finished_subtasks(&cx.current.scope());
                for (scope, stored) in finished {
                    subtasks.push((scope, stored.decode()?));
                }
                writes.append(without_conflicts(subtasks, abandoned));
            }
            _ => {}
        }
    }
    Ok(writes)
}

impl<G: Definition, S: State, D> Child<G, S, D> {
    pub(super) fn recover_run(
        &self,
        parent: &S,
        cx: &Context<D>,
        abandoned: &mut Abandoned,
    ) -> Result<Writes<S>> {
        let mut cx = self.context(cx, matches!(self.bridge, Bridge::Same(_)));
        let Some(Progress {
            mut written,
            frontier,
            step,
            ..
        }) = stored_progress(G::BLUEPRINT, &cx.current)?
        else {
            return Ok(Writes::default());
        };
        let mut live = Live::new(self.bridge.start(parent));
        live.apply(written.clone())?;
        let unfinished = recover_step(
            G::BLUEPRINT,
            &mut cx,
            &frontier,
            step + 1,
            &live.value,
            abandoned,
        )?;
        if cx.current.graph.has_threads_state::<G::State>() {
            written = Writes::default();
        }
        written.append(unfinished.clone());
        match &self.bridge {
            Bridge::Same(identity) => Ok((identity.writes)(written)),
            Bridge::Mapped { outputs, .. } => {
                // The parent's reducers would not see what one of several subgraphs left open.
                live.apply(unfinished)?;
                let settling = live.settling(abandoned);
                written.append(settling.clone());
                live.apply(settling)?;
                let mut writes = Writes::default();
                let shared = outputs.iter().filter(|output| output.is_shared());
                shared.for_each(|output| output.hand_back(&live.value, &written, &mut writes));
                Ok(writes)
            }
        }
    }
}
