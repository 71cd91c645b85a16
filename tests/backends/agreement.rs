//! After the same random calls, a SQL backend answers as the in-memory one does.

#![cfg(any(feature = "sqlite", feature = "postgres"))]

use std::time::Duration;

use graph_runtime::checkpoint::Checkpointer;
use graph_runtime::store::StoreBackend;
use graph_runtime::{InMemory, Store};

use crate::random_calls::{call_checkpointer, call_store};

const CALLS: u64 = 2500;
const HOUR: Duration = Duration::from_secs(3600);

async fn agrees(backend: impl Checkpointer + StoreBackend + Clone) {
    let model = InMemory::new().with_lease(HOUR);
    let (store, model_store) = (Store::new(backend.clone()), Store::new(model.clone()));
    for seed in 0..CALLS {
        assert_eq!(
            call_store(&store, seed).await,
            call_store(&model_store, seed).await,
            "store call {seed}"
        );
        assert_eq!(
            call_checkpointer(&backend, seed).await,
            call_checkpointer(&model, seed).await,
            "call {seed}"
        );
    }
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn sqlite_agrees_with_memory() {
    let (_folder, path) = crate::support::database_path();
    agrees(
        graph_runtime::Sqlite::open(path)
            .await
            .unwrap()
            .with_lease(HOUR),
    )
    .await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn postgres_agrees_with_memory() {
    let url = crate::postgres::fresh_url().await;
    agrees(
        graph_runtime::Postgres::connect(url)
            .await
            .unwrap()
            .with_lease(HOUR),
    )
    .await;
}
