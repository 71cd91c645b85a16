//! Serves graphs over HTTP to the LangGraph SDKs, and to an inspector in the browser.
//!
//! Begin with [`Server`].

mod builder;
mod caller;
pub(crate) mod graphs;
mod guard;
mod inspector;
mod limits;
mod refusal;
mod routes;
pub(crate) mod runs;
mod service;
pub(crate) mod storage;
pub(crate) mod wire;

pub use builder::Server;
pub use caller::Caller;
pub use graphs::Factory;
pub use limits::Limits;
pub use refusal::Refusal;
#[cfg(feature = "temporal")]
pub(crate) use service::termination;
pub use service::{ServeError, Service};
pub use storage::Backend;

/// The version that [`Service::router`] and [`Server::auth`] speak.
#[doc(no_inline)]
pub use axum;
