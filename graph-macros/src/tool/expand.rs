//! Writes the type that stands for a tool's function.

use super::parse::{Argument, Parameter, Passing, Tool, is_named};
use crate::tokens::{generated, generated_at, name_of, reexported, runtime};
use crate::update::{UpdateType, key_types, update_type};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{ItemFn, ReturnType};

/// The type parameters that rustc infers where the tool is listed, and what it checks there.
#[derive(Default)]
struct Requirements {
    inferred: Vec<Ident>,
    bounds: Vec<TokenStream>,
    items: TokenStream,
}

impl Requirements {
    fn infer(&mut self) -> Ident {
        let parameter = format_ident!("__M{}", self.inferred.len());
        self.inferred.push(parameter.clone());
        parameter
    }
}

fn marker_type(function: &ItemFn) -> TokenStream {
    let visibility = &function.vis;
    let name = generated(&function.sig.ident);
    quote! {
        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #visibility enum #name {}
    }
}

/// For a tool with mistakes, so that listing it causes no more.
pub(super) fn stub(function: &ItemFn) -> TokenStream {
    // A method's marker type would be an item in an `impl`.
    if function.sig.receiver().is_some() {
        return TokenStream::new();
    }
    let marker_type = marker_type(function);
    let never = quote!(::core::unreachable!());
    let implementation = implementation(function, &Requirements::default(), [&never; 3]);
    quote!(#marker_type #implementation)
}

fn implementation(
    function: &ItemFn,
    requirements: &Requirements,
    [spec, check, start]: [&TokenStream; 3],
) -> TokenStream {
    let rt = runtime(Span::call_site());
    let name = &function.sig.ident;
    let Requirements {
        inferred, bounds, ..
    } = requirements;
    quote! {
        #[allow(unused_variables, private_bounds)]
        impl<__D: 'static, __U: #rt::api::StateUpdate, #(#inferred),*> #rt::tool::ToolFunction<__D, __U, (#(#inferred,)*)> for #name
        where #(#bounds),*
        {
            fn spec() -> #rt::api::model::ToolSpec { #spec }
            fn check(__call: &#rt::api::model::ToolCall) -> #rt::api::Result<()> { #check }
            fn start<'__a>(__input: #rt::tool::Input<'__a, __U::State, __D>) -> #rt::tool::Running<'__a, __U::State> { #start }
        }
    }
}

pub(super) fn tool(tool: &Tool, function: &ItemFn) -> TokenStream {
    let rt = runtime(Span::call_site());
    let Tool { name, docs, .. } = tool;
    let mut requirements = Requirements::default();
    let (fields, values) = parameters(tool, &mut requirements);
    let output = match &tool.update {
        Some(update) => {
            let writes = writes(&name.value(), update, &mut requirements);
            quote!(#rt::tool::Output { content: __done.0, writes: #writes(__done.1) })
        }
        None => quote!(#rt::tool::Output::plain(__done)),
    };
    let work = work(tool, function, &values);
    let borrows = tool
        .parameters
        .iter()
        .any(|parameter| matches!(parameter, Parameter::Lent(_)));
    let Reading {
        strictness,
        spec,
        read,
    } = reading(tool);
    let spec = quote! {
        static SPEC: ::std::sync::LazyLock<#rt::api::model::ToolSpec> = ::std::sync::LazyLock::new(|| {
            #spec::<__Arguments>(#name, #rt::tool::description(&[#(#docs),*]))
        });
        ::core::clone::Clone::clone(&*SPEC)
    };
    let check = quote!(#read.map(::core::mem::drop));
    let run = quote!({
        let __arguments: __Arguments = #read?;
        let __done = #work;
        ::core::result::Result::Ok(#output)
    });
    let start = match function.sig.asyncness.is_some() || borrows {
        true => quote! {
            let #rt::tool::Input { call: __call, state: __state, cx: __cx } = __input;
            #rt::tool::Running::Async(::std::boxed::Box::pin(async move #run))
        },
        false => quote!(#rt::tool::Running::Blocking(|__call| #run)),
    };
    let [serde, schemars] = ["serde", "schemars"].map(reexported);
    let marker_type = marker_type(function);
    let items = &requirements.items;
    let implementation = implementation(function, &requirements, [&spec, &check, &start]);
    quote! {
        #marker_type
        const _: () = {
            use #rt::tool::{IsContent as _, IsData as _, IsNothing as _};
            use #rt::{IsInfallible as _, IsResult as _};

            #[derive(#rt::api::serde::Deserialize, #rt::api::schemars::JsonSchema)]
            #[serde(crate = #serde, #strictness)]
            #[schemars(crate = #schemars)]
            struct __Arguments { #(#fields,)* }

            #items
            #implementation
        };
    }
}

/// How the arguments' struct is described and read.
struct Reading {
    /// An option for serde's derive.
    strictness: Option<TokenStream>,
    spec: TokenStream,
    read: TokenStream,
}

fn reading(tool: &Tool) -> Reading {
    let rt = runtime(Span::call_site());
    let arguments = tool
        .parameters
        .iter()
        .filter_map(|parameter| match parameter {
            Parameter::Argument(argument) => Some(argument),
            _ => None,
        });
    let flattened: Vec<_> = arguments
        .enumerate()
        .filter(|(_, argument)| argument.has_option("serde", "flatten"))
        .collect();
    if flattened.is_empty() {
        return Reading {
            strictness: Some(quote!(deny_unknown_fields)),
            spec: quote!(#rt::api::model::ToolSpec::of),
            read: quote!(#rt::tool::arguments::<__Arguments>(__call)),
        };
    }
    let is_plain_option = |argument: &Argument| {
        let is_custom = [
            ("serde", "with"),
            ("serde", "deserialize_with"),
            ("schemars", "with"),
            ("schemars", "schema_with"),
        ]
        .iter()
        .any(|(name, option)| argument.has_option(name, option));
        is_named(&argument.owned, "Option") && !is_custom
    };
    let options = flattened
        .iter()
        .filter(|(_, argument)| is_plain_option(argument));
    let options = options.map(|(position, argument)| field_name(*position, argument));
    let read = quote! {
        #rt::tool::flattened::arguments::<__Arguments>(__call, |__read, __json| {
            #(#rt::tool::flattened::check_optional(&__read.#options, __json)?;)*
            ::core::result::Result::Ok(())
        })
    };
    Reading {
        strictness: None,
        spec: quote!(#rt::tool::flattened::spec),
        read,
    }
}

fn field_name(position: usize, argument: &Argument) -> Ident {
    format_ident!(
        "argument{position}",
        span = generated_at(argument.pattern.span())
    )
}

/// The fields of the arguments' struct, and the value for each parameter.
fn parameters(
    tool: &Tool,
    requirements: &mut Requirements,
) -> (Vec<TokenStream>, Vec<TokenStream>) {
    let rt = runtime(Span::call_site());
    let mut fields = Vec::new();
    let mut value = |parameter: &Parameter| match parameter {
        Parameter::Call => quote!(&__call),
        Parameter::Lent(ty) => {
            let kind = requirements.infer();
            let lends = quote!(#rt::tool::Lends<#ty, __D, #kind>);
            requirements.bounds.push(quote!(__U::State: #lends));
            quote!(<__U::State as #lends>::lend(__state, __cx))
        }
        Parameter::Argument(argument) => {
            let attributes = &argument.attributes;
            let owned = &argument.owned;
            let name = argument.name();
            let field = field_name(fields.len(), argument);
            let rename =
                (!argument.has_option("serde", "rename")).then(|| quote!(#[serde(rename = #name)]));
            fields.push(quote!(#(#attributes)* #rename #field: #owned));
            match argument.passing {
                Passing::ByValue => quote!(__arguments.#field),
                Passing::Borrowed => quote!(&__arguments.#field),
                Passing::BorrowedInOption => quote!(__arguments.#field.as_deref()),
            }
        }
    };
    let values = tool.parameters.iter().map(&mut value).collect();
    (fields, values)
}

/// Calls the function. Its value is the content for the model, paired with the update if there is one.
fn work(tool: &Tool, function: &ItemFn, values: &[TokenStream]) -> TokenStream {
    let name = &function.sig.ident;
    let wait = function.sig.asyncness.map(|_| quote!(.await));
    let span = generated_at(match &function.sig.output {
        ReturnType::Type(_, returned) => returned.span(),
        ReturnType::Default => name.span(),
    });
    let rt = runtime(span);
    let call = quote!(#name(#(#values),*) #wait);
    let content = quote_spanned!(span=> { let form = (&result).form(); #rt::tool::ToolResult::content(result, form)? });
    let finish = match &tool.update {
        Some(UpdateType { state, keys }) => {
            let update = update_type(state, keys.as_deref());
            quote_spanned! {span=>
                let (result, update) = #rt::tool::WithUpdate::<#update, _>::split(result);
                (#content, update)
            }
        }
        None => content,
    };
    quote_spanned! {span=> {
        let result = #call;
        let result = (&result).fallibility().result(result).map_err(#rt::IsError::into_error)?;
        #finish
    }}
}

/// Requires that the node lists each key that the tool writes. Returns the function that takes its update.
fn writes(
    tool: &str,
    UpdateType { state, keys }: &UpdateType,
    requirements: &mut Requirements,
) -> TokenStream {
    let rt = runtime(Span::call_site());
    let listings: Vec<_> = match keys {
        None => {
            let message = format!("tool `{tool}` may write every key, but its `ToolNode` lists only some");
            vec![(quote!(#rt::All), message, "list the keys in the tool's return type".into())]
        }
        Some(keys) => (keys.iter().map(|key| (key_types(state, key), name_of(key))))
            .map(|(types, key)| {
                let message = format!("tool `{tool}` writes `{key}`, which its `ToolNode` does not list");
                let note = format!(
                    "add it to the node's type, as in `ToolNode<Deps, Update![State: messages, {key}]>`"
                );
                (quote!(#types::Marker), message, note)
            })
            .collect(),
    };
    for (marker, message, note) in listings {
        let place = requirements.infer();
        let lists = format_ident!("__Lists{}", requirements.inferred.len());
        requirements.items.extend(quote! {
            #[diagnostic::on_unimplemented(message = #message, label = "writes a key that is not listed", note = #note)]
            pub trait #lists<Place> {}
            #[diagnostic::do_not_recommend]
            impl<__W, __Place> #lists<__Place> for __W where #marker: #rt::Within<__W, __Place> {}
        });
        requirements.bounds.push(quote!(__U::Keys: #lists<#place>));
    }
    let takes = quote!(#rt::tool::TakesUpdatesOf<#state>);
    requirements.bounds.push(quote!(__U::State: #takes));
    quote!(<__U::State as #takes>::take)
}
