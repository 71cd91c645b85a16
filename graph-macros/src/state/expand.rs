//! The `State` impl: a handle for each setter, and the schema that lists them.

use super::builder;
use super::names::Names;
use super::parse::{Key, Reducer, State};
use crate::tokens::{checked, generated, generated_at, name_of, optional, runtime, shareable};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;

/// One way to write a key: through its reducer, or over its value.
pub(super) struct Setter<'a> {
    pub id: usize,
    pub slot: usize,
    pub name: Ident,
    pub variant: Ident,
    /// The variant of the key's overwriting setter.
    overwrite: Ident,
    pub key: &'a Key,
    pub reducer: Option<&'a Reducer>,
}

impl Setter<'_> {
    /// The type that a write holds.
    pub fn update_type(&self) -> TokenStream {
        self.other_update_type()
            .unwrap_or_else(|| self.key.ty.to_token_stream())
    }

    fn other_update_type(&self) -> Option<TokenStream> {
        let rt = runtime(Span::call_site());
        match self.reducer? {
            Reducer::Messages => Some(quote!(::std::vec::Vec<#rt::api::model::MessageEdit>)),
            Reducer::With { update, .. } => update.clone(),
            _ => None,
        }
    }
}

fn setters(state: &State) -> Vec<Setter<'_>> {
    let variant = |id: usize| format_ident!("Setter{id}");
    let mut setters = Vec::new();
    for (slot, key) in state.keys.iter().enumerate() {
        let id = setters.len();
        let reducer = key.reducer.as_ref();
        let name = generated(&key.name);
        let overwrite = variant(id + usize::from(reducer.is_some()));
        setters.push(Setter {
            id,
            slot,
            name,
            variant: variant(id),
            overwrite: overwrite.clone(),
            key,
            reducer,
        });
        if reducer.is_some() {
            let name = format_ident!("replace_{}", key.name, span = generated_at(key.name.span()));
            setters.push(Setter {
                id: id + 1,
                slot,
                name,
                variant: overwrite.clone(),
                overwrite,
                key,
                reducer: None,
            });
        }
    }
    setters
}

pub(super) fn state(state: &State) -> TokenStream {
    let rt = runtime(Span::call_site());
    let name = &state.name;
    let setters = setters(state);
    let builder = format_ident!("{}Update", name, span = Span::call_site());
    let keys = format_ident!("KeysOf{}", name, span = Span::call_site());
    let declaration = builder::declaration(state, &builder);
    let implementation = builder::implementation(state, &builder, &setters);
    let has_messages = super::conversation::has_messages(state, &setters);

    let names: Vec<_> = setters.iter().map(|setter| &setter.name).collect();
    let variants: Vec<_> = setters.iter().map(|setter| &setter.variant).collect();
    let update_types = setters.iter().map(Setter::update_type);
    let shapes = super::shapes::shapes(state, &setters);
    let seed = optional(seed(state));
    let ids = 0..setters.len();
    let key_types = setters.iter().map(|setter| {
        let ty = &setter.key.ty;
        let update = setter.update_type();
        let kind = if setter.reducer.is_some() {
            quote!(Reduces)
        } else {
            quote!(Overwrites)
        };
        quote!(#rt::api::state::Key<#name, __IfSound<#ty>, __IfSound<#update>, #rt::#kind>)
    });
    let handles = setters.iter().map(handle);
    let overwriting = setters
        .iter()
        .filter(|setter| setter.reducer.is_none())
        .map(|setter| &setter.name);

    let state_name = name_of(name);
    let version = state
        .version
        .as_ref()
        .map_or(quote!(0), ToTokens::to_token_stream);
    let [validate, migrate] =
        [&state.validate, &state.migrate].map(|function| optional(function.as_ref().map(hook)));
    let storable_keys = setters.iter().filter_map(storable_key);
    let span = generated_at(name.span());
    let sound = checked(&shareable(name, span), "IsCloneAndDefault", span);
    let cloned_keys = state.keys.iter().map(|Key { ty, .. }| {
        let span = generated_at(ty.span());
        let rt = runtime(span);
        quote_spanned!(span=> <#ty as #rt::IsCloneKey>::OK)
    });
    let sound = quote!(#rt::Checked<{ true #(& #cloned_keys)* }, #sound>);
    // Once the check has failed, this bound is taken to prove whatever the struct lacks.
    let assumed = quote!(__Sound: ::core::clone::Clone + ::core::default::Default + ::core::marker::Send + ::core::marker::Sync);

    quote! {
        #declaration

        const _: () = {
            use #rt::{WithDebug as _, WithSerde as _, WithoutDebug as _, WithoutSerde as _};

            type __Sound = #sound;
            type __IfSound<T> = <__Sound as #rt::Then<T>>::Type;

            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #rt::api::state::Data for #name where #assumed {}

            // `for<'a>` makes a bound that fails leave the impl out, where it would otherwise be an error.
            #[automatically_derived]
            impl #rt::IsStorable for #name where #(#storable_keys,)* {}

            #[derive(::core::clone::Clone)]
            pub enum __Write { #(#variants(__IfSound<#update_types>),)* }

            pub struct #keys { #(pub #names: #key_types,)* }

            #[automatically_derived]
            #[diagnostic::do_not_recommend]
            impl #rt::api::State for #name where #assumed {
                type Update<__Keys> = #builder<__Keys>;
                type Keys = #keys;
                type Write = __Write;

                const IS_SOUND: bool = <__Sound as #rt::IsSend>::OK;

                const KEYS: &'static #keys = &#keys { #(#names: #handles,)* };

                const SCHEMA: &'static #rt::Schema<Self> = &#rt::Schema {
                    name: #state_name,
                    setters: &[#(&<Self as #rt::api::State>::KEYS.#names,)*],
                    keys: &[#(<Self as #rt::api::State>::KEYS.#overwriting.info,)*],
                    validate: #validate,
                    version: #version,
                    migrate: #migrate,
                    seed: #seed,
                    shapes: &#rt::if_served!(#shapes),
                };

                #[inline]
                fn apply_write(
                    writer: &mut #rt::Writer<'_, Self>,
                    write: __Write,
                ) -> ::core::result::Result<(), #rt::api::state::StateError> {
                    match write {
                        #(__Write::#variants(update) => <Self as #rt::api::State>::KEYS.#names.apply(writer, update),)*
                    }
                }

                #[inline]
                fn setter_id(write: &__Write) -> usize {
                    match *write { #(__Write::#variants(_) => #ids,)* }
                }
            }

            #implementation
            #has_messages
        };
    }
}

/// The function that makes a run's first state, if `#[serde(default = "..")]` has a say in it.
fn seed(state: &State) -> Option<TokenStream> {
    let call = |function: &TokenStream| quote_spanned!(function.span()=> #function());
    let set = |key: &Key| {
        let field = generated(&key.name);
        let value = call(key.serde.default.as_ref()?);
        Some(quote!(__state.#field = #value;))
    };
    let keys: TokenStream = state.keys.iter().filter_map(set).collect();
    let name = &state.name;
    let whole = state.serde.default.as_ref().map(call);
    let whole = whole
        .or_else(|| (!keys.is_empty()).then(|| quote!(::core::default::Default::default())))?;
    Some(quote!(|| { let mut __state: #name = #whole; #keys __state }))
}

fn hook(function: &syn::Expr) -> TokenStream {
    let span = generated_at(function.span());
    let rt = runtime(span);
    match function {
        // A closure needs its parameter's type before its body is checked.
        syn::Expr::Closure(_) => {
            quote_spanned!(span=> |given| #rt::closure1(given, #function).map_err(#rt::IsError::into_error))
        }
        _ => quote_spanned!(span=> |given| #rt::Hook::run(#function, given)),
    }
}

/// The bound on what a checkpoint holds of a setter's writes, unless the user says how to store them.
fn storable_key(setter: &Setter) -> Option<TokenStream> {
    let serde = &setter.key.serde;
    let own = || (!serde.is_custom()).then(|| setter.key.ty.to_token_stream());
    let ty = setter
        .other_update_type()
        .or_else(own)
        .filter(|ty| !serde.skip && !borrows(ty))?;
    // With the user's own span, rustc shows the key and does not suggest a manual impl.
    let span = setter.key.name.span();
    let rt = runtime(span);
    let bound = quote_spanned!(span=> #rt::IsStorableKey);
    Some(quote!(for<'a> #ty: #bound))
}

fn handle(setter: &Setter) -> TokenStream {
    let rt = runtime(Span::call_site());
    let Setter {
        id,
        slot,
        variant,
        overwrite,
        key,
        ..
    } = setter;
    let field = generated(&key.name);
    let serde = &key.serde;
    let update = setter.update_type();
    let key_name = name_of(&key.name);
    let setter_name = name_of(&setter.name);
    let has_reducer = key.reducer.is_some();
    let Names { stored, sent, read } = &key.names;
    let stored_as = optional((!serde.skip).then_some(stored));
    let is_left_out = serde.skip_serializing_if.as_ref().map_or(
        quote!(|_| false),
        |function| quote_spanned!(function.span()=> |__value| #function(__value)),
    );
    let aliases = &serde.aliases;
    let custom_serde = serde.is_custom();
    let (reducer_name, rule) = rule(setter);
    let reducer_name = optional(reducer_name);
    let value_codec = value_codec(key);
    let update_codec = setter
        .other_update_type()
        .map_or(value_codec.clone(), probed_codec);
    let some = quote!(::core::option::Option::Some);
    let none = quote!(::core::option::Option::None);
    let extract =
        quote!(|write| match write { __Write::#variant(value) => #some(value), _ => #none });
    quote! {
        #rt::api::state::Key {
            info: #rt::KeyInfo {
                id: #id, slot: #slot, name: #key_name, setter: #setter_name, reducer: #reducer_name,
                has_reducer: #has_reducer, stored_as: #stored_as, sent_as: #sent, read_as: #read,
                aliases: &[#(#aliases),*], custom_serde: #custom_serde,
            },
            field: #rt::Field {
                get: |state| &state.#field,
                get_mut: |state| &mut state.#field,
                overwrite: __Write::#overwrite,
                codec: #value_codec,
                is_left_out: #is_left_out,
            },
            rule: #rule,
            wrap: __Write::#variant,
            peek: #extract,
            codec: #update_codec,
            debug: |value, f| (&#rt::Probe::<#update>::NEW).debug(value, f),
            kind: ::core::marker::PhantomData,
        }
    }
}

/// The name that waiting writes are stored under, and the rule itself.
fn rule(setter: &Setter) -> (Option<&'static str>, TokenStream) {
    let span = generated_at(setter.key.ty.span());
    let rt = runtime(span);
    let ty = &setter.key.ty;
    let built_in = |kind: &str| {
        let kind = Ident::new(kind, span);
        quote_spanned!(span=> <__IfSound<#ty> as #rt::reducers::#kind>::RULE)
    };
    match setter.reducer {
        None => (None, quote!(#rt::Rule::of::<#rt::reducers::Overwrite>())),
        Some(Reducer::Append) => (Some("append"), built_in("Appendable")),
        Some(Reducer::Sum) => (Some("sum"), built_in("Summable")),
        Some(Reducer::Merge) => (Some("merge"), built_in("Mergeable")),
        Some(Reducer::Messages) => (Some("messages"), built_in("MessageList")),
        Some(Reducer::Unreadable) => (Some("with"), quote!(#rt::Rule::custom(|_, _| ()))),
        Some(Reducer::With { function, .. }) if matches!(**function, syn::Expr::Closure(_)) => {
            let update = setter.update_type();
            (
                Some("with"),
                quote_spanned!(span=> { let reduce: fn(&mut #ty, #update) = #function; #rt::Rule::custom(reduce) }),
            )
        }
        Some(Reducer::With { function, .. }) => {
            let span = generated_at(function.span());
            let rt = runtime(span);
            let reduce = quote_spanned! {span=> |value, update| {
                #rt::call_custom((#function, value, update), #rt::CustomReducer::reduce, #rt::CustomUpdate::into_taken)
            }};
            (Some("with"), quote!(#rt::Rule::custom(#reduce)))
        }
    }
}

/// Method lookup ignores lifetimes, and would take `Vec<&str>` for a type that can be read back.
fn borrows(ty: &TokenStream) -> bool {
    ty.to_string().contains('&')
}

fn probed_codec(ty: TokenStream) -> TokenStream {
    if borrows(&ty) {
        return quote!(|| ::core::option::Option::None);
    }
    let rt = runtime(Span::call_site());
    quote!(|| (&#rt::Probe::<#ty>::NEW).codec())
}

fn value_codec(key: &Key) -> TokenStream {
    if !key.serde.is_custom() || key.serde.skip {
        return probed_codec(key.ty.to_token_stream());
    }
    let rt = runtime(Span::call_site());
    let write = key
        .serde
        .serialize_with
        .clone()
        .unwrap_or(quote!(#rt::serde::Serialize::serialize));
    let read = key
        .serde
        .deserialize_with
        .clone()
        .unwrap_or(quote!(#rt::serde::Deserialize::deserialize));
    let functions = quote!(write: |value, out| #write(value, out), read: |from| #read(from));
    quote!(|| ::core::option::Option::Some(#rt::Codec { #functions, json: #rt::JsonCodec { #functions } }))
}
