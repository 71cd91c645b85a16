//! Writing a thread's metadata. It is merged here, and stored only if nobody has changed it meanwhile.

use serde_json::Value;

use super::threads::{THREAD_COLUMNS, ThreadRow};
use super::{Database, Row, Statement};
use crate::checkpoint::{Metadata, StorageError, ThreadInfo, When, check_thread_id, merge_labels};

const TAGS_PER_STATEMENT: usize = 500;

/// A thread without content is taken over, with its claim if it has one.
const CREATE: &str = "
    INSERT INTO graph_threads (id, label_token, metadata, status, has_content, expires_at, created_at, updated_at)
    VALUES ($1, $2, $3, 'done', 1, 0, graph_now(), graph_now())
    ON CONFLICT (id) DO UPDATE
    SET label_token = $2, metadata = $3, status = 'done', has_content = 1, updated_at = graph_now()
    WHERE graph_threads.has_content = 0";

const REPLACE: &str = "
    UPDATE graph_threads SET label_token = $2, metadata = $3, updated_at = graph_now()
    WHERE id = $1 AND has_content = 1 AND metadata = $4";

/// The thread's row, if this attempt's write is the one that stands.
const WON: &str = "graph_threads WHERE id = $1 AND label_token = $2";

struct Labelled {
    info: ThreadInfo,
    text: String,
    token: Option<u128>,
}

impl Labelled {
    fn statement(thread: &str) -> Statement {
        let sql = format!(
            "SELECT {THREAD_COLUMNS}, metadata, label_token FROM graph_threads WHERE id = $1 AND has_content = 1"
        );
        Statement::new(sql, [thread.into()])
    }

    fn read(mut rows: Vec<Row>) -> Result<Option<Self>, StorageError> {
        let Some(row) = rows.first_mut() else {
            return Ok(None);
        };
        let info = ThreadRow::read(row)?.into_reported();
        Ok(Some(Self {
            info,
            text: row.text()?,
            token: row.optional(Row::token)?,
        }))
    }
}

pub(in crate::backend) async fn label(
    database: &impl Database,
    thread: &str,
    labels: &Metadata,
    when: When,
) -> Result<Option<ThreadInfo>, StorageError> {
    check_thread_id(thread)?;
    let mut stored = match when {
        When::IfAbsent => None,
        _ => Labelled::read(database.read(Labelled::statement(thread)).await?)?,
    };
    while when.holds(stored.is_some()) {
        let before = stored.as_ref().map(|stored| &stored.info.metadata);
        let merged = merge_labels(before.cloned().unwrap_or_default(), labels)?;
        if before == Some(&merged) {
            return Ok(stored.map(|stored| stored.info));
        }
        let token = uuid::Uuid::new_v4().as_u128();
        let statements = swap(thread, token, stored.map(|stored| stored.text), &merged)?;
        stored = match Labelled::read(database.transact(thread, statements).await?)? {
            Some(written) if written.token == Some(token) => return Ok(Some(written.info)),
            rival => rival,
        };
    }
    Ok(None)
}

fn swap(
    thread: &str,
    token: u128,
    expected: Option<String>,
    metadata: &Metadata,
) -> Result<Vec<Statement>, StorageError> {
    let text = serde_json::to_string(metadata).map_err(StorageError::backend)?;
    let mut statements = vec![
        match expected {
            None => Statement::new(CREATE, [thread.into(), token.into(), text.into()]),
            Some(old) => Statement::new(
                REPLACE,
                [thread.into(), token.into(), text.into(), old.into()],
            ),
        },
        Statement::new(
            format!("DELETE FROM graph_tags WHERE thread = (SELECT key FROM {WON})"),
            [thread.into(), token.into()],
        ),
    ];
    for chunk in tags(metadata).chunks(TAGS_PER_STATEMENT) {
        let mut statement = Statement::new("", [thread.into(), token.into()]);
        let rows: Vec<_> = chunk
            .iter()
            .map(|&tag| format!("({})", statement.bind(tag)))
            .collect();
        statement.push(&format!(
            "INSERT INTO graph_tags (thread, tag) SELECT key, column1 FROM (VALUES {}) AS tags, {WON}",
            rows.join(",")
        ));
        statements.push(statement);
    }
    statements.push(Labelled::statement(thread));
    Ok(statements)
}

/// A hash of each entry, without repeats. Equal entries have equal tags; unequal ones may too.
pub(super) fn tags(metadata: &Metadata) -> Vec<i64> {
    let tag = |(key, value): (&String, &Value)| {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(key.as_bytes());
        match value {
            Value::String(text) => hasher.update(text.as_bytes()),
            Value::Bool(flag) => hasher.update(&[u8::from(*flag)]),
            // Adding zero turns -0 into 0.
            Value::Number(number) => {
                hasher.update(&(number.as_f64().unwrap_or(0.0) + 0.0).to_le_bytes())
            }
            Value::Null | Value::Array(_) | Value::Object(_) => {}
        }
        i64::from(hasher.finalize())
    };
    let mut tags: Vec<_> = metadata.iter().map(tag).collect();
    tags.sort_unstable();
    tags.dedup();
    tags
}
