//! How `Postgres` connects and makes its tables.

use std::error::Error;
use std::time::Duration;

use async_trait::async_trait;
use futures::future::try_join_all;
use graph_runtime::checkpoint::{Checkpointer, Commit, StorageError};
use graph_runtime::store::{Embedder, Put};
use graph_runtime::{Postgres, PostgresOptions, Store};

use crate::postgres::{client, fresh_url};
use crate::support::{claim, step, step_numbers, write_steps};

struct Constant;

#[async_trait]
impl Embedder for Constant {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        Ok(vec![vec![1.0, 1e-40, -1e-9]; texts.len()])
    }
}

async fn count(url: &str, rows: &str) -> i64 {
    client(url)
        .await
        .query_one(&format!("SELECT count(*) FROM {rows}"), &[])
        .await
        .unwrap()
        .get(0)
}

fn with_credentials(url: &str, credentials: &str) -> String {
    format!(
        "postgres://{credentials}@{}",
        url.split_once('@').unwrap().1
    )
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn handles_that_start_at_once_all_succeed() {
    let url = fresh_url().await;
    let handles = try_join_all((0..6).map(|_| Postgres::connect(&url)))
        .await
        .unwrap();
    let put = async |handle| {
        Store::new(handle)
            .with_embedder(Constant)
            .put(["a"], "key", "text")
            .await
    };
    try_join_all(handles.into_iter().map(put)).await.unwrap();
    assert_eq!(count(&url, "graph_schema").await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_newer_schema_is_refused_untouched() {
    let url = fresh_url().await;
    Postgres::connect(&url).await.unwrap();
    client(&url)
        .await
        .batch_execute("UPDATE graph_schema SET version = 99")
        .await
        .unwrap();
    assert!(matches!(
        Postgres::connect(&url).await,
        Err(StorageError::NewerSchema { found: 99, .. })
    ));
    assert_eq!(count(&url, "graph_schema WHERE version = 99").await, 1);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn each_schema_has_tables_of_its_own() {
    let url = fresh_url().await;
    write_steps(&Postgres::connect(&url).await.unwrap(), "t", 2).await;
    client(&url)
        .await
        .batch_execute("CREATE SCHEMA tenant")
        .await
        .unwrap();
    let tenant = Postgres::connect(format!("{url}?options=-csearch_path%3Dtenant,public"))
        .await
        .unwrap();
    write_steps(&tenant, "t", 1).await;
    assert_eq!(step_numbers(&tenant, "t").await.unwrap(), [1]);
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_role_that_cannot_change_tables_lacks_only_pgvector() {
    let url = fresh_url().await;
    Postgres::connect(&url).await.unwrap();
    let role = format!("role_{}", fastrand::u64(..));
    let grant = format!(
        "CREATE ROLE {role} LOGIN PASSWORD 'p@ss';
         GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA public TO {role}"
    );
    client(&url).await.batch_execute(&grant).await.unwrap();

    let database = Postgres::connect(with_credentials(&url, &format!("{role}:p%40ss")))
        .await
        .unwrap();
    write_steps(&database, "t", 1).await;
    let store = Store::new(database);
    store.put(["a"], "key", "text").await.unwrap();
    let error = store
        .with_embedder(Constant)
        .put(["a"], "key", "text")
        .await
        .unwrap_err()
        .to_string();
    assert!(error.contains("needs the pgvector extension"), "{error}");
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn expired_items_and_replaced_vectors_are_removed() {
    let url = fresh_url().await;
    let store = Store::new(Postgres::connect(&url).await.unwrap()).with_embedder(Constant);
    store
        .put_with(
            ["a"],
            "brief",
            "text",
            Put::new().expires_in(Duration::ZERO),
        )
        .await
        .unwrap();
    store.put(["a"], "key", "text").await.unwrap();
    tokio::time::sleep(Duration::from_millis(1100)).await;
    store
        .put_with(["a"], "key", "text", Put::new().without_embedding())
        .await
        .unwrap();
    assert_eq!(
        [
            count(&url, "graph_items").await,
            count(&url, "graph_items WHERE vectors IS NULL").await
        ],
        [1, 1]
    );
}

#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn the_password_is_never_shown() {
    let url = fresh_url().await;
    let password = url.split([':', '@']).nth(2).unwrap();
    assert!(!format!("{:?}", Postgres::connect(&url).await.unwrap()).contains(password));

    let wrong = with_credentials(&url, "graph:hunter2");
    let cases = [
        (wrong.clone(), "password authentication failed"),
        (format!("{wrong}?colour=red"), "unknown option `colour`"),
        (format!("{wrong}?sslmode=maybe"), "sslmode is one of"),
        (with_credentials(&url, "graph:a@b?hunter2=c"), "%40"),
        (wrong.replace("postgres://", "mysql://"), "must start with"),
    ];
    for (url, reason) in cases {
        let error = Postgres::connect(url).await.unwrap_err();
        let shown = format!("{error} {error:?}");
        assert!(
            shown.contains(reason) && !shown.contains("hunter2"),
            "{shown}"
        );
    }
}

#[tokio::test]
async fn a_server_that_never_answers_times_out() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://graph@{}/db", silent.local_addr().unwrap());
    let options = PostgresOptions::new().connect_timeout(Duration::from_millis(100));
    assert!(matches!(
        Postgres::connect_with(url, options).await,
        Err(StorageError::Unreachable(_))
    ));
}

#[test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
fn a_handle_outlives_its_runtime_and_ignores_paused_time() {
    let runtime = |paused| {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .start_paused(paused)
            .build()
    };
    let database = runtime(false)
        .unwrap()
        .block_on(async { Postgres::connect(fresh_url().await).await.unwrap() });
    runtime(true)
        .unwrap()
        .block_on(write_steps(&database, "t", 1));
    assert_eq!(
        runtime(false)
            .unwrap()
            .block_on(step_numbers(&database, "t"))
            .unwrap(),
        [1]
    );
}

/// A trigger raises the error that the server gives when its disk is full.
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn a_commit_that_fails_midway_writes_nothing() {
    let url = fresh_url().await;
    let database = Postgres::connect(&url).await.unwrap();
    write_steps(&database, "t", 1).await;
    let fill = "CREATE FUNCTION fill() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END';
                CREATE TRIGGER fill BEFORE INSERT ON graph_notes FOR EACH ROW EXECUTE FUNCTION fill()";
    client(&url).await.batch_execute(fill).await.unwrap();

    let commit = Commit {
        notes: step(1, 10).steps,
        ..step(2, 10)
    };
    let outcome = database
        .commit("t", claim(&database, "t").await, 0, &commit)
        .await;
    assert!(
        matches!(outcome, Err(StorageError::DiskFull(_))),
        "{outcome:?}"
    );
    assert_eq!(step_numbers(&database, "t").await.unwrap(), [1]);
}
