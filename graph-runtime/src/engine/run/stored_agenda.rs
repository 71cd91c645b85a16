//! An agenda by node name, as checkpoints hold it.

use super::plan::{Agenda, Job};
use crate::engine::blueprint::Blueprint;
use crate::engine::wiring::{NodeId, Wiring};
use crate::engine::{RunError, Unreadable};
use crate::state::State;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;
use std::borrow::Cow;

type Name = Cow<'static, str>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredAgenda {
    /// The input is stored, and the routers after `START` have yet to decide.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unrouted: bool,
    /// Each task's node and payload, in merge order.
    #[serde(skip_serializing_if = "SmallVec::is_empty")]
    pub tasks: SmallVec<[(Name, Option<ByteBuf>); 1]>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sent_nothing: Vec<Name>,
    /// For each half-filled join, the sources that have arrived and those that have not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    joins: Vec<(Vec<Name>, Vec<Name>)>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deferred: Vec<Name>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    reached_end: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pause_after: Option<Name>,
}

impl StoredAgenda {
    pub fn unrouted() -> Self {
        Self {
            unrouted: true,
            ..Self::default()
        }
    }

    pub fn is_finished(&self) -> bool {
        self.tasks.is_empty()
            && !self.unrouted
            && self.pause_after.is_none()
            && (self.reached_end || self.joins.is_empty())
    }

    /// Whether the tasks are all that is pending.
    pub fn has_only_tasks(&self) -> bool {
        self.sent_nothing.is_empty() && self.joins.is_empty() && self.deferred.is_empty()
    }

    /// Also gives each sent task its item as storage would give it back.
    pub fn encode<S: State, D>(
        agenda: &mut Agenda,
        blueprint: &Blueprint<S, D>,
    ) -> Result<Self, RunError> {
        let name = |node: &NodeId| Name::from(blueprint.name(*node));
        let task = |job: &mut Job| -> Result<_, RunError> {
            let payload = blueprint.nodes[job.node].payload.zip(job.payload.as_ref());
            let bytes = payload
                .map(|(kind, payload)| kind.encode(payload))
                .transpose()
                .map_err(|error| RunError::Unstorable {
                    reason: format!("a payload of node `{}`: {error}", blueprint.name(job.node)),
                })?;
            let stored = blueprint.nodes[job.node].payload.zip(bytes.as_ref());
            if let Some(item) = stored.and_then(|(kind, bytes)| kind.read_back(bytes)) {
                job.payload = Some(item);
            }
            Ok((name(&job.node), bytes.map(ByteBuf::from)))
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
        let mut tasks = SmallVec::with_capacity(agenda.jobs.len());
        for job in &mut agenda.jobs {
            tasks.push(task(job)?);
        }
        Ok(Self {
            unrouted: false,
            tasks,
            sent_nothing: agenda.ghosts.iter().map(name).collect(),
            joins: agenda
                .arrivals
                .chunk_by(|a, b| a.0 == b.0)
                .map(join)
                .collect(),
            deferred: agenda.deferred.iter().map(name).collect(),
            reached_end: agenda.reached_end,
            pause_after: agenda.pause_after.as_ref().map(name),
        })
    }

    /// Tasks keep their stored order, since their notes are filed by position.
    pub fn decode<S: State, D>(&self, blueprint: &Blueprint<S, D>) -> Result<Agenda, Unreadable> {
        let wiring = blueprint.wiring;
        let changed = |detail| Unreadable::GraphChanged { detail };
        let mut agenda = Agenda::default();
        for (name, payload) in &self.tasks {
            let node = node_called(wiring, name)?;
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
            agenda.jobs.push(Job { node, payload });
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
            let before = agenda.arrivals.len();
            agenda.arrivals.extend(
                joins.flat_map(|(join, _)| arrived.iter().map(move |&source| (join, source))),
            );
            if agenda.arrivals.len() == before {
                return Err(changed(format!(
                    "the join that waits for `{}` is gone",
                    missing.join("`, `")
                )));
            }
        }
        agenda.arrivals.sort_unstable();
        agenda.arrivals.dedup();
        agenda.ghosts = nodes_called(wiring, &self.sent_nothing)?;
        agenda.deferred = nodes_called(wiring, &self.deferred)?;
        agenda.deferred.sort_unstable();
        agenda.deferred.dedup();
        agenda.reached_end = self.reached_end;
        agenda.pause_after = nodes_called(wiring, &self.pause_after)?.pop();
        Ok(agenda)
    }
}

/// The node that has, or used to have, this name.
pub(crate) fn node_called(wiring: &Wiring, name: &str) -> Result<NodeId, Unreadable> {
    let today = wiring
        .nodes
        .binary_search_by(|node| node.name.cmp(name))
        .ok();
    today
        .or_else(|| {
            wiring
                .nodes
                .iter()
                .position(|node| node.aliases.contains(&name))
        })
        .ok_or_else(|| Unreadable::UnknownNode {
            graph: wiring.name,
            node: name.into(),
        })
}

fn nodes_called<'a>(
    wiring: &Wiring,
    names: impl IntoIterator<Item = &'a Name>,
) -> Result<Vec<NodeId>, Unreadable> {
    names
        .into_iter()
        .map(|name| node_called(wiring, name))
        .collect()
}
