//! Lists and counts the caller's threads.

use super::authenticated::Authenticated;
use super::body::{Body, Unsupported};
use super::listing::{self, Page, Select, SortOrder};
use super::reply::{self, Reply};
use super::threads::describe;
use crate::checkpoint::Metadata;
use crate::checkpoint::runs::{Candidate, ThreadOrder, ThreadSearch, ThreadStatus};
use crate::server::Refusal;
use crate::server::storage::{OWNER_KEY, own_id, stored_id};
use serde::Deserialize;
use std::collections::{BTreeSet, HashSet};

const MAX_IDS: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    metadata: Option<Metadata>,
    ids: Option<Vec<String>>,
    status: Option<ThreadStatus>,
    limit: Option<usize>,
    offset: Option<usize>,
    sort_by: Option<ThreadOrder>,
    sort_order: Option<SortOrder>,
    #[serde(default)]
    select: Select,
    #[serde(rename = "values")]
    _values: Option<Unsupported>,
    #[serde(rename = "extract")]
    _extract: Option<Unsupported>,
}

impl Search {
    /// `None` if it asks for another user's threads.
    fn for_backend(&mut self, auth: &Authenticated) -> Result<Option<ThreadSearch>, Refusal> {
        let identity = auth.identity.as_deref();
        let mut search = ThreadSearch {
            prefix: stored_id(identity, ""),
            metadata: self.metadata.take().unwrap_or_default(),
            status: self.status,
            order: self.sort_by.unwrap_or_default(),
            is_ascending: self.sort_order == Some(SortOrder::Asc),
            offset: self.offset.unwrap_or(0),
            limit: listing::limit(self.limit)?,
        };
        let is_own = identity
            .is_none_or(|user| *search.metadata.entry(OWNER_KEY).or_insert(user.into()) == user);
        Ok(is_own.then_some(search))
    }
}

/// Those of the threads with these ids that match, newest first.
async fn named(
    auth: &Authenticated,
    ids: Vec<String>,
    search: &ThreadSearch,
) -> Result<Vec<Candidate>, Refusal> {
    if ids.len() > MAX_IDS {
        return Err(Refusal::invalid(format_args!(
            "ids: at most {MAX_IDS} at once"
        )));
    }
    let storage = &auth.app.storage;
    let with_runs: HashSet<_> = storage
        .runs
        .unfinished()
        .await?
        .into_iter()
        .map(|run| run.thread)
        .collect();
    let mut found = Vec::new();
    for id in BTreeSet::from_iter(ids) {
        let id = auth.thread_id(id)?.stored;
        let thread = storage.threads.info(&id).await?;
        found.extend(thread.and_then(|thread| search.offer(thread, with_runs.contains(&id))));
    }
    found.sort_by_key(|thread| thread.created_at);
    found.reverse();
    Ok(found)
}

pub(super) async fn search(auth: Authenticated, Body(mut request): Body<Search>) -> Reply {
    let storage = &auth.app.storage;
    let found = match (request.for_backend(&auth)?, request.ids) {
        (None, _) => Vec::new(),
        (Some(search), Some(ids)) => search.page(named(&auth, ids, &search).await?),
        (Some(search), None) => storage.runs.find_threads(&search).await?,
    };
    let mut page = Page::new(request.select);
    // One at a time, since each may have large metadata and a large state.
    for (id, status) in found {
        if let Some(own) = own_id(auth.identity.as_deref(), &id)
            && let Some(thread) = storage.threads.info(&id).await?
        {
            let described = describe(&auth, own, &thread, status, &page.select).await?;
            page.push_written(described)?;
        }
    }
    page.reply()
}

pub(super) async fn count(auth: Authenticated, Body(mut request): Body<Search>) -> Reply {
    if request.limit.or(request.offset).is_some() {
        return Err(Refusal::unsupported("counting a page (`limit`, `offset`)"));
    }
    let count = match (request.for_backend(&auth)?, request.ids) {
        (None, _) => 0,
        (Some(search), Some(ids)) => named(&auth, ids, &search).await?.len() as u64,
        (Some(search), None) => auth.app.storage.runs.count_threads(&search).await?,
    };
    reply::json(&count)
}
