//! Converts a frontier to its stored form, and back.

use super::frontier::{Frontier, NextTask};
use crate::engine::blueprint::Blueprint;
use crate::engine::format::{NodeName, StoredFrontier};
use crate::engine::wiring::{NodeId, Wiring};
use crate::engine::{RunError, Unreadable};
use crate::state::State;
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

impl StoredFrontier {
    /// Also gives each sent task its item as storage would give it back.
    pub fn encode<S: State, D>(
        frontier: &mut Frontier,
        blueprint: &Blueprint<S, D>,
    ) -> Result<Self, RunError> {
        let name = |node: &NodeId| NodeName::from(blueprint.name(*node));
        let store = |task: &mut NextTask| -> Result<_, RunError> {
            let payload = blueprint.nodes[task.node]
                .payload
                .zip(task.payload.as_ref());
            let bytes = payload
                .map(|(kind, payload)| kind.encode(payload))
                .transpose()
                .map_err(|error| RunError::Unstorable {
                    reason: format!("a payload of node `{}`: {error}", blueprint.name(task.node)),
                })?;
            let stored = blueprint.nodes[task.node].payload.zip(bytes.as_ref());
            if let Some(item) = stored.and_then(|(kind, bytes)| kind.read_back(bytes)) {
                task.payload = Some(item);
            }
            Ok((name(&task.node), bytes.map(ByteBuf::from)))
        };
        let join = |arrived: &[(usize, NodeId)]| {
            let sources = blueprint.wiring.joins[arrived[0].0].sources.iter();
            let missing =
                sources.filter(|&&source| arrived.binary_search(&(arrived[0].0, source)).is_err());
            (
                arrived.iter().map(|(_, source)| name(source)).collect(),
                missing.map(name).collect(),
            )
        };
        let mut tasks = SmallVec::with_capacity(frontier.tasks.len());
        for task in &mut frontier.tasks {
            tasks.push(store(task)?);
        }
        Ok(Self {
            unrouted: false,
            tasks,
            sent_nothing: frontier.empty_sends.iter().map(name).collect(),
            joins: frontier
                .arrivals
                .chunk_by(|a, b| a.0 == b.0)
                .map(join)
                .collect(),
            deferred: frontier.deferred.iter().map(name).collect(),
            reached_end: frontier.reached_end,
            pause_after: frontier.pause_after.as_ref().map(name),
        })
    }

    /// Tasks keep their stored order, since their notes are filed by position.
    pub fn decode<S: State, D>(&self, blueprint: &Blueprint<S, D>) -> Result<Frontier, Unreadable> {
        let wiring = blueprint.wiring;
        let changed = |detail| Unreadable::GraphChanged { detail };
        let mut frontier = Frontier::default();
        for (name, payload) in &self.tasks {
            let node = wiring.node_called(name)?;
            let payload = match (blueprint.nodes[node].payload, payload) {
                (None, None) => None,
                (Some(kind), Some(bytes)) => Some(kind.decode(bytes).map_err(|error| {
                    changed(format!(
                        "the stored payload of node `{name}` does not fit its type: {error}"
                    ))
                })?),
                _ => {
                    return Err(changed(format!(
                        "node `{name}` has gained or lost its payload"
                    )));
                }
            };
            frontier.tasks.push(NextTask { node, payload });
        }
        for (arrived, missing) in &self.joins {
            let mut sources = nodes_called(wiring, arrived.iter().chain(missing))?;
            sources.sort_unstable();
            let arrived = nodes_called(wiring, arrived)?;
            let joins = wiring
                .joins
                .iter()
                .enumerate()
                .filter(|(_, join)| join.sources == sources);
            let before = frontier.arrivals.len();
            frontier.arrivals.extend(
                joins.flat_map(|(join, _)| arrived.iter().map(move |&source| (join, source))),
            );
            if frontier.arrivals.len() == before {
                return Err(changed(format!(
                    "the join that waits for `{}` is gone",
                    missing.join("`, `")
                )));
            }
        }
        frontier.arrivals.sort_unstable();
        frontier.arrivals.dedup();
        frontier.empty_sends = nodes_called(wiring, &self.sent_nothing)?;
        frontier.deferred = nodes_called(wiring, &self.deferred)?;
        frontier.deferred.sort_unstable();
        frontier.deferred.dedup();
        frontier.reached_end = self.reached_end;
        frontier.pause_after = nodes_called(wiring, &self.pause_after)?.pop();
        Ok(frontier)
    }
}

fn nodes_called<'a>(
    wiring: &Wiring,
    names: impl IntoIterator<Item = &'a NodeName>,
) -> Result<Vec<NodeId>, Unreadable> {
    names
        .into_iter()
        .map(|name| wiring.node_called(name))
        .collect()
}
