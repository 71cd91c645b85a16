//! SQLite, on a read-only connection that lasts for one query.

mod maths;
mod names;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use async_trait::async_trait;
#[allow(
    unused_imports,
    reason = "older versions of rusqlite give `Batch` a `next` of its own"
)]
use fallible_iterator::FallibleIterator as _;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, Error, ErrorCode, OpenFlags};

use super::rows::Collector;
use super::{Engine, Goal, Limits, Rows, SqlError};
use crate::backend::sqlite::connection::{IntoResult, resolve};
use crate::backend::sqlite::query::explain;
use crate::checkpoint::StorageError;

/// SQLite builds a whole row in memory before any of it can be cut.
const MAX_ROW_BYTES: usize = 256 << 20;
const MAX_VALUE_BYTES: usize = 64 << 20;
const STEPS_BETWEEN_CHECKS: i32 = 100;

const TABLES: &str = r#"SELECT name, printf('"%w"', name), rowid FROM sqlite_master WHERE type IN ('table', 'view')"#;

const ONLY_READS: &str = "the database is read-only, and this statement is not a plain read";
const DESCRIBING_PRAGMAS: [&str; 7] = [
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "index_xinfo",
    "foreign_key_list",
];
/// Full-text and R-tree tables read these.
const READABLE_PRAGMAS: [&str; 2] = ["data_version", "page_size"];
const FORBIDDEN_FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];

pub(super) struct File(PathBuf);

impl File {
    pub fn at(path: &Path) -> Result<Self, StorageError> {
        if !path.is_file() {
            return Err(StorageError::Unreachable(format!(
                "there is no file at {}",
                path.display()
            )));
        }
        resolve(path).map(File)
    }
}

#[async_trait]
impl Engine for File {
    fn dialect(&self) -> &'static str {
        "SQLite"
    }

    fn tables_query(&self) -> String {
        format!("{TABLES} AND name NOT GLOB 'sqlite_*' ORDER BY name")
    }

    fn lookup_query(&self, name: &str) -> Option<String> {
        Some(format!(
            "{TABLES} AND name = '{}' COLLATE NOCASE",
            names::table(name)?.replace('\'', "''")
        ))
    }

    fn definition_query(&self, table: i64) -> String {
        format!("SELECT sql FROM sqlite_master WHERE rowid = {table}")
    }

    async fn run(&self, sql: &str, goal: Goal, limits: Limits) -> Result<Rows, SqlError> {
        // The query stops when this future is dropped, as it is by a timeout.
        let interest = Arc::new(());
        let (path, sql, caller) = (self.0.clone(), sql.to_owned(), Arc::downgrade(&interest));
        let (sender, result) = tokio::sync::oneshot::channel();
        // Not Tokio's blocking pool, whose shutdown would wait for a function call that cannot be interrupted.
        let work = move || {
            let connection = open(&path, caller, limits).map_err(|error| blame(&error, &path));
            let _ = sender.send(
                connection.and_then(|connection| read(&connection, &path, &sql, goal, limits)),
            );
        };
        std::thread::Builder::new()
            .name("graph-sql".into())
            .spawn(work)
            .map_err(StorageError::backend)?;
        result
            .await
            .map_err(|_| StorageError::backend("the thread that ran the query panicked"))?
    }
}

fn open(path: &Path, caller: Weak<()>, limits: Limits) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    #[allow(unused_mut, reason = "only newer versions of rusqlite need it")]
    let mut connection = Connection::open_with_flags(path, flags)?;
    connection.busy_timeout(limits.time)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // Existing views may hold strings in double quotes. `check_names` keeps them out of the query itself.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, true)?;
    maths::register(&connection)?;
    connection
        .set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)
        .into_result()?;
    connection
        .set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)
        .into_result()?;
    connection
        .progress_handler(
            STEPS_BETWEEN_CHECKS,
            Some(move || caller.strong_count() == 0),
        )
        .into_result()?;
    connection.authorizer(Some(authorize)).into_result()?;
    Ok(connection)
}

fn authorize(context: AuthContext<'_>) -> Authorization {
    let is_among =
        |names: &[&str], name: &str| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Recursive => true,
        // Virtual tables compile writes when they are opened. The query's own are caught by `readonly`.
        AuthAction::Insert { .. } | AuthAction::Update { .. } | AuthAction::Delete { .. } => true,
        AuthAction::Function { function_name } => !is_among(&FORBIDDEN_FUNCTIONS, function_name),
        AuthAction::Pragma {
            pragma_name,
            pragma_value,
        } => {
            is_among(&DESCRIBING_PRAGMAS, pragma_name)
                || (pragma_value.is_none() && is_among(&READABLE_PRAGMAS, pragma_name))
        }
        _ => false,
    };
    if is_allowed {
        Authorization::Allow
    } else {
        Authorization::Deny
    }
}

fn read(
    connection: &Connection,
    path: &Path,
    sql: &str,
    goal: Goal,
    limits: Limits,
) -> Result<Rows, SqlError> {
    let failed = |error| blame(&error, path);
    let mut statements = Batch::new(connection, sql);
    let mut statement = statements
        .next()
        .map_err(failed)?
        .ok_or_else(|| SqlError::rejected("it is empty"))?;
    if !matches!(statements.next(), Ok(None)) {
        return Err(SqlError::rejected("only one statement can run at a time"));
    }
    let width = statement.column_count();
    if !statement.readonly() || width == 0 {
        return Err(SqlError::rejected(ONLY_READS));
    }
    check_names(connection, path, sql)?;
    let value_bytes = MAX_VALUE_BYTES.min(MAX_ROW_BYTES / width) as i32;
    connection
        .set_limit(Limit::SQLITE_LIMIT_LENGTH, value_bytes)
        .into_result()
        .map_err(failed)?;
    #[allow(
        clippy::useless_conversion,
        reason = "older versions of rusqlite return a `Vec`"
    )]
    let columns = statement
        .column_names()
        .into_iter()
        .map(Into::into)
        .collect();
    let mut collector = Collector::new(columns, limits)?;
    let mut rows = statement.query([]).map_err(failed)?;
    while goal == Goal::Fetch
        && let Some(row) = rows.next().map_err(failed)?
    {
        let values = (0..width).map(|column| {
            row.get_ref(column)
                .map(|value| text(value, limits.cell_bytes))
        });
        if !collector.push(values.collect::<Result<_, _>>().map_err(failed)?) {
            break;
        }
    }
    Ok(collector.finish())
}

/// A misspelt "column" would otherwise be a string, and the query would give a wrong answer.
fn check_names(connection: &Connection, path: &Path, sql: &str) -> Result<(), SqlError> {
    if !sql.contains('"') {
        return Ok(());
    }
    match Batch::new(connection, &names::with_backticks(sql))
        .next()
        .map_err(|error| blame(&error, path))
    {
        Err(SqlError::Rejected(reason)) => Err(SqlError::Rejected(format!(
            "{reason}. Double quotes are for names, and single quotes for text."
        ))),
        compiled => compiled.map(drop),
    }
}

/// Copies just enough of a long value to show that it is past `limit`.
fn text(value: ValueRef<'_>, limit: usize) -> Option<String> {
    let head = |bytes: &[u8]| bytes.len().min(limit + 4);
    Some(match value {
        ValueRef::Null => return None,
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => format!("{number:?}"),
        ValueRef::Text(bytes) => String::from_utf8_lossy(&bytes[..head(bytes)]).into_owned(),
        ValueRef::Blob(bytes) => bytes[..head(bytes)]
            .iter()
            .fold(r"\x".into(), |text: String, byte| {
                text + &format!("{byte:02x}")
            }),
    })
}

/// Tells the query's faults from the file's.
fn blame(error: &Error, path: &Path) -> SqlError {
    use ErrorCode::*;
    match (error, error.sqlite_error_code()) {
        (Error::SqlInputError { msg, .. }, _) => SqlError::rejected(msg),
        (_, Some(AuthorizationForStatementDenied | ReadOnly)) => SqlError::rejected(ONLY_READS),
        (_, Some(TooBig)) => SqlError::rejected("a value in it is too large to read"),
        (_, Some(CannotOpen | NotADatabase | DatabaseCorrupt | DatabaseBusy | SystemIoFailure)) => {
            explain(error, path).into()
        }
        _ => SqlError::rejected(&error.to_string()),
    }
}
