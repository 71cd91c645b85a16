//! Hands rustc what it needs to finish the race check: who can meet whom, and by which steps.

use super::node_constant;
use crate::graph::analysis::{Analysis, Pair, TrailStep};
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
    let (trail, offsets) = trail(graph, &analysis.trail);
    let inquiries = groups.iter().map(|group| inquiry(graph, group, &offsets));
    let (rt, trail) = (runtime(Span::call_site()), Literal::byte_string(&trail));
    let write_sets = groups.iter().flat_map(|group| &group.suspects).map(|&id| {
        let constant = node_constant(id);
        quote! {
            impl #rt::HasNode<#id> for __Nodes { const WRITES: &'static #rt::WriteSet = &#constant.writes; }
            impl #rt::IsBroken<#id, { #constant.is_broken() }> for __Nodes {}
        }
    });
    quote! {
        use #rt::WritesOfSound as _;
        enum __Nodes {}
        #(#write_sets)*
        const __TRAIL: &[::core::primitive::u8] = #trail;
        #(#inquiries)*
    }
}

/// Nodes that can meet one another, directly or through others. Each group is checked alone, which keeps
/// its sets small.
#[derive(Default)]
struct Group<'a> {
    /// In written order.
    suspects: Vec<usize>,
    pairs: Vec<&'a Pair>,
}

fn groups<'a>(graph: &Graph, analysis: &'a Analysis) -> Vec<Group<'a>> {
    let mut labels: Vec<usize> = (0..graph.nodes.len()).collect();
    for pair in &analysis.together {
        let (kept, merged) = (labels[pair.first], labels[pair.second]);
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
        .for_each(|(node, &label)| groups[label].suspects.push(node));
    let is_sent = |&node: &usize| graph.nodes[node].role == Role::Worker;
    groups.retain(|group| !group.pairs.is_empty() || group.suspects.iter().any(is_sent));
    groups.iter_mut().for_each(|group| {
        group
            .suspects
            .sort_by_key(|&node| graph.nodes[node].declared)
    });
    groups
}

fn inquiry(graph: &Graph, Group { suspects, pairs }: &Group, offsets: &[u32]) -> TokenStream {
    let mut numbers = vec![0; graph.nodes.len()];
    suspects
        .iter()
        .enumerate()
        .for_each(|(number, &node)| numbers[node] = number);

    let (count, words) = (suspects.len(), suspects.len().div_ceil(128));
    let (mut partners, mut ways) = (vec![vec![0u128; words]; count], vec![Vec::new(); count]);
    for pair in pairs {
        let (one, other) = (numbers[pair.first], numbers[pair.second]);
        let (earlier, later) = (one.min(other), one.max(other));
        partners[later][earlier / 128] |= 1 << (earlier % 128);
        if let Some(step) = pair.step {
            ways[later].extend((earlier as u32).to_le_bytes());
            ways[later].extend(offsets[step].to_le_bytes());
        }
    }

    let rt = runtime(Span::call_site());
    let entries = suspects.iter().zip(partners.iter().zip(&ways)).map(|(&id, (partners, ways))| {
        let (node, ways) = (&graph.nodes[id], Literal::byte_string(ways));
        let (name, is_sent) = (&node.name, node.role == Role::Worker);
        quote!(#rt::Suspect { name: #name, writes: #rt::WritesOf::<__Nodes, #id>::SET, is_sent: #is_sent, partners: [#(#partners),*], ways: #ways })
    });
    let [inquiry, verdicts] =
        ["INQUIRY", "VERDICTS"].map(|name| format_ident!("__{name}_{}", suspects[0]));
    let errors = suspects.iter().enumerate().map(|(number, &node)| {
        let check = quote!(#verdicts[#number].is_race());
        let message = quote!(#inquiry.explain(#number, &#verdicts[#number]).as_str());
        let panic = quote_spanned!(graph.nodes[node].ident.span()=> ::core::panic!("{}", #message));
        quote!(const _: () = if #check { #panic };)
    });
    let schema = quote!(<__State as #rt::api::State>::SCHEMA);
    quote! {
        #[allow(long_running_const_eval)]
        const #verdicts: &[#rt::Verdict] = &#inquiry.verdicts::<#count, { #schema.keys.len() }>();
        const #inquiry: &#rt::Inquiry<#words> =
            &#rt::Inquiry { state: #schema.name, keys: #schema.keys, suspects: &[#(#entries),*], trail: __TRAIL };
        #(#errors)*
    }
}

/// The steps in the form that the runtime's `Inquiry::trail` describes, and where each begins.
fn trail(graph: &Graph, steps: &[TrailStep]) -> (Vec<u8>, Vec<u32>) {
    let (mut bytes, mut offsets) = (Vec::new(), Vec::new());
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

fn describe(graph: &Graph, step: &TrailStep) -> String {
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
