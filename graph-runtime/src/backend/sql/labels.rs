//! Writing a thread's metadata. It is merged here, and stored only if nobody has changed it meanwhile.

use serde_json::Value;

use super::threads::{THREAD_COLUMNS, ThreadRow};
use super::{Database, Row, Statement};
use crate::checkpoint::{Metadata, StorageError, ThreadInfo, When, check_thread_id, merge_labels};

const TAGS_PER_STATEMENT: usize = 500;

const REPLACE: &str = "
    UPDATE graph_threads SET label_token = $2, metadata = $3, updated_at = graph_now()
    WHERE id = $1 AND has_content = 1 AND metadata = $4";

/// The thread's row, if this attempt's write is the one that stands.
const WON: &str = "graph_threads WHERE id = $1 AND label_token = $2";

/// A thread to create, with its metadata in each form that is stored.
pub(in crate::backend) struct NewThread<'a> {
    pub id: &'a str,
    pub metadata: Metadata,
    pub text: String,
    pub tags: Vec<i64>,
    /// Names this write.
    pub token: u128,
}

impl<'a> NewThread<'a> {
    pub(super) fn new(id: &'a str, labels: &Metadata) -> Result<Self, StorageError> {
        Self::with_metadata(id, merge_labels(Metadata::default(), labels)?)
    }

    fn with_metadata(id: &'a str, metadata: Metadata) -> Result<Self, StorageError> {
        Ok(Self {
            id,
            text: serde_json::to_string(&metadata).map_err(StorageError::backend)?,
            tags: tags(&metadata),
            token: uuid::Uuid::new_v4().as_u128(),
            metadata,
        })
    }
}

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
    let read = || async { Labelled::read(database.read(Labelled::statement(thread)).await?) };
    let mut stored = if when == When::IfAbsent {
        None
    } else {
        read().await?
    };
    while when.holds(stored.is_some()) {
        let before = stored.as_ref().map(|stored| &stored.info.metadata);
        let metadata = merge_labels(before.cloned().unwrap_or_default(), labels)?;
        if before == Some(&metadata) {
            return Ok(stored.map(|stored| stored.info));
        }
        let new = NewThread::with_metadata(thread, metadata)?;
        let Some(old) = stored else {
            let created = database.create_thread(new).await?;
            if created.is_some() || when == When::IfAbsent {
                return Ok(created);
            }
            stored = read().await?;
            continue;
        };
        let NewThread {
            text, tags, token, ..
        } = new;
        let mut statements = vec![Statement::new(
            REPLACE,
            [thread.into(), token.into(), text.into(), old.text.into()],
        )];
        statements.extend(tag_statements(thread, token, &tags));
        statements.push(Labelled::statement(thread));
        stored = match Labelled::read(database.transact(thread, statements).await?)? {
            Some(written) if written.token == Some(token) => return Ok(Some(written.info)),
            rival => rival,
        };
    }
    Ok(None)
}

/// Replaces the thread's tags, if the write named `token` is the one that stands.
pub(in crate::backend) fn tag_statements(
    thread: &str,
    token: u128,
    tags: &[i64],
) -> Vec<Statement> {
    let delete = format!("DELETE FROM graph_tags WHERE thread = (SELECT key FROM {WON})");
    let mut statements = vec![Statement::new(delete, [thread.into(), token.into()])];
    for chunk in tags.chunks(TAGS_PER_STATEMENT) {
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
    statements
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
