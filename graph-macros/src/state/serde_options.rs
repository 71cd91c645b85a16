//! The serde attributes on a state and its keys. Each takes effect or is refused, unless the state leaves
//! it to serde's own derives by `ignore_serde`.

use super::rename_rule::RenameRule;
use crate::report::{Report, closest, explained, mistake, options};
use crate::tokens::{as_written, replace_self};
use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote_spanned};
use syn::meta::ParseNestedMeta;
use syn::spanned::Spanned;
use syn::{Attribute, ExprPath, LitStr, Token};

const ON_STRUCT: &[&str] = &[
    "rename",
    "rename_all",
    "default",
    "deny_unknown_fields",
    "expecting",
    "bound",
    "crate",
];
const ON_KEY: &[&str] = &[
    "rename",
    "alias",
    "default",
    "skip",
    "skip_serializing",
    "skip_deserializing",
    "skip_serializing_if",
    "with",
    "serialize_with",
    "deserialize_with",
    "bound",
];

#[derive(Default)]
pub(super) struct StructOptions {
    pub rename: Sides,
    pub serialize_rule: RenameRule,
    pub deserialize_rule: RenameRule,
    pub default: Option<TokenStream>,
    pub expecting: Option<LitStr>,
}

#[derive(Default)]
pub(super) struct KeyOptions {
    pub rename: Sides,
    pub aliases: Vec<LitStr>,
    pub default: Option<TokenStream>,
    pub skip: bool,
    pub skip_serializing_if: Option<TokenStream>,
    pub serialize_with: Option<TokenStream>,
    pub deserialize_with: Option<TokenStream>,
}

/// The values of `option = ".."`, or of `option(serialize = "..", deserialize = "..")`.
#[derive(Default)]
pub(super) struct Sides {
    pub serialize: Option<LitStr>,
    pub deserialize: Option<LitStr>,
}

impl Sides {
    fn read(&mut self, meta: &ParseNestedMeta) -> syn::Result<()> {
        if meta.input.peek(Token![=]) {
            let value: LitStr = meta.value()?.parse()?;
            (self.serialize, self.deserialize) = (Some(value.clone()), Some(value));
            return Ok(());
        }
        meta.parse_nested_meta(|side| {
            let value = match side.path.get_ident() {
                Some(word) if word == "serialize" => &mut self.serialize,
                Some(word) if word == "deserialize" => &mut self.deserialize,
                _ => return Err(side.error("expected `serialize` or `deserialize`")),
            };
            *value = Some(side.value()?.parse()?);
            Ok(())
        })
    }
}

pub(super) struct Reader<'a> {
    pub state: &'a Ident,
    pub ignored: &'a [Ident],
}

impl Reader<'_> {
    pub fn on_struct(&self, attributes: &[Attribute], report: &mut Report) -> StructOptions {
        let mut found = StructOptions::default();
        let mut rules = Sides::default();
        self.each(
            attributes,
            "serde(rename_all = \"camelCase\")",
            report,
            |word, meta| {
                match word {
                    "rename" => found.rename.read(meta)?,
                    "rename_all" => rules.read(meta)?,
                    "default" => found.default = self.default_function(meta)?,
                    "expecting" => found.expecting = Some(meta.value()?.parse()?),
                    // Unknown keys are always refused, and the other two only help serde's derives to compile.
                    "deny_unknown_fields" | "bound" | "crate" => skip_value(meta)?,
                    _ => return Err(unsupported_option(word, meta, "a state", ON_STRUCT)),
                }
                Ok(())
            },
        );
        let rule = |name: Option<LitStr>| {
            name.as_ref()
                .map_or(Ok(RenameRule::default()), RenameRule::named)
        };
        let both = rule(rules.serialize).and_then(|first| Ok((first, rule(rules.deserialize)?)));
        (found.serialize_rule, found.deserialize_rule) = report.take(both).unwrap_or_default();
        found
    }

    pub fn on_key(&self, attributes: &[Attribute], report: &mut Report) -> KeyOptions {
        let mut found = KeyOptions::default();
        self.each(
            attributes,
            "serde(rename = \"name\")",
            report,
            |word, meta| {
                match word {
                    "rename" => found.rename.read(meta)?,
                    "alias" => found.aliases.push(meta.value()?.parse()?),
                    "default" => found.default = self.default_function(meta)?,
                    "skip" | "skip_serializing" | "skip_deserializing" => found.skip = true,
                    "skip_serializing_if" => found.skip_serializing_if = Some(self.path(meta)?),
                    "serialize_with" => found.serialize_with = Some(self.path(meta)?),
                    "deserialize_with" => found.deserialize_with = Some(self.path(meta)?),
                    "with" => {
                        let module = self.path(meta)?;
                        found.serialize_with =
                            Some(quote_spanned!(module.span()=> #module::serialize));
                        found.deserialize_with =
                            Some(quote_spanned!(module.span()=> #module::deserialize));
                    }
                    "bound" => skip_value(meta)?,
                    _ => return Err(unsupported_option(word, meta, "a key", ON_KEY)),
                }
                Ok(())
            },
        );
        found
    }

    /// Reads each option that is not ignored. One that is refused leaves those after it readable.
    fn each(
        &self,
        attributes: &[Attribute],
        example: &str,
        report: &mut Report,
        mut read: impl FnMut(&str, &ParseNestedMeta) -> syn::Result<()>,
    ) {
        for attribute in attributes
            .iter()
            .filter(|attribute| attribute.path().is_ident("serde"))
        {
            let result =
                options(attribute, example, |meta| {
                    let word = as_written(meta.path.to_token_stream());
                    if self.ignored.iter().any(|ignored| *ignored == word) {
                        return skip_value(&meta);
                    }
                    let result = read(&word, &meta);
                    match report.take(result.map_err(|error| {
                        explained(error, format!("write it as in `#[{example}]`"))
                    })) {
                        Some(()) => Ok(()),
                        None => skip_value(&meta),
                    }
                });
            report.take(result);
        }
    }

    fn path(&self, meta: &ParseNestedMeta) -> syn::Result<TokenStream> {
        let path: ExprPath = meta.value()?.parse::<LitStr>()?.parse()?;
        Ok(replace_self(path.to_token_stream(), self.state))
    }

    /// A bare `default` says that input may leave keys out, which it always may.
    fn default_function(&self, meta: &ParseNestedMeta) -> syn::Result<Option<TokenStream>> {
        meta.input
            .peek(Token![=])
            .then(|| self.path(meta))
            .transpose()
    }
}

impl KeyOptions {
    pub fn is_custom(&self) -> bool {
        self.serialize_with.is_some() || self.deserialize_with.is_some()
    }
}

fn skip_value(meta: &ParseNestedMeta) -> syn::Result<()> {
    while !meta.input.is_empty() && !meta.input.peek(Token![,]) {
        meta.input.parse::<TokenTree>()?;
    }
    Ok(())
}

fn unsupported_option(
    word: &str,
    meta: &ParseNestedMeta,
    place: &str,
    known: &[&str],
) -> syn::Error {
    const BY_KEY: &str = "it is stored and sent key by key, never as one value";
    let span = meta.path.span();
    let (reason, fix) = match word {
        "flatten" => (
            "each key is stored and sent under its own name",
            "make its fields keys, or remove it",
        ),
        "transparent" | "tag" | "from" | "into" => (BY_KEY, "remove it"),
        "remote" | "getter" => ("the derive reads the struct's own fields", "remove it"),
        "try_from" => (
            BY_KEY,
            "check the state with `#[state(validate = your_function)]`",
        ),
        "borrow" => ("a key outlives the text that it is read from", "remove it"),
        _ => {
            let help = match closest(word, known.iter().copied()) {
                Some(meant) => format!("did you mean `{meant}`?"),
                None if ON_KEY.contains(&word) => "move it to a field".into(),
                None if ON_STRUCT.contains(&word) => "move it to the struct".into(),
                None => format!("remove it; {}", ignore_hint(word)),
            };
            return mistake(
                span,
                format!("`{word}` is not a serde attribute of {place}"),
                help,
            );
        }
    };
    mistake(
        span,
        format!("`{word}` cannot apply to {place}: {reason}"),
        format!("{fix}; {}", ignore_hint(word)),
    )
}

fn ignore_hint(word: &str) -> String {
    format!(
        "if it is only for serde's own derives, put `#[state(ignore_serde({word}))]` on the struct"
    )
}
