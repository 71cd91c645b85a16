//! Telling providers' errors apart.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::model::ModelError;

const CONTEXT_TOO_LONG: [&str; 9] = [
    "context_length_exceeded",
    "exceed_context_size",
    "maximum context length",
    "context window",
    "context limit",
    "prompt is too long",
    "range of input length",
    "exceeds the maximum number of tokens",
    "request_too_large",
];
const BAD_KEY: [&str; 4] = [
    "authentication_error",
    "invalid_api_key",
    "api key not valid",
    "pass a valid api key",
];
const REFUSED: [&str; 5] = [
    "content_filter",
    "policy_violation",
    "bio_policy",
    "invalid_prompt",
    "data_inspection_failed",
];
const UNAVAILABLE: [&str; 5] = [
    "overloaded",
    "server_error",
    "api_error",
    "timeout",
    "unavailable",
];

/// The error of a reply whose status is not a success.
pub(super) fn from_status(status: StatusCode, headers: &HeaderMap, body: &[u8]) -> ModelError {
    let json = serde_json::from_slice(body).unwrap_or(Value::Null);
    // Gemini wraps its error in a list, and Tavily in `detail`.
    let json = json.get(0).unwrap_or(&json);
    let error = json
        .get("error")
        .or(json.pointer("/detail/error"))
        .unwrap_or(json);
    let message = match message_of(error) {
        _ if status.is_redirection() => {
            "it redirects, and redirects are not followed; check the base URL".into()
        }
        Some(message) => message.into(),
        None if body.is_empty() => status.to_string(),
        None => String::from_utf8_lossy(body).into_owned(),
    };
    let status = status.as_u16();
    let retry_after = retry_after(headers);
    let error = classify(status, error, message.clone(), retry_after);
    match (header(headers, "x-should-retry"), error.is_transient()) {
        (Some("true"), false) => ModelError::Unavailable {
            message,
            retry_after,
        },
        (Some("false"), true) => ModelError::Rejected { status, message },
        _ => error,
    }
}

/// An error object inside a reply that began as a success.
#[cfg(any(feature = "openai", feature = "anthropic"))]
pub(crate) fn from_reply(error: &Value) -> ModelError {
    let status = error["code"]
        .as_u64()
        .and_then(|code| code.try_into().ok())
        .unwrap_or(200);
    classify(
        status,
        error,
        message_of(error).map_or_else(|| error.to_string(), Into::into),
        None,
    )
}

fn message_of(error: &Value) -> Option<&str> {
    error.as_str().or(error["message"].as_str())
}

fn classify(
    status: u16,
    error: &Value,
    message: String,
    retry_after: Option<Duration>,
) -> ModelError {
    let codes = ["type", "code"]
        .map(|key| error[key].as_str().unwrap_or_default())
        .join(" ")
        .to_lowercase();
    let words = format!("{codes} {}", message.to_lowercase());
    let coded = |signs: &[&str]| signs.iter().any(|sign| codes.contains(sign));
    let says = |signs: &[&str]| signs.iter().any(|sign| words.contains(sign));
    match status {
        // An empty account is reported as a rate limit, but waiting does not help.
        _ if coded(&["insufficient_quota"]) => ModelError::Rejected { status, message },
        429 => ModelError::RateLimited {
            message,
            retry_after,
        },
        401 => ModelError::BadKey(message),
        _ if says(&CONTEXT_TOO_LONG) => ModelError::ContextTooLong(message),
        408 | 409 | 500.. => ModelError::Unavailable {
            message,
            retry_after,
        },
        _ if says(&BAD_KEY) => ModelError::BadKey(message),
        _ if coded(&REFUSED) => ModelError::Refused(message),
        200 if coded(&["rate_limit"]) => ModelError::RateLimited {
            message,
            retry_after,
        },
        200 if coded(&UNAVAILABLE) => ModelError::Unavailable {
            message,
            retry_after,
        },
        _ => ModelError::Rejected { status, message },
    }
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| {
        header(headers, name)?
            .parse::<f64>()
            .ok()
            .filter(|number| *number >= 0.0)
    };
    let seconds = number("retry-after-ms")
        .map(|millis| millis / 1000.0)
        .or_else(|| number("retry-after"));
    seconds
        .map(|seconds| Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        .or_else(|| {
            let date = httpdate::parse_http_date(header(headers, "retry-after")?).ok()?;
            date.duration_since(SystemTime::now()).ok()
        })
}

fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
