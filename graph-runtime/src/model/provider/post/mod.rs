//! Sending a request, and reading a reply of bounded size.

pub(super) mod failure;

use std::collections::VecDeque;

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use reqwest::{Client, Method, Response, Url};
use tokio::runtime;

use crate::http::{Secrets, client_builder, describe};
use crate::model::ModelError;

const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_POOLS: usize = 256;

/// A connection is driven by the runtime that opened it and stalls when that one does, so each runtime has
/// its own pool.
fn client() -> Result<Client, ModelError> {
    static POOLS: Mutex<VecDeque<(runtime::Id, Client)>> = Mutex::new(VecDeque::new());

    let current = runtime::Handle::try_current()
        .map_err(|error| ModelError::Config(error.to_string()))?
        .id();
    let mut pools = POOLS.lock();
    if let Some((_, client)) = pools.iter().find(|(runtime, _)| *runtime == current) {
        return Ok(client.clone());
    }
    let client = client_builder()
        .build()
        .map_err(|error| ModelError::Config(describe(error)))?;
    pools.truncate(MAX_POOLS - 1);
    pools.push_front((current, client.clone()));
    Ok(client)
}

/// Blanks secrets that the server echoed, and keeps its words to a length that suits a log.
pub(super) fn scrub(error: ModelError, secrets: &Secrets) -> ModelError {
    error.reworded(|message| secrets.for_log(message))
}

/// Makes a call whose reply comes whole: within the timeout, with retries, and with no secret in its error.
#[cfg(any(feature = "openai", feature = "tavily"))]
pub(crate) async fn with_retries<T, F: Future<Output = Result<T, ModelError>>>(
    retry_policy: &crate::model::attempts::RetryPolicy,
    secrets: &Secrets,
    exchange: impl Fn() -> F,
) -> Result<T, ModelError> {
    let attempt = || async {
        let reply = tokio::time::timeout(retry_policy.timeout, exchange()).await;
        reply
            .unwrap_or(Err(ModelError::Timeout(retry_policy.timeout)))
            .map_err(|error| scrub(error, secrets))
    };
    retry_policy.retry(attempt).await
}

/// The body of a reply.
pub(crate) struct Incoming {
    response: Response,
    limit: usize,
    received: usize,
}

impl Incoming {
    /// Posts `body`, and turns any status but success into its error.
    pub async fn post(
        url: &Url,
        headers: &HeaderMap,
        body: Vec<u8>,
        limit: usize,
    ) -> Result<Self, ModelError> {
        let request = client()?
            .request(Method::POST, url.clone())
            .headers(headers.clone())
            .body(body);
        let mut response = request.send().await.map_err(|error| {
            ModelError::Connection(format!(
                "{}: {}",
                url.origin().ascii_serialization(),
                describe(error)
            ))
        })?;
        let status = response.status();
        if !status.is_success() {
            let headers = std::mem::take(response.headers_mut());
            let body = Incoming {
                response,
                limit: MAX_ERROR_BYTES,
                received: 0,
            }
            .whole()
            .await
            .unwrap_or_default();
            return Err(failure::from_status(status, &headers, &body));
        }
        if response
            .content_length()
            .is_some_and(|length| length > limit as u64)
        {
            return Err(ModelError::TooLarge { limit });
        }
        Ok(Incoming {
            response,
            limit,
            received: 0,
        })
    }

    #[cfg(any(feature = "openai", feature = "anthropic"))]
    pub fn is_event_stream(&self) -> bool {
        let content_type = self.response.headers().get(reqwest::header::CONTENT_TYPE);
        content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, ModelError> {
        let chunk = self
            .response
            .chunk()
            .await
            .map_err(|_| ModelError::CutOff)?;
        self.received += chunk.as_ref().map_or(0, Bytes::len);
        if self.received > self.limit {
            return Err(ModelError::TooLarge { limit: self.limit });
        }
        Ok(chunk)
    }

    pub async fn whole(mut self) -> Result<Vec<u8>, ModelError> {
        let mut body = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    }

    /// Reads what follows a stream's last event, since only a finished body leaves its connection reusable.
    #[cfg(any(feature = "openai", feature = "anthropic"))]
    pub async fn drain(self) {
        let _ = tokio::time::timeout(std::time::Duration::from_millis(100), self.whole()).await;
    }
}
