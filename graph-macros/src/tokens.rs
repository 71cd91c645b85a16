//! Small tools for building and reading tokens.

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::ext::IdentExt;

/// Errors in code with this span point at the user's token, but lints know that the code is ours.
pub(crate) fn generated_at(span: Span) -> Span {
    Span::mixed_site().located_at(span)
}

/// The user's name, for an item or field that we declare.
pub(crate) fn generated(name: &Ident) -> Ident {
    let mut name = name.clone();
    name.set_span(generated_at(name.span()));
    name
}

/// The hidden module that generated code goes through.
pub(crate) fn runtime(span: Span) -> TokenStream {
    let path = crate::runtime_path::at(span);
    quote_spanned!(span=> #path::__private)
}

/// The path of a crate that the runtime re-exports, as the text that its derive takes for `crate`.
pub(crate) fn reexported(name: &str) -> String {
    format!("{}::{name}", crate::runtime_path::at(Span::call_site()))
}

/// `ty`, or if it does not implement the trait `check`, one error and a type that silences all others.
pub(crate) fn checked(ty: &impl ToTokens, check: &str, span: Span) -> TokenStream {
    let rt = runtime(span);
    let check = Ident::new(check, span);
    quote_spanned!(span=> #rt::Checked<{ <#ty as #rt::#check>::OK }, #ty>)
}

/// The same for `Send` and `Sync`, in turn, since most types that lack one lack both.
pub(crate) fn shareable(ty: &impl ToTokens, span: Span) -> TokenStream {
    checked(&checked(ty, "IsSync", span), "IsSend", span)
}

pub(crate) fn name_of(ident: &Ident) -> String {
    ident.unraw().to_string()
}

pub(crate) fn optional(value: Option<impl ToTokens>) -> TokenStream {
    match value {
        Some(value) => quote::quote!(::core::option::Option::Some(#value)),
        None => quote::quote!(::core::option::Option::None),
    }
}

/// For tokens that move out of the struct that `Self` meant.
pub(crate) fn replace_self(tokens: TokenStream, with: &Ident) -> TokenStream {
    let replace = |token| match token {
        TokenTree::Ident(ident) if ident == "Self" => {
            let mut name = with.clone();
            name.set_span(ident.span());
            name.into()
        }
        TokenTree::Group(group) => {
            let mut inner = Group::new(group.delimiter(), replace_self(group.stream(), with));
            inner.set_span(group.span());
            inner.into()
        }
        other => other,
    };
    tokens.into_iter().map(replace).collect()
}

/// Tokens as people write them. `to_string` puts spaces around `::`, and differs between compilers.
pub(crate) fn as_written(tokens: TokenStream) -> String {
    let mut text = String::new();
    let mut after_value = false;
    let mut glued = true;
    let mut operator = String::new();
    for token in tokens {
        let (piece, hugs_left, hugs_right, is_value) = match token {
            TokenTree::Punct(punct) => {
                operator.push(punct.as_char());
                if punct.spacing() == Spacing::Joint {
                    continue;
                }
                let piece = std::mem::take(&mut operator);
                let binds = matches!(&*piece, "::" | "." | ".." | "..=") && after_value;
                let is_prefix =
                    !after_value && matches!(&*piece, "-" | "!" | "&" | "*" | "::" | "..=" | "..");
                let hugs_left = binds || matches!(&*piece, "," | ":" | "?");
                (piece, hugs_left, binds || is_prefix, false)
            }
            TokenTree::Group(group) => {
                let inner = as_written(group.stream());
                match group.delimiter() {
                    Delimiter::Parenthesis => (format!("({inner})"), after_value, false, true),
                    Delimiter::Bracket => (format!("[{inner}]"), after_value, false, true),
                    Delimiter::Brace => (format!("{{ {inner} }}"), false, false, true),
                    Delimiter::None => (inner, false, false, true),
                }
            }
            TokenTree::Ident(word) => (word.to_string(), false, false, word != "if"),
            TokenTree::Literal(literal) => (literal.to_string(), false, false, true),
        };
        text.push_str(if glued || hugs_left { "" } else { " " });
        text.push_str(&piece);
        (glued, after_value) = (hugs_right, is_value);
    }
    text + &operator
}
