//! A server that has started: its router, and its shutdown.

use super::budget::Budget;
use super::graphs::{Exposure, Graphs};
use super::guard::Guard;
use super::readiness::Readiness;
use super::runs::{Local, Runner, Slots};
use super::storage::Storage;
use super::{Limits, ServeError, Server, routes};
use axum::Router;
use axum::serve::ListenerExt;
use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

/// How long clients have to read the ends of their responses, once the runs have stopped.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// What every route can reach.
pub(super) struct App {
    pub storage: Storage,
    pub graphs: Graphs,
    pub runner: Arc<dyn Runner>,
    pub slots: Arc<Slots>,
    pub budget: Arc<Budget>,
    pub readiness: Readiness,
    pub guard: Guard,
    pub exposure: Exposure,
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
        let Server {
            storage,
            graphs,
            guard,
            exposure,
            limits,
            runner,
        } = server;
        guard.check_settings()?;
        graphs.check().map_err(ServeError::Invalid)?;
        let runner = match runner {
            Some(runner) => runner,
            None => Local::start(storage.clone(), graphs.clone()).await?,
        };
        let readiness = Readiness::default();
        readiness.check(&storage).await;
        let slots = Slots::new(limits.runs, limits.runs_per_user);
        Ok(Self(Arc::new(App {
            storage,
            graphs,
            runner,
            slots,
            budget: Budget::new(limits.memory, limits.memory_per_user),
            readiness,
            guard,
            exposure,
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
        // Not in `router`, where it would clash with the fallback of an app that merges it.
        let app = self.router::<()>().fallback(routes::unknown);
        let app = app.into_make_service_with_connect_info::<SocketAddr>();
        let closing = CancellationToken::new();
        let serving =
            axum::serve(listener, app).with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tokio_util::task::AbortOnDropHandle::new(tokio::spawn(serving.into_future()));
        signal.await;
        // Clients can still read and cancel while the runs come to a stop.
        self.shut_down().await;
        closing.cancel();
        tokio::time::timeout(LAST_WORDS, serving).await.ok();
        Ok(())
    }
}

impl fmt::Debug for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Service").finish_non_exhaustive()
    }
}
