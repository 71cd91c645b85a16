//! Finding and counting threads as a server shows them, which takes their runs into account.

use super::RunLog;
use crate::checkpoint::{Metadata, Status, StorageError, ThreadInfo, ThreadQuery};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::time::SystemTime;

const SCAN_PAGE: usize = 1000;
/// Parsed metadata can take a hundred times the room of its text.
const SCAN_PAGE_BYTES: usize = 256 << 10;

/// A thread's status over HTTP.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThreadStatus {
    /// It has a live claim or an unfinished run.
    Busy,
    /// Its last run failed.
    Error,
    /// None of the others holds.
    Idle,
    /// It is paused.
    Interrupted,
}

impl ThreadStatus {
    /// `has_runs` is whether a run on it is unfinished, even if it has yet to claim the thread.
    pub fn of(status: Status, has_runs: bool) -> Self {
        match status {
            _ if has_runs => Self::Busy,
            Status::Running => Self::Busy,
            Status::Paused => Self::Interrupted,
            Status::Failed => Self::Error,
            Status::Done | Status::Cancelled | Status::Stopped => Self::Idle,
        }
    }
}

/// What threads are sorted by. Those that tie are in order of creation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadOrder {
    /// The order of creation.
    #[default]
    CreatedAt,
    /// [`ThreadInfo::updated_at`].
    UpdatedAt,
    /// The bytes of the id.
    ThreadId,
    /// The name of the [`ThreadStatus`].
    Status,
}

/// Which threads to find or count.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ThreadSearch {
    /// Only threads whose ids begin with this.
    pub prefix: String,
    /// Only threads whose metadata has each of these entries.
    pub metadata: Metadata,
    /// Only threads with this status.
    pub status: Option<ThreadStatus>,
    /// What to sort by.
    pub order: ThreadOrder,
    /// Whether the least come first.
    pub is_ascending: bool,
    /// How many to skip.
    pub offset: usize,
    /// The most to return.
    pub limit: usize,
}

/// A thread that matches, without its metadata.
pub(crate) struct Candidate {
    id: String,
    status: ThreadStatus,
    pub created_at: SystemTime,
    updated_at: SystemTime,
}

impl ThreadSearch {
    pub(crate) fn offer(&self, thread: ThreadInfo, has_runs: bool) -> Option<Candidate> {
        let status = ThreadStatus::of(thread.status, has_runs);
        let matches = thread.id.starts_with(&self.prefix)
            && self.status.is_none_or(|wanted| wanted == status)
            && crate::checkpoint::listing::has_entries(&thread.metadata, &self.metadata);
        let ThreadInfo {
            id,
            created_at,
            updated_at,
            ..
        } = thread;
        matches.then_some(Candidate {
            id,
            status,
            created_at,
            updated_at,
        })
    }

    /// How many of the newest matches the page is among.
    pub(crate) fn needed(&self) -> usize {
        match (self.order, self.is_ascending) {
            (ThreadOrder::CreatedAt, false) => self.offset.saturating_add(self.limit),
            _ => usize::MAX,
        }
    }

    pub(crate) fn page(&self, mut newest_first: Vec<Candidate>) -> Vec<(String, ThreadStatus)> {
        let found = &mut newest_first;
        found.reverse();
        match self.order {
            ThreadOrder::CreatedAt => {}
            ThreadOrder::UpdatedAt => found.sort_by_key(|thread| thread.updated_at),
            ThreadOrder::ThreadId => found.sort_by(|one, other| one.id.cmp(&other.id)),
            ThreadOrder::Status => found.sort_by_key(|thread| thread.status),
        }
        if !self.is_ascending {
            found.reverse();
        }
        let page = found.drain(..).skip(self.offset).take(self.limit);
        page.map(|thread| (thread.id, thread.status)).collect()
    }
}

/// At least the `needed` newest matches, if there are as many.
pub(crate) async fn scan_threads(
    log: &(impl RunLog + ?Sized),
    search: &ThreadSearch,
    needed: usize,
) -> Result<Vec<Candidate>, StorageError> {
    let with_runs: HashSet<String> = log
        .unfinished()
        .await?
        .into_iter()
        .map(|run| run.thread)
        .collect();
    let mut query = ThreadQuery {
        status: match search.status {
            Some(ThreadStatus::Interrupted) => Some(Status::Paused),
            Some(ThreadStatus::Error) => Some(Status::Failed),
            _ => None,
        },
        metadata: search.metadata.clone(),
        limit: needed.clamp(1, SCAN_PAGE),
        metadata_bytes: SCAN_PAGE_BYTES,
        after: None,
    };
    let mut found = Vec::new();
    loop {
        let page = log.threads(&query).await?;
        for thread in page.threads {
            let has_runs = with_runs.contains(&thread.id);
            found.extend(search.offer(thread, has_runs));
        }
        match page.next {
            Some(cursor) if found.len() < needed => query = query.after(cursor).limit(SCAN_PAGE),
            _ => return Ok(found),
        }
    }
}
