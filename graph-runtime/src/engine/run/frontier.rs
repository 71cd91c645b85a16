//! What a run has left to do, and how the ways out of a step's tasks add to it.

use crate::Error;
use crate::engine::adapt::Failure;
use crate::engine::blueprint::{Arms, Exit, Payload, only_arm};
use crate::engine::wiring::{Exits, NodeId, Target, Wiring};

use std::slice::IterMut;

/// A task that is due.
pub(crate) struct NextTask {
    pub node: NodeId,
    pub payload: Option<Payload>,
}

/// What the `match` and `send` functions after a node decided.
#[derive(Default)]
pub(crate) struct Decision {
    pub arms: Option<Arms>,
    /// The items of each send that is followed, in order.
    pub sends: Vec<Vec<Payload>>,
}

impl Decision {
    /// All that is known without calling anything.
    #[inline]
    pub fn from_exit(exit: &Exit) -> Self {
        Self {
            arms: exit.arm().map(only_arm),
            sends: Vec::new(),
        }
    }
}

/// Everything that a run still has to do.
#[derive(Default)]
pub(crate) struct Frontier {
    /// In merge order, once [`Self::close`] has run.
    pub tasks: Vec<NextTask>,
    /// Workers that were sent nothing. Their fixed edges are followed with this step's.
    pub empty_sends: Vec<NodeId>,
    /// Each join, by position, with a source that has arrived. Sorted.
    pub arrivals: Vec<(usize, NodeId)>,
    pub deferred: Vec<NodeId>,
    pub reached_end: bool,
    /// A node of the last step that asked for a pause after it.
    pub pause_after: Option<NodeId>,
    /// What only [`Self::close`] can turn into tasks. It is boxed because most steps have none.
    triggers: Option<Box<Triggers>>,
}

#[derive(Default)]
struct Triggers {
    sent: Vec<NextTask>,
    sent_nothing: Vec<NodeId>,
    /// The handler, the node that failed, and its error.
    failures: Vec<(NodeId, NodeId, Error)>,
    arrived: bool,
}

impl Frontier {
    fn triggers(&mut self) -> &mut Triggers {
        self.triggers.get_or_insert_default()
    }

    /// Follows the ways out of a node that succeeded, or out of `START`.
    #[inline(always)]
    pub fn follow(&mut self, wiring: &Wiring, from: Option<NodeId>, decision: &mut Decision) {
        let exits = wiring.exits(from);
        let mut sends = decision.sends.iter_mut();
        self.follow_targets(wiring, exits.fixed, &mut sends);
        for &arm in decision.arms.iter().flatten() {
            self.follow_targets(wiring, exits.arms[arm].targets, &mut sends);
        }
        if let Some(node) = from.filter(|_| !exits.joins.is_empty()) {
            self.arrive(exits, node);
        }
    }

    /// `sends` has the items of each send among the targets.
    #[inline(always)]
    fn follow_targets(
        &mut self,
        wiring: &Wiring,
        targets: &[Target],
        sends: &mut IterMut<'_, Vec<Payload>>,
    ) {
        for &target in targets {
            match target {
                Target::Send { worker, .. } => {
                    self.send(worker, sends.next().map(std::mem::take).unwrap_or_default())
                }
                target => self.trigger(wiring, target),
            }
        }
    }

    pub fn fail_over(&mut self, wiring: &Wiring, node: NodeId, error: Error) {
        if let Some(handler) = wiring.nodes[node].on_error {
            self.triggers().failures.push((handler, node, error));
        }
    }

    #[inline(always)]
    fn trigger(&mut self, wiring: &Wiring, target: Target) {
        match target {
            Target::Node(node) if wiring.nodes[node].defer => self.defer(node),
            // Many copies of a worker lead to one node, and need not all be queued.
            Target::Node(node) if self.tasks.last().is_some_and(|last| last.node == node) => {}
            Target::Node(node) => self.tasks.push(NextTask {
                node,
                payload: None,
            }),
            Target::End => self.reached_end = true,
            Target::Send { .. } => {}
        }
    }

    fn defer(&mut self, node: NodeId) {
        if let Err(at) = self.deferred.binary_search(&node) {
            self.deferred.insert(at, node);
        }
    }

    fn send(&mut self, worker: NodeId, items: Vec<Payload>) {
        if items.is_empty() {
            self.triggers().sent_nothing.push(worker);
        }
        self.triggers()
            .sent
            .extend(items.into_iter().map(|item| NextTask {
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
        self.triggers().arrived = true;
    }

    /// Settles the next step, once every task of this one has been followed.
    #[inline]
    pub fn close(&mut self, wiring: &Wiring) {
        if self.tasks.len() != 1 || self.triggers.is_some() || !self.empty_sends.is_empty() {
            self.close_fully(wiring);
        }
    }

    fn close_fully(&mut self, wiring: &Wiring) {
        // A step of empty sends alone runs nothing, so it passes here without a turn of the loop.
        loop {
            for worker in std::mem::take(&mut self.empty_sends) {
                let exits = &wiring.nodes[worker].exits;
                exits
                    .fixed
                    .iter()
                    .for_each(|&target| self.trigger(wiring, target));
                self.arrive(exits, worker);
                self.triggers().sent_nothing.extend(exits.passes_empty_to);
            }
            let triggers = *self.triggers.take().unwrap_or_default();
            if triggers.arrived {
                self.fire_joins(wiring);
            }
            self.queue_handlers(wiring, triggers.failures);
            self.tasks.sort_by_key(|task| task.node);
            self.tasks.dedup_by_key(|task| task.node);

            self.empty_sends = triggers.sent_nothing;
            self.empty_sends.sort_unstable();
            self.empty_sends.dedup();
            self.empty_sends.retain(|&worker| {
                wiring.nodes[worker].exits.arms.is_empty()
                    && triggers.sent.iter().all(|task| task.node != worker)
            });
            self.tasks.extend(triggers.sent);
            if !self.tasks.is_empty() || self.empty_sends.is_empty() {
                break;
            }
        }
        if self.tasks.is_empty() {
            let waiting = self.deferred.clone();
            let is_due = |node: &mut NodeId| {
                !wiring.nodes[*node]
                    .waits_for
                    .iter()
                    .any(|other| waiting.contains(other))
            };
            self.tasks
                .extend(self.deferred.extract_if(.., is_due).map(|node| NextTask {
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
            self.tasks.push(NextTask {
                node: shared[0].0,
                payload,
            });
        }
    }

    /// The target and the missing sources of the join that a run with no tasks is stuck at.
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
