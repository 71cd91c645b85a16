//! Writes JSON responses.

use crate::server::{Refusal, wire};
use axum::http::{HeaderValue, header};
use axum::response::Response;
use bytes::Bytes;
use serde::Serialize;

pub(super) type Reply = Result<Response, Refusal>;

pub(super) fn json(value: &impl Serialize) -> Reply {
    written(wire::to_bytes(value))
}

pub(super) fn written(json: serde_json::Result<Bytes>) -> Reply {
    json.map(json_body).map_err(Refusal::internal)
}

pub(super) fn json_body(body: impl Into<axum::body::Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}
