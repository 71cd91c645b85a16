//! What a server is made of, before it starts.

use super::graphs::{Exposure, Factory, Graphs};
use super::guard::Guard;
use super::runs::Runner;
use super::storage::{Backend, Storage};
use super::{Identity, Limits, ServeError, Service};
use crate::{Result, Store};
use axum::http::request::Parts;
use futures_util::{FutureExt, TryFutureExt};
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use tokio::net::TcpListener;

/// Graphs behind the HTTP API of LangGraph's SDKs, with an inspector at `/inspector`.
///
/// ```no_run
/// use graph_runtime::prelude::*;
/// use graph_runtime::server::Server;
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// # let model = graph_runtime::model::Scripted::new([]);
/// let agent = Agent::new(model, ToolNode::new(tools![])?);
/// Server::new(InMemory::new()).graph("agent", async move |_| Ok(ReAct::new(agent))).serve(2024).await?;
/// # Ok(()) }
/// ```
#[must_use = "a server does nothing until `serve` or `start` is called"]
pub struct Server {
    pub(super) storage: Storage,
    pub(super) graphs: Graphs,
    pub(super) guard: Guard,
    pub(super) exposure: Exposure,
    pub(super) limits: Limits,
    /// Without one, runs are run in this process.
    pub(super) runner: Option<Arc<dyn Runner>>,
}

impl Server {
    /// A server that keeps threads, runs and store items in `backend`.
    pub fn new(backend: impl Backend) -> Self {
        Self {
            storage: Storage::new(backend),
            graphs: Graphs::default(),
            guard: Guard::default(),
            exposure: Exposure::default(),
            limits: Limits::default(),
            runner: None,
        }
    }

    #[cfg(feature = "temporal")]
    pub(crate) fn with_runner(self, runner: Arc<dyn Runner>) -> Self {
        Self {
            runner: Some(runner),
            ..self
        }
    }

    /// Serves a graph as the assistant `name`. `factory` builds it for each run, from who is calling and
    /// with what config: `async move |caller: Caller| Ok(Support::new(deps))`.
    ///
    /// The server gives the graph its checkpointer, and its store unless the graph has one.
    pub fn graph(mut self, name: &str, factory: impl Factory) -> Self {
        self.graphs.add(name, factory);
        self
    }

    /// Asks `identify` who is behind each request. `None` is a 401, and a [`Refusal`](super::Refusal) is
    /// passed on. Each user then has threads and store items of their own, and cannot reach any others.
    ///
    /// Each is an [`Identity::user`], and so cannot steer a thread past its graph's checks.
    pub fn auth<F, Fut>(self, identify: F) -> Self
    where
        F: FnOnce(Parts) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Option<String>>> + Send + 'static,
    {
        self.auth_with_operators(move |request| {
            identify(request).map_ok(|name| name.map(Identity::user))
        })
    }

    /// [`auth`](Self::auth), with a hook that can name a caller as an [`Identity::operator`].
    pub fn auth_with_operators<F, Fut>(mut self, identify: F) -> Self
    where
        F: FnOnce(Parts) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Option<Identity>>> + Send + 'static,
    {
        self.guard.identify = Some(Arc::new(move |request| identify.clone()(request).boxed()));
        self
    }

    /// Lets pages at `origin`, such as `http://localhost:3000`, call the API from a browser.
    pub fn allow_origin(mut self, origin: &str) -> Self {
        self.guard
            .origins
            .push(origin.trim_end_matches('/').to_ascii_lowercase());
        self
    }

    /// Answers requests for the host name `host`, such as `agents.example.com`. It needs [`auth`](Self::auth).
    pub fn allow_host(mut self, host: &str) -> Self {
        self.guard.hosts.push(host.into());
        self
    }

    /// Lets callers read the keys that are neither input nor output, and operators edit them.
    pub fn reveal_private_keys(mut self) -> Self {
        self.exposure.keys = true;
        self
    }

    /// Tells callers why a node or the database failed. By default only the log does.
    pub fn reveal_errors(mut self) -> Self {
        self.exposure.errors = true;
        self
    }

    /// Serves this store in place of the backend's plain one, for instance to give it an embedder.
    pub fn with_store(mut self, store: impl Into<Store>) -> Self {
        self.storage.store = store.into();
        self
    }

    /// Replaces the default limits.
    pub fn with_limits(mut self, limits: Limits) -> Self {
        self.limits = limits;
        self
    }

    /// Takes up the runs that were left unfinished, and returns the service, to mount in an app of your own.
    ///
    /// # Errors
    ///
    /// [`ServeError::NeedsAuth`] if [`allow_host`](Self::allow_host) was called without an auth hook,
    /// [`ServeError::Invalid`] for a malformed setting, and [`ServeError::Storage`] if the unfinished runs
    /// cannot be read.
    pub async fn start(self) -> Result<Service, ServeError> {
        Service::start(self).await
    }

    /// Serves on `127.0.0.1` until SIGTERM or Ctrl-C, and then [shuts down](Service::shut_down).
    ///
    /// # Errors
    ///
    /// [`ServeError::Bind`] if the port is taken, and those of [`start`](Self::start).
    pub async fn serve(self, port: u16) -> Result<(), ServeError> {
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = TcpListener::bind(address)
            .await
            .map_err(|source| ServeError::Bind { address, source })?;
        self.serve_on(listener).await
    }

    /// [`serve`](Self::serve) on a listener of your own. Any address but loopback needs [`auth`](Self::auth).
    ///
    /// # Errors
    ///
    /// [`ServeError::NeedsAuth`] if that hook is missing, and those of [`start`](Self::start).
    pub async fn serve_on(self, listener: TcpListener) -> Result<(), ServeError> {
        let address = listener.local_addr()?;
        if !address.ip().to_canonical().is_loopback() && self.guard.identify.is_none() {
            return Err(ServeError::NeedsAuth {
                exposed_by: format!("listening on {address}"),
            });
        }
        let termination = super::signal::termination()?;
        self.start().await?.serve_until(listener, termination).await
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let graphs: Vec<_> = self.graphs.all().map(|graph| graph.name()).collect();
        f.debug_struct("Server")
            .field("graphs", &graphs)
            .field("limits", &self.limits)
            .finish_non_exhaustive()
    }
}
