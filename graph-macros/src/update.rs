//! `Update![State: keys]`.

use crate::tokens::{generated_at, name_of, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Token, Type};

pub(crate) struct UpdateType {
    pub state: Type,
    pub keys: Option<Vec<Ident>>,
}

impl Parse for UpdateType {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let usage = "write `Update![State: first_key, second_key]`, or `Update![State]` for every key";
        let explain = |error: syn::Error| crate::report::mistake(error.span(), error, usage);
        let state = input.parse().map_err(explain)?;
        if input.is_empty() {
            return Ok(Self { state, keys: None });
        }
        input.parse::<Token![:]>().map_err(explain)?;
        let keys = Punctuated::<Ident, Token![,]>::parse_terminated(input).map_err(explain)?;
        Ok(Self { state, keys: Some(keys.into_iter().collect()) })
    }
}

pub(crate) fn expand(update: UpdateType) -> TokenStream {
    update_type(&update.state, update.keys.as_deref())
}

pub(crate) fn update_type(state: &impl ToTokens, keys: Option<&[Ident]>) -> TokenStream {
    let rt = runtime(Span::call_site());
    let list = keys.map_or(quote!(#rt::All), |keys| {
        // Sorted, so that the same keys in another order are the same type.
        let mut keys: Vec<&Ident> = keys.iter().collect();
        keys.sort_by_key(|key| name_of(key));
        keys.dedup_by_key(|key| name_of(key));
        balanced(state, &keys)
    });
    quote!(<#state as ::graph_runtime::State>::Update<#list>)
}

fn balanced(state: &impl ToTokens, keys: &[&Ident]) -> TokenStream {
    match keys {
        [] => quote!(()),
        [key] => {
            let key = key_types(state, key);
            quote!(#key::Marker)
        }
        _ => {
            let (left, right) = keys.split_at(keys.len() / 2);
            let (left, right) = (balanced(state, left), balanced(state, right));
            quote!((#left, #right))
        }
    }
}

/// A key's handle. It is a field access, so that rustc suggests the right key for a typo.
pub(crate) fn key_handle(state: &impl ToTokens, key: &Ident) -> TokenStream {
    quote_spanned!(generated_at(key.span())=> <#state as ::graph_runtime::State>::KEYS.#key)
}

/// A path with the items `Marker` and `Value`.
pub(crate) fn key_types(state: &impl ToTokens, key: &Ident) -> TokenStream {
    let (rt, handle) = (runtime(Span::call_site()), key_handle(state, key));
    quote!(<#state as #rt::KeyAt<{ #handle.info.id }>>)
}
