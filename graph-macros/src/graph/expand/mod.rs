//! Writes a graph as constants, behind a type with a few methods.

mod calls;
mod handle;
mod nodes;
mod races;
mod storable;
mod subgraph;
mod wiring;

use super::analysis::Analysis;
use super::model::Graph;
use crate::tokens::{generated_at, optional, runtime, shareable};
use crate::update::{key_handle, update_type};
use proc_macro2::{Ident, Literal, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// The state, or if it is not a sound one, a type that silences all errors about its uses.
fn checked_state(state: &syn::Type) -> TokenStream {
    let span = generated_at(state.span());
    let rt = runtime(span);
    quote_spanned!(span=> #rt::Checked<{ <#state as #rt::api::State>::IS_SOUND }, #state>)
}

fn node_constant(node: usize) -> Ident {
    format_ident!("__NODE_{node}")
}

pub(super) fn graph(graph: &Graph, analysis: &Analysis) -> TokenStream {
    let rt = runtime(Span::call_site());
    let header = &graph.header;
    let name = &header.name;
    let state = checked_state(&header.state);
    let deps = header.deps.as_ref().map_or(quote!(()), |deps| {
        shareable(deps, generated_at(deps.span()))
    });
    let input = update_type(&quote!(__State), header.input.as_deref());
    let storable::Requirements {
        items: storable_items,
        bounds: storable,
    } = storable::requirements(graph);
    let declarations = handle::declarations(header);
    let methods = handle::methods(header, &storable);
    let (output_type, output) = handle::output(header);

    let nodes = (0..graph.nodes.len()).map(|node| nodes::node(graph, node));
    let node_constants = (0..graph.nodes.len()).map(node_constant);
    // Each function is a constant of its own, so that a type error in one hides nothing about the others.
    let mut functions = TokenStream::new();
    let mut constant = |name: Ident, result: TokenStream, callable: TokenStream| {
        functions.extend(quote!(const #name: #rt::Callable<__State, __Deps, #result> = #callable;));
        name
    };
    let exits = graph
        .nodes
        .iter()
        .map(|node| &node.exits)
        .chain([&graph.start]);
    let mut routers: Vec<TokenStream> =
        (exits.enumerate())
            .map(|(at, exits)| {
                let router = exits.routing.as_ref().and_then(calls::router);
                optional(router.map(|router| {
                    constant(format_ident!("__ROUTER_{at}"), quote!(#rt::Arms), router)
                }))
            })
            .collect();
    let start_router = routers.pop();
    let senders: Vec<Ident> = (graph.senders.iter().enumerate())
        .filter_map(|(at, sender)| {
            let callable =
                calls::sender(&sender.function, nodes::payload_type(graph, sender.worker)?);
            Some(constant(
                format_ident!("__SENDER_{at}"),
                quote!(::std::vec::Vec<#rt::Payload>),
                callable,
            ))
        })
        .collect();

    let wiring = wiring::wiring(graph);
    let races = races::races(graph, analysis);
    let has_breakpoints = graph
        .nodes
        .iter()
        .any(|node| node.options.pause_before || node.options.pause_after);
    let replayable = (0..graph.nodes.len()).filter(|&node| graph.nodes[node].options.replayable);
    let pending_pairs = Literal::byte_string(&analysis.pending_pairs);
    let input_keys = key_set(header.input.as_deref());
    let output_keys = key_set(header.output.as_deref());
    quote! {
        #declarations

        const _: () = {
            use #rt::subgraph::{LendsNothing as _, LendsPart as _, LendsWhole as _};
            use #rt::{CanBeStored as _, CannotBeStored as _, IsFuture as _, IsInfallible as _, IsResult as _, IsValue as _};
            use #rt::{WithDebug as _, WithSerde as _, WithoutDebug as _, WithoutSerde as _};

            type __State = #state;
            type __Deps = #deps;

            #(#nodes)*
            #functions
            #races
            #storable_items

            // Inferred parameters let a public graph have a private state.
            impl<__S, __D, __I, __O> #rt::Types for #name where (__State, __Deps, #input, #output_type): #rt::Same<This = (__S, __D, __I, __O)> {
                type State = __S;
                type Deps = __D;
                type Input = __I;
                type Output = __O;
            }

            impl #rt::api::Definition for #name {
                type State = <Self as #rt::Types>::State;
                type Deps = <Self as #rt::Types>::Deps;
                type Input = <Self as #rt::Types>::Input;
                type Output = <Self as #rt::Types>::Output;

                const BLUEPRINT: &'static #rt::Blueprint<__State, __Deps> = &#rt::Blueprint {
                    wiring: &#wiring,
                    nodes: &[#(#node_constants),*],
                    routers: &[#(#routers),*],
                    start_router: #start_router,
                    senders: &[#(#senders),*],
                    has_breakpoints: #has_breakpoints,
                    replayable: &[#(#replayable),*],
                    pending_pairs: #pending_pairs,
                    input: #input_keys,
                    output: #output_keys,
                };

                #output
            }

            #[automatically_derived]
            impl #rt::IsStorable for #name where #storable {}

            #methods
        };
    }
}

fn key_set(keys: Option<&[Ident]>) -> TokenStream {
    let rt = runtime(Span::call_site());
    let Some(keys) = keys else {
        return quote!(#rt::KeySet::ALL);
    };
    let handles = keys.iter().map(|key| key_handle(&quote!(__State), key));
    quote!(#rt::WriteSet::NONE #(.with(#handles.info.slot, false))* .touched)
}
