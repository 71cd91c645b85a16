//! Timeouts and retries around one model.

use std::sync::Arc;
use std::time::Duration;

use super::tokens::TokenSinks;
use super::{ChatModel, Message, ModelError, Request, Settings, Tokens};
use crate::backoff::Backoff;

/// A provider that asks for a longer wait than this gets its error passed on, with the delay in it.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(120);

/// One model of a handle's chain.
#[derive(Clone)]
pub(super) struct ConfiguredModel {
    model: Arc<dyn ChatModel>,
    pub settings: Settings,
    pub retry_policy: RetryPolicy,
}

impl ConfiguredModel {
    pub fn new(model: Arc<dyn ChatModel>) -> Self {
        ConfiguredModel {
            model,
            settings: Settings::default(),
            retry_policy: RetryPolicy::default(),
        }
    }

    pub async fn reply(
        &self,
        request: &Request<'_>,
        sinks: &TokenSinks,
    ) -> Result<Message, ModelError> {
        self.retry_policy
            .retry(|| self.attempt(request, sinks))
            .await
    }

    async fn attempt(
        &self,
        request: &Request<'_>,
        sinks: &TokenSinks,
    ) -> Result<Message, ModelError> {
        let tokens = Tokens::new(sinks.clone());
        let timeout = self.retry_policy.timeout;
        let result = tokio::select! {
            biased;
            result = self.model.reply(request, &tokens) => result,
            () = tokens.silence(timeout) => Err(ModelError::Timeout(timeout)),
        };
        match result {
            Ok(reply) => Ok(tokens.conclude(reply).await),
            Err(error) => {
                tokens.retract().await;
                Err(error.blanked())
            }
        }
    }
}

/// How long and how often a provider is tried.
#[derive(Clone, Copy)]
pub(crate) struct RetryPolicy {
    pub timeout: Duration,
    pub retries: u32,
    pub retry_delay: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        RetryPolicy {
            timeout: Duration::from_secs(600),
            retries: 2,
            retry_delay: Duration::from_millis(500),
        }
    }
}

impl RetryPolicy {
    pub async fn retry<T, F>(&self, attempt: impl Fn() -> F) -> Result<T, ModelError>
    where
        F: Future<Output = Result<T, ModelError>>,
    {
        let mut retried = 0;
        loop {
            let error = match attempt().await {
                Ok(value) => return Ok(value),
                Err(error) => error,
            };
            let Some(delay) = self.delay_after(&error, retried) else {
                return Err(error);
            };
            tracing::debug!(%error, ?delay, "retrying a model call");
            tokio::time::sleep(delay).await;
            retried += 1;
        }
    }

    fn delay_after(&self, error: &ModelError, retried: u32) -> Option<Duration> {
        if retried >= self.retries || !error.is_transient() {
            return None;
        }
        match error.retry_after() {
            Some(delay) => (delay <= LONGEST_RETRY_AFTER).then_some(delay),
            // Usually the server had just closed a pooled connection, as llama.cpp does after each stream.
            None if retried == 0 && matches!(error, ModelError::Connection(_)) => {
                Some(Duration::ZERO)
            }
            None => {
                let backoff = Backoff::new(self.retry_delay, self.retry_delay.saturating_mul(16));
                Some(backoff.with_jitter(0.25).delay(retried))
            }
        }
    }
}
