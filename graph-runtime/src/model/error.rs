//! What can go wrong in a model call.

use std::error::Error;
use std::time::Duration;

use super::Message;
use crate::error::{blank_urls, blanked};

/// Why a model gave no reply. None of these holds an API key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ModelError {
    /// The provider needs a key and none was given.
    #[error("no API key: set {variable}")]
    #[non_exhaustive]
    MissingKey {
        /// The environment variable to set.
        variable: &'static str,
    },
    /// The model's name, address or settings cannot work. Nothing was sent.
    #[error("{0}")]
    Config(String),
    /// The provider did not accept the key.
    #[error("the provider did not accept the API key: {0}")]
    BadKey(String),
    /// Too many requests. Retried.
    #[error("the provider's rate limit was reached: {message}")]
    #[non_exhaustive]
    RateLimited {
        /// The provider's words.
        message: String,
        /// How long the provider asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The provider is overloaded or failed. Retried.
    #[error("the provider is unavailable: {message}")]
    #[non_exhaustive]
    Unavailable {
        /// The provider's words.
        message: String,
        /// How long the provider asked to be left alone.
        retry_after: Option<Duration>,
    },
    /// The conversation does not fit the model's context. [`Trim`](super::Trim) shortens one.
    #[error("the conversation is too long for the model: {0}")]
    ContextTooLong(String),
    /// The model or the provider's filter declined to answer.
    #[error("the model refused to answer: {0}")]
    Refused(String),
    /// The provider turned the request down for another reason.
    #[error("the provider rejected the request (HTTP {status}): {message}")]
    #[non_exhaustive]
    Rejected {
        /// The HTTP status, which is 200 if the error came inside a reply.
        status: u16,
        /// The provider's words.
        message: String,
    },
    /// The provider could not be reached. Retried.
    #[error("cannot reach the provider: {0}")]
    Connection(String),
    /// The reply broke off before its end. Retried.
    #[error("the model's reply broke off before its end")]
    CutOff,
    /// The model was silent for this long. Retried.
    #[error("the model sent nothing for {0:?}")]
    Timeout(Duration),
    /// The reply is larger than the cap.
    #[error("the model's reply is larger than the limit of {limit} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// The cap, in bytes.
        limit: usize,
    },
    /// The reply does not follow the provider's protocol.
    #[error("cannot read the provider's reply: {0}")]
    Malformed(String),
    /// Structured output did not fit its type, even after the allowed repairs.
    #[error("the model's reply does not fit the requested type: {problem}")]
    #[non_exhaustive]
    InvalidOutput {
        /// What was wrong with the last reply.
        problem: String,
        /// The last reply.
        reply: Message,
    },
    /// A [`Scripted`](super::Scripted) model was called more often than it has replies.
    #[error("the scripted model was called again after the last of its {replies} replies")]
    #[non_exhaustive]
    ScriptEnded {
        /// The script's length.
        replies: usize,
    },
    /// A failure of your own [`ChatModel`](super::ChatModel).
    #[error(transparent)]
    Other(Box<dyn Error + Send + Sync>),
}

impl ModelError {
    /// A [`RateLimited`](Self::RateLimited), for a script or a model of your own.
    pub fn rate_limited(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self::RateLimited {
            message: message.into(),
            retry_after,
        }
    }

    /// An [`Unavailable`](Self::Unavailable), for a script or a model of your own.
    pub fn unavailable(message: impl Into<String>, retry_after: Option<Duration>) -> Self {
        Self::Unavailable {
            message: message.into(),
            retry_after,
        }
    }

    /// A [`Rejected`](Self::Rejected), for a script or a model of your own.
    pub fn rejected(status: u16, message: impl Into<String>) -> Self {
        Self::Rejected {
            status,
            message: message.into(),
        }
    }

    /// Changes the text that came from a provider.
    pub(super) fn reworded(mut self, reword: impl FnOnce(&str) -> String) -> Self {
        use ModelError::*;
        if let Config(message)
        | BadKey(message)
        | ContextTooLong(message)
        | Refused(message)
        | Connection(message)
        | Malformed(message)
        | RateLimited { message, .. }
        | Unavailable { message, .. }
        | Rejected { message, .. } = &mut self
        {
            *message = reword(message);
        }
        self
    }

    /// Blanks the secrets in its URLs, which a model of the user's own may have left in.
    pub(super) fn blanked(self) -> Self {
        match self {
            ModelError::Other(error) => ModelError::Other(blanked(error)),
            other => other.reworded(blank_urls),
        }
    }

    /// Whether the same request may succeed later.
    pub fn is_transient(&self) -> bool {
        use ModelError::*;
        matches!(
            self,
            RateLimited { .. } | Unavailable { .. } | Connection(_) | CutOff | Timeout(_)
        )
    }

    /// How long the provider asked to be left alone.
    pub fn retry_after(&self) -> Option<Duration> {
        match self {
            ModelError::RateLimited { retry_after, .. }
            | ModelError::Unavailable { retry_after, .. } => *retry_after,
            _ => None,
        }
    }
}
