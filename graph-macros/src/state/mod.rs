//! `#[derive(State)]`.

mod builder;
mod conversation;
mod expand;
mod parse;
mod serde_options;

use crate::report::Report;
use proc_macro2::TokenStream;

pub(crate) fn derive(input: syn::DeriveInput) -> TokenStream {
    let mut report = Report::default();
    let code = parse::state(input, &mut report).map(|state| expand::state(&state));
    let mut tokens = report.into_tokens();
    tokens.extend(code);
    tokens
}
