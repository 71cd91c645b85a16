//! The types that users see: the graph's own, and its output.

use crate::graph::ast::Header;
use crate::tokens::{generated, name_of, runtime};
use crate::update::{key_handle, key_types};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};

fn output_name(header: &Header) -> Ident {
    format_ident!("{}Output", header.name, span = Span::call_site())
}

pub(super) fn declarations(header: &Header) -> TokenStream {
    let Header {
        attributes,
        visibility,
        state,
        ..
    } = header;
    let rt = runtime(Span::call_site());
    let name = generated(&header.name);
    let output = header.output.as_ref().map(|keys| {
        let output = output_name(header);
        let doc = format!("What a finished run of [`{name}`] returns.");
        let fields = keys.iter().map(|key| {
            let field = generated(key);
            let types = key_types(&super::checked_state(state), key);
            let doc = format!("The final `{}`.", name_of(key));
            quote!(#[doc = #doc] pub #field: #types::Value)
        });
        quote! {
            #[doc = #doc]
            #visibility struct #output { #(#fields,)* }
        }
    });
    quote! {
        #(#attributes)*
        #visibility struct #name<Mode = #rt::api::Unsaved>(#rt::api::Graph<#name<#rt::api::Unsaved>, Mode>);
        #output
    }
}

/// The output's type, and the method of `Definition` that makes it.
pub(super) fn output(header: &Header) -> (TokenStream, TokenStream) {
    let Some(keys) = &header.output else {
        let method = quote!(
            fn output(state: ::std::sync::Arc<__State>) -> __State {
                ::std::sync::Arc::unwrap_or_clone(state)
            }
        );
        return (quote!(__State), method);
    };
    let output = output_name(header);
    let fields = keys.iter().map(generated);
    let handles = keys.iter().map(|key| key_handle(&quote!(__State), key));
    let method = quote! {
        fn output(mut state: ::std::sync::Arc<__State>) -> #output {
            #output { #(#fields: #handles.take(&mut state),)* }
        }
    };
    (quote!(#output), method)
}

/// `storable` are the bounds under which the graph can have a checkpointer.
pub(super) fn methods(header: &Header, storable: &TokenStream) -> TokenStream {
    let name = &header.name;
    let api = crate::runtime_path::at(Span::call_site());
    let (parameter, deps) = if header.deps.is_some() {
        (quote!(deps: __Deps), quote!(deps))
    } else {
        (quote!(), quote!(()))
    };
    let default = header.deps.is_none().then(
        || quote!(impl ::core::default::Default for #name { fn default() -> Self { Self::new() } }),
    );
    let text = name_of(name);
    let output_impls = header
        .output
        .as_ref()
        .map(|keys| output_impls(header, keys));
    quote! {
        impl #name {
            /// The graph, ready to run. This is cheap enough to do for each request.
            pub fn new(#parameter) -> Self {
                Self(#api::Graph::new(#deps))
            }

            /// A picture of the graph, in several formats.
            pub fn diagram() -> #api::Diagram {
                #api::Diagram::new(<Self as #api::Definition>::BLUEPRINT.wiring)
            }
        }

        impl<__Mode> #name<__Mode> {
            /// Keeps threads in `checkpointer`.
            #[must_use]
            pub fn with_checkpointer(self, checkpointer: impl #api::checkpoint::Checkpointer) -> #name<#api::Saved>
            where #storable {
                #name(self.0.with_checkpointer(checkpointer))
            }

            /// Gives nodes a store, which they reach by `cx.store()`.
            #[must_use]
            pub fn with_store(self, store: impl ::core::convert::Into<#api::Store>) -> Self {
                Self(self.0.with_store(store))
            }

            /// Keeps the results of cached nodes in `cache`, in place of this graph's own.
            #[must_use]
            pub fn with_cache(self, cache: #api::Cache) -> Self {
                Self(self.0.with_cache(cache))
            }

            /// Allows this many steps in one call, and in each run of a subgraph. The default is 1,000.
            #[must_use]
            pub fn with_step_limit(self, steps: usize) -> Self {
                Self(self.0.with_step_limit(steps))
            }

            /// Runs at most this many nodes of one run at a time, counting those in subgraphs.
            #[must_use]
            pub fn with_max_concurrency(self, nodes: usize) -> Self {
                Self(self.0.with_max_concurrency(nodes))
            }
        }

        #default

        impl<__Mode> ::core::ops::Deref for #name<__Mode> {
            type Target = #api::Graph<#name, __Mode>;
            fn deref(&self) -> &Self::Target { &self.0 }
        }

        impl<__Mode> ::core::clone::Clone for #name<__Mode> {
            fn clone(&self) -> Self { Self(::core::clone::Clone::clone(&self.0)) }
        }

        impl<__Mode> ::core::fmt::Debug for #name<__Mode> {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result { f.write_str(#text) }
        }

        #output_impls
    }
}

/// `for<'a>` makes a bound that fails leave the impl out, where it would otherwise be an error.
fn output_impls(header: &Header, keys: &[Ident]) -> TokenStream {
    let rt = runtime(Span::call_site());
    let output = output_name(header);
    let text = output.to_string();
    let handles: Vec<_> = keys
        .iter()
        .map(|key| key_handle(&quote!(__State), key))
        .collect();
    let (fields, names): (Vec<_>, Vec<_>) = keys
        .iter()
        .map(|key| (generated(key), name_of(key)))
        .unzip();
    let types: Vec<_> = keys
        .iter()
        .map(|key| key_types(&quote!(__State), key))
        .collect();
    quote! {
        impl ::core::clone::Clone for #output {
            fn clone(&self) -> Self { Self { #(#fields: ::core::clone::Clone::clone(&self.#fields),)* } }
        }

        impl ::core::fmt::Debug for #output {
            fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                f.debug_struct(#text)
                    #(.field(#names, &::core::fmt::from_fn(|f| (&#rt::Probe::<#types::Value>::NEW).debug(&self.#fields, f))))*
                    .finish()
            }
        }

        impl ::core::cmp::PartialEq for #output where #(for<'a> #types::Value: ::core::cmp::PartialEq,)* {
            fn eq(&self, other: &Self) -> bool { true #(&& self.#fields == other.#fields)* }
        }

        impl #rt::serde::Serialize for #output where #(for<'a> #types::Form: #rt::Form<#types::Value>,)* {
            fn serialize<__S: #rt::serde::Serializer>(&self, out: __S) -> ::core::result::Result<__S::Ok, __S::Error> {
                let count = 0 #(+ <usize as ::core::convert::From<bool>>::from(#handles.is_sent(&self.#fields)))*;
                let mut fields = #rt::serde::Serializer::serialize_struct(out, #text, count)?;
                #(#handles.serialize::<#types::Form, _>(&self.#fields, &mut fields)?;)*
                #rt::serde::ser::SerializeStruct::end(fields)
            }
        }
    }
}
