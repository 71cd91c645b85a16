//! What holds on every kind of database.

use std::time::Duration;

use graph_runtime::agent::{SqlDatabase, SqlError};
use serde_json::json;

use crate::{assert_says, use_tool};

pub const TABLES: &str = r#"
    CREATE TABLE orders (id INTEGER PRIMARY KEY, note TEXT);
    INSERT INTO orders VALUES (1, 'a, "b"'), (2, NULL), (3, 'NULL'), (4, '서울');
    CREATE TABLE "odd ""name""; --" ("select" INTEGER REFERENCES orders (id));
    INSERT INTO "odd ""name""; --" VALUES (4);
    CREATE VIEW "주문" AS SELECT id FROM orders;
"#;
pub const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";

pub async fn the_tools_list_describe_check_and_query(database: &SqlDatabase) {
    let [list, schema, check, query] = database.tools();
    let names = use_tool(&list, json!({})).await.unwrap();
    let names: Vec<_> = names.text().lines().map(String::from).collect();
    assert_eq!(names.len(), 3);
    for name in names
        .iter()
        .map(String::as_str)
        .chain([r#"odd "name"; --"#, "ORDERS", "주문"])
    {
        assert_says!(
            use_tool(&schema, json!({"tables": [name]}))
                .await
                .unwrap()
                .text(),
            "Sample rows:"
        );
    }
    assert_says!(
        database.schema(&[&names[0]]).await.unwrap(),
        "REFERENCES orders"
    );
    assert!(
        database
            .schema(&["orders"])
            .await
            .unwrap()
            .ends_with("3,\"NULL\"")
    );
    assert!(matches!(
        database.schema(&["orders; --"]).await,
        Err(SqlError::NoSuchTable(_))
    ));

    use_tool(
        &check,
        json!({"query": format!("{ENDLESS} SELECT max(i) FROM n")}),
    )
    .await
    .unwrap();
    assert_says!(
        use_tool(&check, json!({"query": r#"SELECT "nope" FROM orders"#}))
            .await
            .unwrap_err(),
        "nope"
    );

    for (sql, expected) in [
        (
            "SELECT * FROM orders ORDER BY id DESC;",
            "id,note\n4,서울\n3,\"NULL\"\n2,NULL\n1,\"a, \"\"b\"\"\"",
        ),
        ("SELECT id, id FROM orders WHERE id > 9", "id,id\n(no rows)"),
        ("/* a; */ SELECT ';' AS x; -- b; c", "x\n;"),
        (
            "SELECT 'DROP TABLE orders; -- ' AS x -- d",
            "x\nDROP TABLE orders; -- ",
        ),
    ] {
        assert_eq!(
            use_tool(&query, json!({"query": sql}))
                .await
                .unwrap()
                .text(),
            expected
        );
    }
}

pub async fn these_are_refused(database: &SqlDatabase, statements: &[&str]) {
    let too_long = format!("SELECT 1{}", " ".repeat(100_000));
    let everywhere = [
        "DELETE FROM orders",
        "DELETE FROM orders RETURNING id",
        "UPDATE orders SET note = 'x'",
        "WITH x AS (SELECT 9) INSERT INTO orders SELECT *, 'x' FROM x",
        "DROP TABLE orders",
        "CREATE TEMP TABLE t (x INTEGER)",
        "SELECT 1; DELETE FROM orders",
        "SELECT 1; SELECT 2",
        "SELECT 1\0; DELETE FROM orders",
        "BEGIN",
        "COMMIT",
        "VACUUM",
        "ANALYZE",
        "SELECT $1",
        "-- nothing",
        "",
        &too_long,
    ];
    for sql in everywhere.iter().chain(statements) {
        let outcome = database.query(sql).await;
        assert!(
            matches!(outcome, Err(SqlError::Rejected(_))),
            "{sql}: {outcome:?}"
        );
    }
    assert_eq!(
        database
            .query("SELECT count(note) AS n FROM orders")
            .await
            .unwrap()
            .to_string(),
        "n\n3"
    );
}

/// `giant` is an expression for some 20 MB of text.
pub async fn results_are_capped(database: &SqlDatabase, giant: &str) {
    let endless = format!("{ENDLESS} SELECT i FROM n");
    let rows = database.query(&endless).await.unwrap();
    assert!(rows.rows.len() == 100 && rows.has_more);
    assert_says!(rows, "(cut: there are more rows than these 100");
    assert!(
        !database
            .query(&format!("{endless} LIMIT 100"))
            .await
            .unwrap()
            .has_more
    );

    let rows = database
        .clone()
        .with_max_rows(usize::MAX)
        .with_max_bytes(1000)
        .query(&endless)
        .await
        .unwrap();
    assert!(rows.has_more && (990..=1000).contains(&rows.to_string().find("\n(cut").unwrap()));

    let rows = database
        .query(&format!("SELECT {giant} AS giant"))
        .await
        .unwrap();
    assert!(rows.has_cut_values && rows.to_string().len() < 2100);
    assert_says!(rows, "[cut]\n(cut: ");
    let rows = database
        .clone()
        .with_max_value_bytes(4)
        .query("SELECT '서울' AS a, 'four' AS b")
        .await
        .unwrap();
    assert_says!(rows, "서[cut],four\n");
    assert_says!(
        database
            .clone()
            .with_max_bytes(20)
            .schema(&["orders"])
            .await
            .unwrap(),
        "(cut: ask for fewer"
    );

    let impatient = database.clone().with_timeout(Duration::from_millis(200));
    let outcome = impatient
        .query(&format!("{ENDLESS} SELECT max(i) FROM n"))
        .await;
    assert!(matches!(outcome, Err(SqlError::TimedOut(_))), "{outcome:?}");
    database.query("SELECT 1").await.unwrap();
}
