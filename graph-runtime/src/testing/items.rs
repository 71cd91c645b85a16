//! What a store keeps.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{checks, like, same};
use crate::store::{Item, Namespace, NamespaceQuery, Put, Search, Store, StoreError};

checks! { Store:
    values_come_back_exactly,
    labels_and_keys_are_only_text,
    the_longest_names_fit,
    a_replaced_item_keeps_its_creation_time,
    conditions_decide_a_put,
    conditional_puts_lose_no_update,
    expired_items_are_gone,
}

async fn item(store: &Store, namespace: impl Into<Namespace>, key: &str) -> Result<Item> {
    store
        .get(namespace, key)
        .await?
        .context("an item that was put is missing")
}

async fn values_come_back_exactly(store: Store, name: String) -> Result<()> {
    let numbers = json!([u64::MAX, i64::MIN, 1e20, 0.1, 5e-324, 1.0]);
    for value in [
        json!(null),
        json!(""),
        numbers,
        json!({"\0": "\0\\u0000 기억", "a": {"b": []}}),
    ] {
        let version = store.put([&name], "key", &value).await?;
        let found = item(&store, [&name], "key").await?;
        same!(
            (found.value, found.version, found.expires_at, found.score),
            (value, version, None, None)
        );
    }
    same!(
        [
            store.delete([&name], "key").await?,
            store.delete([&name], "key").await?
        ],
        [true, false]
    );
    same!(store.get::<Value>([&name], "key").await?, None);
    Ok(())
}

async fn labels_and_keys_are_only_text(store: Store, name: String) -> Result<()> {
    let mut texts = [
        "", "\0", "\u{1}", "%", "'", ".", "A", "\\", "_", "a", "a\0", "a\0b", "a.b", "ab", "기억",
        "😀",
    ];
    texts.sort_unstable();
    for text in texts {
        store.put([&name, text], text, text).await?;
    }
    store.put([&name, "a", "b"], "below", "below").await?;
    for text in texts {
        let found = store.search::<String>(Search::under([&name, text])).await?;
        let wanted = if text == "a" {
            vec!["a", "below"]
        } else {
            vec![text]
        };
        same!(Vec::from_iter(found.iter().map(|item| &item.value)), wanted);
        same!(
            (&found[0].namespace, &*found[0].key),
            (&Namespace::from([&name, text]), text)
        );
        same!(item(&store, [&name, text], text).await?.value, text);
    }
    let listed = store
        .namespaces(NamespaceQuery::under([&name]).depth(2))
        .await?;
    same!(listed, texts.map(|text| Namespace::from([&name, text])));
    Ok(())
}

async fn the_longest_names_fit(store: Store, name: String) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let label: String = (name.len()..512)
        .map(|_| random.char('\0'..='\u{1}'))
        .collect();
    let key: String = (0..1024).map(|_| random.alphanumeric()).collect();
    store.put([&name, &label], &key, &1).await?;
    same!(item(&store, [&name, &label], &key).await?.value, 1);
    Ok(())
}

async fn a_replaced_item_keeps_its_creation_time(store: Store, name: String) -> Result<()> {
    store.put([&name], "key", &1).await?;
    let first = item(&store, [&name], "key").await?;
    tokio::time::sleep(Duration::from_millis(20)).await;
    store.put([&name], "key", &2).await?;
    let second = item(&store, [&name], "key").await?;
    same!([first.updated_at, second.created_at], [first.created_at; 2]);
    ensure!(
        second.updated_at > first.updated_at,
        "`updated_at` did not move"
    );
    Ok(())
}

async fn conditions_decide_a_put(store: Store, name: String) -> Result<()> {
    let put = async |value: u8, options| store.put_with([&name], "key", &value, options).await;
    let first = put(1, Put::new().if_absent()).await?;
    like!(
        put(2, Put::new().if_absent()).await,
        Err(StoreError::Conflict { .. })
    );
    let second = put(3, Put::new().if_version(first)).await?;
    like!(
        put(4, Put::new().if_version(first)).await,
        Err(StoreError::Conflict { .. })
    );
    same!(item(&store, [&name], "key").await?.value, 3);

    store.delete([&name], "key").await?;
    like!(
        put(5, Put::new().if_version(second)).await,
        Err(StoreError::Conflict { .. })
    );
    put(1, Put::new().if_absent()).await?;
    like!(
        put(6, Put::new().if_version(first)).await,
        Err(StoreError::Conflict { .. })
    );
    Ok(())
}

async fn conditional_puts_lose_no_update(store: Store, name: String) -> Result<()> {
    let increment = async |_| loop {
        let (count, unchanged) = match store.get::<u32>([&name], "count").await? {
            Some(item) => (item.value, Put::new().if_version(item.version)),
            None => (0, Put::new().if_absent()),
        };
        tokio::task::yield_now().await;
        match store
            .put_with([&name], "count", &(count + 1), unchanged)
            .await
        {
            Err(StoreError::Conflict { .. }) => {}
            outcome => return outcome,
        }
    };
    try_join_all((0..12).map(increment)).await?;
    same!(item(&store, [&name], "count").await?.value, 12);
    Ok(())
}

async fn expired_items_are_gone(store: Store, name: String) -> Result<()> {
    let (moment, hour) = (Duration::from_millis(200), Duration::from_secs(3600));
    let put = async |label: &str, options| store.put_with([&name, label], "key", &1, options).await;
    put("lasting", Put::new().expires_in(hour)).await?;
    put("renewed", Put::new().expires_in(moment)).await?;
    put("renewed", Put::new()).await?;
    let version = put("brief", Put::new().expires_in(moment)).await?;
    tokio::time::sleep(moment * 2).await;

    same!(store.get::<Value>([&name, "brief"], "key").await?, None);
    let left = store.search::<Value>(Search::under([&name])).await?;
    same!(
        Vec::from_iter(left.iter().map(|item| &item.namespace[1])),
        ["lasting", "renewed"]
    );
    same!(
        [left[0].expires_at, left[1].expires_at],
        [Some(left[0].updated_at + hour), None]
    );
    same!(
        store
            .namespaces(NamespaceQuery::under([&name]))
            .await?
            .len(),
        2
    );
    like!(
        put("brief", Put::new().if_version(version)).await,
        Err(StoreError::Conflict { .. })
    );
    same!(store.delete([&name, "brief"], "key").await?, false);

    put("brief", Put::new().if_absent()).await?;
    let reborn = item(&store, [&name, "brief"], "key").await?;
    same!(
        (reborn.created_at, reborn.expires_at),
        (reborn.updated_at, None)
    );
    Ok(())
}
