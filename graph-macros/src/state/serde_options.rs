//! The serde attributes on a field that bear on how its key is stored. Serde reports any misuse itself.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::{Attribute, ExprPath, LitStr, Token};

#[derive(Default)]
pub(super) struct SerdeOptions {
    pub rename: Option<String>,
    pub aliases: Vec<String>,
    pub skip: bool,
    pub serialize_with: Option<TokenStream>,
    pub deserialize_with: Option<TokenStream>,
}

impl SerdeOptions {
    pub fn from_attributes(attributes: &[Attribute]) -> Self {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("serde")) {
            let _ = attribute.parse_nested_meta(|meta| options.read(meta));
        }
        options
    }

    fn read(&mut self, meta: ParseNestedMeta) -> syn::Result<()> {
        let name = meta.path.get_ident().map(ToString::to_string).unwrap_or_default();
        if meta.input.peek(syn::token::Paren) {
            return meta.parse_nested_meta(|side| {
                let value = side.value()?.parse::<LitStr>()?.value();
                match &*name {
                    "rename" if side.path.is_ident("serialize") => self.rename = Some(value),
                    "rename" => self.aliases.push(value),
                    _ => {}
                }
                Ok(())
            });
        }
        if !meta.input.peek(Token![=]) {
            self.skip |= matches!(&*name, "skip" | "skip_serializing" | "skip_deserializing");
            return Ok(());
        }
        let value: LitStr = meta.value()?.parse()?;
        let path = || value.parse::<ExprPath>().map(ToTokens::into_token_stream);
        match &*name {
            "rename" => self.rename = Some(value.value()),
            "alias" => self.aliases.push(value.value()),
            "serialize_with" => self.serialize_with = Some(path()?),
            "deserialize_with" => self.deserialize_with = Some(path()?),
            "with" => {
                let module = path()?;
                self.serialize_with = Some(quote!(#module::serialize));
                self.deserialize_with = Some(quote!(#module::deserialize));
            }
            _ => {}
        }
        Ok(())
    }

    pub fn is_custom(&self) -> bool {
        self.serialize_with.is_some() || self.deserialize_with.is_some()
    }
}
