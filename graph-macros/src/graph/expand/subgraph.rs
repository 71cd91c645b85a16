//! A node that runs another graph.

use crate::graph::ast::KeyMap;
use crate::tokens::{as_written, checked, generated_at, name_of, runtime};
use crate::update::key_handle;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::Type;
use syn::spanned::Spanned;

pub(super) fn alias(node: usize) -> Ident {
    format_ident!("__Child{node}")
}

/// The items that the node needs, and the expression for it.
pub(super) fn node(id: usize, graph: &Type, keys: Option<&KeyMap>) -> (TokenStream, TokenStream) {
    let span = generated_at(graph.span());
    let rt = runtime(span);
    let child = alias(id);
    let checked = checked(graph, "IsGraph", span);
    let mut items = quote!(type #child = #checked;);
    let lend = quote_spanned!(span=> |lender| (&&&lender).way().lend(lender, #rt::subgraph::Provides::part));
    let Some(KeyMap { inputs, outputs }) = keys else {
        let child = Ident::new(&child.to_string(), span);
        return (
            items,
            quote_spanned!(span=> #rt::subgraph::Child::node(&#rt::subgraph::over_same_state::<#child, __State, __Deps>(#lend, <_ as #rt::subgraph::SameState<_>>::IDENTITY), &[])),
        );
    };

    let api = crate::runtime_path::at(Span::call_site());
    let parent_state = quote!(__State);
    let child_state = quote!(<#child as #api::Definition>::State);
    let mut link = |function: &str,
                    to: &Ident,
                    parent_key: &Ident,
                    child_key: &Ident,
                    side: &str| {
        let parent_handle = key_handle(&parent_state, parent_key);
        let child_handle = key_handle(&child_state, child_key);
        let graph = as_written(graph.to_token_stream());
        let list = Ident::new(side, span);
        let message = format!(
            "`{}` is private to `{graph}`, which does not list it as an {side}\nhelp: add it to `{side}: [..]` there",
            name_of(child_key)
        );
        let is_listed =
            quote!(<#child as #api::Definition>::BLUEPRINT.#list.has(#child_handle.info.slot));
        items.extend(
            quote_spanned!(child_key.span()=> const _: () = ::core::assert!(#is_listed, #message);),
        );
        let span = generated_at(to.span());
        let rt = runtime(span);
        let function = Ident::new(function, span);
        let convert = match function == "round_trip" {
            true => quote_spanned!(span=> <_ as #rt::subgraph::TakesBack<_, _, _, _, _>>::WAY),
            false => quote_spanned!(span=> #rt::subgraph::Feeds::feed),
        };
        let parent_keys = quote_spanned!(span=> parent);
        let child_keys = quote_spanned!(span=> child);
        quote_spanned!(span=> { let (#parent_keys, #child_keys) = (#parent_handle, #child_handle); #rt::subgraph::#function(#parent_keys, #child_keys, #convert) })
    };
    let inbound: Vec<_> = inputs
        .iter()
        .map(|(to, from)| link("input", to, from, to, "input"))
        .collect();
    let outbound = outputs.iter().map(|(to, from)| {
        let was_passed_in = inputs.iter().any(|(input, _)| input == from);
        link(
            if was_passed_in {
                "round_trip"
            } else {
                "output"
            },
            to,
            to,
            from,
            "output",
        )
    });
    let outbound: Vec<_> = outbound.collect();
    let node = quote_spanned! {span=> {
        const INPUTS: &[&dyn #rt::subgraph::Inbound<__State, #child_state>] = &[#(&#inbound),*];
        const OUTPUTS: (&[&dyn #rt::subgraph::Outbound<__State, #child_state>], &[#rt::subgraph::Return]) =
            (&[#(&#outbound),*], &[#(#outbound.effect),*]);
        #rt::subgraph::Child::node(&#rt::subgraph::Child::<#child, __State, __Deps>::mapped(#lend, INPUTS, OUTPUTS.0), OUTPUTS.1)
    }};
    (items, node)
}
