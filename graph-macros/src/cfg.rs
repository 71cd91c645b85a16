//! `#[cfg]` and `#[cfg_attr]` inside a macro's input.
//!
//! A macro cannot tell whether a condition holds. So it writes itself out again for each case, under that
//! condition, and rustc expands the one that applies.

use proc_macro2::TokenStream;
use quote::quote;
use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

/// One condition, taken to hold or not.
pub(crate) struct Case {
    condition: String,
    holds: bool,
}

/// Writes what `item` makes of both cases of the first condition among `attributes`, if there is one.
pub(crate) fn split<'a>(
    attributes: impl IntoIterator<Item = &'a Attribute>,
    item: impl Fn(&Case) -> TokenStream,
) -> Option<TokenStream> {
    let (condition, _) = attributes.into_iter().find_map(read)?;
    let [with, without] = [true, false].map(|holds| {
        item(&Case {
            condition: condition.to_string(),
            holds,
        })
    });
    Some(quote!(#[cfg(#condition)] #with #[cfg(not(#condition))] #without))
}

impl Case {
    /// Resolves the attributes that have this condition. Returns whether what they are on is there.
    pub(crate) fn resolve(&self, attributes: &mut Vec<Attribute>) -> bool {
        let mut is_there = true;
        for attribute in std::mem::take(attributes) {
            match read(&attribute).filter(|(condition, _)| condition.to_string() == self.condition)
            {
                None => attributes.push(attribute),
                Some((_, None)) => is_there &= self.holds,
                Some((_, Some(_))) if !self.holds => {}
                Some((_, Some(added))) => {
                    attributes.extend(added.into_iter().map(|meta| Attribute {
                        meta,
                        ..attribute.clone()
                    }));
                }
            }
        }
        is_there
    }
}

/// The condition, and the attributes that a `cfg_attr` adds under it.
fn read(attribute: &Attribute) -> Option<(TokenStream, Option<Punctuated<Meta, Token![,]>>)> {
    let is_cfg = attribute.path().is_ident("cfg");
    if !is_cfg && !attribute.path().is_ident("cfg_attr") {
        return None;
    }
    let parts = |input: syn::parse::ParseStream| {
        let mut condition = TokenStream::new();
        while !input.is_empty() && input.parse::<Option<Token![,]>>()?.is_none() {
            condition.extend([input.parse::<proc_macro2::TokenTree>()?]);
        }
        Ok((
            condition,
            (!is_cfg)
                .then(|| Punctuated::parse_terminated(input))
                .transpose()?,
        ))
    };
    attribute.parse_args_with(parts).ok()
}
