use std::time::Duration;

use crate::model::ModelError;

/// Why a search gave no results. None of these holds the API key.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TavilyError {
    /// There is no key.
    #[error("no Tavily API key: set TAVILY_API_KEY")]
    MissingKey,
    /// The query, address or key cannot work. Nothing was sent.
    #[error("{0}")]
    Invalid(String),
    /// Tavily did not accept the key.
    #[error("Tavily did not accept the API key: {0}")]
    BadKey(String),
    /// Tavily turned the search down. 429 is its rate limit, and 432 and 433 are the account's limits.
    #[error("Tavily refused the search (HTTP {status}): {message}")]
    #[non_exhaustive]
    Refused {
        /// The HTTP status.
        status: u16,
        /// Tavily's words.
        message: String,
    },
    /// Tavily failed, could not be reached, or sent something unreadable.
    #[error("the search failed: {0}")]
    Failed(String),
    /// There was no whole reply within this time.
    #[error("Tavily did not answer within {0:?}")]
    Timeout(Duration),
    /// The reply is larger than the cap.
    #[error("Tavily's reply is larger than the limit of {limit} bytes")]
    #[non_exhaustive]
    TooLarge {
        /// The cap, in bytes.
        limit: usize,
    },
}

impl TavilyError {
    /// The HTTP client is the models' own, and speaks of models.
    pub(super) fn from_client(error: ModelError) -> Self {
        use ModelError::*;
        match error {
            BadKey(message) => Self::BadKey(message),
            RateLimited { message, .. } => Self::Refused {
                status: 429,
                message,
            },
            Rejected { status, message } => Self::Refused { status, message },
            Timeout(after) => Self::Timeout(after),
            TooLarge { limit } => Self::TooLarge { limit },
            CutOff => Self::Failed("the reply broke off".into()),
            Unavailable { message, .. } | Connection(message) | Malformed(message) => {
                Self::Failed(message)
            }
            other => Self::Failed(other.to_string()),
        }
    }
}
