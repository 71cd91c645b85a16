//! Where a server keeps things, and how it keeps users' things apart.

use super::Refusal;
use crate::checkpoint::runs::{RunLog, RunRecord, RunStatus};
use crate::checkpoint::{Acquired, Checkpointer, Lease, Metadata, StorageError, ThreadInfo, When};
use crate::store::{Store, StoreBackend};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::borrow::Cow;
use std::sync::Arc;

/// The key of a thread's metadata that names its graph.
pub(crate) const GRAPH_KEY: &str = "graph_id";
/// The key of a thread's metadata that a user's threads are listed by.
pub(crate) const OWNER_KEY: &str = "owner";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'@');

/// What a server can keep its threads, runs and store in: `InMemory`, `Sqlite`, `Postgres`, or a type of your own.
#[diagnostic::on_unimplemented(
    message = "a server cannot keep its threads and runs in `{Self}`",
    note = "a backend implements `Checkpointer`, `RunLog`, `StoreBackend` and `Clone`"
)]
pub trait Backend: RunLog + StoreBackend + Clone {}

#[diagnostic::do_not_recommend]
impl<B: RunLog + StoreBackend + Clone> Backend for B {}

#[derive(Clone)]
pub(crate) struct Storage {
    pub threads: Arc<dyn Checkpointer>,
    pub runs: Arc<dyn RunLog>,
    pub store: Store,
}

impl Storage {
    pub fn new(backend: impl Backend) -> Self {
        let store = Store::new(backend.clone());
        let backend = Arc::new(backend);
        Self {
            threads: backend.clone(),
            runs: backend,
            store,
        }
    }

    /// `None` if the thread exists.
    pub async fn make_thread(
        &self,
        thread: &str,
        identity: Option<&str>,
        metadata: Metadata,
    ) -> Result<Option<ThreadInfo>, StorageError> {
        self.threads
            .label(thread, &owned_by(identity, metadata), When::IfAbsent)
            .await
    }

    /// Newest first.
    pub async fn unfinished_runs(
        &self,
        thread: &str,
        limit: usize,
    ) -> Result<Vec<RunRecord>, StorageError> {
        self.runs
            .runs(thread, &[RunStatus::Pending, RunStatus::Running], 0, limit)
            .await
    }

    /// Waits for the thread's owner, if it has one. False if there was no thread.
    pub async fn delete_thread(&self, thread: &str) -> Result<bool, StorageError> {
        if self.runs.delete_if_free(thread).await? {
            return Ok(true);
        }
        match Lease::acquire(self.threads.clone(), thread, false, true).await? {
            Acquired::Granted(lease, _) => lease.delete().await.map(|()| true),
            Acquired::Busy | Acquired::Missing => {
                self.runs.forget(thread, None).await.map(|()| false)
            }
        }
    }
}

/// The id under which a user's thread is stored. No id that one user can give names another's thread, so there
/// is no check to forget or to race with.
pub(crate) fn stored_id(identity: Option<&str>, thread: &str) -> String {
    identity.map_or_else(
        || thread.into(),
        |user| format!("{}/{thread}", path_segment(user)),
    )
}

/// The metadata of a new thread of this user's.
pub(crate) fn owned_by(identity: Option<&str>, mut metadata: Metadata) -> Metadata {
    metadata.extend(identity.map(|user| (OWNER_KEY.into(), user.into())));
    metadata
}

pub(crate) fn users_part(store: &Store, identity: Option<&str>) -> Store {
    identity.map_or_else(|| store.clone(), |user| store.within(["users", user]))
}

/// The id that the user knows a stored thread by, if it is theirs.
pub(crate) fn own_id<'a>(identity: Option<&str>, stored: &'a str) -> Option<&'a str> {
    identity.map_or(Some(stored), |_| {
        stored.strip_prefix(&stored_id(identity, ""))
    })
}

pub(crate) fn path_segment(text: &str) -> Cow<'_, str> {
    utf8_percent_encode(text, ESCAPED).into()
}

/// The name of the graph that a thread belongs to.
pub(crate) fn graph_of(thread: &ThreadInfo) -> Option<&str> {
    thread.metadata.get(GRAPH_KEY)?.as_str()
}

pub(crate) fn graph_metadata(graph: &str) -> Metadata {
    [GRAPH_KEY, "assistant_id"]
        .into_iter()
        .map(|key| (key.into(), graph.into()))
        .collect()
}

/// Whether the thread has no graph yet. It is refused if it has another than `graph`.
pub(crate) fn needs_binding(thread: &ThreadInfo, graph: &str) -> Result<bool, Refusal> {
    match graph_of(thread) {
        Some(other) if other != graph => Err(other_graphs_thread(other)),
        own => Ok(own.is_none()),
    }
}

pub(super) fn other_graphs_thread(graph: &str) -> Refusal {
    Refusal::conflict(format_args!("the thread belongs to the graph `{graph}`"))
}
