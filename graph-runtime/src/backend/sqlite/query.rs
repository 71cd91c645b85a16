//! Running statements, and what their errors mean.

use std::path::Path;

use bytes::Bytes;
use rusqlite::types::{Null, ValueRef};
use rusqlite::{Connection, Error, ErrorCode, ffi};

use crate::backend::sql::{Cell, Row, Statement};
use crate::checkpoint::StorageError;

pub(super) fn run(connection: &Connection, statement: &Statement) -> rusqlite::Result<Vec<Row>> {
    // To SQLite `$2` is a name, numbered by where it first appears. `?2` is a position.
    let mut prepared = connection.prepare_cached(&statement.sql.replace('$', "?"))?;
    for (index, parameter) in statement.parameters.iter().enumerate() {
        match parameter {
            Cell::Null => prepared.raw_bind_parameter(index + 1, Null),
            Cell::Int(number) => prepared.raw_bind_parameter(index + 1, *number),
            Cell::Real(number) => prepared.raw_bind_parameter(index + 1, *number),
            Cell::Text(text) => prepared.raw_bind_parameter(index + 1, text.as_str()),
            Cell::Bytes(bytes) => prepared.raw_bind_parameter(index + 1, &bytes[..]),
        }?;
    }
    let read = |row: &rusqlite::Row<'_>| {
        (0..row.as_ref().column_count())
            .map(|column| row.get_ref(column).map(cell))
            .collect()
    };
    prepared.raw_query().mapped(read).collect()
}

fn cell(value: ValueRef<'_>) -> Cell {
    match value {
        ValueRef::Null => Cell::Null,
        ValueRef::Integer(number) => Cell::Int(number),
        ValueRef::Real(number) => Cell::Real(number),
        // Text that is not UTF-8 is reported as damage by whoever expects text.
        ValueRef::Text(text) => str::from_utf8(text).map_or(Cell::Null, Cell::from),
        ValueRef::Blob(bytes) => Cell::Bytes(Bytes::copy_from_slice(bytes)),
    }
}

pub(crate) fn explain(error: &Error, path: &Path) -> StorageError {
    let path = path.display();
    let Some(failure) = error.sqlite_error() else {
        return StorageError::backend(format!("{path}: {error}"));
    };
    // The type of this field differs among the versions of rusqlite that we accept.
    let extended_code: i32 = failure.extended_code.into();
    match failure.code {
        ErrorCode::DiskFull => StorageError::DiskFull(format!("no room to write to {path}")),
        _ if matches!(
            extended_code,
            ffi::SQLITE_IOERR_WRITE | ffi::SQLITE_IOERR_SHMSIZE
        ) =>
        {
            StorageError::DiskFull(format!(
                "the system refused a write to {path} (a quota, a size limit or a fault)"
            ))
        }
        ErrorCode::NotADatabase => StorageError::NotADatabase(path.to_string()),
        ErrorCode::DatabaseCorrupt => StorageError::Damaged(format!("{path}: {error}")),
        ErrorCode::CannotOpen => StorageError::Unreachable(format!("cannot open {path}")),
        ErrorCode::DatabaseBusy => {
            StorageError::Unreachable(format!("another connection keeps {path} locked"))
        }
        _ => StorageError::backend(format!("{path}: {error}")),
    }
}
