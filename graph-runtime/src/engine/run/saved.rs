//! Saves a finished task while its step goes on, and brings it back so that it does not run again.

use super::Halt;
use crate::Error;
use crate::engine::blueprint::{Blueprint, Done, Exit};
use crate::engine::context::Seat;
use crate::engine::ledger::Finished;
use crate::engine::wiring::NodeId;
use crate::engine::{RunError, Unreadable};
use crate::state::State;
use crate::state::stored::StoredWrites;

pub(crate) fn save<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    seat: &Seat,
    done: &Done<S>,
) -> Result<(), RunError> {
    if seat.ledger().book().has_writes_of(&seat.scope()) {
        return Ok(());
    }
    replace(blueprint, node, seat, done)
}

pub(crate) fn replace<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    seat: &Seat,
    done: &Done<S>,
) -> Result<(), RunError> {
    let (arm, failure) = match &done.exit {
        Exit::Arm(arm) => (
            Some(blueprint.wiring.nodes[node].exits.arms[*arm].label.into()),
            None,
        ),
        Exit::Failed(error) => (None, Some(format!("{error:#}"))),
        Exit::Plain | Exit::Applied => (None, None),
    };
    let writes = StoredWrites::encode(&done.writes)
        .map_err(|source| seat.frame.state_error(seat, source))?;
    let own_state = seat.frame.has_threads_state::<S>();
    seat.ledger().finish(
        seat.scope(),
        Finished {
            writes,
            own_state,
            is_part: false,
            arm,
            failure,
        },
    )
}

pub(crate) fn recall<S: State, D>(
    blueprint: &Blueprint<S, D>,
    node: NodeId,
    seat: &Seat,
) -> Result<Option<Done<S>>, Box<Halt>> {
    let ledger = seat.ledger();
    if !ledger.has_entries() {
        return Ok(None);
    }
    let Some(finished) = ledger.recall(&seat.scope())? else {
        return Ok(None);
    };
    let wiring = &blueprint.wiring.nodes[node];
    let changed = |what: &str| {
        ledger.unreadable(Unreadable::GraphChanged {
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
    Ok(Some(Done {
        writes: finished
            .writes
            .decode()
            .map_err(|error| ledger.unreadable(error))?,
        exit,
    }))
}
