use std::time::Duration;

use graph_runtime::agent::SqlDatabase;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{assert_says, sql_any};

async fn shop(tables: &str) -> (SqlDatabase, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.db");
    Connection::open(&path).unwrap().execute_batch(tables).unwrap();
    (SqlDatabase::sqlite(path).await.unwrap(), folder)
}

#[tokio::test]
async fn the_tools_list_describe_check_and_query() {
    let (database, _folder) = shop(sql_any::TABLES).await;
    sql_any::the_tools_list_describe_check_and_query(&database).await;
}

#[tokio::test]
async fn results_are_capped() {
    let (database, _folder) = shop(sql_any::TABLES).await;
    sql_any::results_are_capped(&database, "hex(zeroblob(10000000))").await;
    assert_says!(database.query("SELECT zeroblob(900000000)").await.unwrap_err(), "too large");
}

#[tokio::test]
async fn only_reads_run_and_no_file_changes() {
    let (database, folder) = shop(sql_any::TABLES).await;
    let (path, other) = (folder.path().join("shop.db"), folder.path().join("other.db"));
    let before = std::fs::read(&path).unwrap();
    let statements = [
        &format!("ATTACH '{}' AS other", other.display()),
        &format!("VACUUM INTO '{}'", other.display()),
        &format!("SELECT load_extension('{}')", other.display()),
        "PRAGMA writable_schema = ON",
        "PRAGMA journal_mode = WAL",
        "PRAGMA user_version = 7",
        "PRAGMA page_size = 512",
        "PRAGMA soft_heap_limit",
        "SELECT * FROM pragma_database_list",
        "REINDEX",
    ];
    sql_any::these_are_refused(&database, &statements).await;
    assert_says!(database.check("DELETE FROM orders").await.unwrap_err(), "read-only");
    assert_eq!(std::fs::read(&path).unwrap(), before);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[tokio::test]
async fn virtual_tables_and_describing_pragmas_can_be_read() {
    let tables = "PRAGMA journal_mode = WAL;
        CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('green tea');
        CREATE VIRTUAL TABLE boxes USING rtree(id, low, high); INSERT INTO boxes VALUES (7, 0, 1);";
    let (database, _folder) = shop(tables).await;
    for (sql, expected) in [
        ("SELECT body FROM notes WHERE notes MATCH 'tea'", "green tea"),
        ("SELECT id FROM boxes", "7"),
        ("SELECT value FROM json_each('[5]')", "5"),
        ("SELECT name FROM pragma_table_info('notes')", "body"),
        ("SELECT x'00ff'", r"\x00ff"),
        ("SELECT CAST(x'ff' AS TEXT)", "\u{fffd}"),
    ] {
        assert_eq!(database.query(sql).await.unwrap().rows, [[Some(expected.into())]], "{sql}");
    }
}

#[tokio::test]
async fn a_dropped_query_stops_and_frees_the_file() {
    let (database, folder) = shop(sql_any::TABLES).await;
    let endless = format!("{} SELECT max(i) FROM n, orders", sql_any::ENDLESS);
    assert!(tokio::time::timeout(Duration::from_millis(200), database.query(&endless)).await.is_err());
    let writer = Connection::open(folder.path().join("shop.db")).unwrap();
    assert_eq!(writer.execute("UPDATE orders SET note = 'x'", []).unwrap(), 4);
}

#[tokio::test]
async fn a_missing_or_foreign_file_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typo.db");
    assert_says!(SqlDatabase::sqlite(&path).await.unwrap_err(), "there is no file at");
    assert!(!path.exists());
    std::fs::write(&path, "id,note\n1,tea\n").unwrap();
    assert_says!(SqlDatabase::sqlite(&path).await.unwrap_err(), "is not a SQLite database");
}
