use std::error::Error;
use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Field, StoreError};
use crate::error::blanked;

/// The most that pgvector stores.
const MAX_DIMENSIONS: usize = 16_000;

/// Turns texts into vectors, for similarity search.
#[async_trait]
pub trait Embedder: Send + Sync + 'static {
    /// One vector for each text, in order, all of one length. A text must get much the same vector each time.
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>>;
}

#[async_trait]
impl<T: Embedder + ?Sized> Embedder for Arc<T> {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        T::embed(self, texts).await
    }
}

/// Fields that are missing have no text.
pub(super) fn texts(value: &Value, fields: &[Field]) -> Vec<String> {
    fields
        .iter()
        .filter_map(|field| text(field.find(value)?))
        .collect()
}

/// A string as it is, and anything else as JSON. Null and the empty string have no text.
pub(super) fn text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| text.clone()),
        other => Some(other.to_string()),
    }
}

/// A unit vector that no embedding is at right angles to, so that only a zero vector scores 0 against it.
pub(super) fn oblique(dimensions: usize) -> Vec<f32> {
    let parts = || (1..=dimensions).map(|place| (place as f32).sin());
    let length = parts().map(|x| x * x).sum::<f32>().sqrt();
    parts().map(|x| x / length).collect()
}

/// Embeds `texts` and scales each vector to length 1, so that a dot product is a cosine.
pub(super) async fn unit_vectors(
    embedder: &dyn Embedder,
    texts: &[String],
) -> Result<Vec<Vec<f32>>, StoreError> {
    let failed = |error: Box<dyn Error + Send + Sync>| StoreError::Embedder(blanked(error).into());
    let unusable = |reason: String| Err(failed(reason.into()));
    let mut vectors = embedder.embed(texts).await.map_err(failed)?;
    if vectors.len() != texts.len() {
        return unusable(format!(
            "it returned {} vectors for {} texts",
            vectors.len(),
            texts.len()
        ));
    }
    let dimensions = vectors.first().map_or(0, Vec::len);
    for vector in &mut vectors {
        if vector.len() != dimensions {
            return unusable(format!(
                "it returned vectors of {dimensions} and of {} dimensions",
                vector.len()
            ));
        }
        if !(1..=MAX_DIMENSIONS).contains(&dimensions) {
            return unusable(format!(
                "its vectors have {dimensions} dimensions, outside 1 to {MAX_DIMENSIONS}"
            ));
        }
        let length = vector
            .iter()
            .map(|&x| f64::from(x).powi(2))
            .sum::<f64>()
            .sqrt();
        if !length.is_finite() {
            return unusable("it returned a vector with NaN or infinity in it".into());
        }
        // A zero vector has no direction. It stays as it is, and scores 0 against everything.
        if length > 0.0 {
            vector
                .iter_mut()
                .for_each(|x| *x = (f64::from(*x) / length) as f32);
        }
    }
    Ok(vectors)
}

/// The score of the closest of an item's vectors, which are laid end to end.
pub(crate) fn best_similarity(vectors: &[f32], query: &[f32]) -> f32 {
    vectors
        .chunks_exact(query.len().max(1))
        .map(|vector| dot(vector, query))
        .fold(-1.0, f32::max)
        .min(1.0)
}

/// Sums in lanes, since the compiler may not reorder float additions to vectorise them itself.
fn dot(a: &[f32], b: &[f32]) -> f32 {
    let (a_chunks, a_rest) = a.as_chunks::<16>();
    let (b_chunks, b_rest) = b.as_chunks::<16>();
    let mut lanes = [0.0; 16];
    for (a, b) in a_chunks.iter().zip(b_chunks) {
        for lane in 0..16 {
            lanes[lane] += a[lane] * b[lane];
        }
    }
    lanes.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
