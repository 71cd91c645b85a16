//! The graph's shape, as the runtime's `Wiring`.

use super::subgraph;
use crate::graph::ast::Body;
use crate::graph::model::{Exits, Graph, Target};
use crate::tokens::{as_written, name_of, optional, runtime};
use proc_macro2::{Span, TokenStream};
use quote::quote;

pub(super) fn wiring(graph: &Graph) -> TokenStream {
    let rt = runtime(Span::call_site());
    let flow = graph.flow();
    let waits_for = flow.waits_for();
    let passes_empty_to = flow.passes_empty_to();
    let nodes = graph.nodes.iter().enumerate().map(|(id, node)| {
        let name = &node.name;
        let options = &node.options;
        let waits_for = &waits_for[id];
        let aliases = options.aliases.iter().map(name_of);
        let exits = exits(&node.exits, &passes_empty_to[id]);
        let on_error = optional(node.handler);
        let defer = options.defer.is_some();
        let pause_before = options.pause_before;
        let pause_after = options.pause_after;
        let child = matches!(node.body, Body::Subgraph { .. }).then(|| subgraph::alias(id));
        let subgraph = optional(child.map(|child| quote!(<#child as #rt::api::Definition>::BLUEPRINT.wiring)));
        quote! {
            NodeWiring {
                name: #name, aliases: &[#(#aliases),*], exits: #exits, on_error: #on_error, defer: #defer,
                waits_for: &[#(#waits_for),*], pause_before: #pause_before, pause_after: #pause_after, subgraph: #subgraph,
            }
        }
    });
    let joins = graph.joins.iter().map(|join| {
        let sources = &join.sources;
        let targets = targets(&join.targets);
        quote!(Join { sources: &[#(#sources),*], targets: #targets })
    });
    let name = name_of(&graph.header.name);
    let start = exits(&graph.start, &[]);
    quote! {{
        use #rt::wiring::{Arm, Exits, Join, NodeWiring, Target, Wiring};
        Wiring { name: #name, nodes: &[#(#nodes),*], start: #start, joins: &[#(#joins),*] }
    }}
}

fn exits(exits: &Exits, passes_empty_to: &[usize]) -> TokenStream {
    let arms = exits
        .routing
        .iter()
        .flat_map(|routing| &routing.arms)
        .map(|arm| {
            let label = as_written(arm.pattern.clone());
            let targets = targets(&arm.targets);
            quote!(Arm { label: #label, targets: #targets })
        });
    let fixed = targets(&exits.fixed);
    let joins = &exits.joins;
    let has_sends = exits
        .targets()
        .any(|target| matches!(target, Target::Send { .. }));
    quote! {
        Exits {
            fixed: #fixed, arms: &[#(#arms),*], joins: &[#(#joins),*], has_sends: #has_sends,
            passes_empty_to: &[#(#passes_empty_to),*],
        }
    }
}

fn targets(targets: &[Target]) -> TokenStream {
    let targets = targets.iter().map(|target| match target {
        Target::Node(node) => quote!(Target::Node(#node)),
        Target::Send { worker, sender } => {
            quote!(Target::Send { worker: #worker, sender: #sender })
        }
        Target::End => quote!(Target::End),
    });
    quote!(&[#(#targets),*])
}
