//! Reading and writing single store items.

use std::time::Duration;

use super::statement::damaged;
use super::{Cell, Database, Row, Statement, namespace};
use crate::checkpoint::StorageError;
use crate::store::{Condition, Item, Namespace, Version, Write};

pub(super) const ITEM_COLUMNS: &str =
    "namespace, key, value, version, created_at, updated_at, expires_at, origin";
pub(super) const LIVE: &str = "(expires_at IS NULL OR expires_at > graph_now())";

const SWEEP_INTERVAL: Duration = Duration::from_secs(1);
const SWEEP_BATCH: usize = 1000;

pub(super) fn item(row: &mut Row) -> Result<Item, StorageError> {
    Ok(Item {
        namespace: namespace::decode(&row.bytes()?)?,
        key: String::from_utf8(row.bytes()?.into()).map_err(damaged)?,
        value: row.json()?,
        version: Version(row.token()?),
        created_at: row.time()?,
        updated_at: row.time()?,
        expires_at: row.optional(Row::time)?,
        score: None,
        origin: row.optional(Row::text)?,
    })
}

pub(super) fn address(labels: &Namespace, key: &str) -> [Cell; 2] {
    [
        namespace::encode(labels).into(),
        key.as_bytes().to_vec().into(),
    ]
}

pub(in crate::backend) async fn get(
    database: &impl Database,
    labels: &Namespace,
    key: &str,
) -> Result<Option<Item>, StorageError> {
    let sql = format!(
        "SELECT {ITEM_COLUMNS} FROM graph_items WHERE namespace = $1 AND key = $2 AND {LIVE}"
    );
    database
        .read(Statement::new(sql, address(labels, key)))
        .await?
        .first_mut()
        .map(item)
        .transpose()
}

pub(in crate::backend) async fn put<D: Database>(
    database: &D,
    write: Write,
) -> Result<bool, StorageError> {
    remove_expired(database).await;
    let mut statement = Statement::new("", address(&write.namespace, &write.key));
    let mut columns = vec![
        ("version", statement.bind(write.version.0)),
        ("updated_at", "graph_now()".into()),
        (
            "expires_at",
            format!("graph_now() + {}", statement.bind(write.lifetime)),
        ),
        (
            "dimensions",
            statement.bind(write.vectors.first().map_or(0, Vec::len)),
        ),
        (
            "origin",
            write
                .origin
                .map_or("NULL".into(), |origin| statement.bind(origin)),
        ),
        (
            "value",
            statement.bind(serde_json::to_string(&write.value).map_err(StorageError::backend)?),
        ),
    ];
    // Without vectors the column is left out, since it may not exist. A trigger clears it.
    if !write.vectors.is_empty() {
        database.prepare_vectors().await?;
        let vectors = statement.bind((D::DIALECT.encode_vectors)(&write.vectors));
        columns.push((
            "vectors",
            format!("CAST({vectors} AS {})", D::DIALECT.vectors),
        ));
    }
    let list = |entry: fn(&str, &str) -> String| {
        columns
            .iter()
            .map(|(name, value)| entry(name, value))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let assignments = list(|name, value| format!("{name} = {value}"));
    let sql = if let Condition::Version(expected) = write.condition {
        let expected = statement.bind(expected.0);
        format!(
            "UPDATE graph_items SET {assignments}
             WHERE namespace = $1 AND key = $2 AND version = {expected} AND {LIVE} RETURNING 1"
        )
    } else {
        let names = list(|name, _| name.into());
        let values = list(|_, value| value.into());
        let expired = "graph_items.expires_at <= graph_now()";
        let replaceable = if write.condition == Condition::Absent {
            expired
        } else {
            "true"
        };
        format!(
            "INSERT INTO graph_items (namespace, key, created_at, {names}) VALUES ($1, $2, graph_now(), {values})
             ON CONFLICT (namespace, key) DO UPDATE SET {assignments},
                 created_at = CASE WHEN {expired} THEN graph_now() ELSE graph_items.created_at END
             WHERE {replaceable} RETURNING 1"
        )
    };
    statement.push(&sql);
    database.change(statement).await
}

pub(in crate::backend) async fn delete_item(
    database: &impl Database,
    labels: &Namespace,
    key: &str,
) -> Result<bool, StorageError> {
    remove_expired(database).await;
    let sql =
        format!("DELETE FROM graph_items WHERE namespace = $1 AND key = $2 AND {LIVE} RETURNING 1");
    database
        .change(Statement::new(sql, address(labels, key)))
        .await
}

/// A failure here is not the caller's: the items are invisible already, and a later write tries again.
async fn remove_expired(database: &impl Database) {
    if !database.item_sweeper().is_due(SWEEP_INTERVAL) {
        return;
    }
    let sql = "DELETE FROM graph_items WHERE expires_at <= graph_now() AND (namespace, key) IN
               (SELECT namespace, key FROM graph_items WHERE expires_at <= graph_now() LIMIT $1) RETURNING 1";
    match database
        .write(vec![Statement::new(sql, [SWEEP_BATCH.into()])])
        .await
    {
        Ok(removed) if removed.len() == SWEEP_BATCH => database.item_sweeper().make_due(),
        Ok(_) => {}
        Err(error) => tracing::warn!(%error, "could not remove expired store items"),
    }
}
