//! A server that has started: its router, and its shutdown.

use super::graphs::{Graphs, Reveal};
use super::guard::Guard;
use super::runs::{Local, Runner, Slots};
use super::storage::Storage;
use super::{Limits, Server, routes};
use crate::checkpoint::StorageError;
use axum::Router;
use axum::serve::ListenerExt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fmt, io};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// How long clients have to read the ends of their responses, once the runs have stopped.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// Why a server could not start or go on.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum ServeError {
    /// Others could reach the server, and it has no auth hook.
    #[error("{exposed_by} would let anyone read and run every thread: set `Server::auth` first")]
    #[non_exhaustive]
    NeedsAuth {
        /// The setting that exposes it.
        exposed_by: String,
    },
    /// A setting is malformed.
    #[error("{0}")]
    Invalid(String),
    /// The port is taken, or not ours to take.
    #[error("cannot listen on {address}: {source}")]
    #[non_exhaustive]
    Bind {
        /// Where it was to listen.
        address: SocketAddr,
        /// What the system said.
        source: io::Error,
    },
    /// The listener or the signal handler failed.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The unfinished runs could not be read.
    #[error(transparent)]
    Storage(#[from] StorageError),
}

/// The message, because this is what `unwrap` and a failing `main` print.
impl fmt::Debug for ServeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// What every route can reach.
pub(super) struct App {
    pub storage: Storage,
    pub graphs: Graphs,
    pub runner: Arc<dyn Runner>,
    pub slots: Arc<Slots>,
    pub guard: Guard,
    pub reveal: Reveal,
    pub limits: Limits,
    pub started_at: SystemTime,
}

/// A started [`Server`]. Clones share everything.
///
/// ```
/// # use graph_runtime::{InMemory, Result, server::{Server, axum}};
/// # #[tokio::main] async fn main() -> Result<()> {
/// let service = Server::new(InMemory::new()).start().await?;
/// let app: axum::Router = axum::Router::new().nest("/agents", service.router());
/// // Serve `app`, and before the process ends:
/// service.shut_down().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Service(Arc<App>);

impl Service {
    pub(super) async fn start(server: Server) -> Result<Self, ServeError> {
        let Server { storage, graphs, guard, reveal, limits, runner } = server;
        guard.check_settings()?;
        graphs.check().map_err(ServeError::Invalid)?;
        let runner = match runner {
            Some(runner) => runner,
            None => Local::start(storage.clone(), graphs.clone()).await?,
        };
        let slots = Slots::new(limits.runs, limits.runs_per_user);
        Ok(Self(Arc::new(App {
            storage,
            graphs,
            runner,
            slots,
            guard,
            reveal,
            limits,
            started_at: SystemTime::now(),
        })))
    }

    /// The API and the inspector. Without an auth hook it answers only peers on loopback, which it can tell
    /// if the app is served with `into_make_service_with_connect_info::<SocketAddr>()`.
    pub fn router<S: Clone + Send + Sync + 'static>(&self) -> Router<S> {
        routes::router(self.0.clone())
    }

    /// Refuses new runs, and stops the running ones at their next step boundary. Those and the queued ones go
    /// on when a server next starts on the same database.
    pub async fn shut_down(&self) {
        self.0.slots.close();
        self.0.runner.shut_down(self.0.limits.grace).await;
    }

    pub(super) async fn serve_until(
        self,
        listener: TcpListener,
        signal: impl Future<Output = ()>,
    ) -> Result<(), ServeError> {
        // A token would otherwise wait for the acknowledgement of the one before.
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        let app = self.router::<()>().into_make_service_with_connect_info::<SocketAddr>();
        let closing = CancellationToken::new();
        let serving = axum::serve(listener, app).with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(serving.into_future()));
        signal.await;
        closing.cancel();
        self.shut_down().await;
        tokio::time::timeout(LAST_WORDS, serving).await.ok();
        Ok(())
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}

/// Resolves at SIGTERM or Ctrl-C. Both are caught from this call on.
#[cfg(unix)]
pub(crate) fn termination() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Resolves at Ctrl-C.
#[cfg(windows)]
pub(crate) fn termination() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move { _ = interrupt.recv().await })
}
