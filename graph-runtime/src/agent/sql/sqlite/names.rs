//! Names, as SQLite reads them.

/// The table that `orders`, `[orders]` or `main."orders"` names. A connection has no schema but `main`.
pub(super) fn table(spelling: &str) -> Option<String> {
    let is_blank = |token: &str| {
        token.trim_ascii().is_empty() || token.starts_with("--") || token.starts_with("/*")
    };
    match tokens(spelling)
        .filter(|token| !is_blank(token))
        .collect::<Vec<_>>()[..]
    {
        [table] => unquoted(table),
        [schema, ".", table] if unquoted(schema)?.eq_ignore_ascii_case("main") => unquoted(table),
        _ => None,
    }
}

/// The query with backticks for its double quotes. SQLite takes an unknown `"name"` for a string, but never an
/// unknown name in backticks.
pub(super) fn with_backticks(sql: &str) -> String {
    let respelt = |token: &str| match token.starts_with('"').then(|| unquoted(token)).flatten() {
        // Without the spaces it would join a neighbour in backticks.
        Some(name) => format!(" `{}` ", name.replace('`', "``")),
        None => token.into(),
    };
    tokens(sql).map(respelt).collect()
}

/// `None` if the token is not a name, or its quote is not closed.
fn unquoted(token: &str) -> Option<String> {
    match token.chars().next()? {
        '[' => token[1..].strip_suffix(']').map(Into::into),
        '"' | '`' | '\'' => {
            let (quote, rest) = token.split_at(1);
            Some(rest.strip_suffix(quote)?.replace(&quote.repeat(2), quote))
        }
        first => is_in_word(first).then(|| token.into()),
    }
}

fn is_in_word(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$') || !letter.is_ascii()
}

/// Splits all of `sql` into words, quoted texts, comments and single characters.
fn tokens(mut sql: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let through = |end: &str, from: usize| {
            sql[from..]
                .find(end)
                .map_or(sql.len(), |at| from + at + end.len())
        };
        let length = match sql.chars().next()? {
            '-' if sql.starts_with("--") => through("\n", 2),
            '/' if sql.starts_with("/*") => through("*/", 2),
            '[' => through("]", 1),
            '"' | '`' | '\'' => {
                let quote = &sql[..1];
                let mut length = through(quote, 1);
                // A doubled quote stands for itself.
                while sql[length..].starts_with(quote) {
                    length = through(quote, length + 1);
                }
                length
            }
            first if is_in_word(first) => {
                sql.find(|letter| !is_in_word(letter)).unwrap_or(sql.len())
            }
            _ => 1,
        };
        let (token, rest) = sql.split_at(length);
        sql = rest;
        Some(token)
    })
}
