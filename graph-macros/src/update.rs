//! `Update![State: keys]`.

use crate::tokens::{generated_at, name_of, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Token, Type};

/// The most keys for which the runtime has an alias in `lists`.
const LONGEST_ALIAS: usize = 16;

pub(crate) struct UpdateType {
    pub state: Type,
    pub keys: Option<Vec<Ident>>,
}

impl Parse for UpdateType {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let usage =
            "write `Update![State: first_key, second_key]`, or `Update![State]` for every key";
        let explain = |error: syn::Error| crate::report::mistake(error.span(), error, usage);
        let state = input.parse().map_err(explain)?;
        if input.is_empty() {
            return Ok(Self { state, keys: None });
        }
        input.parse::<Token![:]>().map_err(explain)?;
        let keys = Punctuated::<Ident, Token![,]>::parse_terminated(input).map_err(explain)?;
        Ok(Self {
            state,
            keys: Some(keys.into_iter().collect()),
        })
    }
}

pub(crate) fn expand(input: TokenStream) -> TokenStream {
    match syn::parse2::<UpdateType>(input) {
        Ok(update) => update_type(&update.state, update.keys.as_deref()),
        // A bare error would stand for `()`, and the function's body would then not fit it.
        Err(error) => {
            let rt = runtime(Span::call_site());
            let error = error.into_compile_error();
            quote!(#rt::Checked<{ #error }, ()>)
        }
    }
}

pub(crate) fn update_type(state: &impl ToTokens, keys: Option<&[Ident]>) -> TokenStream {
    let rt = runtime(Span::call_site());
    let Some(keys) = keys else {
        return quote!(<#state as #rt::api::State>::Update<#rt::All>);
    };
    // Sorted, so that the same keys in another order are the same type.
    let mut keys: Vec<&Ident> = keys.iter().collect();
    keys.sort_by_key(|key| name_of(key));
    keys.dedup_by_key(|key| name_of(key));
    let list = balanced(state, &keys);
    quote!(#rt::UpdateOf<#state, #list>)
}

fn balanced(state: &impl ToTokens, keys: &[&Ident]) -> TokenStream {
    match keys {
        [] => quote!(()),
        _ if keys.len() <= LONGEST_ALIAS => {
            let rt = runtime(Span::call_site());
            let list = format_ident!("Keys{}", keys.len());
            let handles = keys.iter().map(|key| key_handle(state, key));
            quote!(#rt::lists::#list<#state, #({ #handles.info.id }),*>)
        }
        _ => {
            let (left, right) = keys.split_at(keys.len() / 2);
            let left = balanced(state, left);
            let right = balanced(state, right);
            quote!((#left, #right))
        }
    }
}

/// A key's handle. It is a field access, so that rustc suggests the right key for a typo.
pub(crate) fn key_handle(state: &impl ToTokens, key: &Ident) -> TokenStream {
    let span = generated_at(key.span());
    let rt = runtime(span);
    quote_spanned!(span=> <#state as #rt::api::State>::KEYS.#key)
}

/// A path with the items `Marker` and `Value`.
pub(crate) fn key_types(state: &impl ToTokens, key: &Ident) -> TokenStream {
    let rt = runtime(Span::call_site());
    let handle = key_handle(state, key);
    quote!(<#state as #rt::KeyAt<{ #handle.info.id }>>)
}
