use std::error::Error;
use std::sync::Arc;

/// Why a backend could not read or write.
#[derive(Debug, Clone, thiserror::Error)]
#[non_exhaustive]
pub enum StorageError {
    /// The writer no longer owns the thread, so nothing was written.
    #[error(
        "this run no longer owns its thread: its claim lapsed and was taken, or was already given up"
    )]
    ClaimLost,
    /// There is no room for the write. What was stored earlier is intact.
    #[error("the database's disk is full: {0}")]
    DiskFull(String),
    /// The file holds something else, and was left as it was.
    #[error("{0} is not a SQLite database")]
    NotADatabase(String),
    /// Stored data is corrupt.
    #[error("the database is damaged: {0}")]
    Damaged(String),
    /// A later release of this crate made the tables, which were left as they were.
    #[error(
        "the database has schema version {found}, and this release reads up to {supported}: upgrade graph-runtime"
    )]
    NewerSchema {
        /// The version in the database.
        found: u32,
        /// The newest version that this release knows.
        supported: u32,
    },
    /// The database could not be opened or reached, or did not answer in time.
    #[error("the database is unreachable: {}", crate::error::blank_urls(.0))]
    Unreachable(String),
    /// A thread id is too long, or holds NUL.
    #[error("invalid thread id: {0}")]
    InvalidId(String),
    /// A setting or an argument is malformed or past a limit.
    #[error("{0}")]
    Invalid(String),
    /// Any other failure of the backend. See [`StorageError::backend`].
    #[error(transparent)]
    Backend(Arc<dyn Error + Send + Sync>),
}

impl StorageError {
    /// Wraps a backend's own error, or a message.
    ///
    /// ```
    /// # use graph_runtime::checkpoint::StorageError;
    /// let error = StorageError::backend(std::io::Error::other("bucket is gone"));
    /// assert_eq!(error.to_string(), "bucket is gone");
    /// ```
    pub fn backend(error: impl Into<Box<dyn Error + Send + Sync>>) -> Self {
        Self::Backend(crate::error::blanked(error.into()).into())
    }
}
