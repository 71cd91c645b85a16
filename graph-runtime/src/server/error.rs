use crate::checkpoint::StorageError;
use std::net::SocketAddr;
use std::{fmt, io};

/// Why a server could not start or go on.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Others could reach the server, and it has no auth hook.
    #[error("{exposed_by} would let anyone read and run every thread: set `Server::auth` first")]
    #[non_exhaustive]
    NeedsAuth {
        /// The setting that exposes it.
        exposed_by: String,
    },
    /// A setting is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The port is taken, or not ours to take.
    #[error("cannot listen on {address}: {source}")]
    #[non_exhaustive]
    Bind {
        /// Where it was to listen.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
    /// The listener or the signal handler failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The unfinished runs could not be read.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// The message, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
