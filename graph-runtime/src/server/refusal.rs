//! Errors that a caller may read.

use crate::checkpoint::StorageError;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use std::fmt::Display;

/// An error whose text is meant for the API's caller. Return one from the auth hook, a factory or a node;
/// any other error stays in the log.
///
/// ```
/// # use graph_runtime::{Result, server::Refusal};
/// fn check_quota(left: u32) -> Result<()> {
///     if left == 0 { Err(Refusal::forbidden("your quota is used up").into()) } else { Ok(()) }
/// }
/// ```
#[derive(Debug, Clone, thiserror::Error)]
#[error("{detail}")]
pub struct Refusal {
    status: StatusCode,
    detail: String,
}

impl Refusal {
    /// A refusal with any status.
    pub fn new(status: StatusCode, detail: impl Display) -> Self {
        Self {
            status,
            detail: crate::error::blank_urls(&detail.to_string()),
        }
    }

    /// A 403.
    pub fn forbidden(detail: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    /// A 422.
    pub fn invalid(detail: impl Display) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub(crate) fn not_found(detail: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }

    pub(crate) fn conflict(detail: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, detail)
    }

    pub(crate) fn busy() -> Self {
        Self::conflict(
            "the thread is busy with a run; wait for it, or queue a run with `multitask_strategy: \"enqueue\"`",
        )
    }

    pub(crate) fn needs_operator(action: &str) -> Self {
        Self::forbidden(crate::RunError::NeedsOperator {
            action: action.into(),
        })
    }

    pub(crate) fn unsupported(option: impl Display) -> Self {
        Self::invalid(format_args!("{option} is not supported by this server"))
    }

    /// Logs the cause, and tells the caller only where to find it.
    pub(crate) fn internal(cause: impl Display) -> Self {
        let reference = uuid::Uuid::new_v4().simple();
        log_cause("request", reference, format_args!("{cause:#}"));
        Self::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            format_args!("internal error; the server's log has it as {reference}"),
        )
    }
}

/// This is the only record of what its caller is not told, so it is written even if the program has set up no log.
pub(super) fn log_cause(what: &str, id: impl Display, cause: impl Display) {
    if tracing::dispatcher::get_default(|log| log.is::<tracing::subscriber::NoSubscriber>()) {
        eprintln!("{what} {id} failed: {:?}", cause.to_string());
    } else {
        tracing::error!(%id, %cause, "a {what} failed");
    }
}

impl From<StorageError> for Refusal {
    fn from(error: StorageError) -> Self {
        match error {
            StorageError::InvalidId(_) | StorageError::Invalid(_) => Self::invalid(error),
            StorageError::Unreachable(_) => Self {
                status: StatusCode::SERVICE_UNAVAILABLE,
                ..Self::internal(error)
            },
            _ => Self::internal(error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let body = serde_json::json!({ "detail": self.detail }).to_string();
        let may_retry = matches!(
            self.status,
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE
        );
        let retry = may_retry.then_some([(header::RETRY_AFTER, "1")]);
        // These come before the body is read, and what is left of it makes the connection useless.
        let is_early = matches!(self.status.as_u16(), 401 | 403 | 405 | 408 | 413);
        let close = is_early.then_some([(header::CONNECTION, "close")]);
        (
            self.status,
            [(header::CONTENT_TYPE, "application/json")],
            retry,
            close,
            body,
        )
            .into_response()
    }
}
