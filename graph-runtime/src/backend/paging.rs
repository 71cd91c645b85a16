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

/// Takes a page from the matching threads, newest first, and looks at one more to see if it is the last.
pub(super) fn page(
    query: &ThreadQuery,
    bound: i64,
    matches: impl Iterator<Item = (i64, ThreadInfo)>,
) -> ThreadPage {
    let mut page = ThreadPage::default();
    let mut cursor = bound;
    for (number, info) in matches {
        if page.threads.len() == query.limit {
            page.next = Some(cursor.to_string());
            break;
        }
        page.threads.push(info);
        cursor = number;
    }
    page
}
