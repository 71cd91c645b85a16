//! Searches through all of a store's `n` items, for the last one.

use crate::trial::{Trial, text};
use graph_runtime::prelude::*;
use graph_runtime::store::{Embedder, Filter, Search};
use serde_json::Value;

const DIMENSIONS: usize = 128;

/// Gives each number a direction of its own.
struct Waves;

#[async_trait::async_trait]
impl Embedder for Waves {
    async fn embed(
        &self,
        texts: &[String],
    ) -> Result<Vec<Vec<f32>>, Box<dyn std::error::Error + Send + Sync>> {
        let wave = |number: f64| {
            (1..=DIMENSIONS)
                .map(|at| (number * (at as f64).sqrt()).cos() as f32)
                .collect()
        };
        texts
            .iter()
            .map(|text| Ok(wave(text.trim_end_matches('x').parse()?)))
            .collect()
    }
}

async fn find_last(trial: &mut Trial, store: Store, n: usize, search: Search) {
    let put = async |number: usize| {
        let value = json!({"number": number, "text": text(number, 200)});
        store
            .put(
                ["users", &(number / 100).to_string()],
                &number.to_string(),
                &value,
            )
            .await
            .unwrap();
    };
    for first in (0..n).step_by(500) {
        futures::future::join_all((first..n.min(first + 500)).map(put)).await;
    }
    while trial.wants_more() {
        let found = trial
            .time(store.search::<Value>(search.clone().limit(10)))
            .await
            .unwrap();
        assert_eq!(found[0].value["number"], n - 1);
    }
}

pub async fn store_filter(trial: &mut Trial, n: usize) {
    find_last(
        trial,
        trial.store(),
        n,
        Search::under(["users"]).filter(Filter::eq("number", n - 1)),
    )
    .await;
}

pub async fn store_similar(trial: &mut Trial, n: usize) {
    let store = trial
        .store()
        .with_embedder(Waves)
        .with_embedded_fields(["text"]);
    find_last(
        trial,
        store,
        n,
        Search::under(["users"]).similar_to(text(n - 1, 200)),
    )
    .await;
}
