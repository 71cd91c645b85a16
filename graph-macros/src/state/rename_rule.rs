//! What `#[serde(rename_all = "..")]` makes of a field's name.

use crate::report::unknown_word;
use syn::LitStr;

type Rename = fn(&str) -> String;

/// Like serde's, they take the name to be in snake case.
const RULES: [(&str, Rename); 8] = [
    ("lowercase", str::to_owned),
    ("UPPERCASE", str::to_ascii_uppercase),
    ("PascalCase", pascal_case),
    ("camelCase", |name| {
        with_first(&pascal_case(name), char::to_ascii_lowercase)
    }),
    ("snake_case", str::to_owned),
    ("SCREAMING_SNAKE_CASE", str::to_ascii_uppercase),
    ("kebab-case", |name| name.replace('_', "-")),
    ("SCREAMING-KEBAB-CASE", |name| {
        name.to_ascii_uppercase().replace('_', "-")
    }),
];

#[derive(Clone, Copy)]
pub(super) struct RenameRule(Rename);

impl Default for RenameRule {
    fn default() -> Self {
        Self(str::to_owned)
    }
}

impl RenameRule {
    pub fn named(name: &LitStr) -> syn::Result<Self> {
        let word = name.value();
        let rule = RULES
            .iter()
            .find(|(known, _)| *known == word)
            .map(|&(_, rule)| Self(rule));
        rule.ok_or_else(|| unknown_word(name.span(), "rule", &word, &RULES.map(|(known, _)| known)))
    }

    pub fn apply(self, name: &str) -> String {
        self.0(name)
    }
}

fn pascal_case(name: &str) -> String {
    name.split('_')
        .map(|word| with_first(word, char::to_ascii_uppercase))
        .collect()
}

fn with_first(word: &str, change: fn(&char) -> char) -> String {
    let mut letters = word.chars();
    letters.next().iter().map(change).chain(letters).collect()
}
