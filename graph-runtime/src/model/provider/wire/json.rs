//! Reading and writing the JSON on the wire.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::model::{ModelError, ProviderData};

pub(super) fn utf8(bytes: &[u8]) -> Result<&str, ModelError> {
    simdutf8::basic::from_utf8(bytes).map_err(|_| ModelError::Malformed("it is not UTF-8".into()))
}

#[inline]
pub(super) fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ModelError> {
    serde_json::from_str(json).map_err(|error| match error.is_eof() {
        true => ModelError::CutOff,
        false => ModelError::Malformed(error.to_string()),
    })
}

pub(super) fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("wire types have only string keys")
}

/// Drops the space between tokens, in which streamed and unstreamed replies differ, and changes nothing else.
pub(super) fn minify(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let significant = |&character: &char| {
        in_string ^= character == '"' && !escaped;
        escaped = in_string && character == '\\' && !escaped;
        in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(significant).collect()
}

/// Keeps a part of a reply for the provider that sent it.
pub(super) fn keep(provider: &str, value: &impl Serialize) -> ProviderData {
    ProviderData { provider: provider.into(), json: minify(raw(value).get()).into() }
}

/// `text`, if it is one whole JSON object.
pub(super) fn as_object(text: &str) -> Option<&RawValue> {
    serde_json::from_str::<&RawValue>(text).ok().filter(|json| json.get().starts_with('{'))
}

/// A string that is borrowed from the reply unless it has escapes. Serde only borrows a bare `Cow` field.
#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The text of a field that may be missing or null.
pub(super) fn or_empty(text: Option<Text<'_>>) -> Cow<'_, str> {
    text.unwrap_or_default().0
}
