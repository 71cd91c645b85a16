//! Works out a step's tasks from what the step before it did.

use crate::Error;
use crate::engine::adapt::Failure;
use crate::engine::blueprint::{Arms, Payload};
use crate::engine::wiring::{Exits, NodeId, Target, Wiring};

/// A task that is due.
pub(crate) struct Job {
    pub node: NodeId,
    pub payload: Option<Payload>,
}

/// What the `match` and `send` functions after a node decided.
#[derive(Default)]
pub(crate) struct Decision {
    pub arms: Arms,
    /// The items of each send that is followed, in order.
    pub sends: Vec<Vec<Payload>>,
}

/// Everything that a run still has to do.
#[derive(Default)]
pub(crate) struct Agenda {
    /// In merge order, once [`Self::close`] has run.
    pub jobs: Vec<Job>,
    /// Workers that were sent nothing. Their fixed edges are followed with this step's.
    pub ghosts: Vec<NodeId>,
    /// Each join, by position, with a source that has arrived. Sorted.
    pub arrivals: Vec<(usize, NodeId)>,
    pub deferred: Vec<NodeId>,
    pub reached_end: bool,
    /// A node of the last step that asked for a pause after it.
    pub pause_after: Option<NodeId>,
    /// What only [`Self::close`] can turn into jobs. It is boxed because most steps have none.
    loose: Option<Box<Loose>>,
}

#[derive(Default)]
struct Loose {
    sent: Vec<Job>,
    sent_nothing: Vec<NodeId>,
    /// The handler, the node that failed, and its error.
    failures: Vec<(NodeId, NodeId, Error)>,
    arrived: bool,
}

impl Agenda {
    fn loose(&mut self) -> &mut Loose {
        self.loose.get_or_insert_default()
    }

    /// Follows the ways out of a node that succeeded, or out of `START`.
    #[inline]
    pub fn follow(&mut self, wiring: &Wiring, from: Option<NodeId>, decision: Decision) {
        let exits = exits(wiring, from);
        let mut sends = decision.sends.into_iter();
        for target in targets(exits, &decision.arms) {
            match target {
                Target::Send { worker, .. } => self.send(worker, sends.next().unwrap_or_default()),
                target => self.trigger(wiring, target),
            }
        }
        if let Some(node) = from.filter(|_| !exits.joins.is_empty()) {
            self.arrive(exits, node);
        }
    }

    pub fn fail_over(&mut self, wiring: &Wiring, node: NodeId, error: Error) {
        if let Some(handler) = wiring.nodes[node].on_error {
            self.loose().failures.push((handler, node, error));
        }
    }

    #[inline]
    fn trigger(&mut self, wiring: &Wiring, target: Target) {
        match target {
            Target::Node(node) if wiring.nodes[node].defer => {
                if let Err(at) = self.deferred.binary_search(&node) {
                    self.deferred.insert(at, node);
                }
            }
            // Many copies of a worker lead to one node, and need not all be queued.
            Target::Node(node) if self.jobs.last().is_some_and(|last| last.node == node) => {}
            Target::Node(node) => self.jobs.push(Job {
                node,
                payload: None,
            }),
            Target::End => self.reached_end = true,
            Target::Send { .. } => {}
        }
    }

    fn send(&mut self, worker: NodeId, items: Vec<Payload>) {
        if items.is_empty() {
            self.loose().sent_nothing.push(worker);
        }
        self.loose().sent.extend(items.into_iter().map(|item| Job {
            node: worker,
            payload: Some(item),
        }));
    }

    fn arrive(&mut self, exits: &Exits, node: NodeId) {
        for &join in exits.joins {
            if let Err(at) = self.arrivals.binary_search(&(join, node)) {
                self.arrivals.insert(at, (join, node));
            }
        }
        self.loose().arrived = true;
    }

    /// Settles the next step, once every task of this one has been followed.
    #[inline]
    pub fn close(&mut self, wiring: &Wiring) {
        if self.jobs.len() != 1 || self.loose.is_some() || !self.ghosts.is_empty() {
            self.close_fully(wiring);
        }
    }

    fn close_fully(&mut self, wiring: &Wiring) {
        // A step of ghosts alone runs nothing, so it passes here without a turn of the loop.
        loop {
            for ghost in std::mem::take(&mut self.ghosts) {
                let exits = &wiring.nodes[ghost].exits;
                exits
                    .fixed
                    .iter()
                    .for_each(|&target| self.trigger(wiring, target));
                self.arrive(exits, ghost);
                self.loose().sent_nothing.extend(exits.passes_empty_to);
            }
            let loose = *self.loose.take().unwrap_or_default();
            if loose.arrived {
                self.fire_joins(wiring);
            }
            self.queue_handlers(wiring, loose.failures);
            self.jobs.sort_by_key(|job| job.node);
            self.jobs.dedup_by_key(|job| job.node);

            self.ghosts = loose.sent_nothing;
            self.ghosts.sort_unstable();
            self.ghosts.dedup();
            self.ghosts.retain(|&worker| {
                wiring.nodes[worker].exits.arms.is_empty()
                    && loose.sent.iter().all(|job| job.node != worker)
            });
            self.jobs.extend(loose.sent);
            if !self.jobs.is_empty() || self.ghosts.is_empty() {
                break;
            }
        }
        if self.jobs.is_empty() {
            let waiting = self.deferred.clone();
            let is_due = |node: &mut NodeId| {
                !wiring.nodes[*node]
                    .waits_for
                    .iter()
                    .any(|other| waiting.contains(other))
            };
            self.jobs
                .extend(self.deferred.extract_if(.., is_due).map(|node| Job {
                    node,
                    payload: None,
                }));
        }
    }

    fn fire_joins(&mut self, wiring: &Wiring) {
        let by_join = self.arrivals.chunk_by(|a, b| a.0 == b.0);
        let full: Vec<usize> = by_join
            .filter(|arrived| arrived.len() == wiring.joins[arrived[0].0].sources.len())
            .map(|arrived| arrived[0].0)
            .collect();
        self.arrivals
            .retain(|(join, _)| full.binary_search(join).is_err());
        for join in full {
            wiring.joins[join]
                .targets
                .iter()
                .for_each(|&target| self.trigger(wiring, target));
        }
    }

    fn queue_handlers(&mut self, wiring: &Wiring, mut failures: Vec<(NodeId, NodeId, Error)>) {
        failures.sort_by_key(|(handler, ..)| *handler);
        for shared in failures.chunk_by(|a, b| a.0 == b.0) {
            let payload = Failure::gather(
                shared
                    .iter()
                    .map(|(_, node, error)| (wiring.nodes[*node].name, error.clone())),
            );
            self.jobs.push(Job {
                node: shared[0].0,
                payload,
            });
        }
    }

    /// The target and the missing sources of the join that a run with no jobs is stuck at.
    pub fn unfilled_join(&self, wiring: &Wiring) -> Option<(&'static str, Vec<&'static str>)> {
        let &(position, _) = self.arrivals.first().filter(|_| !self.reached_end)?;
        let join = &wiring.joins[position];
        let missing = join
            .sources
            .iter()
            .filter(|&&source| !self.arrivals.contains(&(position, source)));
        let target = match join.targets.first() {
            Some(Target::Node(node)) => wiring.nodes[*node].name,
            _ => "END",
        };
        Some((
            target,
            missing.map(|&source| wiring.nodes[source].name).collect(),
        ))
    }
}

#[inline]
pub(super) fn exits(wiring: &Wiring, from: Option<NodeId>) -> &Exits {
    from.map_or(&wiring.start, |node| &wiring.nodes[node].exits)
}

#[inline]
pub(super) fn targets<'a>(exits: &'a Exits, arms: &'a Arms) -> impl Iterator<Item = Target> + 'a {
    exits
        .fixed
        .iter()
        .chain(arms.iter().flat_map(|&arm| exits.arms[arm].targets))
        .copied()
}
