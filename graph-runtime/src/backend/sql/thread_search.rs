//! Finds, sorts and counts threads in the database.

use super::labels::tags;
use super::runs::UNFINISHED;
use super::statement::damaged;
use super::threads::{LIVE, MAX_TAGS_IN_QUERY, UNSETTLED};
use super::{Database, Dialect, Row, Statement};
use crate::checkpoint::runs::{ThreadOrder, ThreadSearch, ThreadStatus};
use crate::checkpoint::{StorageError, check_thread_id};
use serde_json::Value;

/// Whether SQL can decide on the metadata. Numbers and objects can be equal without having the same text.
pub(super) fn can_decide(search: &ThreadSearch) -> bool {
    let has_one_spelling = |value: &Value| value.is_string() || value.is_boolean();
    search.metadata.len() <= MAX_TAGS_IN_QUERY && search.metadata.values().all(has_one_spelling)
}

pub(super) async fn find<D: Database>(
    database: &D,
    search: &ThreadSearch,
) -> Result<Vec<(String, ThreadStatus)>, StorageError> {
    let status = format!(
        "CASE WHEN {} THEN 'busy' WHEN status = 'paused' THEN 'interrupted' WHEN status = 'failed' THEN 'error'
              ELSE 'idle' END",
        is_busy()
    );
    let mut statement = matching::<D>(&format!("id, {status} AS shown"), search)?;
    let direction = if search.is_ascending { "ASC" } else { "DESC" };
    // The tags' index has each tag's threads in order of creation.
    let age = if search.metadata.is_empty() {
        "key"
    } else {
        "t0.thread"
    };
    let first = match search.order {
        ThreadOrder::CreatedAt => String::new(),
        ThreadOrder::UpdatedAt => format!("updated_at {direction},"),
        ThreadOrder::ThreadId => format!("id {} {direction},", D::DIALECT.bytewise),
        ThreadOrder::Status => format!("shown {direction},"),
    };
    let limit = statement.bind(search.limit);
    let offset = statement.bind(search.offset);
    statement.push(&format!(
        " ORDER BY {first} {age} {direction} LIMIT {limit} OFFSET {offset}"
    ));
    let read = |row: &mut Row| {
        Ok((
            row.text()?,
            serde_json::from_value(Value::String(row.text()?)).map_err(damaged)?,
        ))
    };
    database
        .read(statement)
        .await?
        .iter_mut()
        .map(read)
        .collect()
}

pub(super) async fn count<D: Database>(
    database: &D,
    search: &ThreadSearch,
) -> Result<u64, StorageError> {
    let mut rows = database.read(matching::<D>("count(*)", search)?).await?;
    rows.first_mut().map_or(Ok(0), Row::count)
}

fn is_busy() -> String {
    format!("({LIVE} OR id IN (SELECT thread FROM graph_runs WHERE {UNFINISHED}))")
}

fn matching<D: Database>(columns: &str, search: &ThreadSearch) -> Result<Statement, StorageError> {
    check_thread_id(&search.prefix)?;
    let Dialect { position, .. } = D::DIALECT;
    let mut statement = Statement::new(format!("SELECT {columns} FROM graph_threads"), []);
    for (index, tag) in tags(&search.metadata).into_iter().enumerate() {
        let tag = statement.bind(tag);
        statement.push(&format!(
            " JOIN graph_tags t{index} ON t{index}.thread = key AND t{index}.tag = {tag}"
        ));
    }
    statement.push(" WHERE has_content = 1");
    // A tag is only a hash, and the text alone could lie in a nested object.
    for (key, value) in &search.metadata {
        let entry = statement.bind(format!("{}:{value}", Value::from(key.as_str())));
        statement.push(&format!(" AND {position}(metadata, {entry}) > 0"));
    }
    if !search.prefix.is_empty() {
        let prefix = statement.bind(&*search.prefix);
        statement.push(&format!(" AND {position}(id, {prefix}) = 1"));
    }
    let busy = is_busy();
    statement.push(&match search.status {
        None => String::new(),
        Some(ThreadStatus::Busy) => format!(" AND {busy}"),
        Some(ThreadStatus::Idle) => {
            format!(" AND status NOT IN ('paused', 'failed') AND NOT {busy}")
        }
        Some(ThreadStatus::Interrupted) => {
            format!(" AND {UNSETTLED} AND status = 'paused' AND NOT {busy}")
        }
        Some(ThreadStatus::Error) => {
            format!(" AND {UNSETTLED} AND status = 'failed' AND NOT {busy}")
        }
    });
    Ok(statement)
}
