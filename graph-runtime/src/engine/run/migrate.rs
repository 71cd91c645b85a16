//! Brings a step in progress up to today's version of its graph's state, or refuses it.
//!
//! Updates carry their version and are migrated when they are read. Payloads, `once` results and answers do not, so
//! they are all migrated at once, before the step goes on.

use super::{StoredAgenda, node_called};
use crate::engine::Unreadable;
use crate::engine::blueprint::{Blueprint, Body};
use crate::engine::ledger::{Book, Note, scope};
use crate::state::State;
use crate::state::migration::{self, Held, InProgress};

/// A step in progress, as it was stored.
pub(in crate::engine) struct StoredStep<'a> {
    /// The scope of its graph.
    pub graph: &'a str,
    pub number: u64,
    pub agenda: StoredAgenda,
    pub version: u32,
}

/// Returns the migrated agenda, and the notes that replace those which were converted.
pub(in crate::engine) fn migrate_step<S: State, D>(
    blueprint: &Blueprint<S, D>,
    book: &Book,
    StoredStep {
        graph,
        number,
        mut agenda,
        version,
    }: StoredStep<'_>,
) -> Result<(StoredAgenda, Vec<Note>), Unreadable> {
    let mut in_progress = InProgress::default();
    let (mut payload_tasks, mut once_scopes, mut inconvertible) = (Vec::new(), Vec::new(), None);
    for (index, (name, payload)) in agenda.tasks.iter().enumerate() {
        let id = node_called(blueprint.wiring, name)?;
        let (node, name, task) = (
            &blueprint.nodes[id],
            blueprint.name(id),
            scope::task(graph, number, index, false),
        );
        if let Some((kind, bytes)) = node.payload.zip(payload.as_ref())
            && !kind.migrates_itself(bytes)
        {
            // The payload of a task that has finished only has to fit its type.
            in_progress.payloads.push(Held {
                is_converted: book.has_finished(&task),
                ..Held::new(name, bytes)
            });
            payload_tasks.push(index);
        }
        let reused = book.reused_by(&task);
        for (scope, name, result) in reused.once_results {
            in_progress.once_results.push(Held::new(&name, &result));
            once_scopes.push(scope);
        }
        let migrates_itself = |(scope, stored): &(String, u32)| {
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
        agenda.tasks[index].1 = Some(payload.bytes.into());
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
    Ok((agenda, notes.collect()))
}
