//! Reads a request's path and query.

use crate::server::Refusal;
use axum::extract::{FromRequestParts, Query, RawPathParams};
use axum::http::request::Parts;
use std::str::FromStr;

/// The path's parameters. They are found by name, since an app that mounts the router may add its own.
pub(super) struct Path(RawPathParams);

impl<S: Send + Sync> FromRequestParts<S> for Path {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, state: &S) -> Result<Self, Refusal> {
        RawPathParams::from_request_parts(request, state)
            .await
            .map(Self)
            .map_err(Refusal::invalid)
    }
}

impl Path {
    pub fn optional(&self, name: &str) -> Option<String> {
        self.0
            .iter()
            .filter(|(key, _)| *key == name)
            .last()
            .map(|(_, value)| value.into())
    }

    pub fn get(&self, name: &str) -> String {
        self.optional(name).unwrap_or_default()
    }
}

/// The query. A route takes out what it knows, and calls [`Params::finish`] to refuse the rest.
#[must_use]
pub(super) struct Params(Vec<(String, String)>);

impl<S: Send + Sync> FromRequestParts<S> for Params {
    type Rejection = Refusal;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Refusal> {
        let Query(mut pairs) =
            Query::<Vec<(String, String)>>::try_from_uri(&request.uri).map_err(Refusal::invalid)?;
        // This is how the Python SDK sends `None`.
        pairs.retain(|(_, value)| !value.is_empty());
        Ok(Self(pairs))
    }
}

impl Params {
    /// Every value of a parameter that may be repeated.
    pub fn list(&mut self, name: &str) -> Vec<String> {
        self.0
            .extract_if(.., |(key, _)| key == name)
            .map(|(_, value)| value)
            .collect()
    }

    pub fn one<T: FromStr<Err: std::fmt::Display>>(
        &mut self,
        name: &str,
    ) -> Result<Option<T>, Refusal> {
        let parse = |text: String| {
            text.parse()
                .map_err(|error| Refusal::invalid(format_args!("{name}: {error}")))
        };
        self.list(name).pop().map(parse).transpose()
    }

    pub fn flag(&mut self, name: &str) -> Result<bool, Refusal> {
        match self.list(name).pop().as_deref() {
            None | Some("false" | "False" | "0") => Ok(false),
            Some("true" | "True" | "1") => Ok(true),
            Some(_) => Err(Refusal::invalid(format_args!(
                "{name}: expected `true` or `false`"
            ))),
        }
    }

    pub fn finish(self) -> Result<(), Refusal> {
        self.0.first().map_or(Ok(()), |(name, _)| {
            Err(Refusal::unsupported(format_args!("the parameter `{name}`")))
        })
    }
}
