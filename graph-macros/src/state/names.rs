//! The names that a key has outside Rust.

use super::parse::Key;
use super::serde_options::{KeyOptions, StructOptions};
use crate::report::Report;
use crate::tokens::name_of;
use proc_macro2::Ident;
use std::collections::HashMap;
use syn::LitStr;

pub(super) struct Names {
    /// `rename_all` does not bear on it, so that a change of style leaves threads and migrations alone.
    pub stored: LitStr,
    pub sent: LitStr,
    pub read: LitStr,
}

impl Names {
    pub fn of(field: &Ident, own: &KeyOptions, state: &StructOptions) -> Self {
        let name = name_of(field);
        let or = |given: &Option<LitStr>, name: &str| {
            given
                .clone()
                .unwrap_or_else(|| LitStr::new(name, field.span()))
        };
        Self {
            stored: or(&own.rename.serialize, &name),
            sent: or(&own.rename.serialize, &state.serialize_rule.apply(&name)),
            read: or(
                &own.rename.deserialize,
                &state.deserialize_rule.apply(&name),
            ),
        }
    }
}

/// Input and stored threads may use any name of a key, so no two keys can share one.
pub(super) fn refuse_clashes(keys: &[Key], report: &mut Report) {
    let mut owners = HashMap::new();
    for key in keys.iter().filter(|key| !key.serde.skip) {
        let Names { stored, sent, read } = &key.names;
        let clash = [stored, sent, read]
            .into_iter()
            .chain(&key.serde.aliases)
            .find_map(|name| {
                let owner: &Ident = owners.entry(name.value()).or_insert(&key.name);
                (*owner != key.name).then(|| (name, owner.clone()))
            });
        if let Some((name, owner)) = clash {
            let problem = format!(
                "keys `{owner}` and `{}` both go by the name {:?}",
                key.name,
                name.value()
            );
            report.add(
                name.span(),
                problem,
                "change the `rename` or `alias` of one of them",
            );
        }
    }
}
