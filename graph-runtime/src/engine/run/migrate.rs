//! Brings a step in progress up to today's version of its graph's state, or refuses it.
//!
//! Updates carry their version and are migrated when they are read. Payloads, `once` results and answers do not, so
//! they are all migrated at once, before the step goes on.

use crate::engine::Unreadable;
use crate::engine::blueprint::{Blueprint, Body};
use crate::engine::format::{Note, StoredFrontier};
use crate::engine::persistence::PendingIndex;
use crate::engine::scope::Scope;
use crate::state::State;
use crate::state::migration::{self, Held, InProgress};

/// A step in progress, as it was stored.
pub(in crate::engine) struct StoredStep<'a> {
    /// The scope of its graph.
    pub graph: &'a Scope,
    pub number: u64,
    pub frontier: StoredFrontier,
    pub version: u32,
}

/// Returns the migrated frontier, and the notes that replace those which were converted.
pub(in crate::engine) fn migrate_step<S: State, D>(
    blueprint: &Blueprint<S, D>,
    pending: &PendingIndex,
    StoredStep {
        graph,
        number,
        mut frontier,
        version,
    }: StoredStep<'_>,
) -> Result<(StoredFrontier, Vec<Note>), Unreadable> {
    let mut in_progress = InProgress::default();
    let mut payload_tasks = Vec::new();
    let mut once_scopes = Vec::new();
    let mut inconvertible = None;
    for (index, (name, payload)) in frontier.tasks.iter().enumerate() {
        let id = blueprint.wiring.node_called(name)?;
        let node = &blueprint.nodes[id];
        let name = blueprint.name(id);
        let task = graph.step(number).task(index);
        if let Some((kind, bytes)) = node.payload.zip(payload.as_ref())
            && !kind.migrates_itself(bytes)
        {
            // The payload of a task that has finished only has to fit its type.
            in_progress.payloads.push(Held {
                is_converted: pending.has_finished(&task),
                ..Held::new(name, bytes)
            });
            payload_tasks.push(index);
        }
        let reused = pending.reused_by(&task);
        for (scope, name, result) in reused.once_results {
            in_progress.once_results.push(Held::new(&name, &result));
            once_scopes.push(scope);
        }
        let migrates_itself = |(scope, stored): &(Scope, u32)| {
            *scope == task
                && matches!(node.body, Body::Subgraph(child) if child.state_version() > *stored)
        };
        if reused.has_answers {
            inconvertible = Some(format!("an answer to node `{name}`"));
        } else if !reused.graphs.iter().all(migrates_itself) {
            inconvertible = Some(format!("the state of a graph that node `{name}` runs"));
        }
    }

    let InProgress {
        payloads,
        once_results,
        is_kept,
    } = migration::run_on_step::<S>(in_progress, version)?;
    let left = |held: &[Held]| {
        held.iter()
            .find(|held| !held.is_converted)
            .map(|held| held.name.clone())
    };
    let left = (left(&payloads).map(|node| format!("a payload for node `{node}`")))
        .or(left(&once_results).map(|name| format!("the result of `once({name:?})`")))
        .or(inconvertible);
    if let Some(what) = left.filter(|_| !is_kept) {
        return Err(Unreadable::NotMigrated {
            what,
            state: S::SCHEMA.name,
            version,
        });
    }

    for (index, payload) in payload_tasks.into_iter().zip(payloads) {
        frontier.tasks[index].1 = Some(payload.bytes.into());
    }
    let converted = once_scopes
        .into_iter()
        .zip(once_results)
        .filter(|(_, result)| result.is_converted);
    let notes = converted.map(|(scope, Held { name, bytes, .. })| Note::Once {
        scope,
        name,
        result: bytes.into(),
    });
    Ok((frontier, notes.collect()))
}
