//! One constant for each node: its body, its payload and its policy.

use super::{calls, node_constant, subgraph};
use crate::graph::ast::Body;
use crate::graph::model::{Graph, Node, Role};
use crate::tokens::{generated_at, optional, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};

pub(super) fn node(graph: &Graph, id: usize) -> TokenStream {
    let rt = runtime(Span::call_site());
    let node = &graph.nodes[id];
    let constant = node_constant(id);
    let own_choice = node
        .exits
        .routing
        .as_ref()
        .filter(|routing| routing.router.is_none());
    let (items, body) = match &node.body {
        Body::Function(function) if !node.has_error => {
            (quote!(), calls::node(function, node.role, own_choice))
        }
        Body::Subgraph { graph: child, keys } => subgraph::node(id, child, keys.as_ref()),
        _ => (quote!(), quote!(#rt::Node::PASS)),
    };
    let payload = payload_kind(graph, id).map(|kind| quote!(.taking(&#kind)));
    let policy = policy(graph, id).map(|policy| quote!(.under(&#policy)));
    let can_time_out = node.options.timeout.as_ref().map(|(span, _)| {
        let message = format!(
            "a timeout cannot stop `{}`, because it is not async\nhelp: make it an `async fn`, and move blocking work to \
             `tokio::task::spawn_blocking`",
            node.name
        );
        quote_spanned!(*span=> const _: () = ::core::assert!(#constant.can_wait(), #message);)
    });
    let ty = quote!(#rt::Node<__State, __Deps>);
    let bare = body_constant(id);
    let definition = match (&payload, &policy) {
        (None, None) => quote!(const #constant: #ty = #body;),
        _ => quote!(const #bare: #ty = #body; const #constant: #ty = #bare #payload #policy;),
    };
    quote! {
        #items
        #definition
        #can_time_out
    }
}

fn body_constant(node: usize) -> Ident {
    format_ident!("__BODY_{node}")
}

/// An expression whose type names what a worker takes.
pub(super) fn payload_type(graph: &Graph, id: usize) -> Option<TokenStream> {
    let node = &graph.nodes[id];
    match &node.body {
        _ if node.role != Role::Worker || node.has_error => None,
        Body::Function(function) => {
            let span = calls::span_of(function);
            let rt = runtime(span);
            // If the node's own call does not compile, this keeps quiet about the same mistake.
            let body = body_constant(id);
            let state = quote_spanned!(span=> #rt::Checked<{ #body.can_wait() | true }, __State>);
            Some(
                quote_spanned!(span=> #rt::payload_of::<#state, __Deps, _, _, _, _, _, _, _, _>(&#function)),
            )
        }
        Body::Subgraph { .. } => {
            let rt = runtime(Span::call_site());
            let child = subgraph::alias(id);
            Some(quote!(#rt::Probe::<<#child as #rt::api::Definition>::Input>::NEW))
        }
        Body::Pass | Body::Unusable => None,
    }
}

fn payload_kind(graph: &Graph, id: usize) -> Option<TokenStream> {
    let rt = runtime(Span::call_site());
    let node = &graph.nodes[id];
    if node.role == Role::Handler {
        return Some(quote!(#rt::Failure));
    }
    let ty = payload_type(graph, id)?;
    if let Body::Subgraph { .. } = node.body {
        return Some(quote!(#rt::Input(#ty)));
    }
    let span = generated_at(node.ident.span());
    let rt = runtime(span);
    let item = quote_spanned!(span=> #rt::Item::new(#ty, |probe| (&probe).codec()));
    Some(if node.options.retry.is_some() {
        quote_spanned!(span=> #rt::repeatable(#item, #rt::Repeatable::repeat))
    } else {
        item
    })
}

fn policy(graph: &Graph, id: usize) -> Option<TokenStream> {
    let rt = runtime(Span::call_site());
    let Node {
        options, has_error, ..
    } = &graph.nodes[id];
    if *has_error
        || (options.retry.is_none() && options.timeout.is_none() && options.cache.is_none())
    {
        return None;
    }
    let retry = optional(options.retry.as_ref().map(|fields| {
        let retry = Ident::new("retry", Span::mixed_site());
        let fields = fields
            .iter()
            .map(|(name, value)| quote!(#retry.#name = #value;));
        quote!(const { let mut #retry = #rt::Retry::DEFAULT; #(#fields)* #retry })
    }));
    let timeout = optional(options.timeout.as_ref().map(|(_, limit)| limit));
    let cache = optional(options.cache.as_ref().map(|(key, ttl)| {
        let key = calls::cache_key(key, payload_type(graph, id).as_ref());
        let ttl = optional(ttl.as_ref());
        quote!(#rt::CachePolicy { key: #key, ttl: #ttl })
    }));
    Some(quote!(#rt::Policy::<__State, __Deps> { retry: #retry, timeout: #timeout, cache: #cache }))
}
