use serde_json::Value;

use super::{Metadata, Status, ThreadInfo};
use crate::json;

/// Which threads to list. They come newest first, in order of creation.
///
/// ```
/// use graph_runtime::checkpoint::{Status, ThreadQuery};
///
/// let waiting = ThreadQuery::new().status(Status::Paused).metadata("user", "ada").limit(20);
/// # assert_eq!(waiting.limit, 20);
/// ```
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ThreadQuery {
    /// Only threads that are reported with this status.
    pub status: Option<Status>,
    /// Only threads whose metadata has each of these entries.
    pub metadata: Metadata,
    /// The [`ThreadPage::next`] of the page before.
    pub after: Option<String>,
    /// The most threads on a page.
    pub limit: usize,
    /// A page may end early once the JSON of its threads' metadata is this long. By default there is no such limit.
    pub metadata_bytes: usize,
}

impl Default for ThreadQuery {
    fn default() -> Self {
        Self {
            status: None,
            metadata: Metadata::new(),
            after: None,
            limit: 100,
            metadata_bytes: usize::MAX,
        }
    }
}

impl ThreadQuery {
    /// All threads, 100 to a page.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps the threads with this status.
    pub fn status(mut self, status: Status) -> Self {
        self.status = Some(status);
        self
    }

    /// Keeps the threads whose metadata has this value under this key.
    pub fn metadata(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.metadata.insert(key.into(), value.into());
        self
    }

    /// Goes on from an earlier page's [`ThreadPage::next`].
    pub fn after(mut self, cursor: impl Into<String>) -> Self {
        self.after = Some(cursor.into());
        self
    }

    /// Sets the size of a page.
    pub fn limit(mut self, limit: usize) -> Self {
        self.limit = limit;
        self
    }

    /// Whether a thread with this status and metadata belongs in the listing. Numbers compare by value.
    pub fn matches(&self, status: Status, metadata: &Metadata) -> bool {
        self.status.is_none_or(|wanted| wanted == status) && has_entries(metadata, &self.metadata)
    }
}

pub(super) fn has_entries(metadata: &Metadata, entries: &Metadata) -> bool {
    let has = |(key, wanted)| {
        metadata
            .get::<String>(key)
            .is_some_and(|found| json::equal(found, wanted))
    };
    entries.iter().all(has)
}

/// One page of a listing. A backend fills in the default one.
#[derive(Debug, Clone, Default, PartialEq)]
#[non_exhaustive]
pub struct ThreadPage {
    /// The threads, newest first.
    pub threads: Vec<ThreadInfo>,
    /// The cursor for [`ThreadQuery::after`], unless this page is the last.
    pub next: Option<String>,
}
