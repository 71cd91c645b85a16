use std::time::Duration;

use graph_runtime::agent::SqlDatabase;
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{assert_says, sql_any};

async fn shop(tables: &str) -> (SqlDatabase, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("shop.db");
    Connection::open(&path)
        .unwrap()
        .execute_batch(tables)
        .unwrap();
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
    assert_says!(
        database
            .query("SELECT zeroblob(900000000)")
            .await
            .unwrap_err(),
        "too large"
    );
}

#[tokio::test]
async fn only_reads_run_and_no_file_changes() {
    let (database, folder) = shop(sql_any::TABLES).await;
    let (path, other) = (
        folder.path().join("shop.db"),
        folder.path().join("other.db"),
    );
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
    assert_says!(
        database.check("DELETE FROM orders").await.unwrap_err(),
        "read-only"
    );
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
        (
            "SELECT body FROM notes WHERE notes MATCH 'tea'",
            "green tea",
        ),
        ("SELECT id FROM boxes", "7"),
        ("SELECT value FROM json_each('[5]')", "5"),
        ("SELECT name FROM pragma_table_info('notes')", "body"),
        ("SELECT x'00ff'", r"\x00ff"),
        ("SELECT CAST(x'ff' AS TEXT)", "\u{fffd}"),
    ] {
        assert_eq!(
            database.query(sql).await.unwrap().rows,
            [[Some(expected.into())]],
            "{sql}"
        );
    }
}

#[tokio::test]
async fn a_dropped_query_stops_and_frees_the_file() {
    let (database, folder) = shop(sql_any::TABLES).await;
    let endless = format!("{} SELECT max(i) FROM n, orders", sql_any::ENDLESS);
    assert!(
        tokio::time::timeout(Duration::from_millis(200), database.query(&endless))
            .await
            .is_err()
    );
    let writer = Connection::open(folder.path().join("shop.db")).unwrap();
    assert_eq!(
        writer.execute("UPDATE orders SET note = 'x'", []).unwrap(),
        4
    );
}

#[tokio::test]
async fn a_missing_or_foreign_file_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("typo.db");
    assert_says!(
        SqlDatabase::sqlite(&path).await.unwrap_err(),
        "there is no file at"
    );
    assert!(!path.exists());
    std::fs::write(&path, "id,note\n1,tea\n").unwrap();
    assert_says!(
        SqlDatabase::sqlite(&path).await.unwrap_err(),
        "is not a SQLite database"
    );
}

/// The expected values are those of a SQLite that was built with its maths functions.
#[tokio::test]
async fn maths_functions_give_what_sqlites_own_do() {
    let (database, _folder) = shop("CREATE VIEW roots AS SELECT sqrt(16) AS root").await;
    for (expression, expected) in [
        (
            "floor(-1.5), ceil(1.2), ceiling(-1.2), trunc(-1.7), FLOOR(7)",
            "-2.0,2.0,-1.0,-1.0,7",
        ),
        (
            "floor(9007199254740993), floor(' 12 '), floor('1.5'), ceil('1e2')",
            "9007199254740993,12,1.0,100.0",
        ),
        (
            "floor(NULL), floor('12 eggs'), floor(''), sqrt('inf'), sqrt('nan'), sqrt(x'34')",
            "NULL,NULL,NULL,NULL,NULL,NULL",
        ),
        (
            "sqrt(-1), ln(0), log(-1), acos(2), mod(1, 0), pow(-8, 0.5)",
            "NULL,NULL,NULL,NULL,NULL,NULL",
        ),
        (
            "log(1, 8), log(0, 8), log(2, 0), pow(2, NULL), atanh(2), acosh(0)",
            "NULL,NULL,NULL,NULL,NULL,NULL",
        ),
        (
            "log(100), log10(1000), log2(8), log(2, 64), ln(1), exp(0)",
            "2.0,3.0,3.0,6.0,0.0,1.0",
        ),
        (
            "pow(2, 10), power('3', 2), mod(7, 3), mod(-7.5, 2), (SELECT root FROM roots)",
            "1024.0,9.0,1.0,-1.5,4.0",
        ),
        (
            "pi(), degrees(pi()), radians(180) = pi(), atan2(1, 0) = pi() / 2",
            "3.141592653589793,180.0,1,1",
        ),
    ] {
        let rows = database
            .query(&format!("SELECT {expression}"))
            .await
            .unwrap()
            .to_string();
        assert_eq!(rows.lines().last(), Some(expected), "{expression}");
    }
    for (call, expected) in [
        ("sin(0.5)", 0.479425538604),
        ("cos(0.5)", 0.877582561890),
        ("tan(0.5)", 0.546302489844),
        ("asin(0.6)", 0.643501108793),
        ("acos(0.6)", 0.927295218002),
        ("atan(0.5)", 0.463647609001),
        ("sinh(0.5)", 0.521095305494),
        ("cosh(0.5)", 1.127625965206),
        ("tanh(0.5)", 0.462117157260),
        ("asinh(0.5)", 0.481211825060),
        ("acosh(1.5)", 0.962423650119),
        ("atanh(0.5)", 0.549306144334),
    ] {
        let rows = database
            .query(&format!("SELECT {call}"))
            .await
            .unwrap()
            .rows;
        let found: f64 = rows[0][0].as_ref().unwrap().parse().unwrap();
        assert!((found - expected).abs() < 1e-11, "{call} is {found}");
    }
}

#[tokio::test]
async fn a_name_means_the_table_that_it_would_in_a_query() {
    let tables = r#"CREATE TABLE orders (a); CREATE TABLE "main.orders" (b); CREATE TABLE "it's ""x"" `y`" (c);
        CREATE TABLE "[orders]" (d); CREATE TABLE É (e); CREATE TABLE é (f)"#;
    let (database, _folder) = shop(tables).await;
    for name in [
        "main.orders",
        "[orders]",
        "`ORDERS`",
        "'orders'",
        r#" "MAIN" . /* . */ [Orders] "#,
        r#""main.orders""#,
        r#"main.[it's "x" `y`]"#,
        r#"`it's "x" ``y```"#,
        r#""[orders]""#,
        "É",
        "é",
    ] {
        let column = &database
            .query(&format!("SELECT * FROM {name}"))
            .await
            .unwrap()
            .columns[0];
        assert_says!(
            database.schema(&[name]).await.unwrap(),
            &format!("({column});")
        );
    }
    for name in [
        "temp.orders",
        "main.main.orders",
        "main.",
        "[orders",
        "\"",
        "",
        "orders o",
        "x' OR 1 --",
        "a\0",
    ] {
        assert_says!(
            database.schema(&[name]).await.unwrap_err(),
            "there is no table named"
        );
    }
}

#[tokio::test]
async fn a_view_may_hold_a_string_in_double_quotes_but_a_query_may_not() {
    let tables = r#"CREATE TABLE orders (id, "a""b`c"); INSERT INTO orders VALUES (7, 8);
        CREATE VIEW bills AS SELECT "B-" || id AS code FROM orders; CREATE VIEW outer_bills AS SELECT * FROM bills"#;
    let (database, _folder) = shop(tables).await;
    assert_says!(
        database.schema(&["bills"]).await.unwrap(),
        "Sample rows:\ncode\nB-7"
    );
    for (sql, expected) in [
        (r#"SELECT "code" FROM main."outer_bills""#, "code\nB-7"),
        (
            r#"SELECT max("id"), "a""b`c"`x` FROM orders"#,
            "\"max(\"\"id\"\")\",x\n7,8",
        ),
        (
            "SELECT /* \" */ length('\"''\"') AS [\"] -- \"no\"\nFROM bills",
            "\"\"\"\"\n3",
        ),
    ] {
        assert_eq!(database.query(sql).await.unwrap().to_string(), expected);
    }
    for sql in [
        r#"SELECT "cod" FROM bills"#,
        r#"SELECT code FROM bills WHERE code = "B-""#,
        "SELECT /* ' */ code -- '\n, \"cod\" FROM bills",
        r#"WITH b AS (SELECT 1 AS ['], "cod" FROM orders) SELECT * FROM b"#,
    ] {
        assert_says!(database.query(sql).await.unwrap_err(), "no such column");
        assert_says!(
            database.check(sql).await.unwrap_err(),
            "single quotes for text"
        );
    }
}
