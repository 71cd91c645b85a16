//! Writes JSON responses.

use crate::server::{Refusal, wire};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use serde::Serialize;
use serde_json::value::RawValue;

pub(super) type Reply = Result<Response, Refusal>;

pub(super) fn json(value: &impl Serialize) -> Reply {
    Ok(json_body(wire::to_bytes(value).map_err(Refusal::internal)?))
}

pub(super) fn json_body(body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// Lets JSON that has been written stand inside other JSON.
pub(super) fn raw(json: serde_json::Result<Bytes>) -> Result<Box<RawValue>, Refusal> {
    json.and_then(|json| serde_json::from_slice(&json)).map_err(Refusal::internal)
}
