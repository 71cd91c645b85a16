//! Serves graphs over HTTP to the LangGraph SDKs, and to an inspector in the browser.
//!
//! Begin with [`Server`].

pub(crate) mod budget;
mod builder;
mod caller;
mod error;
pub(crate) mod graphs;
mod guard;
mod identity;
mod inspector;
pub(crate) mod limits;
mod readiness;
mod refusal;
mod routes;
pub(crate) mod runs;
mod service;
#[allow(missing_docs, reason = "it is public only for generated code")]
pub(crate) mod shapes;
pub(crate) mod signal;
pub(crate) mod storage;
pub(crate) mod wire;

pub use builder::Server;
pub use caller::Caller;
pub use error::ServeError;
pub use graphs::Factory;
pub use identity::Identity;
pub use limits::Limits;
pub use refusal::Refusal;
pub use service::Service;
pub use storage::Backend;

/// The version that [`Service::router`] and [`Server::auth`] speak.
#[doc(no_inline)]
pub use axum;
