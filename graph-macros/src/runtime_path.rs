//! The path by which the crate that is being compiled knows `graph-runtime`.

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use std::cell::RefCell;

thread_local! {
    /// The dependency's name, or `None` if the manifest does not list it or is not read.
    static NAME: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Each macro calls this first, since an editor expands the macros of many crates in one process.
pub(crate) fn look_up() {
    NAME.set(name_in_manifest());
}

#[cfg(feature = "renamed")]
fn name_in_manifest() -> Option<String> {
    use proc_macro_crate::{FoundCrate, crate_name};

    match crate_name("graph-runtime").ok()? {
        FoundCrate::Name(name) => Some(name),
        FoundCrate::Itself => Some("graph_runtime".into()),
    }
}

#[cfg(not(feature = "renamed"))]
fn name_in_manifest() -> Option<String> {
    None
}

/// A crate that gets the macros by a re-export has `graph_runtime` in scope through the prelude.
pub(crate) fn at(span: Span) -> TokenStream {
    NAME.with_borrow(|name| match name {
        Some(name) => {
            let name = Ident::new(name, span);
            quote_spanned!(span=> ::#name)
        }
        None => quote_spanned!(span=> graph_runtime),
    })
}
