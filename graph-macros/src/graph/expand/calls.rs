//! The closures that call users' functions. Every token is placed at the user's own, so that a type
//! error points there.

use crate::graph::ast::Arm;
use crate::graph::model::{Role, Routing};
use crate::tokens::{generated_at, runtime};
use proc_macro2::{Delimiter, Group, Ident, Literal, Span, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

/// A path's last word names the function, and a closure is best shown from its start.
fn own_span(function: &Expr) -> Span {
    match function {
        Expr::Path(path) => path
            .path
            .segments
            .last()
            .map_or(path.span(), |last| last.ident.span()),
        other => other.span(),
    }
}

pub(super) fn span_of(function: &Expr) -> Span {
    generated_at(own_span(function))
}

/// Calls the function with the state and context, or with a borrowed payload before them.
fn invocation(function: &Expr, payload: Option<&TokenStream>) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    match (function, payload) {
        (Expr::Closure(closure), _) => {
            let mut given = vec![
                quote_spanned!(span=> given.1),
                quote_spanned!(span=> given.2),
            ];
            given.splice(0..0, payload.map(|_| quote_spanned!(span=> given.0)));
            given.truncate(closure.inputs.len());
            let all = payload.map_or(
                quote_spanned!(span=> ((), call.state, call.cx)),
                |payload| quote_spanned!(span=> call.peek(#payload)),
            );
            let with_types = format_ident!("closure{}", given.len(), span = span);
            quote_spanned!(span=> { let given = #all; #rt::#with_types(#(#given,)* #closure) })
        }
        (_, Some(payload)) => with_first(
            function,
            quote_spanned!(span=> #rt::BorrowedPayload::from_payload(call.peek(#payload).0)),
        ),
        (_, None) => plain(function, &Ident::new("call", span)),
    }
}

/// The same, for a function that may be generic over its state, as `has_tool_calls` is.
fn generic_invocation(function: &Expr, payload: Option<&TokenStream>) -> TokenStream {
    if payload.is_some() || matches!(function, Expr::Closure(_)) {
        return invocation(function, payload);
    }
    // rustc reports a bound that the function misses once for each span, so these tokens have the user's own.
    let span = own_span(function);
    let given = Ident::new("call", generated_at(span));
    let call = Ident::new("__call", span);
    let invocation = plain(&Ident::new("__function", span), &call);
    quote_spanned! {span=> {
        let __function = #function;
        let #call = #given;
        #call.fitting(&__function).prefer_state();
        #invocation
    }}
}

fn plain(function: &impl ToTokens, call: &Ident) -> TokenStream {
    let span = call.span();
    let rt = runtime(call.span());
    let param = quote_spanned!(span=> #rt::Param::pick(#call.state, #call.cx));
    quote_spanned!(span=> #rt::Function::call(#function, #param, #param))
}

fn with_first(function: &Expr, first: TokenStream) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    let param = quote_spanned!(span=> #rt::Param::pick(state, cx));
    quote_spanned! {span=> {
        let state = call.state;
        let cx = call.cx;
        #rt::Receiver::call(#function, #first, #param, #param)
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
    let rt = runtime(span);
    let closure = closure(span, generic_invocation(function, payload), finish);
    quote_spanned!(span=> #rt::Callable::<__State, __Deps, _>::new(#closure))
}

fn unwrapped(span: Span) -> TokenStream {
    let rt = runtime(span);
    quote_spanned!(span=> (&returned).fallibility().result(returned).map_err(#rt::IsError::into_error)?)
}

/// The number of the arm that `choice` picks. rustc checks the patterns, and finds each token where the
/// user's own is, so that it suggests a missing arm in the right place.
fn picked_arm(routing: &Routing, choice: TokenStream) -> TokenStream {
    let arms = routing
        .arms
        .iter()
        .enumerate()
        .map(|(number, Arm { pattern, end, .. })| {
            let mut number = Literal::usize_suffixed(number);
            number.set_span(*end);
            quote_spanned!(*end=> #pattern => #number)
        });
    let span = generated_at(routing.span);
    // A `String` cannot be matched with literals until it is borrowed.
    let is_text = |arm: &Arm<_>| {
        let first = arm.pattern.clone().into_iter().next();
        first.is_some_and(|first| syn::parse2::<syn::LitStr>(first.into()).is_ok())
    };
    let choice = match routing.arms.iter().any(is_text) {
        true => {
            let rt = runtime(span);
            quote_spanned!(span=> #rt::IsText::as_text(&#choice))
        }
        false => choice,
    };
    let mut arms = Group::new(Delimiter::Brace, quote_spanned!(span=> #(#arms),*));
    arms.set_span(generated_at(routing.braces));
    quote_spanned!(span=> match #choice #arms)
}

pub(super) fn node(function: &Expr, role: Role, own_choice: Option<&Routing>) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    let value = unwrapped(span);
    let invocation = match role {
        Role::Plain => invocation(function, None),
        Role::Worker => with_first(function, quote_spanned!(span=> #rt::Sendable::take(call))),
        Role::Handler => with_first(
            function,
            quote_spanned!(span=> #rt::ErrorParam::from_error(call.peek(#rt::Probe::NEW).0)),
        ),
    };
    let writes = quote_spanned!(span=> #rt::NodeOutput::<__State, _, _>::into_writes);
    let finish = match own_choice {
        Some(routing) => {
            let arm = picked_arm(routing, quote_spanned!(generated_at(routing.span)=> choice));
            quote_spanned! {span=> {
                let (update, choice) = #rt::Choosing::split(#value);
                #rt::node_chose(#writes(update), #arm)
            }}
        }
        None => quote_spanned!(span=> #rt::node_done(#writes(#value))),
    };
    let closure = closure(span, invocation, finish);
    quote_spanned!(span=> #rt::Node::<__State, __Deps>::function(#closure))
}

pub(super) fn router(routing: &Routing) -> Option<TokenStream> {
    let function = routing.router.as_ref()?;
    let span = span_of(function);
    let rt = runtime(span);
    let arm = picked_arm(routing, quote_spanned!(span=> choice));
    // Arms that name `Ok` or `Err` want the `Result` itself. Otherwise its error is the router's failure.
    let names_result = |arm: &Arm<_>| matches!(arm.pattern.clone().into_iter().next(), Some(TokenTree::Ident(first)) if first == "Ok" || first == "Err");
    let choice = if !routing.each && routing.arms.iter().any(names_result) {
        quote_spanned!(span=> returned)
    } else {
        unwrapped(span)
    };
    let finish = match routing.each {
        true => quote_spanned!(span=> #rt::each_arm(#rt::Several::map_all(#choice, |choice| #arm))),
        false => quote_spanned!(span=> { let choice = #choice; #rt::one_arm(#arm) }),
    };
    Some(callable(function, None, finish))
}

pub(super) fn sender(function: &Expr, payload_type: TokenStream) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    let items = unwrapped(span);
    let boxed =
        quote_spanned!(span=> |item| #rt::payload(#payload_type, item, #rt::SentAs::into_payload));
    callable(
        function,
        None,
        quote_spanned!(span=> #rt::payloads(#rt::Several::map_all(#items, #boxed))),
    )
}

pub(super) fn cache_key(function: &Expr, payload_type: Option<&TokenStream>) -> TokenStream {
    let span = span_of(function);
    let rt = runtime(span);
    let key = unwrapped(span);
    callable(
        function,
        payload_type,
        quote_spanned!(span=> #rt::IsCacheKey::into_key(#key)),
    )
}
