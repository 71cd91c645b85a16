//! The engine's scheduling, restated as facts that hold in a step and what each brings about in the next.
//!
//! A step is a set of facts: a node has a task (the fact's number is the node's), `START` is running, a worker
//! has an empty send, a deferred node is waiting, a join's slot is filled. An *empty send* stands for a worker
//! without arms that was sent nothing: it runs nothing, but follows its edges.
//!
//! A step's row of bits ends with *notes* on which sends were empty. They only explain how it came about, and
//! take no part in telling steps apart.

use super::{Exits, Flow, Target, bits};

pub(super) struct Rules {
    pub(super) nodes: usize,
    pub(super) facts: usize,
    /// The bits in a row: the facts, up to a whole word, and then the notes.
    pub(super) row_bits: usize,
    /// For each running fact (tasks, then `START`, then empty sends), the alternatives of which it takes one.
    pub(super) alternatives: Vec<Vec<Alternative>>,
    pub(super) workers: Vec<Worker>,
    pub(super) deferred: Vec<Deferred>,
    pub(super) joins: Vec<JoinRule>,
}

/// Any of these branches, but at least one.
pub(super) type Alternative = Vec<Branch>;

#[derive(Clone, Default)]
pub(super) struct Branch {
    /// The facts that it always brings about.
    pub(super) facts: Vec<usize>,
    /// Sends for which it matters whether they have items, as indices of `Rules::workers`.
    pub(super) sends: Vec<usize>,
    /// Sends that never have items, likewise.
    pub(super) empty_sends: Vec<usize>,
}

pub(super) struct Worker {
    pub(super) node: usize,
    /// `None` for a worker with arms, which an empty send skips.
    pub(super) empty_send: Option<usize>,
    pub(super) note: usize,
}

pub(super) struct Deferred {
    pub(super) node: usize,
    pub(super) waiting: usize,
    /// The set of waiting facts that hold this node back.
    pub(super) upstream: Vec<u64>,
}

pub(super) struct JoinRule {
    pub(super) slots: Vec<Slot>,
    /// The facts that it brings about when it fires.
    pub(super) targets: Vec<usize>,
}

pub(super) struct Slot {
    pub(super) fact: usize,
    pub(super) source: usize,
    /// The running facts that can fill it: the source's task, and its empty send.
    pub(super) fillers: Vec<usize>,
}

impl Rules {
    pub(super) fn new(flow: &Flow) -> Self {
        let nodes = flow.nodes.len();
        let mut facts = nodes + 1;
        let mut new_fact = || {
            facts += 1;
            facts - 1
        };

        let all_exits = flow
            .nodes
            .iter()
            .map(|node| &node.exits)
            .chain([&flow.start]);
        let sent = bits::members(&bits::of(
            nodes,
            all_exits
                .flat_map(Exits::targets)
                .filter_map(Target::worker),
        ));
        let mut empty_send = vec![None; nodes];
        for &node in sent
            .iter()
            .filter(|&&node| flow.nodes[node].exits.arms.is_empty())
        {
            empty_send[node] = Some(new_fact());
        }
        let trigger: Vec<usize> = (0..nodes)
            .map(|node| {
                if flow.nodes[node].defer {
                    new_fact()
                } else {
                    node
                }
            })
            .collect();
        let mut arrivals = vec![Vec::new(); nodes];
        let mut joins = Vec::new();
        for join in &flow.joins {
            let slots = join.sources.iter().map(|&source| {
                let fact = new_fact();
                arrivals[source].push(fact);
                Slot {
                    fact,
                    source,
                    fillers: [source].into_iter().chain(empty_send[source]).collect(),
                }
            });
            let targets = join
                .targets
                .iter()
                .filter_map(Target::node)
                .map(|node| trigger[node])
                .collect();
            joins.push(JoinRule {
                slots: slots.collect(),
                targets,
            });
        }

        let first_note = facts.next_multiple_of(bits::WORD);
        let workers: Vec<Worker> = sent
            .iter()
            .zip(first_note..)
            .map(|(&node, note)| Worker {
                node,
                empty_send: empty_send[node],
                note,
            })
            .collect();
        let deferred = (flow.waits_for().into_iter().enumerate())
            .filter(|&(node, _)| flow.nodes[node].defer)
            .map(|(node, upstream)| {
                let upstream = bits::of(facts, upstream.into_iter().map(|other| trigger[other]));
                Deferred {
                    node,
                    waiting: trigger[node],
                    upstream,
                }
            })
            .collect();
        let lowering = Lowering {
            flow,
            sent,
            trigger,
            arrivals,
            passes_empty_to: flow.passes_empty_to(),
        };
        let tasks = (0..nodes).map(|node| lowering.task(node));
        let empty_sends = workers
            .iter()
            .filter(|worker| worker.empty_send.is_some())
            .map(|worker| lowering.empty_send(worker.node));
        let alternatives = tasks
            .chain([lowering.exits(&flow.start, &[])])
            .chain(empty_sends)
            .collect();
        Self {
            nodes,
            facts,
            row_bits: first_note + workers.len(),
            alternatives,
            workers,
            deferred,
            joins,
        }
    }

    /// The fact that `START` is running.
    pub(super) fn start(&self) -> usize {
        self.nodes
    }

    /// The deferred node that this fact says is waiting, if it says that.
    pub(super) fn waiting(&self, fact: usize) -> Option<&Deferred> {
        self.deferred
            .get(fact.checked_sub(self.alternatives.len())?)
    }

    /// The node that runs, at once or after waiting, when this fact is brought about.
    pub(super) fn triggered_node(&self, fact: usize) -> Option<usize> {
        if fact < self.nodes {
            Some(fact)
        } else {
            self.waiting(fact).map(|deferred| deferred.node)
        }
    }

    /// The words of a row that hold facts.
    pub(super) fn fact_words(&self) -> usize {
        self.facts.div_ceil(bits::WORD)
    }

    /// The facts that an alternative brings about when it takes every branch, with items in every send.
    pub(super) fn fullest(&self, alternative: &Alternative) -> impl Iterator<Item = usize> {
        alternative.iter().flat_map(|branch| {
            let tasks = branch.sends.iter().map(|&worker| self.workers[worker].node);
            let empty_sends = branch
                .empty_sends
                .iter()
                .filter_map(|&worker| self.workers[worker].empty_send);
            branch.facts.iter().copied().chain(tasks).chain(empty_sends)
        })
    }
}

struct Lowering<'a> {
    flow: &'a Flow,
    /// The workers' nodes, in ascending order.
    sent: Vec<usize>,
    /// For each node, the fact that an edge into it brings about.
    trigger: Vec<usize>,
    /// For each node, the slots that it fills.
    arrivals: Vec<Vec<usize>>,
    passes_empty_to: Vec<Vec<usize>>,
}

impl Lowering<'_> {
    fn task(&self, node: usize) -> Vec<Alternative> {
        let mut alternatives = self.exits(&self.flow.nodes[node].exits, &self.arrivals[node]);
        let handler = self.flow.nodes[node].on_error;
        alternatives
            .extend(handler.map(|handler| vec![self.branch(&[Target::Node(handler)], &[])]));
        // Each copy of a worker chooses, or fails, for itself.
        if self.worker_index(node).is_some() {
            vec![alternatives.concat()]
        } else {
            alternatives
        }
    }

    fn empty_send(&self, node: usize) -> Vec<Alternative> {
        let mut targets = self.flow.nodes[node].exits.fixed.clone();
        targets.retain(|target| target.worker().is_none());
        let empty_sends = self.passes_empty_to[node]
            .iter()
            .filter_map(|&next| self.worker_index(next))
            .collect();
        vec![vec![Branch {
            empty_sends,
            ..self.branch(&targets, &self.arrivals[node])
        }]]
    }

    fn exits(&self, exits: &Exits, arrivals: &[usize]) -> Vec<Alternative> {
        let arms = exits.arms.iter().map(|arm| self.branch(arm, &[]));
        if exits.arms.is_empty() {
            vec![vec![self.branch(&exits.fixed, arrivals)]]
        } else if exits.each {
            vec![arms.chain([Branch::default()]).collect()]
        } else {
            arms.map(|arm| vec![arm]).collect()
        }
    }

    fn branch(&self, targets: &[Target], arrivals: &[usize]) -> Branch {
        let mut branch = Branch {
            facts: arrivals.to_vec(),
            ..Branch::default()
        };
        for target in targets {
            match *target {
                Target::Send(worker) if self.empty_send_matters(worker) => {
                    branch.sends.extend(self.worker_index(worker));
                }
                Target::Node(node) | Target::Send(node) => branch.facts.push(self.trigger[node]),
                Target::End => {}
            }
        }
        branch
    }

    /// A worker's tasks can do all that its empty send does, unless that drops a send to break a cycle. Leaving
    /// such empty sends out changes no answer, and keeps parallel sends from multiplying the steps.
    fn empty_send_matters(&self, worker: usize) -> bool {
        let exits = &self.flow.nodes[worker].exits;
        let mut sends = exits.fixed.iter().filter_map(Target::worker);
        !exits.arms.is_empty() || sends.any(|next| !self.passes_empty_to[worker].contains(&next))
    }

    fn worker_index(&self, node: usize) -> Option<usize> {
        self.sent.binary_search(&node).ok()
    }
}
