//! `#[cfg]` and `#[cfg_attr]` on a graph and on its statements.

use super::parse::statements;
use crate::cfg::{self, Case};
use crate::tokens::runtime;
use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::quote;
use syn::Attribute;
use syn::parse::{ParseStream, Parser};

/// The header or a statement: its attributes, and the rest.
type Part = (Vec<Attribute>, TokenStream);

/// The graph once for each case of its first condition. `None` if it has none.
pub(super) fn split(input: TokenStream) -> Option<TokenStream> {
    let mut tokens: Vec<TokenTree> = input.into_iter().collect();
    let Some(TokenTree::Group(body)) = tokens.pop() else {
        return None;
    };
    let header = part(tokens.into_iter().collect());
    let statements: Vec<Part> = statements(body.stream()).into_iter().map(part).collect();
    let attributes = [&header]
        .into_iter()
        .chain(&statements)
        .flat_map(|(attributes, _)| attributes);
    cfg::split(attributes, |case| {
        let Some(header) = resolved(&header, case) else {
            return quote!(
                const _: () = ();
            );
        };
        let kept = statements
            .iter()
            .filter_map(|statement| resolved(statement, case));
        let mut kept = Group::new(Delimiter::Brace, kept.collect());
        kept.set_span(body.span());
        let rt = runtime(Span::call_site());
        quote!(#rt::api::graph! { #header #kept })
    })
}

fn part(tokens: TokenStream) -> Part {
    let read = |input: ParseStream| Ok((input.call(Attribute::parse_outer)?, input.parse()?));
    read.parse2(tokens.clone()).unwrap_or((Vec::new(), tokens))
}

fn resolved((attributes, rest): &Part, case: &Case) -> Option<TokenStream> {
    let mut attributes = attributes.clone();
    case.resolve(&mut attributes)
        .then(|| quote!(#(#attributes)* #rest))
}
