//! Thread listings page by the number that a thread was given when it was made.

use crate::checkpoint::{StorageError, ThreadInfo, ThreadPage, ThreadQuery};

/// The page holds threads whose numbers are lower than this.
pub(super) fn upper_bound(query: &ThreadQuery) -> Result<i64, StorageError> {
    let invalid =
        |_| StorageError::Invalid("the cursor is not from a listing of these threads".into());
    query
        .after
        .as_ref()
        .map_or(Ok(i64::MAX), |cursor| cursor.parse().map_err(invalid))
}

/// Takes matching threads, newest first, until it has been offered one more than fits.
pub(super) struct Pager {
    page: ThreadPage,
    cursor: i64,
    limit: usize,
    bytes_left: usize,
}

impl Pager {
    pub fn new(query: &ThreadQuery, bound: i64) -> Self {
        Self {
            page: ThreadPage::default(),
            cursor: bound,
            limit: query.limit,
            bytes_left: query.metadata_bytes.max(1),
        }
    }

    /// Returns whether to offer another.
    pub fn offer(&mut self, number: i64, thread: ThreadInfo, metadata_bytes: usize) -> bool {
        if self.page.threads.len() == self.limit || self.bytes_left == 0 {
            self.page.next = Some(self.cursor.to_string());
            return false;
        }
        self.page.threads.push(thread);
        self.cursor = number;
        self.bytes_left = self.bytes_left.saturating_sub(metadata_bytes);
        true
    }

    pub fn finish(self) -> ThreadPage {
        self.page
    }
}
