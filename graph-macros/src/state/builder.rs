//! The builder of a state's updates, and the types that keep each setter to the updates that list it.

use super::expand::Setter;
use super::parse::{Reducer, State};
use crate::tokens::{name_of, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{GenericArgument, PathArguments, Type};

pub(super) fn declaration(state: &State, builder: &Ident) -> TokenStream {
    let rt = runtime(Span::call_site());
    let State {
        visibility, name, ..
    } = state;
    let doc = format!(
        "An update to a `{name}` that may set the keys `W`. Write its type as `Update![{name}: ..]`."
    );
    quote! {
        #[doc = #doc]
        #[must_use = "an update does nothing until it is returned or applied"]
        #visibility struct #builder<W>(#rt::Writes<#name>, ::core::marker::PhantomData<fn() -> W>);
    }
}

pub(super) fn implementation(state: &State, builder: &Ident, setters: &[Setter]) -> TokenStream {
    let rt = runtime(Span::call_site());
    let name = &state.name;
    let markers = setters
        .iter()
        .map(|Setter { name, .. }| quote_spanned!(name.span()=> pub enum #name {}));
    let listings = setters.iter().map(|setter| listing(state, setter));
    let methods = setters.iter().map(method);
    quote! {
        // The markers have their keys' names, so that a type in an error reads as a list of keys.
        mod __keys { #(#markers)* }
        #(#listings)*

        impl<__Keys> #builder<__Keys> { #(#methods)* }

        #[automatically_derived]
        impl<__Keys> #rt::api::StateUpdate for #builder<__Keys> {
            type State = __Sound;
            type Keys = __Keys;
            #[inline]
            fn from_writes(writes: #rt::Writes<#name>) -> Self { Self(writes, ::core::marker::PhantomData) }
            #[inline]
            fn into_writes(self) -> #rt::Writes<#name> { self.0 }
            #[inline]
            fn writes(&self) -> &#rt::Writes<#name> { &self.0 }
        }

        impl<__Keys> #rt::Updates<#name> for #builder<__Keys> {}

        #[automatically_derived]
        impl<__Keys> ::core::clone::Clone for #builder<__Keys> {
            fn clone(&self) -> Self { Self(::core::clone::Clone::clone(&self.0), ::core::marker::PhantomData) }
        }

        #[automatically_derived]
        impl<__Keys> ::core::default::Default for #builder<__Keys> {
            fn default() -> Self { Self(::core::default::Default::default(), ::core::marker::PhantomData) }
        }

        #[automatically_derived]
        impl<__Keys> ::core::fmt::Debug for #builder<__Keys> {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { ::core::fmt::Debug::fmt(&self.0, f) }
        }
    }
}

fn lists_trait(setter: &Setter) -> Ident {
    format_ident!("Lists_{}", name_of(&setter.name), span = Span::mixed_site())
}

fn listing(state: &State, setter: &Setter) -> TokenStream {
    let rt = runtime(Span::call_site());
    let name = &state.name;
    let Setter {
        id,
        slot,
        name: marker,
        key,
        ..
    } = setter;
    let lists = lists_trait(setter);
    let ty = &key.ty;
    let overwrites = setter.reducer.is_none();
    let written = name_of(marker);
    let message =
        format!("this update cannot set `{written}`, because its type does not list that key");
    let label = format!("`{written}` is not listed");
    let note = format!(
        "add it to the return type, as in `Update![{name}: {marker}]`; for a graph's input, add it to `input: [..]`"
    );
    let (form, form_items) = form(setter);
    quote! {
        #form_items
        #[diagnostic::on_unimplemented(message = #message, label = #label, note = #note)]
        pub trait #lists<Place> {}
        #[diagnostic::do_not_recommend]
        impl<W: #rt::Has<__keys::#marker, Place>, Place> #lists<Place> for W {}
        impl<W: #lists<Place>, Place> #rt::Within<W, Place> for __keys::#marker {}
        impl #rt::KeyList for __keys::#marker {
            const WRITES: #rt::WriteSet = #rt::WriteSet::NONE.with(#slot, #overwrites);
        }
        impl<__Value> #rt::KeyAt<#id> for #name where #ty: #rt::Same<This = __Value> {
            type Marker = __keys::#marker;
            type Value = __Value;
            type Form = #form;
        }
    }
}

/// The type that says how a graph's output serializes the key, and its declaration if it needs one.
fn form(setter: &Setter) -> (TokenStream, TokenStream) {
    let rt = runtime(Span::call_site());
    let Setter { id, key, .. } = setter;
    let Some(write) = &key.serde.serialize_with else {
        return (quote!(#rt::OwnForm), quote!());
    };
    let form = format_ident!("__Form{id}");
    let ty = &key.ty;
    let items = quote! {
        pub enum #form {}
        impl #rt::Form<#ty> for #form {
            fn serialize<__S: #rt::serde::Serializer>(value: &#ty, out: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                #write(value, out)
            }
        }
    };
    (quote!(#form), items)
}

fn method(setter: &Setter) -> TokenStream {
    let Setter {
        name, key, variant, ..
    } = setter;
    let ty = &key.ty;
    let lists = lists_trait(setter);
    let update = setter.update_type();
    let into = quote!(::core::convert::Into);
    let string = quote!(::std::string::String);
    let iterable = quote!(::core::iter::IntoIterator);
    let collect = quote!(::core::iter::FromIterator);
    let rt = runtime(Span::call_site());
    let converted_items = |item: TokenStream| {
        let value = quote!(#collect::from_iter(::core::iter::Iterator::map(#iterable::into_iter(value), #into::<#item>::into)));
        (
            quote!(__Item),
            quote!(impl #rt::Items<__Item>),
            quote!(__Item: #into<#item>),
            value,
        )
    };
    // Conversions hinder inference, so only text gets them.
    let (generics, parameter, bounds, value) = match setter.reducer {
        Some(Reducer::Unreadable) => (
            quote!(),
            quote!(impl ::core::marker::Sized),
            quote!(),
            quote!(::core::unreachable!()),
        ),
        Some(Reducer::Messages) => converted_items(quote!(#rt::api::model::MessageEdit)),
        Some(Reducer::With {
            update: Some(_), ..
        }) => (quote!(), update, quote!(), quote!(value)),
        _ if is_string(ty) => (
            quote!(),
            quote!(impl #into<#string>),
            quote!(),
            quote!(#into::into(value)),
        ),
        Some(Reducer::Append | Reducer::Merge) if holds_strings(ty) => converted_items(string),
        Some(Reducer::Append | Reducer::Merge) => (
            quote!(__Item),
            quote!(impl #rt::Items<__Item>),
            quote!(#ty: #collect<__Item>),
            quote!(#collect::from_iter(value)),
        ),
        _ => (quote!(), update, quote!(), quote!(value)),
    };
    let summary = match (&key.reducer, setter.reducer) {
        (None, _) => format!("Sets `{}`.", name_of(&key.name)),
        (Some(_), None) => format!("Sets `{}`, bypassing its reducer.", name_of(&key.name)),
        (Some(_), Some(_)) => format!("Adds to `{}`, through its reducer.", name_of(&key.name)),
    };
    // Under a name of its own, the list leaves rustc nothing but the setter to point at.
    let span = name.span();
    let rt = runtime(span);
    let mut lists = lists;
    lists.set_span(span);
    let is_listed =
        quote_spanned!(span=> __Keys: #rt::Same<This = __Listed>, __Listed: #lists<__Place>);
    quote! {
        #[doc = #summary]
        #[inline]
        pub fn #name<__Listed, __Place, #generics>(mut self, value: #parameter) -> Self where #is_listed, #bounds {
            self.0.push(__Write::#variant(#value));
            self
        }
    }
}

fn last_segment(ty: &Type) -> Option<&syn::PathSegment> {
    match ty {
        Type::Path(path) => path.path.segments.last(),
        Type::Group(group) => last_segment(&group.elem),
        _ => None,
    }
}

fn is_string(ty: &Type) -> bool {
    last_segment(ty).is_some_and(|segment| segment.ident == "String" && segment.arguments.is_none())
}

fn holds_strings(ty: &Type) -> bool {
    let is_collection = |segment: &&syn::PathSegment| {
        ["Vec", "VecDeque", "HashSet", "BTreeSet"]
            .iter()
            .any(|name| segment.ident == name)
    };
    match last_segment(ty)
        .filter(is_collection)
        .map(|segment| &segment.arguments)
    {
        Some(PathArguments::AngleBracketed(generics)) => {
            matches!(generics.args.first(), Some(GenericArgument::Type(item)) if is_string(item))
        }
        _ => false,
    }
}
