mod conformance;
mod large;
mod model;
mod properties;
mod random;
mod scenarios;

use super::budget::Budget;
use super::rules::Rules;
use super::{Analysis, Exits, Flow, Join, Node, Target};

impl Flow {
    /// A graph of `nodes` nodes with no edges but those from `START`.
    fn starting(nodes: usize, start: impl IntoIterator<Item = Target>) -> Self {
        let start = Exits {
            fixed: start.into_iter().collect(),
            ..Exits::default()
        };
        Self {
            start,
            nodes: (0..nodes).map(|_| Node::default()).collect(),
            joins: Vec::new(),
        }
    }

    fn edge(&mut self, from: usize, to: impl IntoIterator<Item = Target>) -> &mut Self {
        self.nodes[from].exits.fixed.extend(to);
        self
    }

    fn chain(&mut self, nodes: &[usize]) -> &mut Self {
        for pair in nodes.windows(2) {
            self.edge(pair[0], [Target::Node(pair[1])]);
        }
        self
    }

    /// A `match` with one target in each arm.
    fn route(&mut self, from: usize, arms: impl IntoIterator<Item = Target>) -> &mut Self {
        self.nodes[from]
            .exits
            .arms
            .extend(arms.into_iter().map(|target| vec![target]));
        self
    }

    fn join(&mut self, sources: impl IntoIterator<Item = usize>, to: usize) -> &mut Self {
        self.joins.push(Join {
            sources: sources.into_iter().collect(),
            targets: vec![Target::Node(to)],
        });
        self
    }

    fn analyse_with_budget(&self, successors: usize) -> Analysis {
        self.analyse_within(&Rules::new(self), Budget::of(successors))
    }

    /// The exact answer, and the over-approximation alone.
    fn both_answers(&self) -> [Analysis; 2] {
        let answers = [self.analyse(), self.analyse_with_budget(0)];
        assert!(answers[0].exact && !answers[1].exact);
        answers
    }
}

impl Analysis {
    fn pairs(&self) -> Vec<(usize, usize)> {
        self.together
            .iter()
            .map(|pair| (pair.first, pair.second))
            .collect()
    }

    fn has_no_mistakes(&self) -> bool {
        self.unreached.is_empty()
            && self.unsatisfiable_joins.is_empty()
            && self.infinite_loops.is_empty()
    }

    /// The tasks and the empty sends of each step on the way to a pair, if one is known.
    fn trace_to(&self, first: usize, second: usize) -> Vec<(Vec<usize>, Vec<usize>)> {
        let pair = self
            .together
            .iter()
            .find(|pair| (pair.first, pair.second) == (first, second))
            .unwrap();
        let steps = std::iter::successors(pair.step, |&step| self.trace[step].parent)
            .map(|step| &self.trace[step]);
        let mut path: Vec<_> = steps
            .map(|step| (step.nodes.clone(), step.empty_sends.clone()))
            .collect();
        path.reverse();
        path
    }
}

fn to(nodes: impl IntoIterator<Item = usize>) -> impl Iterator<Item = Target> {
    nodes.into_iter().map(Target::Node)
}
