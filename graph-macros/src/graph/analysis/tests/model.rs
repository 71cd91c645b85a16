//! The engine's step rules by brute force, sharing no code and no shortcut with the analysis.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::analysis::{Exits, Flow, Node, Target};

/// A set of nodes, a bit each.
pub(super) type Nodes = u32;

pub(super) fn set(nodes: &[usize]) -> Nodes {
    nodes.iter().fold(0, |set, node| set | 1 << node)
}

pub(super) fn list(set: Nodes) -> Vec<usize> {
    (0..(Nodes::BITS - set.leading_zeros()) as usize)
        .filter(|node| set >> node & 1 == 1)
        .collect()
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    tasks: Nodes,
    empty_sends: Nodes,
    waiting: Nodes,
    arrived: Vec<Nodes>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Outcome {
    triggered: Nodes,
    sent_nothing: Nodes,
    succeeded: Nodes,
}

type Outcomes = BTreeSet<Outcome>;

/// Every reachable step, nearest first. The first stands for `START`.
pub(super) struct Model {
    pub(super) tasks: Vec<Nodes>,
    pub(super) empty_sends: Vec<Nodes>,
    pub(super) waiting: Vec<Nodes>,
    pub(super) arrived: Vec<Vec<Nodes>>,
    pub(super) depth: Vec<usize>,
    /// Each step's successors, with the workers that were sent nothing on the way.
    pub(super) next: Vec<BTreeSet<(usize, Nodes)>>,
    pub(super) fired: BTreeSet<usize>,
}

impl Model {
    /// `None` past `limit` successors.
    pub(super) fn explore(flow: &Flow, mut limit: usize) -> Option<Self> {
        let engine = Engine::new(flow);
        let mut steps = vec![Step {
            arrived: vec![0; flow.joins.len()],
            ..Step::default()
        }];
        let mut known = BTreeMap::new();
        let mut depth = vec![0];
        let mut next = Vec::new();
        let mut fired = BTreeSet::new();
        while let Some(step) = steps.get(next.len()).cloned() {
            let outcomes = if next.is_empty() {
                exit_outcomes(&flow.start)
            } else {
                engine.outcomes(&step)
            };
            limit = limit.checked_sub(outcomes.len())?;
            let successors = outcomes.into_iter().map(|outcome| {
                let following = engine.advance(&step, outcome, &mut fired);
                let index = *known.entry(following.clone()).or_insert_with(|| {
                    steps.push(following);
                    depth.push(depth[next.len()] + 1);
                    steps.len() - 1
                });
                (index, outcome.sent_nothing & !outcome.triggered)
            });
            let successors = successors.collect();
            next.push(successors);
        }
        let column = |field: fn(&Step) -> Nodes| steps.iter().map(field).collect();
        let tasks = column(|it| it.tasks);
        let empty_sends = column(|it| it.empty_sends);
        let waiting = column(|it| it.waiting);
        let arrived = steps.into_iter().map(|step| step.arrived).collect();
        Some(Self {
            tasks,
            empty_sends,
            waiting,
            arrived,
            depth,
            next,
            fired,
        })
    }

    /// Each pair that can share a step, with the fewest steps that it takes.
    pub(super) fn pairs(&self) -> BTreeMap<(usize, usize), usize> {
        let mut pairs = BTreeMap::new();
        for (&tasks, &depth) in self.tasks.iter().zip(&self.depth) {
            let nodes = list(tasks);
            for (at, &first) in nodes.iter().enumerate() {
                for &second in &nodes[at + 1..] {
                    pairs.entry((first, second)).or_insert(depth);
                }
            }
        }
        pairs
    }

    /// The nodes that take part in a step from which the run cannot stop.
    pub(super) fn non_terminating(&self) -> Nodes {
        let active = |step: usize| self.tasks[step] | self.empty_sends[step];
        let steps = 1..self.tasks.len();
        let mut can_stop: Vec<bool> = (0..steps.end).map(|step| active(step) == 0).collect();
        loop {
            let before = can_stop.clone();
            for step in steps.clone().rev() {
                can_stop[step] = self.next[step].iter().any(|&(next, _)| can_stop[next]);
            }
            if can_stop == before {
                return steps
                    .filter(|&step| !can_stop[step])
                    .fold(0, |nodes, step| nodes | active(step));
            }
        }
    }
}

pub(super) struct Engine<'a> {
    flow: &'a Flow,
    pub(super) waits_for: Vec<Nodes>,
    pub(super) passes_empty_to: Vec<Nodes>,
    /// The nodes that each reaches over one edge or more.
    pub(super) downstream: Vec<Nodes>,
}

impl<'a> Engine<'a> {
    pub(super) fn new(flow: &'a Flow) -> Self {
        let all = 0..flow.nodes.len();
        let downstream = closure(all.clone().map(|at| {
            let node = &flow.nodes[at];
            let joined = flow
                .joins
                .iter()
                .filter(|join| join.sources.contains(&at))
                .map(|join| &join.targets);
            let lists = node
                .exits
                .arms
                .iter()
                .chain([&node.exits.fixed])
                .chain(joined);
            lists.fold(set(node.on_error.as_slice()), |set, targets| {
                set | plain(targets) | sent(targets)
            })
        }));
        let waits_for = all.clone().map(|node| {
            let upstream =
                |&other: &usize| downstream[other] >> node & 1 > downstream[node] >> other & 1;
            let both_deferred = |&other: &usize| flow.nodes[node].defer && flow.nodes[other].defer;
            set(&Vec::from_iter(
                all.clone().filter(both_deferred).filter(upstream),
            ))
        });
        let sends = closure(flow.nodes.iter().map(|node| sent(&node.exits.fixed)));
        let passes_empty_to = all.clone().map(|node| {
            let on_cycle = all.clone().filter(|&worker| sends[worker] >> node & 1 == 1);
            sent(&flow.nodes[node].exits.fixed) & !set(&Vec::from_iter(on_cycle))
        });
        Self {
            flow,
            waits_for: waits_for.collect(),
            passes_empty_to: passes_empty_to.collect(),
            downstream,
        }
    }

    fn outcomes(&self, step: &Step) -> Outcomes {
        let tasks = list(step.tasks)
            .into_iter()
            .map(|node| self.task_outcomes(node));
        let empty_sends = list(step.empty_sends).into_iter().map(|node| {
            let triggered = plain(&self.flow.nodes[node].exits.fixed);
            [Outcome {
                triggered,
                sent_nothing: self.passes_empty_to[node],
                succeeded: 1 << node,
            }]
            .into()
        });
        all_of(tasks.chain(empty_sends))
    }

    fn task_outcomes(&self, node: usize) -> Outcomes {
        let Node {
            exits, on_error, ..
        } = &self.flow.nodes[node];
        let success = exit_outcomes(exits).into_iter().map(|outcome| Outcome {
            succeeded: 1 << node,
            ..outcome
        });
        let failure = on_error.map(|handler| Outcome {
            triggered: 1 << handler,
            ..Outcome::default()
        });
        let one_copy: Outcomes = success.chain(failure).collect();
        let senders = self
            .flow
            .nodes
            .iter()
            .map(|node| &node.exits)
            .chain([&self.flow.start]);
        if !senders
            .flat_map(Exits::targets)
            .any(|target| *target == Target::Send(node))
        {
            return one_copy;
        }
        let mut copies = one_copy.clone();
        loop {
            let more = all_of([copies.clone(), one_copy.clone()]);
            if more == copies {
                return copies;
            }
            copies = more;
        }
    }

    fn advance(&self, step: &Step, outcome: Outcome, fired: &mut BTreeSet<usize>) -> Step {
        let mut triggered = outcome.triggered;
        let mut arrived = step.arrived.clone();
        for (at, join) in self.flow.joins.iter().enumerate() {
            arrived[at] |= outcome.succeeded & set(&join.sources);
            if arrived[at] == set(&join.sources) {
                arrived[at] = 0;
                triggered |= plain(&join.targets);
                fired.insert(at);
            }
        }
        let only = |nodes, keep: &dyn Fn(usize) -> bool| {
            list(nodes)
                .into_iter()
                .filter(|&node| keep(node))
                .fold(0, |set, node| set | 1 << node)
        };
        let empty_sends = only(outcome.sent_nothing & !triggered, &|node| {
            self.flow.nodes[node].exits.arms.is_empty()
        });
        let waiting = step.waiting | only(triggered, &|node| self.flow.nodes[node].defer);
        let mut tasks = triggered & !waiting;
        if tasks | empty_sends == 0 {
            tasks = only(waiting, &|node| self.waits_for[node] & waiting == 0);
        }
        Step {
            tasks,
            empty_sends,
            waiting: waiting & !tasks,
            arrived,
        }
    }
}

fn exit_outcomes(exits: &Exits) -> Outcomes {
    let follow = |targets: &Vec<Target>| {
        let nothing = Outcome::default();
        let sends = list(sent(targets)).into_iter().map(|worker| {
            [
                Outcome {
                    triggered: 1 << worker,
                    ..nothing
                },
                Outcome {
                    sent_nothing: 1 << worker,
                    ..nothing
                },
            ]
            .into()
        });
        all_of(
            sends.chain([[Outcome {
                triggered: plain(targets),
                ..nothing
            }]
            .into()]),
        )
    };
    if exits.arms.is_empty() {
        follow(&exits.fixed)
    } else if exits.each {
        all_of(exits.arms.iter().map(|arm| {
            follow(arm)
                .into_iter()
                .chain([Outcome::default()])
                .collect()
        }))
    } else {
        exits.arms.iter().flat_map(follow).collect()
    }
}

/// Every way to take one outcome from each set.
fn all_of(sets: impl IntoIterator<Item = Outcomes>) -> Outcomes {
    let both = |one: &Outcome, other: &Outcome| Outcome {
        triggered: one.triggered | other.triggered,
        sent_nothing: one.sent_nothing | other.sent_nothing,
        succeeded: one.succeeded | other.succeeded,
    };
    sets.into_iter()
        .fold([Outcome::default()].into(), |so_far: Outcomes, set| {
            so_far
                .iter()
                .flat_map(|one| set.iter().map(|other| both(one, other)))
                .collect()
        })
}

fn plain(targets: &[Target]) -> Nodes {
    targets.iter().fold(0, |set, target| {
        if let Target::Node(node) = target {
            set | 1 << node
        } else {
            set
        }
    })
}

fn sent(targets: &[Target]) -> Nodes {
    targets.iter().fold(0, |set, target| {
        if let Target::Send(node) = target {
            set | 1 << node
        } else {
            set
        }
    })
}

fn closure(edges: impl Iterator<Item = Nodes>) -> Vec<Nodes> {
    let mut reach: Vec<Nodes> = edges.collect();
    for via in 0..reach.len() {
        let onward = reach[via];
        reach
            .iter_mut()
            .filter(|from| **from >> via & 1 == 1)
            .for_each(|from| *from |= onward);
    }
    reach
}
