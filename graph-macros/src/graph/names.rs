//! Matches the names in edges to declarations, and guesses what an unknown one meant.

use super::ast::{Body, Chain, Declaration, Options, Syntax};
use super::model::{Exits, Node, Role};
use crate::report::{Report, closest};
use crate::tokens::name_of;
use proc_macro2::Ident;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Start,
    End,
    Node(usize),
}

pub(super) struct Names(HashMap<String, Named>);

impl Names {
    /// Every name in the graph has an entry.
    pub fn get(&self, ident: &Ident) -> Named {
        self.0.get(&name_of(ident)).copied().unwrap_or(Named::End)
    }
}

/// How a name appears in edges.
#[derive(Clone)]
struct Use {
    first: Ident,
    order: usize,
    leads_out: bool,
    is_reached: bool,
}

/// Takes the declarations out of `syntax`, and returns them as nodes, sorted by name.
pub(super) fn resolve(syntax: &mut Syntax, report: &mut Report) -> (Vec<Node>, Names) {
    let uses = uses(&syntax.edges, &syntax.nodes);
    let mut nodes = declare(std::mem::take(&mut syntax.nodes), report);
    let mut unknown: Vec<(&String, &Use)> = uses
        .iter()
        .filter(|(name, _)| !is_terminal(name) && !nodes.contains_key(*name))
        .collect();
    unknown.sort_by_key(|(_, used)| used.order);

    let mut guesses: HashMap<String, String> = HashMap::new();
    for (name, used) in unknown {
        let declared = || {
            nodes
                .values()
                .filter(|node| node.declared.is_some())
                .map(|node| &*node.name)
        };
        // A node that lacks just the edges which the unknown name has is very likely what it meant.
        let lacks_its_edges = |other: &&str| {
            let (leads_out, is_reached) = uses
                .get(*other)
                .map_or((false, false), |other| (other.leads_out, other.is_reached));
            (leads_out, is_reached) == (!used.leads_out, !used.is_reached)
                && !guesses.values().any(|taken| taken == other)
        };
        let terminals = [
            used.leads_out.then_some("START"),
            used.is_reached.then_some("END"),
        ];
        let terminal = closest(name.trim_matches('_'), terminals.into_iter().flatten())
            .filter(|_| used.leads_out != used.is_reached);
        let certain = closest(name, declared().filter(lacks_its_edges)).or(terminal);
        let similar = closest(name, declared());
        let unwired = declared().find(lacks_its_edges);
        let help = match (certain.or(similar), unwired) {
            (Some(meant), _) if certain.is_some() => format!("did you mean `{meant}`?"),
            (Some(meant), _) => {
                format!("did you mean `{meant}`? If not, declare it: `node {name};`")
            }
            (None, Some(meant)) => {
                let lack = if used.is_reached {
                    "nothing reaches"
                } else {
                    "has no way out"
                };
                format!("did you mean `{meant}`, which {lack}? If not, declare it: `node {name};`")
            }
            (None, None) => format!("declare it: `node {name};`"),
        };
        if syntax.header.is_complete {
            report.add(used.first.span(), format!("unknown node `{name}`"), help);
        }
        match certain
            .or(unwired.filter(|_| similar.is_none()))
            .map(str::to_owned)
        {
            Some(meant) => _ = guesses.insert(name.clone(), meant),
            None => {
                _ = nodes.insert(
                    name.clone(),
                    node(used.first.clone(), None, Body::Unusable, Options::default()),
                )
            }
        }
    }

    let mut names: HashMap<String, Named> = nodes
        .keys()
        .enumerate()
        .map(|(at, name)| (name.clone(), Named::Node(at)))
        .collect();
    names.extend([("START".into(), Named::Start), ("END".into(), Named::End)]);
    for (name, meant) in guesses {
        names.insert(name, names[&meant]);
    }
    (nodes.into_values().collect(), Names(names))
}

fn is_terminal(name: &str) -> bool {
    matches!(name, "START" | "END")
}

fn node(ident: Ident, declared: Option<usize>, body: Body, options: Options) -> Node {
    let name = name_of(&ident);
    let has_error = matches!(body, Body::Unusable);
    Node {
        ident,
        name,
        declared,
        body,
        options,
        role: Role::Plain,
        exits: Exits::default(),
        handler: None,
        has_error,
    }
}

fn declare(declarations: Vec<Declaration>, report: &mut Report) -> BTreeMap<String, Node> {
    let mut nodes = BTreeMap::new();
    for (
        order,
        Declaration {
            name: ident,
            body,
            options,
        },
    ) in declarations.into_iter().enumerate()
    {
        let name = name_of(&ident);
        if is_terminal(&name) {
            report.add(
                ident.span(),
                format!("`{name}` cannot be declared as a node"),
                "every graph has it already; remove this",
            );
        } else if let Entry::Vacant(entry) = nodes.entry(name.clone()) {
            entry.insert(node(ident, Some(order), body, options));
        } else {
            let help = format!(
                "remove one, or give the same function a second name: `node {name}_again = {ident};`"
            );
            report.add(
                ident.span(),
                format!("node `{name}` is declared twice"),
                help,
            );
        }
    }
    let mut taken: Vec<String> = nodes.keys().cloned().collect();
    for alias in nodes.values().flat_map(|node| &node.options.aliases) {
        if taken.contains(&name_of(alias)) {
            let help = "a stored thread could not tell which node is meant; remove one";
            report.add(
                alias.span(),
                format!("`{alias}` is already the name or alias of a node"),
                help,
            );
        }
        taken.push(name_of(alias));
    }
    nodes
}

fn uses(edges: &[Chain], declarations: &[Declaration]) -> HashMap<String, Use> {
    let mut uses: HashMap<String, Use> = HashMap::new();
    let mut note = |ident: &Ident, leads_out: bool, is_reached: bool| {
        let order = uses.len();
        let used = uses.entry(name_of(ident)).or_insert_with(|| Use {
            first: ident.clone(),
            order,
            leads_out,
            is_reached,
        });
        used.leads_out |= leads_out;
        used.is_reached |= is_reached;
    };
    declarations
        .iter()
        .filter_map(|node| node.options.on_error.as_ref())
        .for_each(|handler| note(handler, false, true));
    for Chain { links, last } in edges {
        for (at, link) in links.iter().enumerate() {
            link.iter().for_each(|endpoint| {
                note(
                    &endpoint.name,
                    at + 1 < links.len() || last.is_some(),
                    at > 0,
                )
            });
        }
        let in_arms = last
            .iter()
            .flat_map(|routing| &routing.arms)
            .flat_map(|arm| &arm.targets);
        in_arms.for_each(|endpoint| note(&endpoint.name, false, true));
    }
    uses
}
