use std::time::Duration;

use graph_runtime::agent::{SqlDatabase, SqlError};
use tokio_postgres::Client;

use crate::postgres::{client, fresh_url};
use crate::{assert_says, sql_any};

const PASSWORD: &str = "only-for-this-test";

/// A role that may write, so that only the toolkit stands in the way.
struct Shop {
    database: SqlDatabase,
    admin: Client,
    role: String,
    url: String,
}

async fn shop() -> Shop {
    let admin_url = fresh_url().await;
    let (admin, role) = (
        client(&admin_url).await,
        format!("clerk_{}", fastrand::u64(..)),
    );
    let grants = format!(
        "CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}'; GRANT ALL ON SCHEMA public TO {role};
         SET ROLE {role}; {}; CREATE SEQUENCE numbers;
         CREATE FUNCTION wipe() RETURNS void LANGUAGE sql AS 'UPDATE orders SET note = NULL'; RESET ROLE",
        sql_any::TABLES
    );
    admin.batch_execute(&grants).await.unwrap();
    let url = format!(
        "postgres://{role}:{PASSWORD}@{}",
        admin_url.split_once('@').unwrap().1
    );
    Shop {
        database: SqlDatabase::postgres(&url).await.unwrap(),
        admin,
        role,
        url,
    }
}

impl Shop {
    async fn count(&self, from: &str) -> i64 {
        self.admin
            .query_one(&format!("SELECT count(*) FROM {from}"), &[])
            .await
            .unwrap()
            .get(0)
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn the_tools_list_describe_check_and_query() {
    let Shop {
        database,
        admin,
        role,
        ..
    } = shop().await;
    admin
        .batch_execute("CREATE TABLE salaries (amount numeric)")
        .await
        .unwrap();
    sql_any::the_tools_list_describe_check_and_query(&database).await;

    let elsewhere = format!(
        r#"CREATE SCHEMA "Old"; CREATE TABLE "Old".orders (open int, hidden int);
           GRANT USAGE ON SCHEMA "Old" TO {role}; GRANT SELECT (open) ON "Old".orders TO {role}"#
    );
    admin.batch_execute(&elsewhere).await.unwrap();
    assert_says!(
        database.schema(&["Old.orders"]).await.unwrap(),
        "\"Old\".orders (\n  open integer\n);\nNo sample"
    );
    let types = "SELECT 1.50::numeric, date '2009-01-02', ARRAY[1], '\\x00ff'::bytea, true, ROW(1)";
    assert_says!(
        database.query(types).await.unwrap(),
        "1.50,2009-01-02,{1},\\x00ff,true,\"(1)\""
    );
    assert_eq!(
        database
            .query("SELECT FROM orders")
            .await
            .unwrap()
            .rows
            .len(),
        4
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn results_are_capped_and_the_server_stops_working() {
    let shop = shop().await;
    sql_any::results_are_capped(&shop.database, "repeat('x', 20000000)").await;

    let unlimited =
        "SELECT set_config('statement_timeout', '0', true), pg_sleep(CASE WHEN i > 200 THEN 600 ELSE 0 END)
        FROM generate_series(1, 300) AS i";
    let impatient = shop
        .database
        .clone()
        .with_max_rows(300)
        .with_timeout(Duration::from_millis(500));
    assert!(matches!(
        impatient.query(unlimited).await,
        Err(SqlError::TimedOut(_))
    ));
    let busy = format!(
        "pg_stat_activity WHERE usename = '{}' AND state <> 'idle'",
        shop.role
    );
    let stopped = async {
        while shop.count(&busy).await > 0 {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), stopped)
        .await
        .unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn only_reads_run_and_nothing_lasts() {
    let shop = shop().await;
    let statements = [
        "SELECT wipe()",
        "SELECT nextval('numbers')",
        "SELECT * INTO copied FROM orders",
        "SELECT * FROM orders FOR UPDATE",
        "WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone",
        "SET TRANSACTION READ WRITE",
        "SELECT set_config('transaction_read_only', 'off', true), wipe()",
        "SELECT 1; COMMIT; DELETE FROM orders",
        "SELECT 1) AS a, (SELECT 2",
        "DO 'BEGIN DELETE FROM orders; END'",
        "COPY orders TO STDOUT",
        "COPY orders TO PROGRAM 'true'",
        "SELECT pg_read_file('PG_VERSION')",
    ];
    sql_any::these_are_refused(&shop.database, &statements).await;

    shop.database
        .query("SELECT pg_advisory_lock(1), set_config('search_path', '', false)")
        .await
        .unwrap();
    let locks =
        "pg_locks JOIN pg_database AS d ON d.oid = database WHERE datname = current_database()";
    assert_eq!(
        shop.count(&format!("{locks} AND locktype = 'advisory'"))
            .await,
        0
    );
    shop.database.query("SELECT * FROM orders").await.unwrap();
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_role_that_can_reach_the_server_is_refused() {
    assert_says!(
        SqlDatabase::postgres(fresh_url().await).await.unwrap_err(),
        "superuser rights"
    );

    let Shop {
        database,
        admin,
        role,
        url,
    } = shop().await;
    admin
        .batch_execute(&format!(
            "CREATE ROLE {role}_boss SUPERUSER; ALTER ROLE {role} NOINHERIT"
        ))
        .await
        .unwrap();
    for (privilege, reason) in [
        (&*format!("{role}_boss"), "superuser"),
        ("pg_read_server_files", "pg_read_server_files"),
        ("pg_execute_server_program", "pg_execute_server_program"),
        ("EXECUTE ON FUNCTION pg_read_file(text)", "pg_read_file"),
    ] {
        admin
            .batch_execute(&format!("GRANT {privilege} TO {role}"))
            .await
            .unwrap();
        assert_says!(database.query("SELECT 1").await.unwrap_err(), reason);
        admin
            .batch_execute(&format!("REVOKE {privilege} FROM {role}"))
            .await
            .unwrap();
        database.query("SELECT 1").await.unwrap();
    }
    admin
        .batch_execute(&format!("DROP ROLE {role}_boss"))
        .await
        .unwrap();

    let error = SqlDatabase::postgres(url.replace(&role, "nobody"))
        .await
        .unwrap_err();
    assert!(!format!("{error} {error:?} {database:?}").contains(PASSWORD));
}

impl Shop {
    /// Makes things that the toolkit's role may read.
    async fn create(&self, sql: &str) {
        let role = &self.role;
        let grants = format!(
            "GRANT USAGE ON SCHEMA sales TO {role}; GRANT SELECT ON ALL TABLES IN SCHEMA public, sales TO {role}"
        );
        self.admin
            .batch_execute(&format!("CREATE SCHEMA sales; {sql}; {grants}"))
            .await
            .unwrap();
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_name_means_the_table_that_it_would_in_a_query() {
    let shop = shop().await;
    shop.create(
        r#"CREATE TABLE sales.orders (a int); CREATE TABLE "Orders" (b int); CREATE TABLE "sales.orders" (c int);
           CREATE TABLE sales."it's \ ""x""" (d int); CREATE TABLE "1259" (e int);
           CREATE SCHEMA closed; CREATE TABLE closed.orders (f int); CREATE TABLE sales.leads (g int)"#,
    )
    .await;
    let whole = format!("{}.sales.orders", shop.url.rsplit('/').next().unwrap());
    let sales_first =
        SqlDatabase::postgres(format!("{}?options=-csearch_path%3Dsales,public", shop.url))
            .await
            .unwrap();
    for database in [&shop.database, &sales_first] {
        for name in [
            "orders",
            "Orders",
            "public.orders",
            "SALES . Orders",
            r#""sales"."orders""#,
            r#"public."Orders""#,
            r#""sales.orders""#,
            r#"sales."it's \ ""x""""#,
            "information_schema.tables",
            &whole,
        ] {
            let column = &database
                .query(&format!("SELECT * FROM {name}"))
                .await
                .unwrap()
                .columns[0];
            assert_says!(
                database.schema(&[name]).await.unwrap(),
                &format!("(\n  {column} ")
            );
        }
    }
    assert_says!(shop.database.schema(&["1259"]).await.unwrap(), "e integer");
    for name in [
        "leads",
        r#""ORDERS""#,
        "closed.orders",
        "a.b.c.d",
        "\"",
        "",
        "numbers",
        r"\') OR true --",
        "a\0",
    ] {
        assert_says!(
            shop.database.schema(&[name]).await.unwrap_err(),
            "there is no table named"
        );
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn definitions_hold_comments_and_the_types_of_their_columns() {
    let shop = shop().await;
    shop.create(
        "CREATE TYPE stage AS ENUM ('new', 'won''t'); ALTER TYPE stage ADD VALUE 'open' BEFORE 'won''t';
         CREATE TYPE sales.tag AS ENUM ('hot'); CREATE TYPE currency AS ENUM ('eur'); CREATE TYPE unused AS ENUM ();
         CREATE DOMAIN cents AS bigint NOT NULL CHECK (VALUE >= 0); COMMENT ON DOMAIN cents IS 'Not euros';
         CREATE TYPE price AS (amount cents, unit currency);
         CREATE TABLE deals (
             year int DEFAULT 2020, stage stage, tags sales.tag[], price price,
             next int GENERATED ALWAYS AS (year + 1) STORED
         ) PARTITION BY RANGE (year);
         CREATE TABLE old_deals PARTITION OF deals FOR VALUES FROM (0) TO (2000);
         COMMENT ON TABLE deals IS 'Ada''s deals'; COMMENT ON COLUMN deals.year IS 'Fiscal */ year';
         CREATE VIEW fresh AS SELECT stage FROM deals WHERE year > 2020; COMMENT ON VIEW fresh IS 'Recent';
         CREATE MATERIALIZED VIEW totals AS SELECT count(*) FROM deals; COMMENT ON MATERIALIZED VIEW totals IS 'Nightly'",
    )
    .await;
    let database = shop.database.with_sample_rows(0);
    let deals = "CREATE TABLE deals (
  year integer DEFAULT 2020 /* Fiscal * / year */,
  stage stage,
  tags sales.tag[],
  price price,
  next integer GENERATED ALWAYS AS (year + 1)
) PARTITION BY RANGE (year);
COMMENT ON TABLE deals IS 'Ada''s deals';
CREATE DOMAIN cents AS bigint NOT NULL CHECK ((VALUE >= 0));
COMMENT ON DOMAIN cents IS 'Not euros';
CREATE TYPE currency AS ENUM ('eur');
CREATE TYPE price AS (amount cents, unit currency);
CREATE TYPE sales.tag AS ENUM ('hot');
CREATE TYPE stage AS ENUM ('new', 'open', 'won''t');";
    assert_eq!(database.schema(&["deals"]).await.unwrap(), deals);
    for (name, piece) in [
        (
            "old_deals",
            "PARTITION OF deals FOR VALUES FROM (0) TO (2000);",
        ),
        (
            "fresh",
            "year > 2020;\nCOMMENT ON VIEW fresh IS 'Recent';\nCREATE TYPE stage AS ENUM",
        ),
        (
            "totals",
            "COMMENT ON MATERIALIZED VIEW totals IS 'Nightly';",
        ),
    ] {
        assert_says!(database.schema(&[name]).await.unwrap(), piece);
    }
    assert!(
        !database
            .tables()
            .await
            .unwrap()
            .contains(&"old_deals".into())
    );
}
