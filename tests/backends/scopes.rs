//! A store that is confined to a prefix behaves as a store of its own, and touches nothing else.

use graph_runtime::store::{Namespace, NamespaceQuery, Put, Search, StoreBackend, StoreError};
use graph_runtime::{InMemory, Store};
use serde_json::Value;

use crate::random_calls::call_store;

/// Neighbours in every order that a backend might sort by, named with the labels that the calls use.
const SCOPES: [&[&str]; 6] = [
    &["a", "a"],
    &["a", "ab"],
    &["a", ""],
    &["a", "a\0"],
    &["a\0a"],
    &["%", "_"],
];

async fn scopes_are_stores_of_their_own(backend: impl StoreBackend) {
    let shared = Store::new(backend);
    shared.put(["a"], "above", &1).await.unwrap();
    let pairs = SCOPES.map(|scope| {
        (
            shared.within(&scope[..1]).within(&scope[1..]),
            Store::new(InMemory::new()),
        )
    });
    for seed in 0..3000 {
        let (scoped, alone) = &pairs[seed as usize % pairs.len()];
        assert_eq!(
            call_store(scoped, seed).await,
            call_store(alone, seed).await,
            "call {seed}"
        );
    }
    let everything = shared
        .search::<Value>(Search::all().limit(usize::MAX))
        .await
        .unwrap();
    let is_scoped = |labels: &Namespace| {
        SCOPES
            .iter()
            .any(|&scope| labels.starts_with(&Namespace::from(scope)))
    };
    let outside = everything.iter().filter(|item| !is_scoped(&item.namespace));
    assert_eq!(Vec::from_iter(outside.map(|item| &item.key)), ["above"]);
}

#[tokio::test]
async fn scopes_are_apart_in_memory() {
    scopes_are_stores_of_their_own(InMemory::new()).await;
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn scopes_are_apart_in_sqlite() {
    let (_folder, path) = crate::support::database_path();
    scopes_are_stores_of_their_own(graph_runtime::Sqlite::open(path).await.unwrap()).await;
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn scopes_are_apart_in_postgres() {
    let url = crate::postgres::fresh_url().await;
    scopes_are_stores_of_their_own(graph_runtime::Postgres::connect(url).await.unwrap()).await;
}

#[tokio::test]
async fn the_prefix_cannot_be_seen_or_guessed() {
    let store = Store::new(InMemory::new()).within(["secret"]);
    store.put(["notes"], "k", "text").await.unwrap();

    let errors = [
        store
            .put_with(["notes"], "k", &1, Put::new().if_absent())
            .await
            .unwrap_err(),
        store.get::<u8>(["notes"], "k").await.unwrap_err(),
        store.search::<u8>(Search::all()).await.unwrap_err(),
        store.delete(["x"; 32], "k").await.unwrap_err(),
    ];
    assert!(
        matches!(&errors[0], StoreError::Conflict { namespace, .. } if **namespace == ["notes"])
    );
    assert!(
        errors[3]
            .to_string()
            .contains("limit of 31 labels and 506 bytes"),
        "{}",
        errors[3]
    );
    assert!(!format!("{errors:?} {store:?}").contains("secret"));
    for guess in [
        NamespaceQuery::all().ending_with(["secret", "notes"]),
        NamespaceQuery::matching(["secret"]),
    ] {
        assert_eq!(store.namespaces(guess).await.unwrap(), []);
    }
}
