//! Reads a request's JSON body, within the limits.

use crate::json::check_integers;
use crate::server::Refusal;
use crate::server::budget::{Cost, Reservation};
use crate::server::service::App;
use axum::extract::{FromRequest, Request};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use std::sync::Arc;
use std::time::Duration;

const MAX_DEPTH: usize = 100;
/// What `serde_json::Value` allocates. An object has room for eleven entries, and a list for four.
const OBJECT_BYTES: usize = 640;
const LIST_BYTES: usize = 144;
const VALUE_BYTES: usize = 32;
const NAME_BYTES: usize = 64;
const READ_TIMEOUT: Duration = Duration::from_secs(60);

/// An empty body reads as `{}`. Give `T` `deny_unknown_fields`, so that no option is ignored.
pub(super) struct Body<T>(pub T);

/// The type of an option that the SDKs have and this server lacks. Only null fits an `Option` of it.
pub(super) enum Unsupported {}

impl<'de> Deserialize<'de> for Unsupported {
    fn deserialize<D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(D::Error::custom(
            "this option is not supported by this server",
        ))
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, app: &Arc<App>) -> Result<Self, Refusal> {
        if let Some(query) = request.uri().query().filter(|query| !query.is_empty()) {
            let name = query.split(['=', '&']).next().unwrap_or_default();
            return Err(Refusal::unsupported(format_args!("the parameter `{name}`")));
        }
        let memory: Option<Arc<Reservation>> = request.extensions().get().cloned();
        let memory = memory
            .ok_or_else(|| Refusal::internal("a route reads a body before it knows the caller"))?;
        let too_slow = |_| {
            Refusal::new(
                StatusCode::REQUEST_TIMEOUT,
                "the body took more than a minute to arrive",
            )
        };
        let bytes =
            tokio::time::timeout(READ_TIMEOUT, read(request, app.limits.body_bytes, &memory))
                .await
                .map_err(too_slow)??;
        memory.grow(Cost {
            text: 0,
            parsed: measure(&bytes)?,
        })?;
        let body = parse(if bytes.is_empty() { b"{}" } else { &bytes })?;
        check_integers("", &bytes, |json| serde_json::from_slice::<T>(json).is_ok())
            .map_err(Refusal::invalid)?;
        Ok(Self(body))
    }
}

async fn read(request: Request, limit: usize, memory: &Reservation) -> Result<Vec<u8>, Refusal> {
    let too_large = || {
        Refusal::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format_args!("the body is past the limit of {limit} bytes"),
        )
    };
    if axum::body::HttpBody::size_hint(request.body()).lower() > limit as u64 {
        return Err(too_large());
    }
    let mut chunks = request.into_body().into_data_stream();
    let mut bytes = Vec::new();
    while let Some(chunk) = chunks.next().await {
        let chunk =
            chunk.map_err(|_| Refusal::new(StatusCode::BAD_REQUEST, "the body was cut short"))?;
        if bytes.len() + chunk.len() > limit {
            return Err(too_large());
        }
        memory.grow(Cost {
            text: chunk.len(),
            parsed: 0,
        })?;
        bytes.extend_from_slice(&chunk);
    }
    Ok(bytes)
}

/// Estimates what parsing adds to the text's size, and checks its depth. The parser's own limit does not reach into
/// values that are kept raw, and would be met only later.
fn measure(json: &[u8]) -> Result<usize, Refusal> {
    let mut size = 0;
    let mut depth = 0_usize;
    let mut in_string = false;
    let mut bytes = json.iter();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => _ = bytes.next(),
            (b'[' | b'{', false) if depth == MAX_DEPTH => {
                return Err(Refusal::invalid(format_args!(
                    "the body nests more than {MAX_DEPTH} deep"
                )));
            }
            (b'[' | b'{', false) => {
                depth += 1;
                size += if *byte == b'{' {
                    OBJECT_BYTES
                } else {
                    LIST_BYTES
                };
            }
            (b',', false) => size += VALUE_BYTES,
            (b':', false) => size += NAME_BYTES,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Ok(size)
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    // Serde would take a list for a struct, by position.
    if json.trim_ascii_start().first() != Some(&b'{') {
        return Err(Refusal::new(
            StatusCode::BAD_REQUEST,
            "the body is not a JSON object",
        ));
    }
    serde_json::from_slice(json).map_err(|error| {
        if let Err(error) = serde_json::from_slice::<serde::de::IgnoredAny>(json) {
            return Refusal::new(
                StatusCode::BAD_REQUEST,
                format_args!("the body is not JSON: {error}"),
            );
        }
        // Tracking the path costs time, so it is left until there is an error to place.
        match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(
            json,
        )) {
            Err(placed) => Refusal::invalid(placed),
            Ok(_) => Refusal::invalid(error),
        }
    })
}
