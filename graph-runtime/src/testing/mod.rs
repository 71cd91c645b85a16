//! Checks that every backend must pass, including your own.
//!
//! They write under random names, so the backend need not be empty, and they leave that data behind.

mod items;
mod labels;
mod leases;
mod listing;
mod records;
mod runs;
mod searches;
mod thread_search;

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use crate::checkpoint::Checkpointer;
use crate::checkpoint::runs::RunLog;
use crate::store::{Store, StoreBackend};

const PATIENCE: Duration = Duration::from_secs(120);

/// A behaviour's name, and its check, which gets the backend and a name of its own for threads or namespaces.
type Check<B> = (
    &'static str,
    fn(B, String) -> BoxFuture<'static, anyhow::Result<()>>,
);

macro_rules! checks {
    ($backend:ty: $($check:ident),* $(,)?) => {
        pub(super) const CHECKS: &[super::Check<$backend>] =
            &[$((stringify!($check), |backend, name| Box::pin($check(backend, name)))),*];
    };
}
use checks;

/// A behaviour that a backend lacks.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Failure {
    /// What should hold, such as `a_former_owner_cannot_write`.
    pub behaviour: &'static str,
    /// What happened instead.
    pub reason: String,
}

/// All the behaviours that a backend lacks.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub struct Failures(pub Vec<Failure>);

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the backend failed these checks:")?;
        self.0
            .iter()
            .try_for_each(|Failure { behaviour, reason }| write!(f, "\n  {behaviour}: {reason}"))
    }
}

/// The same as `Display`, since `unwrap` is how most tests will show it.
impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// Checks a checkpointer's records, labels, claims and listings.
///
/// Some checks wait out a lease in real time, one of them by blocking its thread, so give the backend a lease of a
/// second or two.
///
/// ```
/// use graph_runtime::{InMemory, testing::check_checkpointer};
/// use std::time::Duration;
///
/// # #[tokio::main] async fn main() {
/// check_checkpointer(InMemory::new().with_lease(Duration::from_secs(1))).await.unwrap();
/// # }
/// ```
pub async fn check_checkpointer(backend: impl Checkpointer) -> Result<(), Failures> {
    let backend: Arc<dyn Checkpointer> = Arc::new(backend);
    run(
        &[
            records::CHECKS,
            labels::CHECKS,
            listing::CHECKS,
            leases::CHECKS,
        ]
        .concat(),
        backend,
    )
    .await
}

/// Checks a run log's admissions, attempts, events and searches. One check waits out a lease.
///
/// ```
/// use graph_runtime::{InMemory, testing::check_run_log};
/// use std::time::Duration;
///
/// # #[tokio::main] async fn main() {
/// check_run_log(InMemory::new().with_lease(Duration::from_secs(1))).await.unwrap();
/// # }
/// ```
pub async fn check_run_log(backend: impl RunLog) -> Result<(), Failures> {
    let backend: Arc<dyn RunLog> = Arc::new(backend);
    run(&[runs::CHECKS, thread_search::CHECKS].concat(), backend).await
}

/// Checks a store's items, conditions, expiry, searches and namespaces.
///
/// ```
/// # #[tokio::main] async fn main() {
/// graph_runtime::testing::check_store(graph_runtime::InMemory::new()).await.unwrap();
/// # }
/// ```
pub async fn check_store(backend: impl StoreBackend) -> Result<(), Failures> {
    run(
        &[items::CHECKS, searches::CHECKS].concat(),
        Store::new(backend),
    )
    .await
}

async fn run<B: Clone>(checks: &[Check<B>], backend: B) -> Result<(), Failures> {
    let mut failures = Vec::new();
    for &(behaviour, check) in checks {
        let name = format!("check-{}", uuid::Uuid::new_v4());
        match tokio::time::timeout(PATIENCE, check(backend.clone(), name)).await {
            Ok(Ok(())) => {}
            Ok(Err(error)) => failures.push(Failure {
                behaviour,
                reason: format!("{error:#}"),
            }),
            Err(_) => failures.push(Failure {
                behaviour,
                reason: format!("no answer in {PATIENCE:?}"),
            }),
        }
    }
    if failures.is_empty() {
        Ok(())
    } else {
        Err(Failures(failures))
    }
}

/// Like `assert_eq!`, but returns an error.
macro_rules! same {
    ($found:expr, $wanted:expr) => {
        match (&$found, &$wanted) {
            (found, wanted) => {
                anyhow::ensure!(
                    found == wanted,
                    "`{}` is {found:?}, not {wanted:?}",
                    stringify!($found)
                )
            }
        }
    };
}
use same;

/// Like `assert!(matches!(..))`, but returns an error.
macro_rules! like {
    ($found:expr, $wanted:pat) => {
        anyhow::ensure!(
            matches!($found, $wanted),
            "`{}` is not {}",
            stringify!($found),
            stringify!($wanted)
        )
    };
}
use like;
