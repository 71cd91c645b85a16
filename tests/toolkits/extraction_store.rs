use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use graph_runtime::agent::Extractor;
use graph_runtime::model::{ChatModel, ModelError, Request, Scripted, Tokens};
use graph_runtime::prelude::*;
use graph_runtime::store::{Item, Put, Search};
use serde_json::Value;

use crate::assert_says;
use crate::extraction::{Profile, ada, create, no_changes, patch, scripted};

async fn everything(store: &Store) -> Vec<Item> {
    store.search(Search::all()).await.unwrap()
}

#[tokio::test]
async fn an_item_is_created_only_when_there_is_something_to_record() {
    let store = Store::new(InMemory::new());
    let (extractor, _) = scripted([
        no_changes(),
        create(json!(ada())),
        patch("me", "add", "/likes/-", "go"),
    ]);
    assert_eq!(
        extractor
            .update_item("Hi", &store, ["p"], "me")
            .await
            .unwrap(),
        None
    );
    assert!(everything(&store).await.is_empty());
    assert_eq!(
        extractor
            .update_item("Hi", &store, ["p"], "me")
            .await
            .unwrap(),
        Some(ada())
    );
    extractor
        .update_item("Hi", &store, ["p"], "me")
        .await
        .unwrap();
    assert_eq!(
        store
            .get::<Profile>(["p"], "me")
            .await
            .unwrap()
            .unwrap()
            .value
            .likes,
        ["tea", "go"]
    );
}

#[tokio::test]
async fn only_changes_are_written_and_they_keep_unknown_fields_and_expiry() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::new(Sqlite::open(folder.path().join("store.db")).await.unwrap());
    let newer = json!({"name": "Ada", "pronouns": "she"});
    store
        .put_with(
            ["p"],
            "a",
            &newer,
            Put::new().expires_in(Duration::from_secs(600)),
        )
        .await
        .unwrap();
    let untouched = store.put(["p"], "b", &ada()).await.unwrap();
    for index in 0..1001 {
        store
            .put(["p", ""], &index.to_string(), "someone else's")
            .await
            .unwrap();
    }

    let (extractor, script) = scripted::<Profile>([
        patch("a", "add", "/likes/-", "go").and(create(json!({"name": "Bo"})))
    ]);
    let documents = extractor.update_items("Hi", &store, ["p"]).await.unwrap();

    let get = async |key| store.get::<Value>(["p"], key).await.unwrap().unwrap();
    assert_eq!(
        get("a").await.value,
        json!({"name": "Ada", "pronouns": "she", "likes": ["go"]})
    );
    assert!(get("a").await.expires_at.is_some());
    assert_eq!(get("b").await.version, untouched);
    assert_eq!(get(&documents[2].id).await.value["name"], "Bo");
    assert!(
        !script.requests()[0].messages[1]
            .text()
            .contains("someone else")
    );
}

#[tokio::test]
async fn a_failure_leaves_the_store_as_it_was() {
    let store = Store::new(InMemory::new());
    store.put(["p"], "a", &ada()).await.unwrap();
    let before = everything(&store).await;
    let (extractor, _) =
        scripted::<Profile>([patch("a", "add", "/likes/-", "go").and(create(json!({"name": 1})))]);
    assert!(extractor.update_items("Hi", &store, ["p"]).await.is_err());
    assert_eq!(everything(&store).await, before);

    store.put(["p"], "b", &17).await.unwrap();
    assert_says!(
        extractor
            .update_items("Hi", &store, ["p"])
            .await
            .unwrap_err(),
        "`b` cannot be read as"
    );
}

/// Another writer gets in while this model writes its first reply.
struct Overtaken(Store, AtomicBool, Scripted);

#[async_trait::async_trait]
impl ChatModel for Overtaken {
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        if !self.1.swap(true, Ordering::Relaxed) {
            self.0
                .put(
                    ["p"],
                    "me",
                    &Profile {
                        name: "Countess".into(),
                        ..ada()
                    },
                )
                .await
                .unwrap();
        }
        self.2.reply(request, tokens).await
    }
}

#[tokio::test]
async fn a_concurrent_write_is_not_lost() {
    let store = Store::new(InMemory::new());
    store.put(["p"], "me", &ada()).await.unwrap();
    let script = Scripted::from_fn(|_| patch("me", "add", "/likes/-", "go"));
    let extractor =
        Extractor::<Profile>::new(&Model::new(Overtaken(store.clone(), false.into(), script)));
    let update =
        tokio::spawn(async move { extractor.update_item("Hi", &store, ["p"], "me").await });
    let profile = update.await.unwrap().unwrap().unwrap();
    assert_eq!(
        (&*profile.name, profile.likes.join(" ")),
        ("Countess", "tea go".into())
    );
}
