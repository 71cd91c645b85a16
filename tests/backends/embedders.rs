//! Vectors of two models are never compared.
//!
//! A file in `fixtures/` is never written again. For a new schema, add its file with
//! `GRAPH_TEST_NEW_FIXTURE=tests/backends/fixtures/store-N.sqlite cargo test --test backends embedders::today`.

use std::error::Error;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use graph_runtime::store::{
    Embedder, Item, Namespace, NamespaceQuery, Put, Search, StoreBackend, StoreError, Write,
};
use graph_runtime::{InMemory, Store};
use serde_json::{Value, json};

const OLD: &[&str] = &["tea", "rain"];
const NEW: &[&str] = &["rain", "tea"];

/// One type for many models. Like a hosted one, it never gives quite the same vector twice.
#[derive(Default)]
struct Words {
    words: &'static [&'static str],
    seen: Mutex<Vec<String>>,
}

#[async_trait]
impl Embedder for Words {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        self.seen.lock().unwrap().extend_from_slice(texts);
        let count =
            |text: &str, word| text.matches(word).count() as f32 * (1.0 + fastrand::f32() / 100.0);
        Ok(texts
            .iter()
            .map(|text| self.words.iter().map(|word| count(text, word)).collect())
            .collect())
    }
}

fn using(store: &Store, words: &'static [&'static str]) -> Store {
    store
        .clone()
        .with_embedder(Words {
            words,
            ..Words::default()
        })
        .with_embedded_fields(["text"])
}

async fn put_notes(store: &Store) {
    for (key, text) in [
        ("drink", "likes tea"),
        ("weather", "hates rain"),
        ("neither", "plays chess"),
    ] {
        store
            .put(["notes"], key, &json!({"text": text}))
            .await
            .unwrap();
    }
    let (titled, private) = (
        json!({"title": "tea in the rain"}),
        json!({"text": "spilt tea"}),
    );
    store
        .put_with(["notes"], "titled", &titled, Put::new().embed(["title"]))
        .await
        .unwrap();
    store
        .put_with(
            ["notes"],
            "private",
            &private,
            Put::new().without_embedding(),
        )
        .await
        .unwrap();
}

async fn tea(store: &Store) -> Result<Vec<String>, StoreError> {
    let found = store
        .search::<Value>(Search::under(["notes"]).similar_to("tea"))
        .await?;
    Ok(found.into_iter().map(|item| item.key).collect())
}

async fn is_refused(store: &Store) -> bool {
    matches!(tea(store).await, Err(StoreError::OtherEmbedder { .. }))
}

/// `plain` has the notes, embedded by `OLD`.
async fn moves_to_other_models(plain: &Store) {
    let values = async || {
        Vec::from_iter(
            plain
                .search::<Value>(Search::all())
                .await
                .unwrap()
                .into_iter()
                .map(|it| it.value),
        )
    };
    let (before, ranked) = (values().await, ["drink", "titled", "neither", "weather"]);
    assert_eq!(before.len(), 5);
    assert_eq!(tea(&using(plain, OLD)).await.unwrap(), ranked);
    assert!(is_refused(&using(plain, NEW)).await);
    for words in [NEW, &["tea", "snow", "rain"]] {
        assert_eq!(using(plain, words).reembed(["notes"]).await.unwrap(), 4);
        assert_eq!(tea(&using(plain, words)).await.unwrap(), ranked);
        assert!(tea(&using(plain, OLD)).await.is_err());
    }
    assert_eq!(values().await, before);
}

/// A backend of one's own that has only the required methods, and keeps no origin.
struct Minimal(InMemory);

#[async_trait]
impl StoreBackend for Minimal {
    async fn get(&self, namespace: &Namespace, key: &str) -> Result<Option<Item>, StoreError> {
        self.0.get(namespace, key).await
    }

    async fn put(&self, mut write: Write) -> Result<bool, StoreError> {
        write.origin = None;
        self.0.put(write).await
    }

    async fn delete(&self, namespace: &Namespace, key: &str) -> Result<bool, StoreError> {
        self.0.delete(namespace, key).await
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
async fn a_change_is_noticed_also_on_a_backend_that_keeps_no_origin() {
    for plain in [
        Store::new(InMemory::new()),
        Store::new(Minimal(InMemory::new())),
    ] {
        put_notes(&using(&plain, OLD)).await;
        moves_to_other_models(&plain).await;
    }
    graph_runtime::testing::check_store(Minimal(InMemory::new()))
        .await
        .unwrap();
}

#[tokio::test]
async fn one_foreign_item_among_many_is_found_although_it_ranks_last() {
    let plain = Store::new(InMemory::new());
    for number in 0..41 {
        let store = using(&plain, if number == 20 { NEW } else { OLD });
        store
            .put(["notes"], &number.to_string(), &json!({"text": "tea"}))
            .await
            .unwrap();
    }
    assert!(is_refused(&using(&plain, OLD)).await);
    plain.delete(["notes"], "20").await.unwrap();
    assert_eq!(tea(&using(&plain, OLD)).await.unwrap().len(), 40);
}

#[tokio::test]
async fn a_handle_tests_few_items_and_only_once_however_many_wrote() {
    let plain = Store::new(InMemory::new());
    for number in 0..50 {
        using(&plain, OLD)
            .put(
                ["notes"],
                &number.to_string(),
                &json!({"text": "green tea"}),
            )
            .await
            .unwrap();
    }
    let embedder = Arc::new(Words {
        words: OLD,
        ..Words::default()
    });
    let store = plain.with_embedder(embedder.clone());
    for _ in 0..3 {
        tea(&store).await.unwrap();
    }
    assert_eq!(
        embedder
            .seen
            .lock()
            .unwrap()
            .iter()
            .filter(|text| *text != "tea")
            .count(),
        4
    );
}

#[tokio::test]
async fn embedding_again_keeps_the_expiry_the_fields_and_the_scope() {
    let plain = Store::new(InMemory::new());
    let (ada, bob) = (plain.within(["ada"]), plain.within(["bob"]));
    let put = Put::new()
        .embed(["title"])
        .expires_in(Duration::from_secs(600));
    for user in [&ada, &bob] {
        using(user, OLD)
            .put_with(
                ["notes"],
                "a",
                &json!({"title": "tea", "text": "rain"}),
                put.clone(),
            )
            .await
            .unwrap();
    }
    assert_eq!(
        using(&ada, NEW)
            .reembed(Namespace::default())
            .await
            .unwrap(),
        1
    );
    let found = using(&ada, NEW)
        .search::<Value>(Search::all().similar_to("tea"))
        .await
        .unwrap();
    assert!(found[0].score > Some(0.99) && found[0].expires_at.is_some());
    let error = tea(&using(&bob, NEW)).await.unwrap_err().to_string();
    assert!(
        error.starts_with(r#"item "a" in ["notes"] was embedded by another model"#),
        "{error}"
    );
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn todays_file_moves_to_another_model() {
    let (_folder, path) = crate::support::database_path();
    let plain = Store::new(graph_runtime::Sqlite::open(&path).await.unwrap());
    put_notes(&using(&plain, OLD)).await;
    if let Ok(fixture) = std::env::var("GRAPH_TEST_NEW_FIXTURE") {
        let copy = format!("PRAGMA page_size = 512; VACUUM INTO '{fixture}'");
        rusqlite::Connection::open(path)
            .unwrap()
            .execute_batch(&copy)
            .unwrap();
    }
    moves_to_other_models(&plain).await;
}

#[cfg(feature = "sqlite")]
#[tokio::test]
async fn released_files_open_whole_and_move_to_another_model() {
    for fixture in ["store-2.sqlite", "store-3.sqlite"] {
        let (_folder, path) = crate::support::database_path();
        std::fs::copy(
            format!(
                "{}/tests/backends/fixtures/{fixture}",
                env!("CARGO_MANIFEST_DIR")
            ),
            &path,
        )
        .unwrap();
        moves_to_other_models(&Store::new(
            graph_runtime::Sqlite::open(path).await.unwrap(),
        ))
        .await;
    }
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn postgres_tables_of_schema_2_are_migrated() {
    use crate::postgres::{client, fresh_url, url_in_schema_2};
    let connect = async |url| Store::new(graph_runtime::Postgres::connect(url).await.unwrap());
    let today = fresh_url().await;
    put_notes(&using(&connect(&today).await, OLD)).await;
    let sql = "SELECT json_agg(graph_items)::text FROM graph_items";
    let items: String = client(&today)
        .await
        .query_one(sql, &[])
        .await
        .unwrap()
        .get(0);

    let released = url_in_schema_2().await;
    let tables = client(&released).await;
    let vectors = include_str!("../../graph-runtime/src/backend/postgres/vectors.sql");
    tables.batch_execute(vectors).await.unwrap();
    let sql = "INSERT INTO graph_items SELECT * FROM json_populate_recordset(NULL::graph_items, $1::text::json)";
    tables.execute(sql, &[&items]).await.unwrap();
    moves_to_other_models(&connect(&released).await).await;
}
