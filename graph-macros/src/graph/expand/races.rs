//! Hands rustc what it needs to finish the race check: who can meet whom, and by which steps.

use super::node_constant;
use crate::graph::analysis::{Analysis, TrailStep};
use crate::graph::model::{Graph, Role};
use crate::report::listed;
use crate::tokens::runtime;
use proc_macro2::{Literal, Span, TokenStream};
use quote::{quote, quote_spanned};

/// A wider step is cut short in the message.
const MOST_NODES_SHOWN: usize = 8;

pub(super) fn races(graph: &Graph, analysis: &Analysis) -> TokenStream {
    let mut is_suspect: Vec<bool> = graph.nodes.iter().map(|node| node.role == Role::Worker).collect();
    analysis
        .together
        .iter()
        .for_each(|pair| (is_suspect[pair.first], is_suspect[pair.second]) = (true, true));
    let mut suspects: Vec<usize> = (0..graph.nodes.len()).filter(|&node| is_suspect[node]).collect();
    if suspects.is_empty() {
        return TokenStream::new();
    }
    suspects.sort_by_key(|&node| graph.nodes[node].declared);
    let mut numbers = vec![0; graph.nodes.len()];
    suspects.iter().enumerate().for_each(|(number, &node)| numbers[node] = number);

    let (trail, offsets) = trail(graph, &analysis.trail);
    let (count, words) = (suspects.len(), suspects.len().div_ceil(128));
    let (mut partners, mut ways) = (vec![vec![0u128; words]; count], vec![Vec::new(); count]);
    for pair in &analysis.together {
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
        let (node, constant, ways) = (&graph.nodes[id], node_constant(id), Literal::byte_string(ways));
        let (name, is_sent) = (&node.name, node.role == Role::Worker);
        quote!(#rt::Suspect { name: #name, writes: &#constant.writes, is_sent: #is_sent, partners: [#(#partners),*], ways: #ways })
    });
    let errors = suspects.iter().enumerate().map(|(number, &node)| {
        let check = quote!(__VERDICTS[#number].is_race());
        let message = quote!(__INQUIRY.explain(#number, &__VERDICTS[#number]).as_str());
        let panic = quote_spanned!(graph.nodes[node].ident.span()=> ::core::panic!("{}", #message));
        quote!(const _: () = if #check { #panic };)
    });
    let (schema, trail) = (quote!(<__State as ::graph_runtime::State>::SCHEMA), Literal::byte_string(&trail));
    quote! {
        const __INQUIRY: &#rt::Inquiry<#words> =
            &#rt::Inquiry { state: #schema.name, keys: #schema.keys, suspects: &[#(#entries),*], trail: #trail };
        #[allow(long_running_const_eval)]
        const __VERDICTS: &[#rt::Verdict] = &__INQUIRY.verdicts::<#count, { #schema.keys.len() }>();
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
    let nodes = if names.len() > 1 { format!("[{}]", names.join(", ")) } else { names.concat() };
    if step.empty_sends.is_empty() {
        return nodes;
    }
    format!("{nodes} (nothing sent to {})", listed(&graph.names(&step.empty_sends), "or")).trim_start().into()
}
