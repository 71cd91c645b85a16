//! What the server's JSON Schemas say of a state, with its `#[schemars(..)]` attributes.
//!
//! Schemars' own derive reads those, on a struct that stands in for the state or for one key.

use super::expand::Setter;
use super::parse::{Reducer, State};
use crate::report::{Report, explained};
use crate::tokens::{name_of, reexported, replace_self, runtime};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

/// On the struct, the options that describe it. The others shape an object, which its keys do here.
const DESCRIBING: [&str; 4] = ["title", "description", "example", "extend"];

pub(super) fn options(attributes: &[Attribute], report: &mut Report) -> Vec<Meta> {
    let read = |attribute: &Attribute| {
        let options = attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated);
        let help = "write it as in `#[schemars(description = \"text\")]`";
        report.take(options.map_err(|error| explained(error, help)))
    };
    let ours = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("schemars"));
    ours.filter_map(read).flatten().collect()
}

pub(super) fn shapes(state: &State, setters: &[Setter]) -> TokenStream {
    let rt = runtime(Span::call_site());
    let title = state
        .serde
        .rename
        .serialize
        .as_ref()
        .map_or(name_of(&state.name), |name| name.value());
    let describing = state
        .schemars
        .iter()
        .filter(|option| is_any(option, &DESCRIBING));
    let describing: Vec<_> = describing.collect();
    let whole = match describing.is_empty() {
        true => quote!(|_| ::core::option::Option::None),
        false => {
            let stub = stub(
                &state.name,
                quote!(
                    #[schemars(#(#describing),*)]
                    struct __Shape {}
                ),
            );
            quote!(|schemas| { #stub ::core::option::Option::Some(#rt::shape_of::<__Shape>(schemas)) })
        }
    };
    let expecting = crate::tokens::optional(state.serde.expecting.as_ref());
    let setters = setters.iter().map(|setter| of_setter(&state.name, setter));
    quote! {{
        use #rt::{WithShape as _, WithoutShape as _};
        #rt::Shapes { title: #title, expecting: #expecting, whole: #whole, setters: &[#(#setters),*] }
    }}
}

fn of_setter(state: &Ident, setter: &Setter) -> TokenStream {
    let rt = runtime(Span::call_site());
    let key = setter.key;
    let ty = setter.update_type();
    // The type's own schema does not describe what `#[serde(with)]` makes of it.
    let own = match key.serde.is_custom() {
        true => quote!(|_| ::core::option::Option::None),
        false => quote!(|schemas| (&#rt::Probe::<#ty>::NEW).shape(schemas)),
    };
    let options: Vec<_> = key
        .schemars
        .iter()
        .filter(|option| !is_any(option, &["flatten"]))
        .collect();
    // The attributes describe the key's value, which such an update is not.
    if options.is_empty()
        || key.serde.skip
        || matches!(
            setter.reducer,
            Some(Reducer::With {
                update: Some(_),
                ..
            })
        )
    {
        return own;
    }
    // Through a function, so that the type need not be `JsonSchema`.
    let has_base = options
        .iter()
        .any(|option| is_any(option, &["with", "schema_with"]));
    let base = (!has_base).then(|| quote!(#[schemars(schema_with = "__own_shape")]));
    let held = &key.ty;
    let stub = stub(
        state,
        quote!(struct __Shape { #base #[schemars(#(#options),*)] key: #held }),
    );
    quote! {
        |schemas| {
            fn __own_shape(schemas: &mut #rt::api::schemars::SchemaGenerator) -> #rt::api::schemars::Schema {
                let own: #rt::Shape = #own;
                own(schemas).unwrap_or_default()
            }
            #stub
            #rt::shape_of_field::<__Shape>(schemas)
        }
    }
}

fn stub(state: &Ident, item: TokenStream) -> TokenStream {
    let rt = runtime(Span::call_site());
    let path = reexported("schemars");
    let item = replace_self(item, state);
    quote!(#[derive(#rt::api::schemars::JsonSchema)] #[schemars(crate = #path)] #item)
}

fn is_any(option: &Meta, words: &[&str]) -> bool {
    words.contains(&&*option.path().to_token_stream().to_string())
}
