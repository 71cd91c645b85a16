//! Blanks the parts of a URL that can hold a key, wherever one stands in an error's text.
//!
//! No URL parser is used, since an error often quotes a URL because it does not parse.

const BLANK: &str = "[secret]";
/// Punctuation that belongs to the sentence around a URL, when it comes last.
const CLOSERS: [char; 12] = [')', '}', '>', '\'', '`', '\\', '.', ',', ':', ';', '!', '?'];
/// The `Debug` of a `url::Url` lists its parts one by one, after a field of this name.
const URL_STRUCT: &str = "cannot_be_a_base: ";
const URL_FIELDS: [&str; 4] = [
    "username: \"",
    "password: Some(\"",
    "query: Some(\"",
    "fragment: Some(\"",
];

/// `text` without the credentials, query values and fragments of its URLs. A second pass changes nothing.
pub(crate) fn blank_urls(text: &str) -> String {
    let has_url_struct = text.contains(URL_STRUCT);
    let ends_word = |letter: char| letter.is_whitespace() || letter == '"';
    let mut blanked = String::with_capacity(text.len());
    for piece in text.split_inclusive(ends_word) {
        let word = piece.trim_end_matches(ends_word).trim_end_matches(CLOSERS);
        if has_url_struct
            && !word.is_empty()
            && URL_FIELDS.iter().any(|field| blanked.ends_with(field))
        {
            blanked.push_str(BLANK);
        } else {
            push_without_values(&without_credentials(word), &mut blanked);
        }
        blanked.push_str(&piece[word.len()..]);
    }
    blanked
}

/// Where the `://` of the first URL starts and ends. JSON may escape its slashes.
fn scheme_mark(word: &str) -> Option<(usize, usize)> {
    word.match_indices(':').find_map(|(at, _)| {
        let mark = ["://", r":\/\/"]
            .into_iter()
            .find(|mark| word[at..].starts_with(mark))?;
        Some((at, at + mark.len()))
    })
}

fn without_credentials(mut word: &str) -> String {
    let mut blanked = String::new();
    while let Some((_, start)) = scheme_mark(word) {
        blanked.push_str(&word[..start]);
        word = &word[start..];
        let own = &word[..scheme_mark(word).map_or(word.len(), |(next, _)| next)];
        if let Some(end) = credentials_end(own) {
            blanked.push_str(BLANK);
            word = &word[end..];
        }
    }
    blanked + word
}

/// The `@` before the host. A password that nobody escaped may hold `/`, `?` and `@` itself.
fn credentials_end(after_scheme: &str) -> Option<usize> {
    let authority = after_scheme.split(['/', '\\', '?', '#']).next()?;
    let port = authority
        .rsplit(']')
        .next()?
        .split_once(':')
        .map(|(_, port)| port);
    if !authority.contains('@') && port.is_none_or(|port| port.parse::<u16>().is_ok()) {
        return None;
    }
    let before_query =
        &after_scheme[..first_named_value(after_scheme).unwrap_or(after_scheme.len())];
    before_query.rfind('@').or_else(|| after_scheme.rfind('@'))
}

/// Where a `?name=`, `&name=` or `#name=` starts. This finds the query of a URL that is quoted without its
/// scheme, and the rest of one that holds a space.
fn first_named_value(word: &str) -> Option<usize> {
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_-.%$[]".contains(letter);
    word.match_indices(['?', '&', '#'])
        .map(|(at, _)| at)
        .find(|at| {
            let rest = &word[at + 1..];
            rest.starts_with(is_in_name) && rest.trim_start_matches(is_in_name).starts_with('=')
        })
}

fn push_without_values(word: &str, blanked: &mut String) {
    // Database URLs put their options after `;`.
    let in_url =
        scheme_mark(word).and_then(|(_, start)| Some(start + word[start..].find(['?', '#', ';'])?));
    let start = in_url.into_iter().chain(first_named_value(word)).min();
    let (address, parameters) = word.split_at(start.map_or(word.len(), |mark| mark + 1));
    blanked.push_str(address);
    for piece in parameters.split_inclusive('&') {
        let parameter = piece.trim_end_matches('&');
        match parameter.split_once('=') {
            Some((name, value)) if value.contains(|letter| letter != '=') => {
                blanked.extend([name, "=", BLANK])
            }
            // With no value, it may be a key itself, padded as base64 is.
            _ if !parameter.is_empty() => blanked.push_str(BLANK),
            _ => {}
        }
        blanked.push_str(&piece[parameter.len()..]);
    }
}
