//! Why a client could not connect, or a worker could not go on.

use crate::Error;
use std::{fmt, io};

/// Why a client could not connect, or a worker could not go on. A run's own errors are [`RunError`](crate::RunError)s.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum TemporalError {
    /// Temporal did not answer, or refused the connection.
    #[error("cannot connect to Temporal at {address}: {cause:#}")]
    #[non_exhaustive]
    Connect {
        /// The host and port.
        address: String,
        /// What the SDK said.
        cause: Error,
    },
    /// A setting is malformed.
    #[error("{0}")]
    Invalid(String),
    /// Temporal refused the worker, as it does for a namespace that does not exist, or the SDK failed.
    #[error("the worker cannot go on: {0:#}")]
    Worker(Error),
    /// A thread or a signal handler could not be set up.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// So that `?` turns it into an [`Error`], although it holds one.
impl Unpin for TemporalError {}

/// The message, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for TemporalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
