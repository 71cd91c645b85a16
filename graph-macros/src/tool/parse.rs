//! Reads a tool's function: what the model supplies, what its node lends, and what it writes.

use crate::report::{Report, mistake, unknown_word};
use crate::tokens::name_of;
use crate::update::UpdateType;
use proc_macro2::{Span, TokenStream};
use syn::parse::Parser;
use syn::spanned::Spanned;
use syn::{
    Attribute, Expr, FnArg, GenericArgument, ItemFn, LitStr, Meta, Pat, PathArguments, ReturnType,
    Type,
};

pub(super) struct Tool {
    pub name: LitStr,
    /// The values of the doc attributes.
    pub docs: Vec<Expr>,
    pub parameters: Vec<Parameter>,
    pub update: Option<UpdateType>,
}

pub(super) enum Parameter {
    Argument(Box<Argument>),
    /// `&ToolCall`.
    Call,
    /// A reference to this type, which rustc will find to be the state or the context.
    Lent(Box<Type>),
}

/// A parameter that the model supplies.
pub(super) struct Argument {
    pub pattern: Pat,
    /// Its doc comments, and what it tells serde and schemars.
    pub attributes: Vec<Attribute>,
    /// The type that it is read as.
    pub owned: Type,
    pub passing: Passing,
}

pub(super) enum Passing {
    ByValue,
    Borrowed,
    BorrowedInOption,
}

impl Argument {
    /// What the model calls it. An underscore in front only says that the function ignores it.
    pub fn name(&self) -> Option<String> {
        let Pat::Ident(pattern) = &self.pattern else {
            return None;
        };
        Some(name_of(&pattern.ident).trim_start_matches('_').into())
    }

    /// Whether an attribute of this name, such as `serde`, has this option.
    pub fn has_option(&self, attribute_name: &str, option: &str) -> bool {
        let lists = self
            .attributes
            .iter()
            .filter_map(|attribute| attribute.meta.require_list().ok());
        let mut tokens = lists
            .filter(|list| list.path.is_ident(attribute_name))
            .flat_map(|list| list.tokens.clone());
        tokens.any(|token| token.to_string() == option)
    }
}

pub(super) fn function(item: TokenStream) -> syn::Result<ItemFn> {
    let help = "for a tool that is a value, implement the trait `Tool`";
    syn::parse2(item).map_err(|_| mistake(Span::call_site(), "`#[tool]` goes on a function", help))
}

/// Takes from `function` the attributes that Rust does not allow on parameters.
pub(super) fn tool(options: TokenStream, function: &mut ItemFn, report: &mut Report) -> Tool {
    let ident = &function.sig.ident;
    let name = report.take(given_name(options)).flatten();
    let name = name.unwrap_or_else(|| LitStr::new(&name_of(ident), ident.span()));
    let doc = |attribute: &Attribute| match &attribute.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(doc.value.clone()),
        _ => None,
    };
    let update = match &function.sig.output {
        ReturnType::Type(_, returned) => update_in(returned),
        ReturnType::Default => None,
    };
    let parameters = function
        .sig
        .inputs
        .iter_mut()
        .filter_map(parameter)
        .collect();
    Tool {
        name,
        docs: function.attrs.iter().filter_map(doc).collect(),
        parameters,
        update,
    }
}

fn given_name(options: TokenStream) -> syn::Result<Option<LitStr>> {
    let mut name = None;
    let parser = syn::meta::parser(|option| {
        let word = option.path.require_ident()?;
        match &*word.to_string() {
            "name" => name = Some(option.value()?.parse()?),
            "description" => {
                let help = "write a doc comment (`///`) on the function";
                return Err(mistake(
                    word.span(),
                    "a tool's description is its doc comment",
                    help,
                ));
            }
            other => return Err(unknown_word(word.span(), "option", other, &["name"])),
        }
        Ok(())
    });
    parser.parse2(options).map(|()| name)
}

fn parameter(input: &mut FnArg) -> Option<Parameter> {
    let FnArg::Typed(input) = input else {
        return None;
    };
    let is_ours = |attribute: &mut Attribute| {
        ["doc", "serde", "schemars"]
            .iter()
            .any(|name| attribute.path().is_ident(name))
    };
    let attributes = input.attrs.extract_if(.., is_ours).collect();
    let ty = ungrouped(&input.ty);
    let optional = match type_arguments(ty)[..] {
        [inner] if is_named(ty, "Option") => owned_form(inner),
        _ => None,
    };
    let (owned, passing) = match (owned_form(ty), optional, ty) {
        (Some(owned), _, _) => (owned, Passing::Borrowed),
        (_, Some(owned), _) => (
            syn::parse_quote_spanned!(ty.span()=> ::core::option::Option<#owned>),
            Passing::BorrowedInOption,
        ),
        (_, _, Type::Reference(lent)) if lent.mutability.is_none() => {
            return Some(if is_named(&lent.elem, "ToolCall") {
                Parameter::Call
            } else {
                Parameter::Lent(lent.elem.clone())
            });
        }
        _ => (ty.clone(), Passing::ByValue),
    };
    Some(Parameter::Argument(Box::new(Argument {
        pattern: (*input.pat).clone(),
        attributes,
        owned,
        passing,
    })))
}

/// `String` for `&str`, and `Vec<T>` for `&[T]`.
fn owned_form(ty: &Type) -> Option<Type> {
    let Type::Reference(reference) = ungrouped(ty) else {
        return None;
    };
    match ungrouped(&reference.elem) {
        _ if reference.mutability.is_some() => None,
        Type::Slice(slice) => {
            let item = &slice.elem;
            Some(syn::parse_quote_spanned!(ty.span()=> ::std::vec::Vec<#item>))
        }
        text => is_named(text, "str")
            .then(|| syn::parse_quote_spanned!(ty.span()=> ::std::string::String)),
    }
}

fn update_in(ty: &Type) -> Option<UpdateType> {
    match ungrouped(ty) {
        Type::Macro(call) if call.mac.path.segments.last()?.ident == "Update" => {
            call.mac.parse_body().ok()
        }
        Type::Tuple(pair) => pair.elems.iter().find_map(update_in),
        other => type_arguments(other).into_iter().find_map(update_in),
    }
}

fn ungrouped(ty: &Type) -> &Type {
    match ty {
        Type::Group(group) => ungrouped(&group.elem),
        Type::Paren(group) => ungrouped(&group.elem),
        _ => ty,
    }
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    let Type::Path(path) = ungrouped(ty) else {
        return None;
    };
    path.path.segments.last()
}

pub(super) fn is_named(ty: &Type, name: &str) -> bool {
    last_segment(ty).is_some_and(|segment| segment.ident == name)
}

pub(super) fn type_arguments(ty: &Type) -> Vec<&Type> {
    let Some(PathArguments::AngleBracketed(generics)) =
        last_segment(ty).map(|segment| &segment.arguments)
    else {
        return Vec::new();
    };
    let types = generics.args.iter().filter_map(|argument| match argument {
        GenericArgument::Type(ty) => Some(ty),
        _ => None,
    });
    types.collect()
}
