//! `#[tool]` and `tools![..]`.
//!
//! The function stays as it is, so that it can be called. Beside it goes a type of the same name, which is
//! what `tools![..]` refers to and what one `use` brings along.

mod check;
mod expand;
mod list;
mod parse;

pub(crate) use list::list;

use crate::cfg;
use crate::report::Report;
use crate::tokens::runtime;
use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{FnArg, ItemFn};

pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let Some(mut function) = report.take(parse::function(item.clone())) else {
        let errors = report.into_tokens();
        return quote!(#errors #item);
    };
    if let Some(cases) = split_by_cfg(&options, &function) {
        return cases;
    }
    let tool = parse::tool(options, &mut function, &mut report);
    check::tool(&tool, &function.sig, &mut report);
    let errors = report.into_tokens();
    let code = match errors.is_empty() {
        true => expand::tool(&tool, &function),
        false => expand::stub(&function),
    };
    quote!(#errors #function #code)
}

/// The tool once for each case of the first condition on a parameter. `None` if there is none.
fn split_by_cfg(options: &TokenStream, function: &ItemFn) -> Option<TokenStream> {
    let attributes = function.sig.inputs.iter().flat_map(|input| match input {
        FnArg::Typed(input) => &input.attrs[..],
        FnArg::Receiver(_) => &[],
    });
    cfg::split(attributes, |case| {
        let rt = runtime(Span::call_site());
        let mut function = function.clone();
        let resolved = |input| match input {
            FnArg::Typed(mut input) => case
                .resolve(&mut input.attrs)
                .then_some(FnArg::Typed(input)),
            receiver => Some(receiver),
        };
        function.sig.inputs = function
            .sig
            .inputs
            .into_iter()
            .filter_map(resolved)
            .collect();
        quote!(#[#rt::api::tool(#options)] #function)
    })
}
