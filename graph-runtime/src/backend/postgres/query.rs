//! Statements as one round trip each, with nothing prepared on the server, and what their errors mean.

use std::error::Error as _;

use bytes::{Bytes, BytesMut};
use tokio_postgres::error::SqlState;
use tokio_postgres::types::{IsNull, ToSql, Type, to_sql_checked};
use tokio_postgres::{Client, Error};

use crate::backend::sql::{Cell, Row, Statement};
use crate::checkpoint::StorageError;

/// A statement, and the arrays that follow its plain parameters.
pub(super) struct Query {
    pub(super) statement: Statement,
    pub(super) arrays: Vec<(Type, Vec<Cell>)>,
}

impl From<Statement> for Query {
    fn from(statement: Statement) -> Self {
        Self {
            statement,
            arrays: Vec::new(),
        }
    }
}

impl Query {
    pub(super) async fn run(&self, client: &Client) -> Result<Vec<Row>, Error> {
        let plain = self
            .statement
            .parameters
            .iter()
            .map(|cell| (cell as &(dyn ToSql + Sync), type_of(cell)));
        let arrays = self
            .arrays
            .iter()
            .map(|(kind, cells)| (cells as &(dyn ToSql + Sync), kind.clone()));
        let parameters: Vec<_> = plain.chain(arrays).collect();
        let rows = client.query_typed(&self.statement.sql, &parameters).await?;
        rows.into_iter()
            .map(|row| (0..row.len()).map(|column| cell(&row, column)).collect())
            .collect()
    }
}

fn type_of(cell: &Cell) -> Type {
    match cell {
        Cell::Null => Type::UNKNOWN,
        Cell::Int(_) => Type::INT8,
        Cell::Real(_) => Type::FLOAT8,
        Cell::Text(_) => Type::TEXT,
        Cell::Bytes(_) => Type::BYTEA,
    }
}

impl ToSql for Cell {
    fn to_sql(
        &self,
        kind: &Type,
        out: &mut BytesMut,
    ) -> Result<IsNull, Box<dyn std::error::Error + Send + Sync>> {
        match self {
            Self::Null => Ok(IsNull::Yes),
            Self::Int(number) => number.to_sql(kind, out),
            Self::Real(number) => number.to_sql(kind, out),
            Self::Text(text) => text.to_sql(kind, out),
            Self::Bytes(bytes) => (&bytes[..]).to_sql(kind, out),
        }
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn cell(row: &tokio_postgres::Row, column: usize) -> Result<Cell, Error> {
    let cell = match *row.columns()[column].type_() {
        Type::INT4 => row
            .try_get::<_, Option<i32>>(column)?
            .map(|number| Cell::Int(number.into())),
        Type::INT8 => row.try_get::<_, Option<_>>(column)?.map(Cell::Int),
        Type::FLOAT8 => row.try_get::<_, Option<_>>(column)?.map(Cell::Real),
        Type::BYTEA => row
            .try_get::<_, Option<_>>(column)?
            .map(Bytes::copy_from_slice)
            .map(Cell::Bytes),
        _ => row.try_get::<_, Option<_>>(column)?.map(Cell::Text),
    };
    Ok(cell.unwrap_or(Cell::Null))
}

/// Leaves out the server's details, which can quote stored values.
pub(super) fn describe(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(refusal), _) => format!("{} (SQLSTATE {})", refusal.message(), refusal.code().code()),
        // The driver has no other way to tell this kind of error.
        (None, Some(cause)) if error.to_string().contains("TLS") => format!(
            "{error}: {cause} (name the server's CA with sslrootcert, or on a network that you trust, set sslmode \
             to no-verify or disable)"
        ),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}

/// Whether the same statement may well succeed on another connection.
pub(super) fn is_transient(error: &Error) -> bool {
    let Some(state) = error.code() else {
        return error.is_closed()
            || error
                .source()
                .is_some_and(|cause| cause.is::<std::io::Error>());
    };
    let passing = [
        SqlState::ADMIN_SHUTDOWN,
        SqlState::CRASH_SHUTDOWN,
        SqlState::CANNOT_CONNECT_NOW,
        SqlState::IDLE_SESSION_TIMEOUT,
        SqlState::TOO_MANY_CONNECTIONS,
        SqlState::T_R_SERIALIZATION_FAILURE,
        SqlState::T_R_DEADLOCK_DETECTED,
        // After a failover, the old primary.
        SqlState::READ_ONLY_SQL_TRANSACTION,
    ];
    state.code().starts_with("08") || passing.contains(state)
}

pub(super) fn explain(error: &Error) -> StorageError {
    let description = describe(error);
    match error.code() {
        _ if is_transient(error) => StorageError::Unreachable(description),
        Some(&SqlState::DISK_FULL) => StorageError::DiskFull(description),
        Some(&SqlState::DATA_CORRUPTED | &SqlState::INDEX_CORRUPTED) => {
            StorageError::Damaged(description)
        }
        _ => StorageError::backend(format!("Postgres: {description}")),
    }
}
