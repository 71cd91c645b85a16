//! The exported suite passes on each backend, and fails on one with a fault.

use std::time::Duration;

use async_trait::async_trait;
use graph_runtime::InMemory;
use graph_runtime::checkpoint::runs::RunLog;
use graph_runtime::store::{
    Condition, Item, Namespace, NamespaceQuery, Search, StoreBackend, StoreError, Write,
};
use graph_runtime::testing::{check_checkpointer, check_run_log, check_store};

const LEASE: Duration = Duration::from_secs(2);

async fn passes(backend: impl RunLog + StoreBackend + Clone) {
    check_store(backend.clone()).await.unwrap();
    check_run_log(backend.clone()).await.unwrap();
    check_checkpointer(backend).await.unwrap();
}

#[tokio::test]
async fn in_memory_passes() {
    passes(InMemory::new().with_lease(LEASE)).await;
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn sqlite_passes() {
    let (_folder, path) = crate::support::database_path();
    passes(
        graph_runtime::Sqlite::open(path)
            .await
            .unwrap()
            .with_lease(LEASE),
    )
    .await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn postgres_passes() {
    let url = crate::postgres::fresh_url().await;
    passes(
        graph_runtime::Postgres::connect(url)
            .await
            .unwrap()
            .with_lease(LEASE),
    )
    .await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL and PgBouncer: set GRAPH_TEST_POSTGRES and GRAPH_TEST_PGBOUNCER"]
async fn postgres_passes_through_a_transaction_pooler() {
    let url = crate::postgres::pooled(&crate::postgres::fresh_url().await);
    passes(
        graph_runtime::Postgres::connect(url)
            .await
            .unwrap()
            .with_lease(LEASE),
    )
    .await;
}

struct IgnoresConditions(InMemory);

#[async_trait]
impl StoreBackend for IgnoresConditions {
    async fn get(&self, namespace: &Namespace, key: &str) -> Result<Option<Item>, StoreError> {
        self.0.get(namespace, key).await
    }

    async fn put(&self, mut write: Write) -> Result<bool, StoreError> {
        write.condition = Condition::Always;
        self.0.put(write).await
    }

    async fn delete(&self, namespace: &Namespace, key: &str) -> Result<bool, StoreError> {
        StoreBackend::delete(&self.0, namespace, key).await
    }

    async fn search(
        &self,
        search: &Search,
        similar_to: Option<&[f32]>,
    ) -> Result<Vec<Item>, StoreError> {
        self.0.search(search, similar_to).await
    }

    async fn namespaces(&self, query: &NamespaceQuery) -> Result<Vec<Namespace>, StoreError> {
        self.0.namespaces(query).await
    }
}

#[tokio::test]
async fn a_faulty_backend_is_told_which_behaviours_it_lacks() {
    let failures = check_store(IgnoresConditions(InMemory::new()))
        .await
        .unwrap_err();
    let behaviours: Vec<_> = failures.0.iter().map(|failure| failure.behaviour).collect();
    assert_eq!(
        behaviours,
        [
            "conditions_decide_a_put",
            "conditional_puts_lose_no_update",
            "expired_items_are_gone"
        ]
    );
}
