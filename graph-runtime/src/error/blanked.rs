//! Stands in for an error whose text has a secret in a URL.
//!
//! Blanking only what this crate prints would not do: `anyhow` and loggers print each source themselves.

use std::error::Error as StdError;
use std::iter::successors;

use super::{Boxed, blank_urls};

/// One error of a chain, as text.
#[derive(thiserror::Error)]
#[error("{text}")]
struct Blanked {
    text: String,
    source: Option<Boxed>,
    /// Kept by the first of the chain, for [`Error::downcast_ref`](super::Error::downcast_ref).
    original: Option<Boxed>,
}

impl std::fmt::Debug for Blanked {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Error")
            .field("text", &self.text)
            .field("source", &self.source)
            .finish()
    }
}

/// The error itself if it and its sources have nothing to blank, and otherwise a chain of their blanked texts.
pub(crate) fn blanked(error: Boxed) -> Boxed {
    let chain: Vec<_> =
        successors(Some(&*error as &dyn StdError), |&error| error.source()).collect();
    let is_clean = |text: String| blank_urls(&text) == text;
    if chain
        .iter()
        .all(|error| is_clean(error.to_string()) && is_clean(format!("{error:?}")))
    {
        return error;
    }
    let text_of = |error: &dyn StdError| blank_urls(&error.to_string());
    let source = chain[1..].iter().rfold(None, |source, &cause| {
        Some(
            Blanked {
                text: text_of(cause),
                source,
                original: None,
            }
            .into(),
        )
    });
    Blanked {
        text: text_of(&*error),
        source,
        original: Some(error),
    }
    .into()
}

/// The error that `error` stands in for, or else itself.
pub(super) fn original<'a>(error: &'a (dyn StdError + 'static)) -> &'a (dyn StdError + 'static) {
    match error.downcast_ref() {
        Some(Blanked {
            original: Some(original),
            ..
        }) => &**original,
        _ => error,
    }
}
