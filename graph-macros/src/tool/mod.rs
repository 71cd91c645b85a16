//! `#[tool]` and `tools![..]`.
//!
//! The function stays as it is, so that it can be called. Beside it goes a type of the same name, which is
//! what `tools![..]` refers to and what one `use` brings along.

mod check;
mod expand;
mod list;
mod parse;

pub(crate) use list::list;

use crate::report::Report;
use proc_macro2::TokenStream;
use quote::quote;

pub(crate) fn attribute(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let Some(mut function) = report.take(parse::function(item.clone())) else {
        let errors = report.into_tokens();
        return quote!(#errors #item);
    };
    let tool = parse::tool(options, &mut function, &mut report);
    check::tool(&tool, &function.sig, &mut report);
    let errors = report.into_tokens();
    let code = match errors.is_empty() {
        true => expand::tool(&tool, &function),
        false => expand::stand_in(&function),
    };
    quote!(#errors #function #code)
}
