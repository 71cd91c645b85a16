//! The store's routes.

use crate::graphs::{job, memory, start, start_with};
use crate::site::{Database, Site, column};
use graph_runtime::store::Embedder;
use graph_runtime::{InMemory, Store};
use serde_json::{Value, json};
use std::time::Duration;

on_every_backend!(
    items_are_put_read_and_deleted,
    searches_filter_and_page,
    each_user_has_a_store_of_their_own
);

async fn put(site: &Site, namespace: &str, key: &str, value: Value) {
    let namespace = Vec::from_iter(namespace.split_terminator('.'));
    site.ok(
        "PUT /store/items",
        json!({"namespace": namespace, "key": key, "value": value}),
    )
    .await;
}

async fn keys(site: &Site, search: Value) -> Value {
    column(
        &site.post("/store/items/search", search).await["items"],
        "key",
    )
}

async fn namespaces(site: &Site, query: Value) -> Value {
    site.post("/store/namespaces", query).await["namespaces"].take()
}

async fn items_are_put_read_and_deleted(database: Database) {
    let (site, _) = start(&database).await;
    let path = "/store/items?namespace=a.b%20%2F%25&key=k%26%00&refresh_ttl=false";
    put(&site, "a.b /%", "k&\0", json!({"n": 1})).await;
    put(&site, "a.b /%", "k&\0", json!({"n": 2})).await;
    let item = site.get(path).await;
    assert_eq!(
        (&item["namespace"], &item["value"]),
        (&json!(["a", "b /%"]), &json!({"n": 2}))
    );
    assert!(item["created_at"].as_str().unwrap() <= item["updated_at"].as_str().unwrap());
    for _ in 0..2 {
        site.ok(
            "DELETE /store/items",
            json!({"namespace": ["a", "b /%"], "key": "k&\0"}),
        )
        .await;
        assert_eq!(
            site.call(&format!("GET {path}"), Value::Null).await,
            (200, Value::Null)
        );
    }

    for (key, minutes) in [("brief", 0.001), ("lasting", 1e300)] {
        site.ok(
            "PUT /store/items",
            json!({"namespace": [], "key": key, "value": {}, "ttl": minutes}),
        )
        .await;
    }
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_eq!(keys(&site, json!({})).await, json!(["lasting"]));
    assert_eq!(
        site.get("/store/items?namespace=&key=lasting").await["value"],
        json!({})
    );
}

async fn searches_filter_and_page(database: Database) {
    let (site, _) = start(&database).await;
    put(
        &site,
        "shop.ada.orders",
        "1",
        json!({"n": 1, "to": {"city": "Oslo", "zip": 1}, "a.b": true}),
    )
    .await;
    put(
        &site,
        "shop.bob.orders",
        "2",
        json!({"n": 2, "to": {"city": "Rome"}, "tags": ["x"]}),
    )
    .await;
    put(&site, "shop.bob.wishes", "3", json!({"n": 3})).await;
    put(&site, "shopping", "4", json!({"n": 2})).await;
    let filters = [
        (json!({"n": 2.0}), json!(["2"])),
        (
            json!({"n": {"$gt": 1, "$lte": 3}, "tags": {"$ne": ["x"]}}),
            json!(["3"]),
        ),
        (json!({"n": {"$gte": 1, "$lt": 2}}), json!(["1"])),
        (json!({"n": {"$in": [1, 2], "$nin": [1]}}), json!(["2"])),
        (json!({"to": {"city": "Oslo"}, "a.b": true}), json!(["1"])),
        (json!({"to": {"$eq": {"city": "Oslo"}}}), json!([])),
    ];
    for (filter, wanted) in filters {
        assert_eq!(
            keys(
                &site,
                json!({"namespace_prefix": ["shop"], "filter": filter})
            )
            .await,
            wanted,
            "{filter}"
        );
    }
    assert_eq!(
        keys(
            &site,
            json!({"namespace_prefix": [], "offset": 1, "limit": 2})
        )
        .await,
        json!(["2", "3"])
    );

    let queries = [
        (json!({"max_depth": 1}), json!([["shop"], ["shopping"]])),
        (
            json!({"prefix": ["shop", "*", "wishes"]}),
            json!([["shop", "bob", "wishes"]]),
        ),
        (
            json!({"suffix": ["*", "orders"], "max_depth": 2, "offset": 1}),
            json!([["shop", "bob"]]),
        ),
    ];
    for (query, wanted) in queries {
        assert_eq!(namespaces(&site, query).await, wanted);
    }
}

async fn each_user_has_a_store_of_their_own(database: Database) {
    let (site, _) = crate::users::with_users(&database).await;
    let (owner, other) = (site.user("a"), site.user("ab"));
    owner.post("/threads/t/runs/wait", job("remember")).await;
    assert_eq!(
        owner.get("/store/items?namespace=facts&key=last").await["namespace"],
        json!(["facts"])
    );

    for namespace in [
        vec!["facts"],
        vec!["users", "a", "facts"],
        vec!["..", "a", "facts"],
        vec![],
    ] {
        let path = format!("/store/items?key=last&namespace={}", namespace.join("."));
        assert_eq!(other.get(&path).await, Value::Null);
        assert_eq!(
            keys(&other, json!({"namespace_prefix": namespace})).await,
            json!([])
        );
        other
            .ok(
                "DELETE /store/items",
                json!({"namespace": namespace, "key": "last"}),
            )
            .await;
    }
    assert_eq!(
        namespaces(&other, json!({"prefix": ["*"]})).await,
        json!([])
    );
    put(&other, "facts", "last", json!({"mine": true})).await;
    assert_eq!(
        owner.get("/store/items?namespace=facts&key=last").await["value"],
        json!({"after": []})
    );
    assert_eq!(namespaces(&owner, json!({})).await, json!([["facts"]]));
    site.refuses("POST /store/items/search", json!({}), 401, "credentials")
        .await;
}

#[tokio::test]
async fn what_cannot_be_done_is_refused_by_name() {
    let (site, _) = start(&memory()).await;
    let item = |options| {
        crate::graphs::with(
            json!({"namespace": ["a"], "key": "k", "value": {"a": "b"}}),
            options,
        )
    };
    let (put, search) = ("PUT /store/items", "POST /store/items/search");
    let refused = [
        (put, item(json!({"namespace": ["a.b"]})), "namespace"),
        (
            put,
            item(json!({"namespace": vec!["a"; 33]})),
            "limit of 32 labels",
        ),
        (put, item(json!({"key": ""})), "key"),
        (put, item(json!({"value": 1})), "value"),
        (put, item(json!({"ttl": -1})), "ttl"),
        (put, item(json!({"index": ["a"]})), "no embedder"),
        (
            put,
            item(json!({"index": ["a[*]"]})),
            "`a[*]` is not supported",
        ),
        (put, item(json!({"colour": 1})), "colour"),
        ("GET /store/items?namespace=a", Value::Null, "key"),
        (
            "GET /store/items?key=k&refresh_ttl=true",
            Value::Null,
            "`refresh_ttl` is not supported",
        ),
        (
            search,
            json!({"refresh_ttl": true}),
            "`refresh_ttl` is not supported",
        ),
        (search, json!({"query": "tea"}), "`query`"),
        (
            search,
            json!({"filter": {"a": {"$regex": "b"}}}),
            "`$regex` is not supported",
        ),
        (search, json!({"filter": {"$or": []}}), "`$or`"),
        (search, json!({"filter": {"a": {"$in": 1}}}), "takes a list"),
        (
            search,
            json!({"filter": {"a": {"$nin": vec![0; 1001]}}}),
            "1000 comparisons",
        ),
        (
            search,
            json!({"filter": {"a".repeat(2000): 1}}),
            "1024 bytes",
        ),
        (search, json!({"limit": 1001}), "limit"),
        (
            "POST /store/namespaces",
            json!({"offset": 100_001}),
            "offset",
        ),
    ];
    for (line, body, phrase) in refused {
        site.refuses(line, body, 422, phrase).await;
    }
    assert_eq!(keys(&site, json!({})).await, json!([]));
}

struct Keywords;

#[async_trait::async_trait]
impl Embedder for Keywords {
    async fn embed(
        &self,
        texts: &[String],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>> {
        if texts[0] == "fail" {
            return Err("the key hunter2 was refused".into());
        }
        Ok(texts
            .iter()
            .map(|text| {
                ["tea", "rain"]
                    .map(|word| text.matches(word).count() as f32)
                    .into()
            })
            .collect())
    }
}

#[tokio::test]
async fn a_query_ranks_the_fields_that_were_indexed() {
    let store = Store::new(InMemory::new()).with_embedder(Keywords);
    let (site, _) = start_with(&memory(), |server| server.with_store(store)).await;
    let value = json!({"title": "rain", "notes": [{"text": "tea"}]});
    let indexes = json!({"a": ["title"], "b": ["$"], "c": ["notes[0].text"], "d": false});
    for (key, index) in indexes.as_object().unwrap() {
        site.ok(
            "PUT /store/items",
            json!({"namespace": ["n"], "key": key, "value": value, "index": index}),
        )
        .await;
    }
    let found = site
        .post("/store/items/search", json!({"query": "tea"}))
        .await["items"]
        .take();
    assert_eq!(
        (column(&found, "key"), &found[0]["score"]),
        (json!(["c", "b", "a"]), &json!(1.0))
    );

    let (status, error) = site
        .call("POST /store/items/search", json!({"query": "fail"}))
        .await;
    assert!(
        status == 500 && !error.to_string().contains("hunter2"),
        "{error}"
    );
}
