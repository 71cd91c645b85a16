//! What a store finds.

use std::error::Error;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use futures_util::future::try_join_all;
use serde_json::{Value, json};

use super::{checks, like, same};
use crate::store::{Embedder, Filter, Namespace, NamespaceQuery, Put, Search, Store, StoreError};

checks! { Store:
    filters_compare_by_value,
    searches_page_by_offset_and_by_cursor,
    namespaces_are_cut_and_paged,
    namespaces_match_patterns,
    similar_items_come_first,
    similarity_respects_filters_and_pages,
    another_models_vectors_are_an_error,
    a_change_of_model_is_noticed_until_items_are_embedded_again,
}

/// Reads each text as the vector that it spells, such as `[1, 0]`.
struct Literal;

#[async_trait]
impl Embedder for Literal {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        Ok(texts
            .iter()
            .map(|text| serde_json::from_str(text))
            .collect::<Result<_, _>>()?)
    }
}

/// Another model, whose vectors are as long as those of [`Literal`].
struct Mirrored;

#[async_trait]
impl Embedder for Mirrored {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        Ok(Literal
            .embed(texts)
            .await?
            .into_iter()
            .map(|vector| vector.into_iter().rev().collect())
            .collect())
    }
}

async fn keys(store: &Store, search: Search) -> Result<Vec<String>> {
    Ok(store
        .search::<Value>(search)
        .await?
        .into_iter()
        .map(|item| item.key)
        .collect())
}

fn numbered(numbers: impl IntoIterator<Item = usize>) -> Vec<String> {
    numbers
        .into_iter()
        .map(|number| format!("{number:04}"))
        .collect()
}

async fn filters_compare_by_value(store: Store, name: String) -> Result<()> {
    const BIG: u64 = 1 << 53;
    let values = json!({
        "02": {"n": 2}, "09": {"n": 9}, "10": {"n": 10.0}, "11": {"n": 11}, "text": {"n": "10"}, "null": {"n": null},
        "big": {"id": BIG}, "bigger": {"id": BIG + 1},
        "list": {"tags": ["a", "b"]}, "longer": {"tags": ["a", "b", "c"]},
        "nested": {"a": {"n": 2}, "a.n": "%\0기억"},
    });
    for (key, value) in values.as_object().into_iter().flatten() {
        store.put([&name], key, value).await?;
    }
    let cases: [(&[Filter], &[&str]); 16] = [
        (&[Filter::gte("n", 10)], &["10", "11"]),
        (&[Filter::gt("n", 2), Filter::lt("n", 10.5)], &["09", "10"]),
        (&[Filter::lte("n", 2)], &["02"]),
        (&[Filter::eq("n", 10)], &["10"]),
        (&[Filter::eq("n", 2)], &["02"]),
        (&[Filter::lt("n", "9")], &["text"]),
        (&[Filter::eq("n", Value::Null)], &["null"]),
        (&[Filter::is_in("n", [2, 11, 12])], &["02", "11"]),
        (&[Filter::is_in("n", [0; 0])], &[]),
        (&[Filter::eq("id", BIG + 1)], &["bigger"]),
        (&[Filter::gt("id", BIG as f64)], &["bigger"]),
        (&[Filter::eq("tags", ["a", "b"])], &["list"]),
        (
            &[Filter::eq("tags.1", "b"), Filter::ne("tags.2", "c")],
            &["list"],
        ),
        (&[Filter::eq("a.n", 2)], &["nested"]),
        (&[Filter::eq("a", json!({"n": 2.0}))], &["nested"]),
        (&[Filter::eq(["a.n"], "%\0기억")], &["nested"]),
    ];
    for (filters, wanted) in cases {
        let found = keys(
            &store,
            filters
                .iter()
                .cloned()
                .fold(Search::under([&name]), Search::filter),
        )
        .await?;
        ensure!(
            found == wanted,
            "{filters:?} found {found:?}, not {wanted:?}"
        );
    }
    Ok(())
}

async fn searches_page_by_offset_and_by_cursor(store: Store, name: String) -> Result<()> {
    let put = async |(n, key): (usize, String)| {
        store
            .put([&name, &(n / 400).to_string()], &key, &[n % 100])
            .await
    };
    try_join_all(numbered(0..1200).into_iter().enumerate().map(put)).await?;
    let all = Search::under([&name]);
    let rare = all.clone().filter(Filter::gte("0", 99));

    same!(
        keys(&store, all.clone().offset(398).limit(4)).await?,
        numbered(398..402)
    );
    same!(
        keys(&store, all.clone().offset(1).limit(usize::MAX)).await?,
        numbered(1..1200)
    );
    same!(keys(&store, all.clone().offset(usize::MAX)).await?.len(), 0);
    same!(
        keys(&store, rare.clone().offset(9).limit(5)).await?,
        numbered([999, 1099, 1199])
    );

    let page = store.search::<Value>(rare.clone().limit(4)).await?;
    same!(page.len(), 4);
    store.delete(&page[3].namespace, &page[3].key).await?;
    same!(
        keys(&store, rare.after(&page[3]).limit(2)).await?,
        numbered([499, 599])
    );
    same!(
        keys(&store, all.after(&page[0]).limit(2)).await?,
        numbered([100, 101])
    );
    Ok(())
}

async fn namespaces_are_cut_and_paged(store: Store, name: String) -> Result<()> {
    let labels = numbered(0..300);
    try_join_all(
        labels
            .iter()
            .map(|label| store.put([&name, "a", label], "key", &1)),
    )
    .await?;
    for below in [&["a"][..], &["ab", "x", "y"], &["gone"]] {
        store.put([&[&*name], below].concat(), "key", &1).await?;
    }
    store.delete([&name, "gone"], "key").await?;
    let list = async |query| {
        let namespaces: Vec<Namespace> = store.namespaces(query).await?;
        anyhow::Ok(Vec::from_iter(
            namespaces.iter().map(|namespace| namespace[1..].join("/")),
        ))
    };
    let all = NamespaceQuery::under([&name]);
    same!(list(all.clone().limit(2)).await?, ["a", "a/0000"]);
    same!(list(all.clone().offset(300)).await?, ["a/0299", "ab/x/y"]);
    same!(list(all.clone().depth(1)).await?, [""]);
    same!(list(all.clone().depth(2)).await?, ["a", "ab"]);
    same!(list(all.depth(3).offset(301)).await?, ["ab/x"]);
    same!(
        list(NamespaceQuery::under([&name, "a"]).limit(usize::MAX))
            .await?
            .len(),
        301
    );
    Ok(())
}

async fn namespaces_match_patterns(store: Store, name: String) -> Result<()> {
    let store = store.within([name]);
    for path in [
        "*/notes",
        "ada",
        "ada/notes",
        "ada/old/notes",
        "bob/mail",
        "bob/notes/1",
        "notes",
    ] {
        store
            .put(Namespace::from_iter(path.split('/')), "key", &1)
            .await?;
    }
    let cases: [(NamespaceQuery, &[&str]); 6] = [
        (
            NamespaceQuery::matching([None, Some("notes")]),
            &["*/notes", "ada/notes", "bob/notes/1"],
        ),
        (
            NamespaceQuery::matching([Some("ada"), None]),
            &["ada/notes", "ada/old/notes"],
        ),
        (NamespaceQuery::matching(["*"]), &["*/notes"]),
        (
            NamespaceQuery::all().ending_with(["notes"]).offset(2),
            &["ada/old/notes", "notes"],
        ),
        (
            NamespaceQuery::all()
                .ending_with([None, Some("notes")])
                .depth(1),
            &["*", "ada"],
        ),
        (
            NamespaceQuery::under(["bob"]).ending_with([Some("notes"), None]),
            &["bob/notes/1"],
        ),
    ];
    for (query, wanted) in cases {
        same!(
            Vec::from_iter(
                store
                    .namespaces(query)
                    .await?
                    .iter()
                    .map(|labels| labels.join("/"))
            ),
            wanted
        );
    }
    Ok(())
}

async fn similar_items_come_first(plain: Store, name: String) -> Result<()> {
    let store = plain
        .clone()
        .with_embedder(Literal)
        .with_embedded_fields(["title", "body"]);
    let values = json!({
        "opposite": {"title": [-1, 0]}, "second field": {"title": [0, 1], "body": [9, 0]}, "between": {"body": [3, 4]},
        "zero": {"title": [0, 0]}, "no field": {"other": [1, 0]}, "replaced": {"title": [1, 0]},
    });
    for (key, value) in values.as_object().into_iter().flatten() {
        store.put([&name], key, value).await?;
    }
    plain.put([&name], "replaced", &1).await?;
    store
        .put_with(
            [&name],
            "chosen",
            &json!({"other": [4, 3]}),
            Put::new().embed(["other"]),
        )
        .await?;
    store
        .put_with(
            [&name],
            "opted out",
            &json!({"title": [1, 0]}),
            Put::new().without_embedding(),
        )
        .await?;
    store
        .put(
            [format!("{name}-other")],
            "elsewhere",
            &json!({"title": [1, 0]}),
        )
        .await?;

    let found = store
        .search::<Value>(Search::under([&name]).similar_to("[2, 0]"))
        .await?;
    let scores = found.iter().map(|item| {
        (
            &*item.key,
            item.score.map(|score| (score * 1000.0).round() as i32),
        )
    });
    let wanted = [
        ("second field", 1000),
        ("chosen", 800),
        ("between", 600),
        ("zero", 0),
        ("opposite", -1000),
    ];
    same!(
        Vec::from_iter(scores),
        wanted.map(|(key, score)| (key, Some(score)))
    );
    Ok(())
}

async fn similarity_respects_filters_and_pages(store: Store, name: String) -> Result<()> {
    let store = store.with_embedder(Literal);
    // Each two items tie, and later ones are further from the query.
    let put = async |(n, key): (usize, String)| store.put([&name], &key, &[100, n / 2]).await;
    try_join_all(numbered(0..400).into_iter().enumerate().map(put)).await?;
    let closest = Search::under([&name]).similar_to("[1, 0]");
    same!(
        keys(&store, closest.clone().offset(3).limit(4)).await?,
        numbered(3..7)
    );
    same!(
        keys(
            &store,
            closest.filter(Filter::gte("1", 190)).offset(1).limit(2)
        )
        .await?,
        numbered([381, 382])
    );
    Ok(())
}

async fn another_models_vectors_are_an_error(store: Store, name: String) -> Result<()> {
    let store = store.with_embedder(Literal);
    store.put([&name, "new"], "key", &[1, 0]).await?;
    store.put([&name, "old"], "key", &[1, 0, 0]).await?;
    let mixed = store
        .search::<Value>(Search::under([&name]).similar_to("[1, 0]").limit(1))
        .await;
    like!(
        mixed,
        Err(StoreError::Dimensions {
            stored: 3,
            query: 2
        })
    );
    same!(
        keys(&store, Search::under([&name, "new"]).similar_to("[1, 0]")).await?,
        ["key"]
    );
    Ok(())
}

async fn a_change_of_model_is_noticed_until_items_are_embedded_again(
    store: Store,
    name: String,
) -> Result<()> {
    let store = store.within([name]);
    let (old, new) = (
        || store.clone().with_embedder(Literal),
        || store.clone().with_embedder(Mirrored),
    );
    old().put(["notes"], "east", &[1, 0]).await?;
    old().put(["notes"], "north", &[0, 1]).await?;
    old()
        .put_with(
            ["notes"],
            "opted out",
            &[1, 0],
            Put::new().without_embedding(),
        )
        .await?;
    let east = || Search::all().similar_to("[1, 0]");
    same!(keys(&old(), east()).await?, ["east", "north"]);
    like!(
        new().search::<Value>(east()).await,
        Err(StoreError::OtherEmbedder { .. })
    );

    same!(new().reembed(["notes"]).await?, 2);
    same!(keys(&new(), east()).await?, ["east", "north"]);
    like!(
        old().search::<Value>(east()).await,
        Err(StoreError::OtherEmbedder { .. })
    );
    Ok(())
}
