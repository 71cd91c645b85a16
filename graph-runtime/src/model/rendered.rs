//! Values that are sent with every request, and so are turned into JSON only once.

#[cfg(any(feature = "openai", feature = "anthropic"))]
use {super::provider::Protocol, serde_json::value::RawValue, std::sync::OnceLock};

/// A value, and the JSON that each protocol made of it.
#[derive(Debug)]
pub(super) struct Rendered<T> {
    pub source: T,
    #[cfg(any(feature = "openai", feature = "anthropic"))]
    forms: [OnceLock<Box<RawValue>>; Protocol::COUNT],
}

impl<T> Rendered<T> {
    pub fn new(source: T) -> Self {
        Rendered {
            source,
            #[cfg(any(feature = "openai", feature = "anthropic"))]
            forms: Default::default(),
        }
    }

    #[cfg(any(feature = "openai", feature = "anthropic"))]
    pub fn form(&self, protocol: Protocol, render: impl FnOnce(&T) -> Box<RawValue>) -> &RawValue {
        self.forms[protocol as usize].get_or_init(|| render(&self.source))
    }
}
