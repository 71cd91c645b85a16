//! Reads the attributes on a `node` declaration.

use super::ast::Options;
use crate::report::{mistake, options, unknown_word};
use proc_macro2::{Ident, TokenStream};
use quote::{ToTokens, quote};
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Attribute, Expr, ExprLit, Lit, Meta, Token};

const ATTRIBUTES: [&str; 9] = [
    "retry",
    "timeout",
    "cache",
    "defer",
    "on_error",
    "pause_before",
    "pause_after",
    "replayable",
    "alias",
];
const RETRY_OPTIONS: [&str; 6] = [
    "attempts",
    "backoff",
    "factor",
    "max_backoff",
    "jitter",
    "when",
];
const UNITS: [(&str, f64); 4] = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("h", 3600.0)];

impl Options {
    pub(super) fn read(&mut self, attribute: &Attribute) -> syn::Result<()> {
        let name = attribute.path().to_token_stream().to_string();
        let span = attribute.path().span();
        let usage = |example: &'static str| {
            let problem = format!("cannot read this `{name}` attribute");
            move |error: syn::Error| {
                mistake(error.span(), problem, format!("write it as `#[{example}]`"))
            }
        };
        let flag = || {
            attribute.meta.require_path_only().map_err(|error| {
                mistake(
                    error.span(),
                    format!("`{name}` takes no arguments"),
                    format!("write `#[{name}]`"),
                )
            })
        };
        let was_set = match &*name {
            "doc" => false,
            "retry" => self.retry.replace(retry(attribute)?).is_some(),
            "timeout" => {
                let limit = duration(attribute.parse_args().map_err(usage("timeout(30s)"))?)?;
                self.timeout.replace((span, limit)).is_some()
            }
            "cache" => self.cache.replace(cache(attribute)?).is_some(),
            "on_error" => self
                .on_error
                .replace(attribute.parse_args().map_err(usage("on_error(handler)"))?)
                .is_some(),
            "defer" => flag().map(|_| self.defer.replace(span).is_some())?,
            "pause_before" => flag().map(|_| std::mem::replace(&mut self.pause_before, true))?,
            "pause_after" => flag().map(|_| std::mem::replace(&mut self.pause_after, true))?,
            "replayable" => flag().map(|_| std::mem::replace(&mut self.replayable, true))?,
            "alias" => {
                let names = attribute
                    .parse_args_with(Punctuated::<Ident, Token![,]>::parse_separated_nonempty);
                self.aliases
                    .extend(names.map_err(usage("alias(old_name)"))?);
                false
            }
            "interrupt_before" | "interrupt_after" => {
                let help = format!("did you mean `{}`?", name.replace("interrupt", "pause"));
                return Err(mistake(
                    span,
                    format!("unknown node attribute `{name}`"),
                    help,
                ));
            }
            _ => return Err(unknown_word(span, "node attribute", &name, &ATTRIBUTES)),
        };
        if was_set {
            Err(mistake(
                span,
                format!("`{name}` is given twice"),
                "keep one",
            ))
        } else {
            Ok(())
        }
    }
}

fn retry(attribute: &Attribute) -> syn::Result<Vec<(Ident, TokenStream)>> {
    let mut fields: Vec<(Ident, TokenStream)> = Vec::new();
    if let Meta::Path(_) = attribute.meta {
        return Ok(fields);
    }
    options(attribute, "retry(attempts = 3)", |meta| {
        let name = meta.path.require_ident()?.clone();
        if !RETRY_OPTIONS.iter().any(|option| name == option) {
            return Err(unknown_word(
                name.span(),
                "`retry` option",
                &name.to_string(),
                &RETRY_OPTIONS,
            ));
        }
        if fields.iter().any(|(earlier, _)| *earlier == name) {
            return Err(mistake(
                name.span(),
                format!("`{name}` is given twice"),
                "keep one",
            ));
        }
        let value: Expr = meta.value()?.parse()?;
        let value = match (&*name.to_string(), &value) {
            ("backoff" | "max_backoff", _) => duration(value)?,
            (
                "attempts",
                Expr::Lit(ExprLit {
                    lit: Lit::Int(count),
                    ..
                }),
            ) if count.base10_digits() == "0" => {
                return Err(mistake(
                    count.span(),
                    "a node needs at least one attempt",
                    "`attempts` counts the first one too",
                ));
            }
            (
                "factor",
                Expr::Lit(ExprLit {
                    lit: Lit::Int(factor),
                    ..
                }),
            ) => {
                quote!(#factor as ::core::primitive::f64)
            }
            _ => value.to_token_stream(),
        };
        fields.push((name, value));
        Ok(())
    })?;
    Ok(fields)
}

fn cache(attribute: &Attribute) -> syn::Result<(Expr, Option<TokenStream>)> {
    let mut key = None;
    let mut ttl = None;
    if let Meta::List(_) = attribute.meta {
        options(attribute, "cache(key = f)", |meta| {
            match &*meta.path.to_token_stream().to_string() {
                "key" => key = Some(meta.value()?.parse()?),
                "ttl" => ttl = Some(duration(meta.value()?.parse()?)?),
                other => {
                    return Err(unknown_word(
                        meta.path.span(),
                        "`cache` option",
                        other,
                        &["key", "ttl"],
                    ));
                }
            }
            Ok(())
        })?;
    }
    let help = "write `#[cache(key = f)]`, where `f(&state)` returns all that the node's result depends on";
    key.map(|key| (key, ttl))
        .ok_or_else(|| mistake(attribute.path().span(), "`cache` needs a key", help))
}

/// A number with a unit, or any constant `Duration`.
fn duration(written: Expr) -> syn::Result<TokenStream> {
    let Expr::Lit(ExprLit { lit, .. }) = &written else {
        return Ok(written.to_token_stream());
    };
    let number = match lit {
        Lit::Int(number) => number.base10_parse::<f64>().ok(),
        Lit::Float(number) => number.base10_parse::<f64>().ok(),
        _ => None,
    };
    let unit = UNITS.iter().find(|(suffix, _)| *suffix == lit.suffix());
    let Some(time) = number
        .zip(unit)
        .and_then(|(number, unit)| std::time::Duration::try_from_secs_f64(number * unit.1).ok())
    else {
        let help = "write a number with its unit and no quotes, such as `250ms`, `30s`, `5m` or `1h`, or a constant `Duration`";
        return Err(mistake(lit.span(), "this is not a duration", help));
    };
    let seconds = time.as_secs();
    let nanos = time.subsec_nanos();
    Ok(quote!(::core::time::Duration::new(#seconds, #nanos)))
}
