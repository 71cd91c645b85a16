//! What the store and the checkpointers turn away, and how they say so.

use std::collections::BTreeMap;
use std::error::Error;

use async_trait::async_trait;
use graph_runtime::checkpoint::{Checkpointer, StorageError, ThreadQuery};
use graph_runtime::store::{Embedder, Filter, Put, Search, StoreError};
use graph_runtime::{InMemory, Store};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

fn store() -> Store {
    InMemory::new().into()
}

async fn refusal(value: impl Serialize) -> String {
    let store = store();
    let error = store.put(["a"], "key", &value).await.unwrap_err();
    assert!(matches!(error, StoreError::Unstorable { .. }), "{error}");
    assert_eq!(store.get::<Value>(["a"], "key").await.unwrap(), None);
    error.to_string()
}

fn nested(levels: usize) -> Value {
    (0..levels).fold(json!(1), |inner, _| json!([inner]))
}

#[tokio::test]
async fn a_value_that_would_not_read_back_fails_on_write() {
    assert!(refusal(f64::NAN).await.contains("JSON has no NaN"));
    assert!(
        refusal(vec![Some(f32::INFINITY)])
            .await
            .contains("JSON has no inf")
    );
    assert!(refusal(u128::MAX).await.contains("64 bits"));
    assert!(
        refusal(Some(None::<u8>))
            .await
            .contains("read back as `None`")
    );
    assert!(
        refusal(BTreeMap::from([((1, 2), 3)]))
            .await
            .contains("key must be a string")
    );
    assert!(refusal(nested(101)).await.contains("100 levels"));
    assert!(
        refusal("x".repeat(16 << 20))
            .await
            .contains("the limit is 16777216")
    );
    store().put(["a"], "key", &nested(100)).await.unwrap();
}

#[tokio::test]
async fn a_typed_value_reads_back_and_another_type_is_named() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Taste {
        confidence: f32,
        by_year: BTreeMap<u16, Option<bool>>,
    }
    let (store, user) = (store(), String::from("ada"));
    let taste = Taste {
        confidence: 0.7,
        by_year: [(2020, None), (2021, Some(true))].into(),
    };
    store.put(["users", &user], "tea", &taste).await.unwrap();

    let found = store
        .search::<Taste>(Search::all().filter(Filter::gte("confidence", 0.7)))
        .await
        .unwrap();
    assert_eq!(found[0].value, taste);
    let error = store
        .get::<u8>(vec!["users".to_owned(), user], "tea")
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.starts_with(r#"item "tea" in ["users", "ada"] is not a `u8`"#),
        "{error}"
    );
}

#[tokio::test]
async fn names_past_the_limits_are_refused() {
    let store = store();
    for (namespace, key) in [
        (vec!["x".repeat(513)], 1),
        (vec![String::new(); 33], 1),
        (vec![], 1025),
    ] {
        let error = store
            .put(namespace, &"k".repeat(key), &1)
            .await
            .unwrap_err();
        assert!(
            matches!(&error, StoreError::Invalid(reason) if reason.contains("limit")),
            "{error}"
        );
    }
    let backend = InMemory::new();
    for thread in ["a\0b".to_owned(), "x".repeat(1025)] {
        assert!(matches!(
            backend.head(&thread).await,
            Err(StorageError::InvalidId(_))
        ));
    }
    assert!(matches!(
        backend.threads(&ThreadQuery::new().after("x")).await,
        Err(StorageError::Invalid(_))
    ));
}

struct Answers(Result<Vec<Vec<f32>>, &'static str>);

#[async_trait]
impl Embedder for Answers {
    async fn embed(&self, _: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        Ok(self.0.clone()?)
    }
}

#[tokio::test]
async fn an_unusable_embedding_stores_nothing() {
    let cases = [
        (Err("quota used up"), "quota used up"),
        (Ok(vec![vec![1.0]]), "1 vectors for 2 texts"),
        (
            Ok(vec![vec![1.0], vec![1.0, 2.0]]),
            "of 1 and of 2 dimensions",
        ),
        (Ok(vec![vec![], vec![]]), "0 dimensions"),
        (Ok(vec![vec![1.0], vec![f32::NAN]]), "NaN"),
    ];
    for (answer, reason) in cases {
        let store = store()
            .with_embedder(Answers(answer))
            .with_embedded_fields(["0", "1"]);
        let error = store
            .put(["a"], "key", &["one", "two"])
            .await
            .unwrap_err()
            .to_string();
        assert!(error.contains(reason), "{error}");
        assert_eq!(store.get::<Value>(["a"], "key").await.unwrap(), None);
    }
}

#[tokio::test]
async fn similarity_needs_an_embedder() {
    let search = store()
        .search::<Value>(Search::all().similar_to("tea"))
        .await;
    assert!(matches!(search, Err(StoreError::NoEmbedder)));
    let put = store()
        .put_with(["a"], "key", &["tea"], Put::new().embed(["0"]))
        .await;
    assert!(matches!(put, Err(StoreError::NoEmbedder)));
}
