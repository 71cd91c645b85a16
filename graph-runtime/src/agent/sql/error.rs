use std::time::Duration;

use crate::checkpoint::StorageError;

/// Why a [`SqlDatabase`](super::SqlDatabase) gave no answer. The text is meant to go back to the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SqlError {
    /// The query is wrong, or does more than read.
    #[error("the database rejected the query: {0}")]
    Rejected(String),
    /// The query ran for this long, and was stopped.
    #[error("the query was stopped after {0:?}; write one that does less work")]
    TimedOut(Duration),
    /// No table has this name.
    #[error("there is no table named `{0}`; list the tables to see their names")]
    NoSuchTable(String),
    /// The Postgres role can do harm even in a read-only transaction.
    #[error(
        "this Postgres role can reach beyond a read-only transaction, through {0}. Connect as a role that can \
         only read: CREATE ROLE reader LOGIN PASSWORD '...'; GRANT SELECT ON ALL TABLES IN SCHEMA public TO reader"
    )]
    TooPrivileged(String),
    /// The database is missing, damaged or out of reach.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

impl SqlError {
    /// A database's message can quote a value of any size.
    pub(super) fn rejected(reason: &str) -> Self {
        SqlError::Rejected(reason[..reason.floor_char_boundary(1000)].into())
    }
}
