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

/// Versions need not be consecutive: some people use dates.
const MAX_VERSIONS_CHECKED: usize = 100;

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

    let run_from = |version, in_progress| {
        let migrated = migration::run_on_step::<S>(in_progress, version)?;
        match migrated
            .left_out()
            .or(inconvertible.clone())
            .filter(|_| !migrated.is_kept)
        {
            Some(what) => Err(Unreadable::NotMigrated {
                what,
                state: S::SCHEMA.name,
                version,
            }),
            None => Ok(migrated),
        }
    };
    // What the migration does for one version says nothing of the versions after it.

    for later in (version..S::SCHEMA.version)
        .skip(1)
        .rev()
        .take(MAX_VERSIONS_CHECKED)
    {
        run_from(later, in_progress.without_values())?;
    }
    let migrated = run_from(version, in_progress)?;

    for (index, payload) in payload_tasks.into_iter().zip(migrated.payloads) {
        frontier.tasks[index].1 = payload.bytes.map(Into::into);
    }
    let results = once_scopes.into_iter().zip(migrated.once_results);
    let notes = results
        .filter(|(_, result)| result.is_converted)
        .filter_map(|(scope, Held { name, bytes, .. })| {
            Some(Note::Once {
                scope,
                name,
                result: bytes?.into(),
            })
        });
    Ok((frontier, notes.collect()))
}
