//! Reads how far a stored step has got, and checks that it still fits the graph.

use crate::engine::blueprint::{Blueprint, Body};
use crate::engine::context::TaskContext;
use crate::engine::format::{ChildStep, Note};
use crate::engine::run::{Frontier, StoredStep, migrate_step, saved};
use crate::engine::{Context, RunError, Unreadable};
use crate::state::key_set::WriteSet;
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;
use crate::state::{State, migration};

/// Reads all that is stored about a step in progress, so that a mismatch shows before any node runs.
pub(in crate::engine) fn check_stored_step<S: State, D>(
    blueprint: &Blueprint<S, D>,
    cx: &mut Context<D>,
    frontier: &Frontier,
    step: u64,
) -> Result<(), RunError> {
    // A finished task may have written what its node no longer does.
    let mut earlier = WriteSet::NONE;
    let mut hazard = frontier.hazard(blueprint);
    for (index, task) in frontier.tasks.iter().enumerate() {
        let node = &blueprint.nodes[task.node];
        let name = blueprint.name(task.node);
        cx.current.enter(name, step, index);
        let recalled = saved::recall(blueprint, task.node, &cx.current)
            .or_else(|stop| stop.error.map_or(Ok(None), Err))?;
        if let (None, Body::Subgraph(child)) = (&recalled, &node.body) {
            child.check_stored(cx)?;
        }
        let writes = recalled.map_or(node.writes, |done| done.writes.write_set());
        if let Some(key) = earlier.race_among(&writes, S::SCHEMA.keys) {
            hazard.get_or_insert_with(|| {
                format!(
                    "node `{name}` would race with another task on key `{}`",
                    key.name
                )
            });
        }
        earlier = earlier.union(&writes);
    }
    hazard.map_or(Ok(()), |detail| {
        Err(cx
            .current
            .run()
            .unreadable(Unreadable::GraphChanged { detail }))
    })
}

/// What a graph inside a task has done so far.
pub(super) struct Progress<S: State> {
    pub input: Writes<S>,
    pub written: Writes<S>,
    pub frontier: Frontier,
    pub step: u64,
    /// The notes to write before the graph goes on, if its state has a new version.
    pub migration: Vec<Note>,
}

pub(super) fn stored_progress<S: State, D>(
    blueprint: &Blueprint<S, D>,
    current: &TaskContext,
) -> Result<Option<Progress<S>>, RunError> {
    let run = current.run();
    let pending = &run.pending;
    let graph = &current.graph.scope;
    let steps = if pending.has_entries() {
        pending.index().child_steps(graph)
    } else {
        Vec::new()
    };
    let Some(last) = steps.last() else {
        return Ok(None);
    };
    let (step, version, mut frontier, mut notes) = (
        last.number,
        last.version(),
        last.frontier.clone(),
        Vec::new(),
    );
    if migration::needed::<S>(version).is_some() {
        let stored = StoredStep {
            graph,
            number: step + 1,
            frontier,
            version,
        };
        let migrated = migrate_step(blueprint, &pending.index(), stored);
        (frontier, notes) = migrated.map_err(|cause| run.unreadable(cause))?;
        let writes = StoredWrites {
            version: S::SCHEMA.version,
            writes: Vec::new(),
        };
        let step = ChildStep {
            number: step,
            writes,
            own_state: last.own_state,
            frontier: frontier.clone(),
            version: None,
        };
        notes.push(Note::Stepped {
            scope: graph.clone(),
            step,
        });
    }
    let frontier = frontier
        .decode(blueprint)
        .map_err(|cause| run.unreadable(cause))?;
    let mut progress = Progress {
        input: Writes::default(),
        written: Writes::default(),
        frontier,
        step,
        migration: notes,
    };
    for ChildStep { number, writes, .. } in steps {
        let into = if number == 0 {
            &mut progress.input
        } else {
            &mut progress.written
        };
        into.append(writes.decode().map_err(|cause| run.unreadable(cause))?);
    }
    Ok(Some(progress))
}
