//! Writes a graph as constants, behind a type with a few methods.

mod calls;
mod handle;
mod nodes;
mod races;
mod subgraph;
mod wiring;

use super::analysis::Analysis;
use super::model::Graph;
use crate::tokens::{generated_at, optional, runtime};
use crate::update::{key_handle, update_type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// `ty`, or if `check::<ty>()` does not compile, a type that silences all errors about its uses.
fn checked(ty: &impl ToTokens, check: &str) -> TokenStream {
    let span = generated_at(ty.span());
    let (rt, check) = (runtime(span), Ident::new(check, span));
    quote_spanned!(span=> #rt::Checked<{ #rt::#check::<#ty>() }, #ty>)
}

fn node_constant(node: usize) -> Ident {
    format_ident!("__NODE_{node}")
}

pub(super) fn graph(graph: &Graph, analysis: &Analysis) -> TokenStream {
    let (rt, header) = (runtime(Span::call_site()), &graph.header);
    let (name, state) = (&header.name, checked(&header.state, "is_state"));
    let deps = header.deps.as_ref().map_or(quote!(()), |deps| checked(deps, "is_shareable"));
    let input = update_type(&quote!(__State), header.input.as_deref());
    let (declarations, methods) = (handle::declarations(header), handle::methods(header));
    let (output_type, output) = handle::output(header);

    let nodes = (0..graph.nodes.len()).map(|node| nodes::node(graph, node));
    let node_constants = (0..graph.nodes.len()).map(node_constant);
    // Each function is a constant of its own, so that a type error in one hides nothing about the others.
    let mut functions = TokenStream::new();
    let mut constant = |name: Ident, result: TokenStream, callable: TokenStream| {
        functions.extend(quote!(const #name: #rt::Callable<__State, __Deps, #result> = #callable;));
        name
    };
    let exits = graph.nodes.iter().map(|node| &node.exits).chain([&graph.start]);
    let mut routers: Vec<TokenStream> = (exits.enumerate())
        .map(|(at, exits)| {
            let router = exits.routing.as_ref().and_then(calls::router);
            optional(router.map(|router| constant(format_ident!("__ROUTER_{at}"), quote!(#rt::Arms), router)))
        })
        .collect();
    let start_router = routers.pop();
    let senders: Vec<Ident> = (graph.senders.iter().enumerate())
        .filter_map(|(at, sender)| {
            let callable = calls::sender(&sender.function, nodes::payload_type(graph, sender.worker)?);
            Some(constant(format_ident!("__SENDER_{at}"), quote!(::std::vec::Vec<#rt::Payload>), callable))
        })
        .collect();

    let (wiring, races) = (wiring::wiring(graph), races::races(graph, analysis));
    let has_breakpoints =
        graph.nodes.iter().any(|node| node.options.pause_before || node.options.pause_after);
    let (input_keys, output_keys) = (key_set(header.input.as_deref()), key_set(header.output.as_deref()));
    quote! {
        #declarations

        #[allow(private_interfaces, private_bounds)]
        const _: () = {
            use #rt::subgraph::{LendsNothing as _, LendsPart as _, LendsWhole as _};
            use #rt::{IsFuture as _, IsInfallible as _, IsResult as _, IsValue as _};
            use #rt::{WithDebug as _, WithSerde as _, WithoutDebug as _, WithoutSerde as _};

            type __State = #state;
            type __Deps = #deps;

            #(#nodes)*
            #functions
            #races

            // Inferred parameters let a public graph have a private state.
            impl<S, D, I, O> #rt::Types for #name where (__State, __Deps, #input, #output_type): #rt::Same<This = (S, D, I, O)> {
                type State = S;
                type Deps = D;
                type Input = I;
                type Output = O;
            }

            impl ::graph_runtime::Definition for #name {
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
                    input: #input_keys,
                    output: #output_keys,
                };

                #output
            }

            #methods
        };
    }
}

fn key_set(keys: Option<&[Ident]>) -> TokenStream {
    let rt = runtime(Span::call_site());
    let Some(keys) = keys else { return quote!(#rt::KeySet::ALL) };
    let handles = keys.iter().map(|key| key_handle(&quote!(__State), key));
    quote!(#rt::WriteSet::NONE #(.with(#handles.info.slot, false))* .touched)
}
