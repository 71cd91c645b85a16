//! The error that nodes, routers and tools return.

mod blanked;
mod urls;

use std::any::Any;
use std::error::Error as StdError;
use std::fmt;
use std::sync::Arc;

pub(crate) use blanked::blanked;
use blanked::original;
pub(crate) use urls::blank_urls;

/// What a fallible node, router or tool returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Boxed = Box<dyn StdError + Send + Sync>;

/// Any failure of your own code. `?` makes one from a standard error, an `anyhow::Error` or a string.
///
/// A run reports it as the source of a [`RunError`](crate::RunError).
///
/// Keys often travel in URLs, so its text and that of its sources show every URL without credentials, query
/// values or fragment. [`downcast_ref`](Self::downcast_ref) still gives the error as it was.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// fn port(text: &str) -> Result<u16> {
///     Ok(text.parse()?)
/// }
/// assert!(port("http").unwrap_err().is::<std::num::ParseIntError>());
/// ```
#[derive(Clone)]
pub struct Error(Arc<Kind>);

enum Kind {
    Plain(Boxed),
    Fatal(Error),
    Handled {
        node: String,
        error: Error,
        others: Vec<Error>,
    },
}

impl Error {
    /// An error that is only a message.
    pub fn msg(message: impl fmt::Display) -> Self {
        message.to_string().into()
    }

    /// Marks an error as one that trying again cannot help. `retry` gives up on it, and a tool that
    /// returns it fails its node instead of telling the model.
    pub fn fatal(error: impl Into<Error>) -> Self {
        Self(Arc::new(Kind::Fatal(error.into())))
    }

    pub(crate) fn is_marked_fatal(&self) -> bool {
        match &*self.0 {
            Kind::Plain(_) => self
                .downcast_ref()
                .is_some_and(|Standard(wrapped)| wrapped.is_marked_fatal()),
            Kind::Fatal(_) => true,
            Kind::Handled { error, .. } => error.is_marked_fatal(),
        }
    }

    /// The first error of type `E` among this one and its sources.
    pub fn downcast_ref<E: StdError + 'static>(&self) -> Option<&E> {
        std::iter::successors(Some(original(self.as_std())), |&error| {
            error.source().map(original)
        })
        .find_map(|error| error.downcast_ref())
    }

    /// Whether this error or one of its sources is an `E`.
    pub fn is<E: StdError + 'static>(&self) -> bool {
        self.downcast_ref::<E>().is_some()
    }

    /// In an `on_error` handler, the node that failed.
    pub fn failed_node(&self) -> Option<&str> {
        match &*self.0 {
            Kind::Handled { node, .. } => Some(node),
            _ => None,
        }
    }

    /// In an `on_error` handler, the further failures of the same step that share the handler.
    pub fn others(&self) -> &[Error] {
        match &*self.0 {
            Kind::Handled { others, .. } => others,
            _ => &[],
        }
    }

    pub(crate) fn handled(node: &str, error: Error, others: Vec<Error>) -> Self {
        Self(Arc::new(Kind::Handled {
            node: node.into(),
            error,
            others,
        }))
    }

    /// The error for a caught panic.
    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let message = text
            .or_else(|| payload.downcast_ref::<&str>().copied())
            .unwrap_or("no message");
        Panicked {
            message: blank_urls(message),
        }
        .into()
    }

    fn as_std(&self) -> &(dyn StdError + Send + Sync + 'static) {
        match &*self.0 {
            Kind::Plain(error) => &**error,
            Kind::Fatal(error) | Kind::Handled { error, .. } => error.as_std(),
        }
    }
}

/// Runs users' code, turning a panic into its error.
#[inline]
pub(crate) fn catching<T>(code: impl FnOnce() -> T) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(code)).map_err(Error::from_panic)
}

/// An `Error` converts into a `Boxed` too, so the impl below would overlap with `From<T> for T` unless its bound
/// left `Error` out. `Unpin` is a trait that every other error has and that this one can do without.
/// (`for<'a>` keeps rustc from rejecting a bound that never holds.)
impl Unpin for Error where for<'a> &'a Error: Never {}

trait Never {}

impl<E: Into<Boxed> + Unpin + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        // anyhow's own conversion would hide the wrapped error's type from `downcast_ref`.
        let mut slot = Some(error);
        let from_anyhow = (&mut slot as &mut dyn Any).downcast_mut::<Option<anyhow::Error>>();
        let boxed = match from_anyhow.and_then(Option::take) {
            Some(error) => error.reallocate_into_boxed_dyn_error_without_backtrace(),
            None => slot.expect("only an anyhow error is taken").into(),
        };
        match boxed.downcast::<Standard>() {
            Ok(ours) => ours.0,
            Err(boxed) => Self(Arc::new(Kind::Plain(blanked(boxed)))),
        }
    }
}

impl From<Error> for anyhow::Error {
    fn from(error: Error) -> Self {
        Self::new(Standard(error))
    }
}

impl From<Error> for Box<dyn StdError> {
    fn from(error: Error) -> Self {
        Box::new(Standard(error))
    }
}

impl From<Error> for Box<dyn StdError + Send + Sync> {
    fn from(error: Error) -> Self {
        Box::new(Standard(error))
    }
}

impl std::ops::Deref for Error {
    type Target = dyn StdError + Send + Sync;

    fn deref(&self) -> &Self::Target {
        self.as_std()
    }
}

/// `{:#}` adds the sources.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = self.as_std().to_string();
        let mut source = self.as_std().source().filter(|_| f.alternate());
        // An error that ends in the text of its root cause has told the whole story already.
        let root = std::iter::successors(source, |&error| error.source())
            .last()
            .map(ToString::to_string);
        while let Some(cause) =
            source.filter(|_| root.as_ref().is_some_and(|root| !text.ends_with(root)))
        {
            text = format!("{text}: {cause}");
            source = cause.source();
        }
        f.write_str(&text)
    }
}

/// The message, because this is what a failing `main` prints.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self:#}")
    }
}

/// `Error` cannot be a standard error itself, or it could not be made from every one of them.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Standard(#[source] Error);

/// The error of code that panicked.
#[derive(Debug, Clone, thiserror::Error)]
#[error("panicked: {message}")]
#[non_exhaustive]
pub struct Panicked {
    /// The panic's message.
    pub message: String,
}

/// The error of a node or tool that outlasted its timeout.
#[derive(Debug, Clone, thiserror::Error)]
#[error("timed out after {after:?}")]
#[non_exhaustive]
pub struct TimedOut {
    /// The timeout.
    pub after: std::time::Duration,
}
