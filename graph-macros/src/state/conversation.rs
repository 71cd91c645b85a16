//! Tells tool nodes which key holds the state's conversation.

use super::expand::Setter;
use super::parse::{Reducer, State};
use crate::tokens::runtime;
use proc_macro2::{Span, TokenStream};
use quote::quote;

pub(super) fn has_messages(state: &State, setters: &[Setter]) -> Option<TokenStream> {
    let Setter {
        name: key, variant, ..
    } = setters
        .iter()
        .find(|setter| matches!(setter.reducer, Some(Reducer::Messages)))?;
    let rt = runtime(Span::call_site());
    let state = &state.name;
    let model = quote!(#rt::api::model);
    // Through `Any`, so that a key of the wrong type gets the reducer's error and no other.
    Some(quote! {
        #[automatically_derived]
        impl #rt::api::agent::HasMessages for #state {
            type Key = __keys::#key;
            #[inline]
            fn conversation(&self) -> &[#model::Message] {
                <dyn ::core::any::Any>::downcast_ref::<::std::vec::Vec<#model::Message>>(&self.#key).map_or(&[], |messages| messages)
            }
            #[inline]
            fn write(edits: ::std::vec::Vec<#model::MessageEdit>) -> __Write { __Write::#variant(edits) }
            fn edits(write: &__Write) -> &[#model::MessageEdit] { match write { __Write::#variant(edits) => edits, _ => &[] } }
        }
    })
}
