//! OpenAI-compatible embeddings.

use std::error::Error;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::attempts::RetryPolicy;
use crate::model::provider::post::failure;
use crate::model::provider::post::{Incoming, with_retries};
use crate::model::provider::preset::{Dialect, Preset, Protocol};
use crate::model::provider::wire::body::encode;
use crate::model::provider::wire::json::{parse, utf8};
use crate::model::provider::wire::target::Target;
use crate::model::{Endpoint, ModelError};
use crate::store::Embedder;

/// An embedding model behind an OpenAI-compatible API. Long lists are sent in batches, and failures are
/// retried as a [`Model`](crate::model::Model)'s are. Its errors are [`ModelError`]s.
///
/// ```no_run
/// use graph_runtime::model::Endpoint;
/// use graph_runtime::store::Embedder;
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
/// let embeddings = Endpoint::new("openai:text-embedding-3-small").embeddings()?;
/// let vectors = embeddings.embed(&["Likes green tea".into()]).await?;
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Embeddings {
    target: Arc<Target>,
    retry_policy: RetryPolicy,
}

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    input: &'a [String],
    encoding_format: &'static str,
}

#[derive(Deserialize)]
struct Reply {
    #[serde(default)]
    data: Vec<Row>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Row {
    /// Gemini leaves out a zero.
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Embeddings {
    pub(in crate::model::provider) fn new(
        endpoint: &Endpoint,
        preset: &'static Preset,
        model: &str,
    ) -> Result<Self, ModelError> {
        if preset.protocol == Protocol::Messages {
            return Err(ModelError::Config(format!(
                "`{}` has no embeddings API",
                preset.name
            )));
        }
        let target = Arc::new(Target::new(endpoint, preset, model, "embeddings")?);
        Ok(Embeddings {
            target,
            retry_policy: RetryPolicy {
                timeout: Duration::from_secs(60),
                ..RetryPolicy::default()
            },
        })
    }

    /// Sets how long one batch may take. The default is a minute.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.retry_policy.timeout = timeout;
        self
    }

    /// Sets how often a batch's [transient](ModelError::is_transient) failure is retried. The default is twice.
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retry_policy.retries = retries;
        self
    }

    async fn attempt(&self, texts: &[String]) -> Result<Vec<Row>, ModelError> {
        let body = Body {
            model: &self.target.model,
            input: texts,
            encoding_format: "float",
        };
        let body = encode(&body, &self.target.body_fields);
        let Target {
            url,
            headers,
            max_reply_bytes,
            ..
        } = &*self.target;
        let json = Incoming::post(url, headers, body, *max_reply_bytes)
            .await?
            .whole()
            .await?;
        let Reply {
            data: mut rows,
            error,
        } = parse(utf8(&json)?)?;
        if let Some(error) = error {
            return Err(failure::from_reply(&error));
        }
        rows.sort_by_key(|row| row.index);
        let is_unnumbered = rows.iter().all(|row| row.index == 0);
        if rows.len() != texts.len()
            || !(is_unnumbered || rows.iter().map(|row| row.index).eq(0..texts.len()))
        {
            return Err(ModelError::Malformed(format!(
                "it does not hold one vector for each of {} texts",
                texts.len()
            )));
        }
        Ok(rows)
    }
}

#[async_trait]
impl Embedder for Embeddings {
    async fn embed(&self, texts: &[String]) -> Result<Vec<Vec<f32>>, Box<dyn Error + Send + Sync>> {
        // 32 texts of the longest kind still fit OpenAI's limit on one request's tokens.
        let batch_size = if self.target.dialect == Dialect::DashScope {
            10
        } else {
            32
        };
        let mut vectors = Vec::with_capacity(texts.len());
        for batch in texts.chunks(batch_size) {
            let rows = with_retries(&self.retry_policy, &self.target.secrets, || {
                self.attempt(batch)
            })
            .await?;
            vectors.extend(rows.into_iter().map(|row| row.embedding));
        }
        Ok(vectors)
    }
}

impl fmt::Debug for Embeddings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embeddings")
            .field("model", &self.target.model)
            .finish_non_exhaustive()
    }
}
