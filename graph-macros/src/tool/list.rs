//! `tools![function, ..value]`.

use crate::report::Report;
use crate::tokens::{as_written, generated_at, runtime};
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprRange, RangeLimits, Token};

pub(crate) fn list(input: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let entry =
        |input: ParseStream| Ok((input.call(Attribute::parse_outer)?, input.parse::<Expr>()?));
    let entries = (|input: ParseStream| input.parse_terminated(entry, Token![,])).parse2(input);
    let mut additions = TokenStream::new();
    for (attributes, entry) in report.take(entries).unwrap_or_default() {
        // Each is a statement, which `#[cfg]` can leave out.
        additions.extend(
            addition(&entry, &mut report).map(|addition| quote!(#(#attributes)* #addition)),
        );
    }
    let errors = report.into_tokens();
    let rt = runtime(Span::mixed_site());
    quote_spanned! {Span::mixed_site()=> {
        #errors
        let __tools = #rt::api::agent::Tools::default();
        #additions
        __tools
    }}
}

fn addition(entry: &Expr, report: &mut Report) -> Option<TokenStream> {
    let span = generated_at(entry.span());
    match entry {
        Expr::Group(group) => addition(&group.expr, report),
        Expr::Path(function) => {
            let rt = runtime(span);
            Some(
                quote_spanned!(span=> let __tools = <#function as #rt::tool::ToolFunction<_, _, _>>::add_to(__tools);),
            )
        }
        Expr::Range(ExprRange {
            start: None,
            limits: RangeLimits::HalfOpen(_),
            end: Some(value),
            ..
        }) => Some(quote_spanned!(span=> let __tools = __tools.and(#value);)),
        _ => {
            let help = format!(
                "a `Tool`, or a collection of them, goes after two dots: `..{}`",
                as_written(entry.to_token_stream())
            );
            report.add(
                entry.span(),
                "this is not the name of a `#[tool]` function",
                help,
            );
            None
        }
    }
}
