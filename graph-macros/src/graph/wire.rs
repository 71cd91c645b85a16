//! Turns statements into each node's ways out, refusing edges that make no sense.

use super::ast::{Arm, Body, Chain, Endpoint, Match, Syntax};
use super::model::{Exits, Graph, Join, Role, Sender, Target};
use super::names::{self, Named, Names};
use crate::report::Report;
use proc_macro2::Span;

struct Wirer<'a> {
    graph: Graph,
    names: Names,
    report: &'a mut Report,
    /// The nodes, with `None` for `START`, that have been told of a second way out.
    told: Vec<Option<usize>>,
}

pub(super) fn connect(mut syntax: Syntax, report: &mut Report) -> Graph {
    let (nodes, names) = names::resolve(&mut syntax, report);
    let graph = Graph {
        header: syntax.header,
        nodes,
        start: Exits::default(),
        joins: Vec::new(),
        senders: Vec::new(),
    };
    let mut wirer = Wirer {
        graph,
        names,
        report,
        told: Vec::new(),
    };
    wirer.assign_roles(&syntax.edges);
    syntax
        .edges
        .into_iter()
        .for_each(|chain| wirer.chain(chain));
    wirer.graph
}

impl Wirer<'_> {
    fn assign_roles(&mut self, edges: &[Chain]) {
        for chain in edges {
            let in_arms = chain
                .last
                .iter()
                .flat_map(|routing| &routing.arms)
                .flat_map(|arm| &arm.targets);
            for endpoint in chain
                .links
                .iter()
                .flatten()
                .chain(in_arms)
                .filter(|endpoint| endpoint.send.is_some())
            {
                if let Named::Node(worker) = self.names.get(&endpoint.name) {
                    self.graph.nodes[worker].role = Role::Worker;
                }
            }
        }
        for node in 0..self.graph.nodes.len() {
            let Some(ident) = self.graph.nodes[node].options.on_error.clone() else {
                continue;
            };
            match self.names.get(&ident) {
                Named::Node(handler) if handler == node => {
                    self.report.add(
                        ident.span(),
                        format!("`{ident}` cannot handle its own errors"),
                        "use `#[retry]` to run it again",
                    );
                }
                Named::Node(handler) if self.graph.nodes[handler].role != Role::Worker => {
                    (
                        self.graph.nodes[handler].role,
                        self.graph.nodes[node].handler,
                    ) = (Role::Handler, Some(handler));
                }
                Named::Node(worker) => {
                    self.refuse_second_role(worker, ident.span(), "an error handler")
                }
                _ => {
                    let help =
                        "name a node; `node ignore = pass;` with `ignore -> END;` drops the error";
                    self.report.add(
                        ident.span(),
                        format!("`{ident}` cannot handle an error"),
                        help,
                    );
                }
            }
        }
        for node in self
            .graph
            .nodes
            .iter_mut()
            .filter(|node| node.role != Role::Plain)
        {
            if let Some(span) = node.options.defer.take() {
                let how = if node.role == Role::Worker {
                    "`send`"
                } else {
                    "`on_error`"
                };
                let problem = format!(
                    "`{}` is reached by {how}, so it cannot be deferred",
                    node.name
                );
                self.report
                    .add(span, problem, "defer the node that follows it");
            }
        }
    }

    fn refuse_second_role(&mut self, node: usize, span: Span, wanted: &str) {
        let node = &mut self.graph.nodes[node];
        let first = if node.role == Role::Worker {
            "a payload from `send`"
        } else {
            "the error from `on_error`"
        };
        if !std::mem::replace(&mut node.has_error, true) {
            let problem = format!(
                "`{}` takes {first}, so it cannot also be {wanted}",
                node.name
            );
            self.report
                .add(span, problem, "declare a second node for this");
        }
    }

    fn chain(&mut self, Chain { links, last }: Chain) {
        if let Some(endpoint) = links[0].iter().find(|endpoint| endpoint.send.is_some()) {
            self.report.add(
                endpoint.name.span(),
                "nothing leads to this `send`",
                "write `node -> send(f) -> worker`",
            );
            self.graph.header.is_complete = false;
        }
        for pair in links.windows(2) {
            let sources = self.sources(&pair[0]);
            let targets = self.targets(&pair[1]);
            match sources[..] {
                [] => self.mark_as_reported(&targets),
                [source] => self.add_edges(source, targets, pair[0][0].name.span()),
                _ => self.add_join(sources.into_iter().flatten().collect(), targets, pair),
            }
        }
        if let (Some(routing), Some(link)) = (last, links.last()) {
            let sources = self.sources(link);
            self.add_routing(&sources, routing);
        }
    }

    /// Keeps nodes whose only edge was refused from being called unreachable too.
    fn mark_as_reported(&mut self, targets: &[Target]) {
        targets
            .iter()
            .filter_map(|target| target.node())
            .for_each(|node| self.graph.nodes[node].has_error = true);
    }

    /// `None` stands for `START`.
    fn sources(&mut self, endpoints: &[Endpoint]) -> Vec<Option<usize>> {
        let mut sources = Vec::new();
        for Endpoint { name, .. } in endpoints {
            match self.names.get(name) {
                Named::End => self.report.add(
                    name.span(),
                    "an edge cannot leave `END`",
                    "start it at the node before `END`",
                ),
                Named::Start if endpoints.len() > 1 => {
                    self.report.add(
                        name.span(),
                        "a join cannot wait for `START`",
                        "every node runs after it; leave it out",
                    );
                }
                Named::Start => sources.push(None),
                Named::Node(node) => sources.push(Some(node)),
            }
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    fn targets(&mut self, endpoints: &[Endpoint]) -> Vec<Target> {
        endpoints
            .iter()
            .map(|endpoint| self.target(endpoint).unwrap_or(Target::End))
            .collect()
    }

    fn target(&mut self, Endpoint { name, send }: &Endpoint) -> Option<Target> {
        match (self.names.get(name), send) {
            (Named::Start, _) => self.report.add(
                name.span(),
                "an edge cannot lead into `START`",
                "to loop, lead it to the first node",
            ),
            (Named::End, None) => return Some(Target::End),
            (Named::End, Some(_)) => self.report.add(
                name.span(),
                "`END` cannot take sent items",
                "send them to a node",
            ),
            (Named::Node(node), None) if self.graph.nodes[node].role == Role::Plain => {
                return Some(Target::Node(node));
            }
            (Named::Node(node), None) => {
                self.refuse_second_role(node, name.span(), "reached by a plain edge")
            }
            (Named::Node(worker), Some(function)) => {
                let node = &mut self.graph.nodes[worker];
                if matches!(node.body, Body::Pass) && !std::mem::replace(&mut node.has_error, true)
                {
                    self.report.add(
                        name.span(),
                        format!("`{name}` is a `pass` node, so it cannot take sent items"),
                        "give it a function",
                    );
                }
                self.graph.senders.push(Sender {
                    function: (**function).clone(),
                    worker,
                });
                return Some(Target::Send {
                    worker,
                    sender: self.graph.senders.len() - 1,
                });
            }
        }
        None
    }

    fn exits(&mut self, source: Option<usize>) -> &mut Exits {
        source.map_or(&mut self.graph.start, |node| {
            &mut self.graph.nodes[node].exits
        })
    }

    fn refuse_second_way(&mut self, source: Option<usize>, span: Span, dropped: &[Target]) {
        self.mark_as_reported(dropped);
        if !self.told.contains(&source) {
            self.told.push(source);
            source
                .into_iter()
                .for_each(|node| self.graph.nodes[node].has_error = true);
            let name = source.map_or("START", |node| &self.graph.nodes[node].name);
            let help = "a `match` names all that follows a node; to run two things, list both in an arm: `pattern => [a, b]`";
            self.report.add(
                span,
                format!("`{name}` has both a `match` and another way out"),
                help,
            );
        }
    }

    fn add_edges(&mut self, source: Option<usize>, targets: Vec<Target>, span: Span) {
        if self.exits(source).routing.is_some() {
            return self.refuse_second_way(source, span, &targets);
        }
        let fixed = &mut self.exits(source).fixed;
        for target in targets {
            if !fixed.contains(&target) {
                fixed.push(target);
            }
        }
    }

    fn add_join(
        &mut self,
        mut sources: Vec<usize>,
        mut targets: Vec<Target>,
        written: &[Vec<Endpoint>],
    ) {
        let span = written[0][0].name.span();
        if let Some(endpoint) = written[1].iter().find(|endpoint| endpoint.send.is_some()) {
            self.refuse_after_join(endpoint.name.span(), "send(..)", &targets);
            targets.retain(|target| !matches!(target, Target::Send { .. }));
            targets.push(Target::End);
        }
        for source in sources
            .extract_if(.., |source| {
                self.graph.nodes[*source].exits.routing.is_some()
            })
            .collect::<Vec<_>>()
        {
            let own = written[0]
                .iter()
                .find(|endpoint| self.names.get(&endpoint.name) == Named::Node(source));
            self.refuse_second_way(
                Some(source),
                own.map_or(span, |endpoint| endpoint.name.span()),
                &targets,
            );
        }
        if !sources.is_empty() {
            sources.iter().for_each(|&source| {
                self.graph.nodes[source]
                    .exits
                    .joins
                    .push(self.graph.joins.len())
            });
            self.graph.joins.push(Join {
                span,
                sources,
                targets,
            });
        }
    }

    fn refuse_after_join(&mut self, span: Span, what: &str, dropped: &[Target]) {
        let help = format!(
            "put a node between them: `node joined = pass;` and `[..] -> joined -> {what}`"
        );
        self.report.add(span, "a join must lead to a node", help);
        self.mark_as_reported(dropped);
    }

    fn add_routing(&mut self, sources: &[Option<usize>], written: Match<Endpoint>) {
        let Match {
            span,
            braces,
            each,
            router,
            arms,
        } = written;
        let arms: Vec<_> = arms
            .into_iter()
            .map(|arm| Arm {
                targets: self.targets(&arm.targets),
                pattern: arm.pattern,
                end: arm.end,
            })
            .collect();
        let targets: Vec<Target> = arms.iter().flat_map(|arm| &arm.targets).copied().collect();
        let &[source] = sources else {
            self.mark_as_reported(&targets);
            if !sources.is_empty() {
                self.refuse_after_join(span, "match ..", &targets);
                sources
                    .iter()
                    .flatten()
                    .for_each(|&node| self.graph.nodes[node].has_error = true);
            }
            return;
        };
        if !self.exits(source).is_empty() {
            return self.refuse_second_way(source, span, &targets);
        }
        let chooser = source.map(|node| &self.graph.nodes[node]);
        if router.is_none()
            && chooser.is_none_or(|node| matches!(node.body, Body::Pass | Body::Subgraph { .. }))
        {
            let problem = format!(
                "`{}` has no function that could return a choice",
                chooser.map_or("START", |node| &node.name)
            );
            self.report
                .add(span, problem, "name a router: `match your_function { .. }`");
        }
        self.exits(source).routing = Some(Match {
            span,
            braces,
            each,
            router,
            arms,
        });
    }
}
