//! Decides whether a request is let in, and whose it is.

use super::{Identity, Refusal, ServeError};
use axum::extract::ConnectInfo;
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use futures_util::future::BoxFuture;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use tower_http::cors::{AllowHeaders, AllowMethods, CorsLayer};

const MAX_IDENTITY_BYTES: usize = 200;

type Identify = dyn Fn(Parts) -> BoxFuture<'static, crate::Result<Option<Identity>>> + Send + Sync;

#[derive(Default)]
pub(super) struct Guard {
    pub identify: Option<Arc<Identify>>,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

impl Guard {
    pub fn check_settings(&self) -> Result<(), ServeError> {
        if let (Some(host), None) = (self.hosts.first(), &self.identify) {
            return Err(ServeError::NeedsAuth {
                exposed_by: format!("answering for `{host}`"),
            });
        }
        if let Some(host) = self.hosts.iter().find(|host| {
            !host
                .parse::<Authority>()
                .is_ok_and(|parsed| parsed.host() == *host)
        }) {
            return Err(ServeError::Invalid(format!(
                "`{host}` is not a host name, such as `agents.example.com`"
            )));
        }
        let is_origin = |origin: &str| {
            origin
                .parse::<Uri>()
                .is_ok_and(|uri| uri.scheme().is_some() && uri.path() == "/")
        };
        match self.origins.iter().find(|origin| !is_origin(origin)) {
            Some(origin) => Err(ServeError::Invalid(format!(
                "`{origin}` is not an origin, such as `http://localhost:3000`"
            ))),
            None => Ok(()),
        }
    }

    /// `None` if no other origin is allowed.
    pub fn cors(&self) -> Option<CorsLayer> {
        let origins: Vec<HeaderValue> = self
            .origins
            .iter()
            .filter_map(|origin| origin.parse().ok())
            .collect();
        (!origins.is_empty()).then(|| {
            CorsLayer::new()
                .allow_origin(origins)
                .allow_credentials(true)
                .allow_headers(AllowHeaders::mirror_request())
                .allow_methods(AllowMethods::mirror_request())
                .expose_headers([
                    header::CONTENT_LOCATION,
                    header::LOCATION,
                    header::RETRY_AFTER,
                    super::routes::NEXT_PAGE,
                ])
        })
    }

    /// Where the request comes from, and where it believes it is going.
    pub fn check_route(&self, request: &Parts) -> Result<(), Refusal> {
        if self.identify.is_none() {
            check_peer(request)?;
        }
        let header = request
            .headers
            .get(header::HOST)
            .and_then(|host| host.to_str().ok());
        let authority = header
            .or(request.uri.authority().map(Authority::as_str))
            .unwrap_or_default();
        if !self.answers_for(host_name(authority)) {
            return Err(Refusal::forbidden(
                "this server does not answer for that Host; see `Server::allow_host`",
            ));
        }
        let Some(origin) = request.headers.get(header::ORIGIN) else {
            return Ok(());
        };
        let origin = origin.to_str().unwrap_or_default();
        let is_own = origin
            .split_once("://")
            .is_some_and(|(_, from)| from.eq_ignore_ascii_case(authority));
        if is_own || self.origins.iter().any(|allowed| allowed == origin) {
            return Ok(());
        }
        Err(Refusal::forbidden(
            "pages at that Origin may not call this server; see `Server::allow_origin`",
        ))
    }

    /// A page can point a name of its own at this server, and would then pass for the same origin. It cannot
    /// do so with an address.
    fn answers_for(&self, host: &str) -> bool {
        match host.parse::<IpAddr>() {
            Ok(address) => address.is_loopback() || self.identify.is_some(),
            Err(_) => self
                .hosts
                .iter()
                .map(String::as_str)
                .chain(["localhost"])
                .any(|allowed| allowed.eq_ignore_ascii_case(host)),
        }
    }

    /// `None` on a server without users.
    pub async fn identity(&self, request: &Parts) -> Result<Option<Identity>, Refusal> {
        let Some(identify) = &self.identify else {
            return Ok(None);
        };
        match identify(request.clone()).await {
            Ok(Some(user)) if (1..=MAX_IDENTITY_BYTES).contains(&user.name.len()) => Ok(Some(user)),
            Ok(Some(_)) => Err(Refusal::internal(format_args!(
                "the auth hook must name a user in 1 to {MAX_IDENTITY_BYTES} bytes"
            ))),
            Ok(None) => Err(Refusal::new(
                StatusCode::UNAUTHORIZED,
                "the request has no valid credentials",
            )),
            Err(error) => Err(error
                .downcast_ref::<Refusal>()
                .cloned()
                .unwrap_or_else(|| Refusal::internal(error))),
        }
    }
}

/// A router can be mounted on any listener, and a `Host` header is the caller's to choose.
fn check_peer(request: &Parts) -> Result<(), Refusal> {
    match request.extensions.get::<ConnectInfo<SocketAddr>>() {
        Some(peer) if peer.ip().to_canonical().is_loopback() => Ok(()),
        Some(_) => Err(Refusal::forbidden(
            "this server has no authentication, so it answers only its own machine",
        )),
        None => Err(Refusal::forbidden(
            "this server has no authentication and cannot see where the request is from: set `Server::auth`, or serve \
             the app with `into_make_service_with_connect_info::<SocketAddr>()`",
        )),
    }
}

fn host_name(authority: &str) -> &str {
    let is_port = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let host = authority
        .rsplit_once(':')
        .filter(|(_, port)| is_port(port))
        .map_or(authority, |(host, _)| host);
    host.strip_prefix('[')
        .and_then(|address| address.strip_suffix(']'))
        .unwrap_or(host)
}
