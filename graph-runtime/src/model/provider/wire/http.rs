//! Sending a request, and reading a reply of bounded size.

use std::collections::VecDeque;
use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderMap};
use reqwest::{Client, Method, Response};
use tokio::runtime;

use super::failure;
use super::target::Target;
use crate::model::ModelError;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ERROR_BYTES: usize = 64 << 10;
const MAX_POOLS: usize = 256;

/// A connection is driven by the runtime that opened it and stalls when that one does, so each runtime has
/// its own pool.
fn client() -> Result<Client, ModelError> {
    static POOLS: Mutex<VecDeque<(runtime::Id, Client)>> = Mutex::new(VecDeque::new());

    let current = runtime::Handle::try_current().map_err(|error| ModelError::Config(error.to_string()))?.id();
    let mut pools = POOLS.lock();
    if let Some((_, client)) = pools.iter().find(|(runtime, _)| *runtime == current) {
        return Ok(client.clone());
    }
    // A redirect would carry the conversation, and any custom header, to an address that nobody chose.
    let builder =
        Client::builder().redirect(reqwest::redirect::Policy::none()).connect_timeout(CONNECT_TIMEOUT);
    let client = builder.build().map_err(|error| ModelError::Config(describe(error)))?;
    pools.truncate(MAX_POOLS - 1);
    pools.push_front((current, client.clone()));
    Ok(client)
}

/// The error and its causes, without the URL, which may hold a secret.
fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn Error), |error| (*error).source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// The body of a reply.
pub(super) struct Incoming {
    response: Response,
    limit: usize,
    received: usize,
}

impl Incoming {
    /// Posts `body`, and turns any status but success into its error.
    pub async fn post(target: &Target, headers: &HeaderMap, body: Vec<u8>) -> Result<Self, ModelError> {
        let request = client()?.request(Method::POST, target.url.clone()).headers(headers.clone()).body(body);
        let mut response = request.send().await.map_err(|error| {
            ModelError::Connection(format!(
                "{}: {}",
                target.url.origin().ascii_serialization(),
                describe(error)
            ))
        })?;
        let (status, limit) = (response.status(), target.max_reply_bytes);
        if !status.is_success() {
            let headers = std::mem::take(response.headers_mut());
            let body =
                Incoming { response, limit: MAX_ERROR_BYTES, received: 0 }.whole().await.unwrap_or_default();
            return Err(failure::from_status(status, &headers, &body));
        }
        if response.content_length().is_some_and(|length| length > limit as u64) {
            return Err(ModelError::TooLarge { limit });
        }
        Ok(Incoming { response, limit, received: 0 })
    }

    pub fn is_event_stream(&self) -> bool {
        let content_type = self.response.headers().get(CONTENT_TYPE);
        content_type.is_some_and(|value| value.as_bytes().starts_with(b"text/event-stream"))
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, ModelError> {
        let chunk = self.response.chunk().await.map_err(|_| ModelError::CutOff)?;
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
    pub async fn drain(self) {
        let _ = tokio::time::timeout(Duration::from_millis(100), self.whole()).await;
    }
}
