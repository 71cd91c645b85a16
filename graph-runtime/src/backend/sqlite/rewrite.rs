//! Rewrites our tables and the free pages, which leaves nothing of rows that were deleted without being erased.
//!
//! `VACUUM` would too, but it renumbers the rows of the user's own tables, and fails on their collations.

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER;
use rusqlite::{Connection, TransactionBehavior};

const TABLES: [&str; 6] = [
    "graph_threads",
    "graph_steps",
    "graph_notes",
    "graph_tags",
    "graph_runs",
    "graph_items",
];

/// Rewrites a file that has never been rewritten. The empty table `graph_erased` marks one that has.
pub(super) fn once(connection: &mut Connection) -> rusqlite::Result<()> {
    if is_marked(connection)? {
        return Ok(());
    }
    in_transaction(connection, |connection| {
        // Another process may have got there first.
        if is_marked(connection)? {
            return Ok(());
        }
        rewrite(connection)?;
        connection.execute_batch("CREATE TABLE graph_erased (unused)")
    })
}

pub(super) fn now(connection: &mut Connection) -> rusqlite::Result<()> {
    in_transaction(connection, rewrite)
}

fn is_marked(connection: &Connection) -> rusqlite::Result<bool> {
    connection.query_row(
        "SELECT count(*) FROM sqlite_master WHERE name = 'graph_erased'",
        [],
        |row| row.get(0),
    )
}

/// Triggers and cascades are off meanwhile, since the rows that are deleted come back.
fn in_transaction(
    connection: &mut Connection,
    work: fn(&Connection) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let set_side_effects = |connection: &Connection, are_on: bool| {
        connection.set_db_config(SQLITE_DBCONFIG_ENABLE_TRIGGER, are_on)?;
        connection.pragma_update(None, "foreign_keys", are_on)
    };
    set_side_effects(connection, false)?;
    let outcome = connection
        .transaction_with_behavior(TransactionBehavior::Immediate)
        .and_then(|transaction| {
            work(&transaction)?;
            transaction.commit()
        });
    set_side_effects(connection, true).and(outcome)
}

/// `secure_delete` zeroes each page that is freed, so every page that may hold something is freed once.
fn rewrite(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch("CREATE TABLE graph_filler (zeros BLOB)")?;
    let fill = "INSERT INTO graph_filler SELECT zeroblob(min(freelist_count, 1000) * page_size)
                FROM pragma_freelist_count, pragma_page_size WHERE freelist_count > 0";
    while connection.execute(fill, [])? > 0 {}
    connection.execute_batch("DROP TABLE graph_filler")?;

    TABLES.iter().try_for_each(|table| {
        connection.execute_batch(&format!(
            "CREATE TEMP TABLE copy AS SELECT * FROM {table};
             DELETE FROM {table};
             INSERT INTO {table} SELECT * FROM temp.copy;
             DROP TABLE temp.copy"
        ))
    })
}
