//! The closures that call users' functions. Every token is placed at the user's own, so that a type
//! error points there.

use crate::graph::model::{Role, Routing};
use crate::tokens::{generated_at, runtime};
use proc_macro2::{Ident, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

/// A path's last word names the function, and a closure is best shown from its start.
pub(super) fn span_of(function: &Expr) -> Span {
    generated_at(match function {
        Expr::Path(path) => path.path.segments.last().map_or(path.span(), |last| last.ident.span()),
        other => other.span(),
    })
}

/// Calls the function with the state and context, or with a borrowed payload before them.
fn invocation(function: &Expr, payload: Option<&TokenStream>) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    match (function, payload) {
        (Expr::Closure(closure), _) => {
            let mut given = vec![quote_spanned!(span=> given.1), quote_spanned!(span=> given.2)];
            given.splice(0..0, payload.map(|_| quote_spanned!(span=> given.0)));
            given.truncate(closure.inputs.len());
            let all = payload.map_or(
                quote_spanned!(span=> ((), call.state, call.cx)),
                |payload| quote_spanned!(span=> call.peek(#payload)),
            );
            let with_types = format_ident!("closure{}", given.len(), span = span);
            quote_spanned!(span=> { let given = #all; #rt::#with_types(#(#given,)* #closure) })
        }
        (_, Some(payload)) => quote_spanned!(span=> call.keyed(#payload, #function)),
        (_, None) => quote_spanned!(span=> call.plain(#function)),
    }
}

/// The same, for a function that may be generic over its state, as `has_tool_calls` is.
fn generic_invocation(function: &Expr, payload: Option<&TokenStream>) -> TokenStream {
    if payload.is_some() || matches!(function, Expr::Closure(_)) {
        return invocation(function, payload);
    }
    quote_spanned! {span_of(function)=> {
        let function = #function;
        call.fitting(&function).prefer_state();
        call.plain(function)
    }}
}

/// `finish` turns `returned`, once any future has been awaited, into the engine's result.
fn closure(span: Span, invocation: TokenStream, finish: TokenStream) -> TokenStream {
    quote_spanned! {span=>
        &|call, out| {
            let returned = #invocation;
            (&returned).timing().then(out, returned, |returned| #finish)
        }
    }
}

fn callable(function: &Expr, payload: Option<&TokenStream>, finish: TokenStream) -> TokenStream {
    let span = span_of(function);
    let (rt, closure) = (runtime(span), closure(span, generic_invocation(function, payload), finish));
    quote_spanned!(span=> #rt::Callable::<__State, __Deps, _>::new(#closure))
}

fn unwrapped(span: Span) -> TokenStream {
    quote_spanned!(span=> (&returned).fallibility().value(returned)?)
}

/// A closure from a choice to the number of its arm. rustc checks the patterns.
fn arm_picker(routing: &Routing, span: Span) -> TokenStream {
    let (patterns, numbers) = (routing.arms.iter().map(|(pattern, _)| pattern), 0..routing.arms.len());
    let choice = Ident::new("choice", span);
    quote!(|#choice| match #choice { #(#patterns => #numbers,)* })
}

pub(super) fn node(function: &Expr, role: Role, own_choice: Option<&Routing>) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    let invocation = match role {
        Role::Plain => invocation(function, None),
        Role::Worker => quote_spanned!(span=> call.sent(#function)),
        Role::Handler => quote_spanned!(span=> call.handler(#function)),
    };
    let finish = match own_choice.map(|routing| arm_picker(routing, generated_at(routing.span))) {
        Some(picker) => quote_spanned!(span=> #rt::node_chose(returned, #picker)),
        None => quote_spanned!(span=> #rt::node_done(returned)),
    };
    let closure = closure(span, invocation, finish);
    quote_spanned!(span=> #rt::Node::<__State, __Deps>::function(#closure))
}

pub(super) fn router(routing: &Routing) -> Option<TokenStream> {
    let function = routing.router.as_ref()?;
    let span = span_of(function);
    let (rt, picker) = (runtime(span), arm_picker(routing, span));
    // Arms that name `Ok` or `Err` want the `Result` itself. Otherwise its error is the router's failure.
    let names_result = |(pattern, _): &(TokenStream, _)| matches!(pattern.clone().into_iter().next(), Some(TokenTree::Ident(first)) if first == "Ok" || first == "Err");
    let choice = if !routing.each && routing.arms.iter().any(names_result) {
        quote_spanned!(span=> returned)
    } else {
        unwrapped(span)
    };
    let pick = Ident::new(if routing.each { "each_arm" } else { "one_arm" }, span);
    Some(callable(function, None, quote_spanned!(span=> #rt::#pick(#choice, #picker))))
}

pub(super) fn sender(function: &Expr, payload_type: TokenStream) -> TokenStream {
    let span = span_of(function);
    let (rt, items) = (runtime(span), unwrapped(span));
    callable(function, None, quote_spanned!(span=> #rt::payloads(#payload_type, #items)))
}

pub(super) fn cache_key(function: &Expr, payload_type: Option<&TokenStream>) -> TokenStream {
    let span = span_of(function);
    let (rt, key) = (runtime(span), unwrapped(span));
    callable(function, payload_type, quote_spanned!(span=> #rt::cache_key(#key)))
}
