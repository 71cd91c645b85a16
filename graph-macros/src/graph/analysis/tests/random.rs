//! Small random graphs with every feature, mistakes included.

use fastrand::Rng;

use crate::graph::analysis::{Exits, Flow, Join, Node, Target};

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Plain,
    Worker,
    Handler,
}

struct Generator {
    rng: Rng,
    roles: Vec<Role>,
    /// How often an edge may point anywhere instead of ahead.
    backwards: f64,
}

pub(super) fn flow(seed: u64) -> Flow {
    let mut rng = Rng::with_seed(seed);
    let workers = rng.f64() * 0.5 - 0.1;
    let handlers = rng.f64() * 0.3 - 0.1;
    let role = |_| match rng.f64() {
        roll if roll < workers => Role::Worker,
        roll if roll > 1.0 - handlers => Role::Handler,
        _ => Role::Plain,
    };
    let roles = (0..3 + seed % 7).map(role).collect();
    Generator {
        backwards: rng.f64() * 0.4,
        rng,
        roles,
    }
    .flow()
}

impl Generator {
    fn flow(&mut self) -> Flow {
        let count = self.roles.len();
        let deferred = self.rng.f64() * 0.7 - 0.2;
        let start = self.exits(0);
        let mut nodes: Vec<Node> = (0..count)
            .map(|node| Node {
                exits: self.exits(node + 1),
                defer: self.roles[node] == Role::Plain && self.rng.f64() < deferred,
                on_error: self
                    .with_role(Role::Handler)
                    .filter(|_| self.rng.f64() < 0.4),
            })
            .collect();
        let mut joins = Vec::new();
        for _ in 0..self.rng.usize(..4) {
            let mut sources: Vec<usize> = (0..count)
                .filter(|&node| nodes[node].exits.arms.is_empty())
                .collect();
            self.rng.shuffle(&mut sources);
            sources.truncate(self.rng.usize(2..4));
            let Some(&last) = sources.iter().max() else {
                continue;
            };
            sources
                .iter()
                .filter(|_| self.rng.bool())
                .for_each(|&source| nodes[source].exits.fixed.clear());
            let mut targets = self.targets(last + 1);
            targets.retain(|target| target.worker().is_none());
            joins.push(Join { sources, targets });
        }
        Flow {
            start,
            nodes,
            joins,
        }
    }

    fn exits(&mut self, ahead: usize) -> Exits {
        if self.rng.f64() < 0.65 {
            return Exits {
                fixed: self.targets(ahead),
                ..Exits::default()
            };
        }
        let arms = (0..self.rng.usize(1..4))
            .map(|_| self.targets(ahead))
            .collect();
        Exits {
            fixed: Vec::new(),
            arms,
            each: self.rng.f64() < 0.25,
        }
    }

    fn targets(&mut self, ahead: usize) -> Vec<Target> {
        let targets = (0..self.rng.usize(1..4)).map(|_| {
            let anywhere = self.rng.f64() < self.backwards;
            let node = if anywhere {
                self.rng.usize(..self.roles.len())
            } else {
                ahead + self.rng.usize(..3)
            };
            match self.roles.get(node) {
                Some(Role::Plain) => Target::Node(node),
                Some(Role::Worker) => Target::Send(node),
                Some(Role::Handler) | None => Target::End,
            }
        });
        targets.collect()
    }

    fn with_role(&mut self, role: Role) -> Option<usize> {
        self.rng.choice(
            (0..self.roles.len())
                .filter(|&node| self.roles[node] == role)
                .collect::<Vec<_>>(),
        )
    }
}
