//! A PostgreSQL database for each test, on the server that `.ci/postgres.sh` starts.

#![allow(dead_code, reason = "each test binary uses its own part")]

use tokio_postgres::{Client, NoTls};

/// The URL of a new, empty database.
pub async fn fresh_url() -> String {
    let server = variable("GRAPH_TEST_POSTGRES");
    let name = format!("test_{}_{}", std::process::id(), fastrand::u64(..));
    client(&server)
        .await
        .batch_execute(&format!("CREATE DATABASE {name}"))
        .await
        .unwrap();
    with_database(&server, &name)
}

/// The URL of the same database through the transaction pooler.
pub fn pooled(url: &str) -> String {
    with_database(&variable("GRAPH_TEST_PGBOUNCER"), split(url).1)
}

/// A plain connection, for looking at tables or damaging them.
pub async fn client(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls)
        .await
        .expect("PostgreSQL answers");
    tokio::spawn(connection);
    client
}

pub fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("set {name}, as .ci/postgres.sh does"))
}

fn with_database(url: &str, name: &str) -> String {
    let (server, _, parameters) = split(url);
    format!("{server}/{name}{parameters}")
}

fn split(url: &str) -> (&str, &str, &str) {
    let (address, parameters) = url.split_at(url.find('?').unwrap_or(url.len()));
    let (server, database) = address.rsplit_once('/').expect("the URL names a database");
    (server, database, parameters)
}

/// The URL of a new database with empty tables, as the release with schema 2 made them.
pub async fn url_in_schema_2() -> String {
    let script = concat!(
        include_str!("../../graph-runtime/src/backend/sql/schema_1.sql"),
        include_str!("../../graph-runtime/src/backend/postgres/schema_1.sql"),
        include_str!("../../graph-runtime/src/backend/sql/schema_2.sql"),
        include_str!("../../graph-runtime/src/backend/postgres/schema_2.sql"),
        "UPDATE graph_schema SET version = 2",
    );
    let script = script
        .replace(
            "{counter}",
            "bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        )
        .replace("{bytes}", "bytea");
    let url = fresh_url().await;
    client(&url).await.batch_execute(&script).await.unwrap();
    url
}
