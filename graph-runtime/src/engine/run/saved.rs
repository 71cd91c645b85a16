//! Saves a finished task while its step goes on, and brings it back so that it does not run again.

use super::Stoppable;
use crate::Error;
use crate::engine::blueprint::{Blueprint, Exit, TaskOutput};
use crate::engine::context::TaskContext;
use crate::engine::format::{Finished, Note};
use crate::engine::wiring::NodeId;
use crate::engine::{RunError, Unreadable};
use crate::state::State;
use crate::state::stored::StoredWrites;

/// Does nothing without a thread, or if the task is saved already.
pub(super) fn save<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    current: &TaskContext,
    output: &TaskOutput<S>,
) -> Result<(), RunError> {
    if current.thread().is_none() || current.pending().index().has_writes_of(&current.scope()) {
        return Ok(());
    }
    replace(blueprint, node, current, output)
}

pub(in crate::engine) fn replace<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    current: &TaskContext,
    output: &TaskOutput<S>,
) -> Result<(), RunError> {
    let arms = blueprint.wiring.nodes[node].exits.arms;
    let finished = Finished {
        writes: StoredWrites::encode(&output.writes)
            .map_err(|source| current.state_error(source))?,
        own_state: current.graph.has_threads_state::<S>(),
        is_subtask: false,
        arm: output.exit.arm().map(|arm| arms[arm].label.into()),
        failure: match &output.exit {
            Exit::Failed(error) => Some(format!("{error:#}")),
            _ => None,
        },
    };
    current.pending().write(Note::Finished {
        scope: current.scope(),
        finished,
    })
}

pub(in crate::engine) fn recall<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    current: &TaskContext,
) -> Stoppable<Option<TaskOutput<S>>> {
    let Some(finished) = current.pending().recall(&current.scope())? else {
        return Ok(None);
    };
    let wiring = &blueprint.wiring.nodes[node];
    let changed = |what: &str| {
        current.run().unreadable(Unreadable::GraphChanged {
            detail: format!("node `{}` {what}", wiring.name),
        })
    };
    let exit = match (finished.failure, finished.arm) {
        (Some(_), _) if wiring.on_error.is_none() => return Ok(None),
        (Some(text), _) => Exit::Failed(Error::msg(text)),
        (None, Some(label)) => {
            let arm = wiring.exits.arms.iter().position(|arm| arm.label == label);
            Exit::Arm(
                arm.ok_or_else(|| changed(&format!("chose the arm `{label}`, which is gone")))?,
            )
        }
        (None, None) if blueprint.chooses(node) => {
            return Err(changed("finished without choosing an arm").into());
        }
        (None, None) => Exit::Plain,
    };
    let writes = finished
        .writes
        .decode()
        .map_err(|error| current.run().unreadable(error))?;
    Ok(Some(TaskOutput { writes, exit }))
}
