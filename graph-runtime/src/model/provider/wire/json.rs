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

/// Follows a reply's JSON text byte by byte, without checking it. serde_json can neither go on with a text as its
/// fragments arrive, nor drop spaces and keep the model's spelling of numbers and escapes.
#[derive(Default)]
pub(super) struct Scanner {
    in_string: bool,
    escaped: bool,
    open_objects: usize,
    has_closed_object: bool,
}

impl Scanner {
    pub fn feed(&mut self, byte: u8) {
        self.in_string ^= byte == b'"' && !self.escaped;
        self.escaped = self.in_string && byte == b'\\' && !self.escaped;
        match byte {
            b'{' if !self.in_string => self.open_objects += 1,
            b'}' if !self.in_string && self.open_objects > 0 => {
                self.open_objects -= 1;
                self.has_closed_object |= self.open_objects == 0;
            }
            _ => {}
        }
    }

    /// Whether an outermost object has ended, and no other has begun.
    #[cfg(feature = "openai")]
    pub fn is_after_object(&self) -> bool {
        self.has_closed_object && self.open_objects == 0
    }
}

/// Drops the space between tokens, in which streamed and unstreamed replies differ, and changes nothing else.
pub(super) fn minify(json: &str) -> String {
    let mut scanner = Scanner::default();
    let significant = |&character: &char| {
        scanner.feed(character.try_into().unwrap_or(u8::MAX));
        scanner.in_string || !character.is_ascii_whitespace()
    };
    json.chars().filter(significant).collect()
}

/// Keeps a part of a reply for the provider that sent it.
pub(super) fn keep(provider: &str, value: &impl Serialize) -> ProviderData {
    ProviderData {
        provider: provider.into(),
        json: minify(raw(value).get()).into(),
    }
}

/// `text`, if it is one whole JSON object.
pub(super) fn as_object(text: &str) -> Option<&RawValue> {
    serde_json::from_str::<&RawValue>(text)
        .ok()
        .filter(|json| json.get().starts_with('{'))
}

/// A string that is borrowed from the reply unless it has escapes. Serde only borrows a bare `Cow` field.
#[derive(Default, Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The text of a field that may be missing or null.
pub(super) fn or_empty(text: Option<Text<'_>>) -> Cow<'_, str> {
    text.unwrap_or_default().0
}
