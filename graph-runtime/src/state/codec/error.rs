//! Why a value could not be stored or read, and where in the value.

use std::fmt::{self, Display};

use serde::de::{Expected, Unexpected};

/// How much of the way to the fault a message spells out.
const SHOWN_STEPS: usize = 8;
const SHOWN_KEY_CHARS: usize = 40;

/// A value that cannot be stored, or stored bytes that are damaged or do not fit the type asked for.
#[derive(Clone, Debug)]
pub struct CodecError(Box<Fault>);

#[derive(Clone, Debug)]
struct Fault {
    message: String,
    /// Innermost first, since steps are added as the error travels outwards.
    path: Vec<String>,
}

impl CodecError {
    #[cold]
    pub(super) fn new(message: impl Display) -> Self {
        Self(Box::new(Fault {
            message: message.to_string(),
            path: Vec::new(),
        }))
    }

    #[cold]
    pub(super) fn damaged(what: &str) -> Self {
        Self::new(format_args!("the stored value is damaged: {what}"))
    }

    #[cold]
    pub(super) fn mismatch(found: impl Display, expected: impl Display) -> Self {
        Self::new(format_args!("found {found}, expected {expected}"))
    }

    #[cold]
    pub(super) fn at_index(mut self, index: usize) -> Self {
        self.0.path.push(format!("[{index}]"));
        self
    }

    #[cold]
    pub(super) fn at_key(mut self, key: &str) -> Self {
        let shown: String = key.chars().take(SHOWN_KEY_CHARS).collect();
        self.0.path.push(format!(".{}", shown.escape_debug()));
        self
    }
}

impl Display for CodecError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Fault { message, path } = &*self.0;
        f.write_str(message)?;
        if path.is_empty() {
            return Ok(());
        }
        let shown: String = path
            .iter()
            .rev()
            .take(SHOWN_STEPS)
            .map(String::as_str)
            .collect();
        let more = if path.len() > SHOWN_STEPS { "…" } else { "" };
        write!(
            f,
            " (at `{}{more}`)",
            shown.strip_prefix('.').unwrap_or(&shown)
        )
    }
}

impl std::error::Error for CodecError {}

impl serde::ser::Error for CodecError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }
}

impl serde::de::Error for CodecError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        match found {
            // Stored text may be long or private, and errors end up in logs.
            Unexpected::Str(_) => Self::mismatch("text", expected),
            Unexpected::Unit => Self::mismatch("null", expected),
            Unexpected::Seq => Self::mismatch("an array", expected),
            Unexpected::Map => Self::mismatch("a map", expected),
            other => Self::mismatch(other, expected),
        }
    }

    fn invalid_value(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::invalid_type(found, expected)
    }

    fn invalid_length(len: usize, expected: &dyn Expected) -> Self {
        Self::mismatch(format_args!("{len} items"), expected)
    }
}
