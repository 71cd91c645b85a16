//! `graph!`.

mod analysis;
mod ast;
mod attributes;
mod check;
mod conditions;
mod expand;
mod functions;
mod model;
mod names;
mod parse;
mod wire;

use crate::report::Report;
use proc_macro2::TokenStream;

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    if let Some(cases) = conditions::split(input.clone()) {
        return cases;
    }
    let mut report = Report::default();
    let code = parse::graph(input, &mut report).map(|syntax| {
        let mut graph = wire::connect(syntax, &mut report);
        let analysis = check::flow(&mut graph, &mut report);
        expand::graph(&graph, &analysis)
    });
    let mut tokens = report.into_tokens();
    tokens.extend(code);
    tokens
}
