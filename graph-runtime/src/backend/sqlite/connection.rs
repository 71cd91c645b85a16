//! Opening connections.

use std::fs::OpenOptions;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::File;
use super::query::explain;
use crate::backend::sql::{self, Database};
use crate::checkpoint::StorageError;
use crate::store::best_similarity;

/// About 30 seconds.
const MAX_BUSY_WAITS: i32 = 30_000;

/// An absolute path stays right when the process changes directory, and SQLite never takes it for a URI.
pub(crate) fn resolve(path: &Path) -> Result<PathBuf, StorageError> {
    if path == Path::new(":memory:") {
        return Err(StorageError::Invalid(
            "`Sqlite` needs a file: use `InMemory` in place of `:memory:`".into(),
        ));
    }
    std::path::absolute(path)
        .map_err(|error| StorageError::Invalid(format!("{path:?} is not a path: {error}")))
}

pub(super) fn open(path: &Path) -> Result<Connection, StorageError> {
    let configured = || {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let mut connection = Connection::open_with_flags(path, flags)?;
        connection.busy_handler(Some(wait_for_lock))?;
        // Without the last two, a sync on macOS stops at the drive's cache. Other systems ignore them.
        connection.execute_batch(
            "PRAGMA secure_delete = ON; PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON",
        )?;
        connection.set_prepared_statement_cache_capacity(64);
        connection
            .create_scalar_function("graph_now", 0, FunctionFlags::SQLITE_UTF8, |_| Ok(now()))?;
        connection.create_scalar_function(
            "graph_similarity",
            2,
            FunctionFlags::SQLITE_UTF8,
            |call| Ok(similarity(call)),
        )?;
        Ok(connection)
    };
    configured().map_err(|error| explain(&error, path))
}

/// Creates the file and the tables as needed. Nothing is written until the file is known to be ours to write.
pub(super) fn open_for_writing(path: &Path) -> Result<Connection, StorageError> {
    create_private(path).map_err(|error| match error.kind() {
        ErrorKind::StorageFull => {
            StorageError::DiskFull(format!("cannot create {}", path.display()))
        }
        _ => StorageError::Unreachable(format!("cannot create {}: {error}", path.display())),
    })?;
    // SQLite takes a file of one byte for an empty one, and would write over it.
    if path.metadata().is_ok_and(|file| file.len() == 1) {
        return Err(StorageError::NotADatabase(path.display().to_string()));
    }
    let connection = open(path)?;
    let failed = |error| explain(&error, path);
    let pending = || sql::migrations(&File::DIALECT, schema_version(&connection).map_err(failed)?);
    let is_outdated = pending()?.is_some();
    use_write_ahead_log(&connection).map_err(failed)?;
    let settings =
        "PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; PRAGMA journal_size_limit = 16777216";
    connection.execute_batch(settings).map_err(failed)?;
    if is_outdated {
        connection
            .execute_batch("BEGIN IMMEDIATE")
            .map_err(failed)?;
        // Another process may have got there first.
        connection
            .execute_batch(&(pending()?.unwrap_or_default() + "COMMIT"))
            .map_err(failed)?;
    }
    Ok(connection)
}

fn create_private(path: &Path) -> std::io::Result<()> {
    // Closing any descriptor of a file drops the process's locks on it, so no connection may open meanwhile.
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    match options.write(true).create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(error),
        _ => Ok(()),
    }
}

fn schema_version(connection: &Connection) -> rusqlite::Result<i64> {
    let number = |sql| connection.query_row(sql, [], |row| row.get(0));
    match number("SELECT count(*) FROM sqlite_master WHERE name = 'graph_schema'")? {
        0 => Ok(0),
        _ => number("SELECT version FROM graph_schema"),
    }
}

/// SQLite does not call the busy handler when two connections make this switch at once.
fn use_write_ahead_log(connection: &Connection) -> rusqlite::Result<()> {
    let started = std::time::Instant::now();
    loop {
        match connection.query_row("PRAGMA journal_mode = WAL", [], |_| Ok(())) {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy)
                    && wait_for_lock(started.elapsed().as_millis() as i32) => {}
            result => return result,
        }
    }
}

/// SQLite's own handler backs off to 100 ms, and so starves behind a process that writes without pause.
pub(super) fn wait_for_lock(waits: i32) -> bool {
    std::thread::sleep(Duration::from_micros(fastrand::u64(100..1900)));
    waits < MAX_BUSY_WAITS
}

pub(super) fn now() -> i64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |elapsed| elapsed.as_millis() as i64)
}

fn similarity(call: &Context<'_>) -> f64 {
    let floats = |index| -> Vec<f32> {
        let bytes = call.get_raw(index).as_blob().unwrap_or_default();
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&float| f32::from_le_bytes(float))
            .collect()
    };
    best_similarity(&floats(0), &floats(1)).into()
}

/// Setters became fallible within the range of rusqlite versions that we accept.
pub(crate) trait IntoResult: Sized {
    fn into_result(self) -> rusqlite::Result<()> {
        Ok(())
    }
}

impl IntoResult for () {}

impl IntoResult for i32 {}

impl<T> IntoResult for rusqlite::Result<T> {
    fn into_result(self) -> rusqlite::Result<()> {
        self.map(drop)
    }
}
