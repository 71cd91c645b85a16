//! Web search through Tavily.

mod error;

use std::fmt;
use std::time::Duration;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::error::TavilyError;
use super::Tool;
use crate::http::{self, Secrets};
use crate::model::attempts::RetryPolicy;
use crate::model::provider::post::{Incoming, with_retries};
use crate::model::provider::variable;
use crate::model::{Content, ModelError, ToolCall, ToolSpec};

/// Web search through Tavily. As a [`Tool`] it is named `web_search`.
///
/// ```no_run
/// use graph_runtime::agent::Tavily;
///
/// # #[tokio::main] async fn main() -> anyhow::Result<()> {
/// let search = Tavily::from_env()?.with_max_results(3);
/// for page in search.search("weather in Seoul").await?.results {
///     println!("{}: {}", page.url, page.title);
/// }
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Tavily {
    key: String,
    base_url: String,
    options: Map<String, Value>,
    retry_policy: RetryPolicy,
    max_reply_bytes: usize,
}

/// What a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WebResults {
    /// Tavily's own short answer, if the option `include_answer` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub answer: Option<String>,
    /// The pages, best first.
    pub results: Vec<WebPage>,
}

/// One page that a search found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct WebPage {
    /// Its title.
    #[serde(default, deserialize_with = "null_as_default")]
    pub title: String,
    /// Its address.
    pub url: String,
    /// The part of it that bears on the query.
    #[serde(default, deserialize_with = "null_as_default")]
    pub content: String,
    /// How relevant it is; more is better.
    #[serde(default, deserialize_with = "null_as_default")]
    pub score: f64,
    /// All of it, if the option `include_raw_content` is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub raw_content: Option<String>,
}

/// One page without a title should not cost the others.
fn null_as_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

impl Tavily {
    /// Searches with this API key.
    pub fn new(key: impl AsRef<str>) -> Self {
        Tavily {
            key: key.as_ref().trim().into(),
            base_url: "https://api.tavily.com".into(),
            options: Map::new(),
            retry_policy: RetryPolicy {
                timeout: Duration::from_secs(60),
                ..RetryPolicy::default()
            },
            max_reply_bytes: 4 << 20,
        }
    }

    /// Searches with the key in `TAVILY_API_KEY`. `.ok()` makes a tool that is there only if the key is.
    /// `TAVILY_BASE_URL`, if set, is the [base URL](Self::with_base_url).
    ///
    /// # Errors
    ///
    /// [`TavilyError::MissingKey`] if `TAVILY_API_KEY` is not set.
    pub fn from_env() -> Result<Self, TavilyError> {
        let search = variable("TAVILY_API_KEY")
            .map(Tavily::new)
            .ok_or(TavilyError::MissingKey)?;
        Ok(Tavily {
            base_url: variable("TAVILY_BASE_URL").unwrap_or(search.base_url),
            ..search
        })
    }

    /// Sets how many pages a search returns at most.
    pub fn with_max_results(self, max_results: u32) -> Self {
        self.with_option("max_results", max_results)
    }

    /// Sets one of Tavily's options, such as `search_depth`, `topic`, `include_answer` or `include_domains`.
    /// The model chooses only the query.
    pub fn with_option(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.options.insert(name.into(), value.into());
        self
    }

    /// Sends searches, and the key, to another address.
    pub fn with_base_url(self, base_url: impl Into<String>) -> Self {
        Tavily {
            base_url: base_url.into(),
            ..self
        }
    }

    /// Sets how long one attempt may take. The default is a minute.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.retry_policy.timeout = timeout;
        self
    }

    /// Sets how often a timeout, an outage or a rate limit is retried. The default is twice.
    pub fn with_retries(mut self, retries: u32) -> Self {
        self.retry_policy.retries = retries;
        self
    }

    /// Caps a reply's size. The default is 4 MiB.
    pub fn with_max_reply_bytes(self, max_reply_bytes: usize) -> Self {
        Tavily {
            max_reply_bytes,
            ..self
        }
    }

    /// Runs one search.
    pub async fn search(&self, query: &str) -> Result<WebResults, TavilyError> {
        if self.key.is_empty() {
            return Err(TavilyError::MissingKey);
        }
        if query.trim().is_empty() {
            return Err(TavilyError::Invalid("the query is empty".into()));
        }
        let mut url = http::parse_url(&self.base_url).ok_or_else(|| {
            TavilyError::Invalid("Tavily's base URL must be an http or https URL".into())
        })?;
        url.set_path(&format!("{}/search", url.path().trim_end_matches('/')));
        let headers = http::json_headers(&self.key, &[]).map_err(TavilyError::Invalid)?;
        let secrets = Secrets::of_request(&url, &self.key, &[]);
        let mut body = self.options.clone();
        body.insert("query".into(), query.into());
        let body = Value::Object(body).to_string();

        let exchange = || async {
            let reply =
                Incoming::post(&url, &headers, body.clone().into(), self.max_reply_bytes).await?;
            serde_json::from_slice(&reply.whole().await?).map_err(|error| {
                ModelError::Malformed(format!("the reply is not a list of results: {error}"))
            })
        };
        with_retries(&self.retry_policy, &secrets, exchange)
            .await
            .map_err(TavilyError::from_client)
    }
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// What to search for, in a few words.
    query: String,
}

#[async_trait]
impl Tool for Tavily {
    fn spec(&self) -> ToolSpec {
        ToolSpec::of::<Arguments>(
            "web_search",
            "Searches the web, and returns excerpts with their addresses.",
        )
    }

    async fn call(&self, call: &ToolCall) -> crate::Result<Content> {
        let Arguments { query } = call.parse_arguments()?;
        Ok(serde_json::to_string(&self.search(&query).await?)?.into())
    }
}

/// Leaves out the key and the address.
impl fmt::Debug for Tavily {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tavily")
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
