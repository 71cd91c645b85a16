//! Hands rustc what it needs to finish the race check: who can meet whom, and by which steps.

use super::node_constant;
use crate::graph::analysis::{Analysis, Pair, TraceStep};
use crate::graph::model::{Graph, Role};
use crate::report::listed;
use crate::tokens::runtime;
use proc_macro2::{Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

/// A wider step is cut short in the message.
const MOST_NODES_SHOWN: usize = 8;

pub(super) fn races(graph: &Graph, analysis: &Analysis) -> TokenStream {
    let groups = groups(graph, analysis);
    if groups.is_empty() {
        return TokenStream::new();
    }
    let (trace, offsets) = trace(graph, &analysis.trace);
    let race_checks = groups
        .iter()
        .map(|group| race_check(graph, group, &offsets));
    let rt = runtime(Span::call_site());
    let trace = Literal::byte_string(&trace);
    let write_sets = groups.iter().flat_map(|group| &group.nodes).map(|&id| {
        let constant = node_constant(id);
        quote! {
            impl #rt::HasNode<#id> for __Nodes { const WRITES: &'static #rt::WriteSet = &#constant.writes; }
            impl #rt::IsBroken<#id, { #constant.is_broken() }> for __Nodes {}
        }
    });
    quote! {
        use #rt::WritesOfValid as _;
        enum __Nodes {}
        #(#write_sets)*
        const __TRACE: &[::core::primitive::u8] = #trace;
        #(#race_checks)*
    }
}

/// Nodes that can meet one another, directly or through others. Each group is checked alone, which keeps
/// its sets small.
#[derive(Default)]
struct Group<'a> {
    /// In written order.
    nodes: Vec<usize>,
    pairs: Vec<&'a Pair>,
}

fn groups<'a>(graph: &Graph, analysis: &'a Analysis) -> Vec<Group<'a>> {
    let mut labels: Vec<usize> = (0..graph.nodes.len()).collect();
    for pair in &analysis.together {
        let kept = labels[pair.first];
        let merged = labels[pair.second];
        if kept != merged {
            labels
                .iter_mut()
                .filter(|label| **label == merged)
                .for_each(|label| *label = kept);
        }
    }
    let mut groups: Vec<Group> = labels.iter().map(|_| Group::default()).collect();
    analysis
        .together
        .iter()
        .for_each(|pair| groups[labels[pair.first]].pairs.push(pair));
    labels
        .iter()
        .enumerate()
        .for_each(|(node, &label)| groups[label].nodes.push(node));
    let is_sent = |&node: &usize| graph.nodes[node].role == Role::Worker;
    groups.retain(|group| !group.pairs.is_empty() || group.nodes.iter().any(is_sent));
    groups
        .iter_mut()
        .for_each(|group| group.nodes.sort_by_key(|&node| graph.nodes[node].declared));
    groups
}

fn race_check(graph: &Graph, Group { nodes, pairs }: &Group, offsets: &[u32]) -> TokenStream {
    let mut numbers = vec![0; graph.nodes.len()];
    nodes
        .iter()
        .enumerate()
        .for_each(|(number, &node)| numbers[node] = number);

    let count = nodes.len();
    let words = nodes.len().div_ceil(128);
    let mut partners = vec![vec![0u128; words]; count];
    let mut trace_ends = vec![Vec::new(); count];
    for pair in pairs {
        let one = numbers[pair.first];
        let other = numbers[pair.second];
        let (earlier, later) = (one.min(other), one.max(other));
        partners[later][earlier / 128] |= 1 << (earlier % 128);
        if let Some(step) = pair.step {
            trace_ends[later].extend((earlier as u32).to_le_bytes());
            trace_ends[later].extend(offsets[step].to_le_bytes());
        }
    }

    let rt = runtime(Span::call_site());
    let entries = nodes.iter().zip(partners.iter().zip(&trace_ends)).map(|(&id, (partners, trace_ends))| {
        let node = &graph.nodes[id];
        let trace_ends = Literal::byte_string(trace_ends);
        let name = &node.name;
        let is_sent = node.role == Role::Worker;
        quote!(#rt::ConcurrentNode { name: #name, writes: #rt::WritesOf::<__Nodes, #id>::SET, is_sent: #is_sent, partners: [#(#partners),*], trace_ends: #trace_ends })
    });
    let [race_check, findings] =
        ["RACE_CHECK", "FINDINGS"].map(|name| format_ident!("__{name}_{}", nodes[0]));
    let errors = nodes.iter().enumerate().map(|(number, &node)| {
        let check = quote!(#findings[#number].is_race());
        let message = quote!(#race_check.explain(#number, &#findings[#number]).as_str());
        let panic = quote_spanned!(graph.nodes[node].ident.span()=> ::core::panic!("{}", #message));
        quote!(const _: () = if #check { #panic };)
    });
    let schema = quote!(<__State as #rt::api::State>::SCHEMA);
    quote! {
        #[allow(long_running_const_eval)]
        const #findings: &[#rt::Finding] = &#race_check.findings::<#count, { #schema.keys.len() }>();
        const #race_check: &#rt::RaceCheck<#words> =
            &#rt::RaceCheck { state: #schema.name, keys: #schema.keys, nodes: &[#(#entries),*], trace: __TRACE };
        #(#errors)*
    }
}

/// The steps in the form that the runtime's `RaceCheck::trace` describes, and where each begins.
fn trace(graph: &Graph, steps: &[TraceStep]) -> (Vec<u8>, Vec<u32>) {
    let mut bytes = Vec::new();
    let mut offsets = Vec::new();
    for step in steps {
        let text = describe(graph, step);
        let parent = step.parent.map_or(u32::MAX, |parent| offsets[parent]);
        offsets.push(bytes.len() as u32);
        bytes.extend(parent.to_le_bytes());
        bytes.extend((text.len() as u32).to_le_bytes());
        bytes.extend(text.as_bytes());
    }
    (bytes, offsets)
}

fn describe(graph: &Graph, step: &TraceStep) -> String {
    let mut names = graph.names(&step.nodes);
    if names.len() > MOST_NODES_SHOWN {
        names.splice(MOST_NODES_SHOWN - 2..names.len() - 1, ["..."]);
    }
    let nodes = if names.len() > 1 {
        format!("[{}]", names.join(", "))
    } else {
        names.concat()
    };
    if step.empty_sends.is_empty() {
        return nodes;
    }
    format!(
        "{nodes} (nothing sent to {})",
        listed(&graph.names(&step.empty_sends), "or")
    )
    .trim_start()
    .into()
}
