//! Gathers a macro's errors, so that all of them are shown.

use proc_macro2::{Span, TokenStream};
use std::fmt::Display;

const HELP: &str = "\nhelp: ";

#[derive(Default)]
pub(crate) struct Report(Vec<syn::Error>);

impl Report {
    pub(crate) fn add(&mut self, span: Span, problem: impl Display, help: impl Display) {
        self.0.push(mistake(span, problem, help));
    }

    pub(crate) fn take<T>(&mut self, result: syn::Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push(error)).ok()
    }

    pub(crate) fn into_tokens(self) -> TokenStream {
        self.0
            .into_iter()
            .map(syn::Error::into_compile_error)
            .collect()
    }
}

pub(crate) fn mistake(span: Span, problem: impl Display, help: impl Display) -> syn::Error {
    syn::Error::new(span, format!("{problem}{HELP}{help}"))
}

/// Adds `help` to an error of syn's, and leaves one of ours as it is.
pub(crate) fn explained(error: syn::Error, help: impl Display) -> syn::Error {
    if error.to_string().contains(HELP) {
        error
    } else {
        mistake(error.span(), error, help)
    }
}

/// Reads each option in an attribute. `example` shows the attribute written right.
pub(crate) fn options(
    attribute: &syn::Attribute,
    example: &str,
    read: impl FnMut(syn::meta::ParseNestedMeta) -> syn::Result<()>,
) -> syn::Result<()> {
    attribute
        .parse_nested_meta(read)
        .map_err(|error| explained(error, format!("write it as in `#[{example}]`")))
}

/// The known word that `word` is most likely a slip for.
#[cfg(feature = "suggestions")]
pub(crate) fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let distance =
        |other: &str| strsim::damerau_levenshtein(&word.to_lowercase(), &other.to_lowercase());
    let near = known.into_iter().map(|other| (distance(other), other));
    let tolerated = (word.chars().count() / 3).max(usize::from(word.chars().count() > 1));
    near.filter(|(distance, _)| *distance <= tolerated)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}

/// With no measure of likeness, only the word itself is close.
#[cfg(not(feature = "suggestions"))]
pub(crate) fn closest<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    known.into_iter().find(|other| *other == word)
}

/// An error for a word that is not one of `known`.
pub(crate) fn unknown_word(span: Span, kind: &str, word: &str, known: &[&str]) -> syn::Error {
    let help = match closest(word, known.iter().copied()) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("use {}", listed(known, "or")),
    };
    mistake(span, format!("unknown {kind} `{word}`"), help)
}

/// "`a`, `b` and `c`"
pub(crate) fn listed(words: &[impl Display], last: &str) -> String {
    match words {
        [] => String::new(),
        [word] => format!("`{word}`"),
        [most @ .., word] => {
            let most: Vec<String> = most.iter().map(|word| format!("`{word}`")).collect();
            format!("{} {last} `{word}`", most.join(", "))
        }
    }
}
