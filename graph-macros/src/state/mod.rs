//! `#[derive(State)]`.

mod builder;
mod conversation;
mod expand;
mod names;
mod parse;
mod rename_rule;
mod serde_options;
mod shapes;

use crate::report::Report;
use proc_macro2::TokenStream;

pub(crate) fn derive(input: TokenStream) -> TokenStream {
    let mut report = Report::default();
    let code = report
        .take(syn::parse2(input))
        .and_then(|input| parse::state(input, &mut report))
        .map(|state| expand::state(&state));
    let mut tokens = report.into_tokens();
    tokens.extend(code);
    tokens
}
