//! Keeps the vectors of two models from being compared.
//!
//! Nothing about an embedder says which model is behind it: one type, and even one model's name, can stand for
//! many. So an embedder is tested. It embeds the text of a stored item again, and has to get the stored vector.
//! Each item records its origin, so that a few items answer for all that came from the same embedder.

use std::collections::{HashSet, VecDeque};

use futures_util::stream::{self, StreamExt, TryStreamExt};
use hashlink::LruCache;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::OnceCell;

use super::{Embedder, Field, Item, Namespace, StoreBackend, StoreError, Version, embed};

/// Hosted models do not repeat a vector exactly. Two models score far lower.
const SAME_VECTOR: f32 = 0.98;
const REMEMBERED_ITEMS: usize = 10_000;
/// How many of a search's best items are tested too, if no sample answers for them.
const TESTED_HITS: usize = 8;
const PARALLEL_TESTS: usize = 8;
/// How many parts of an item are tried, if it does not record which were embedded.
const MAX_GUESSES: usize = 64;

/// What [`Item::origin`] holds, as JSON. The names of these fields are a stored format.
#[derive(Serialize, Deserialize)]
struct Origin {
    /// Random, and shared only by embedders that were found to agree.
    model: String,
    fields: Vec<Vec<String>>,
}

impl Origin {
    fn of(item: &Item) -> Option<Self> {
        serde_json::from_str(item.origin.as_ref()?).ok()
    }
}

/// The fields of an item that were embedded, if it records them.
pub(super) fn embedded_fields(item: &Item) -> Option<Vec<Field>> {
    Some(
        Origin::of(item)?
            .fields
            .into_iter()
            .map(Field::from)
            .collect(),
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Same,
    Different,
    /// The item is gone, or its vector is zero, as many models' would be.
    Unclear,
}

/// An embedder, and what is known about it.
pub(super) struct TestedEmbedder {
    embedder: Box<dyn Embedder>,
    model: OnceCell<String>,
    verdicts: Mutex<LruCache<Version, Verdict>>,
}

impl TestedEmbedder {
    pub fn new(embedder: impl Embedder) -> Self {
        let verdicts = Mutex::new(LruCache::new(REMEMBERED_ITEMS));
        Self {
            embedder: Box::new(embedder),
            model: OnceCell::new(),
            verdicts,
        }
    }

    pub async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, StoreError> {
        embed::unit_vectors(&*self.embedder, texts).await
    }

    pub fn note_own(&self, version: Version) {
        self.verdicts.lock().insert(version, Verdict::Same);
    }

    /// The origin for an item in `namespace`, one of whose vectors is `vector`.
    pub async fn origin(
        &self,
        backend: &dyn StoreBackend,
        namespace: &Namespace,
        vector: &[f32],
        fields: &[Field],
    ) -> String {
        // Going on under an earlier id keeps the origins few. A new one is always right, so no failure matters.
        let choose = async || {
            let earlier = self.earlier_model(backend, namespace, vector).await;
            earlier.unwrap_or_else(|| uuid::Uuid::new_v4().simple().to_string())
        };
        let model = self.model.get_or_init(choose).await.clone();
        let fields = fields.iter().map(|field| field.path().to_vec()).collect();
        serde_json::json!(Origin { model, fields }).to_string()
    }

    /// The id of the model that last wrote to `namespace`, if that was this one.
    async fn earlier_model(
        &self,
        backend: &dyn StoreBackend,
        namespace: &Namespace,
        vector: &[f32],
    ) -> Option<String> {
        let samples = backend.samples(namespace, vector).await.ok()?;
        let newest = samples.iter().max_by_key(|item| item.updated_at)?;
        let model = Origin::of(newest)?.model;
        let alike: Vec<_> = samples
            .iter()
            .filter(|item| item.origin == newest.origin)
            .collect();
        let verdicts = self.test_all(backend, &alike, &[]).await.ok()?;
        (verdicts.contains(&Verdict::Same) && !verdicts.contains(&Verdict::Different))
            .then_some(model)
    }

    /// An item that another model embedded, among a search's `samples` and `hits`. `usual` is the store's fields.
    pub async fn find_foreign<'a>(
        &self,
        backend: &dyn StoreBackend,
        samples: &'a [Item],
        hits: &'a [Item],
        usual: &[Field],
    ) -> Result<Option<&'a Item>, StoreError> {
        let with = |wanted: Verdict, items: &[&'a Item], verdicts: &[Verdict]| -> Vec<&'a Item> {
            items
                .iter()
                .zip(verdicts)
                .filter(|(_, verdict)| **verdict == wanted)
                .map(|(item, _)| *item)
                .collect()
        };
        let samples = Vec::from_iter(samples);
        let verdicts = self.test_all(backend, &samples, usual).await?;
        if let Some(foreign) = with(Verdict::Different, &samples, &verdicts).pop() {
            return Ok(Some(foreign));
        }
        let proven: HashSet<_> = with(Verdict::Same, &samples, &verdicts)
            .into_iter()
            .filter_map(|item| item.origin.as_ref())
            .collect();
        let is_open = |hit: &&Item| {
            hit.origin
                .as_ref()
                .is_none_or(|origin| !proven.contains(origin))
        };
        let hits: Vec<_> = hits.iter().filter(is_open).take(TESTED_HITS).collect();
        Ok(with(
            Verdict::Different,
            &hits,
            &self.test_all(backend, &hits, usual).await?,
        )
        .pop())
    }

    async fn test_all(
        &self,
        backend: &dyn StoreBackend,
        items: &[&Item],
        usual: &[Field],
    ) -> Result<Vec<Verdict>, StoreError> {
        let tests: Vec<_> = items
            .iter()
            .map(|item| self.remembered_test(backend, item, usual))
            .collect();
        stream::iter(tests)
            .buffered(PARALLEL_TESTS)
            .try_collect()
            .await
    }

    async fn remembered_test(
        &self,
        backend: &dyn StoreBackend,
        item: &Item,
        usual: &[Field],
    ) -> Result<Verdict, StoreError> {
        if let Some(verdict) = self.verdicts.lock().get(&item.version) {
            return Ok(*verdict);
        }
        let verdict = self.test(backend, item, usual).await?;
        // A passing failure of the embedder can look like a difference.
        if verdict != Verdict::Different {
            self.verdicts.lock().insert(item.version, verdict);
        }
        Ok(verdict)
    }

    async fn test(
        &self,
        backend: &dyn StoreBackend,
        item: &Item,
        usual: &[Field],
    ) -> Result<Verdict, StoreError> {
        let texts = match embedded_fields(item) {
            Some(fields) => embed::texts(&item.value, &fields),
            None => guesses(&item.value, usual),
        };
        // A wrong guess may be a text that the embedder refuses. So only the likeliest one's error counts, and only
        // if no other is right.
        let mut otherwise = Ok(Verdict::Different);
        for (rank, text) in texts.into_iter().enumerate() {
            match self.embed(&[text]).await {
                Ok(vectors) => match compare(backend, item, &vectors[0]).await? {
                    Verdict::Different => {}
                    verdict => return Ok(verdict),
                },
                Err(error) if rank == 0 => otherwise = Err(error),
                Err(_) => {}
            }
        }
        otherwise
    }
}

/// Whether `vector` is one of the item's own.
async fn compare(
    backend: &dyn StoreBackend,
    item: &Item,
    vector: &[f32],
) -> Result<Verdict, StoreError> {
    if vector.iter().any(|&x| x != 0.0) {
        return Ok(match backend.similarity(item, vector).await? {
            Some(score) if score >= SAME_VECTOR => Verdict::Same,
            Some(_) => Verdict::Different,
            None => Verdict::Unclear,
        });
    }
    let is_zero = backend
        .similarity(item, &embed::oblique(vector.len()))
        .await?
        .is_none_or(|score| score == 0.0);
    Ok(if is_zero {
        Verdict::Unclear
    } else {
        Verdict::Different
    })
}

/// The texts that may have been embedded: those of the `usual` fields, then of any part, outermost first.
fn guesses(value: &Value, usual: &[Field]) -> Vec<String> {
    let mut texts = embed::texts(value, usual);
    let mut parts = VecDeque::from([value]);
    while texts.len() < MAX_GUESSES
        && let Some(part) = parts.pop_front()
    {
        texts.extend(embed::text(part).filter(|text| !texts.contains(text)));
        parts.extend(part.as_array().into_iter().flatten());
        parts.extend(
            part.as_object()
                .into_iter()
                .flat_map(|members| members.values()),
        );
    }
    texts
}
