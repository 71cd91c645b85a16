//! The mistakes in a tool that show without types.

use super::parse::{Argument, Parameter, Tool, is_named, type_arguments};
use crate::report::Report;
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use std::collections::HashSet;
use syn::spanned::Spanned;
use syn::{GenericParam, Signature, Type};

pub(super) fn tool(tool: &Tool, signature: &Signature, report: &mut Report) {
    let name = tool.name.value();
    if !(1..=64).contains(&name.len())
        || name.contains(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-')
    {
        let help = "providers allow 1 to 64 ASCII letters, digits, `_` and `-`; give one in `#[tool(name = \"..\")]`";
        report.add(
            tool.name.span(),
            format!("a tool cannot be named {name:?}"),
            help,
        );
    }
    if let Some(receiver) = signature.receiver() {
        let help = "make it a free function that takes `cx: &Context<Deps>`, or implement the trait `Tool`";
        report.add(receiver.self_token.span, "a tool cannot take `self`", help);
    }
    if let Some(generic) = signature
        .generics
        .params
        .iter()
        .find(|param| !matches!(param, GenericParam::Lifetime(_)))
    {
        report.add(
            generic.span(),
            "a tool cannot be generic",
            "its schema comes from its types, so name them",
        );
    }
    let mut names = HashSet::new();
    for parameter in &tool.parameters {
        let Parameter::Argument(argument) = parameter else {
            continue;
        };
        let span = argument.pattern.span();
        match argument.name() {
            None => report.add(
                span,
                "the model needs a name for this argument",
                "write `name: Type`",
            ),
            Some(name) if !names.insert(name.clone()) => {
                report.add(
                    span,
                    format!("two arguments are named `{name}`"),
                    "the model does not see a leading `_`",
                );
            }
            Some(_) => {}
        }
        argument_type(argument, report);
    }
}

/// A user's own `Context` may well be an argument, so the parameter's name counts too.
fn is_context(argument: &Argument) -> bool {
    let has_deps = !type_arguments(&argument.owned).is_empty();
    is_named(&argument.owned, "Context")
        && (has_deps || argument.name().is_some_and(|name| name == "cx"))
}

fn argument_type(argument: &Argument, report: &mut Report) {
    let owned = &argument.owned;
    let (problem, help) = match owned {
        Type::Reference(_) => (
            "a tool cannot take `&mut`",
            "to change the state, return `(result, Update![State: key])`; take an argument by value",
        ),
        Type::ImplTrait(_) => (
            "a tool cannot be generic",
            "its schema comes from its types, so name them",
        ),
        _ if is_context(argument) => ("a tool borrows its context", "write `cx: &Context<Deps>`"),
        _ if borrows(owned.to_token_stream()) => (
            "this argument cannot be borrowed from the model's call",
            "use an owned type; only `&str` and `&[T]`, alone or in an `Option`, may be borrowed",
        ),
        _ => return,
    };
    report.add(owned.span(), problem, help);
}

fn borrows(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Punct(punct) => punct.as_char() == '&',
        TokenTree::Group(group) => borrows(group.stream()),
        _ => false,
    })
}
