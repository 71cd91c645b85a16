//! Lists and counts the caller's threads.

use super::authenticated::Authenticated;
use super::body::{Body, Unsupported};
use super::listing::{self, Page, Select, SortOrder};
use super::reply::{self, Reply};
use super::threads::{ThreadStatus, describe};
use crate::checkpoint::{Metadata, Status, ThreadInfo, ThreadQuery};
use crate::server::Refusal;
use crate::server::storage::{OWNER_KEY, own_id};
use serde::Deserialize;
use std::collections::HashSet;

/// Threads are stored in order of creation, so any other order reads all that match.
const MAX_SORTED: usize = 100_000;
const MAX_IDS: usize = 1000;
const SCAN_PAGE: usize = 1000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    metadata: Option<Metadata>,
    ids: Option<Vec<String>>,
    status: Option<ThreadStatus>,
    limit: Option<usize>,
    offset: Option<usize>,
    sort_by: Option<SortBy>,
    sort_order: Option<SortOrder>,
    #[serde(default)]
    select: Select,
    #[serde(rename = "values")]
    _values: Option<Unsupported>,
    #[serde(rename = "extract")]
    _extract: Option<Unsupported>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    #[default]
    CreatedAt,
    UpdatedAt,
    ThreadId,
    Status,
}

/// Hands `take` each matching thread, newest first, until it returns false.
async fn scan(
    auth: &Authenticated,
    search: &Search,
    first_page: usize,
    mut take: impl FnMut(ThreadInfo, ThreadStatus) -> bool,
) -> Result<(), Refusal> {
    let storage = &auth.app.storage;
    let identity = auth.identity.as_deref();
    let with_runs: HashSet<String> = storage
        .runs
        .unfinished()
        .await?
        .into_iter()
        .map(|run| run.thread)
        .collect();
    let mut query = ThreadQuery::new().limit(first_page.clamp(1, SCAN_PAGE));
    query.metadata = search.metadata.clone().unwrap_or_default();
    if let Some(user) = identity
        && *query.metadata.entry(OWNER_KEY).or_insert(user.into()) != user
    {
        return Ok(());
    }
    let filter = query.clone();
    let mut offer = |thread: ThreadInfo| {
        let status = ThreadStatus::of(&thread, with_runs.contains(&thread.id));
        let matches = own_id(identity, &thread.id).is_some()
            && search.status.is_none_or(|wanted| wanted == status)
            && filter.matches(thread.status, &thread.metadata);
        !matches || take(thread, status)
    };
    query.status = match search.status {
        Some(ThreadStatus::Busy) => Some(Status::Running),
        Some(ThreadStatus::Interrupted) => Some(Status::Paused),
        Some(ThreadStatus::Error) => Some(Status::Failed),
        Some(ThreadStatus::Idle) | None => None,
    };
    let Some(ids) = named(auth, search, &query, &with_runs).await? else {
        loop {
            let page = storage.threads.threads(&query).await?;
            match page
                .threads
                .into_iter()
                .all(&mut offer)
                .then_some(page.next)
                .flatten()
            {
                Some(cursor) => query = query.after(cursor).limit(SCAN_PAGE),
                None => return Ok(()),
            }
        }
    };
    let mut threads = Vec::new();
    for id in ids {
        threads.extend(storage.threads.info(&id).await?);
    }
    threads.sort_by(|a, b| (b.created_at, &b.id).cmp(&(a.created_at, &a.id)));
    _ = threads.into_iter().all(offer);
    Ok(())
}

/// The stored ids of all threads that could match, where the backend's listing would not find them.
async fn named(
    auth: &Authenticated,
    search: &Search,
    query: &ThreadQuery,
    with_runs: &HashSet<String>,
) -> Result<Option<HashSet<String>>, Refusal> {
    match (&search.ids, search.status) {
        (Some(ids), _) if ids.len() > MAX_IDS => Err(Refusal::invalid(format_args!(
            "ids: at most {MAX_IDS} at once"
        ))),
        (Some(ids), _) => ids
            .iter()
            .map(|id| Ok(auth.thread_id(id.clone())?.stored))
            .collect::<Result<_, _>>()
            .map(Some),
        (None, Some(ThreadStatus::Busy)) => {
            let claimed = auth
                .app
                .storage
                .threads
                .threads(&query.clone().limit(MAX_SORTED))
                .await?
                .threads;
            let own = with_runs
                .iter()
                .filter(|id| own_id(auth.identity.as_deref(), id).is_some());
            Ok(Some(
                own.cloned()
                    .chain(claimed.into_iter().map(|thread| thread.id))
                    .collect(),
            ))
        }
        (None, _) => Ok(None),
    }
}

pub(super) async fn search(auth: Authenticated, Body(search): Body<Search>) -> Reply {
    let offset = search.offset.unwrap_or(0);
    let limit = listing::limit(search.limit)?;
    let by = search.sort_by.unwrap_or_default();
    let order = search.sort_order.unwrap_or_default();
    let is_stored_order = (by, order) == (SortBy::CreatedAt, SortOrder::Desc);
    let needed = if is_stored_order {
        offset.saturating_add(limit)
    } else {
        usize::MAX
    };
    let mut found = Vec::new();
    scan(&auth, &search, needed, |thread, status| {
        found.push((thread, status));
        found.len() < needed.min(MAX_SORTED + 1)
    })
    .await?;
    if found.len() > MAX_SORTED {
        return Err(Refusal::invalid(format_args!(
            "this would read more than {MAX_SORTED} threads: narrow it by metadata or status"
        )));
    }
    found.reverse();
    match by {
        SortBy::CreatedAt => {}
        SortBy::UpdatedAt => found.sort_by_key(|(thread, _)| thread.updated_at),
        SortBy::ThreadId => found.sort_by(|a, b| a.0.id.cmp(&b.0.id)),
        SortBy::Status => found.sort_by_key(|(_, status)| *status),
    }
    if order == SortOrder::Desc {
        found.reverse();
    }
    let with_state = search.select.wants("values") || search.select.wants("interrupts");
    let mut page = Page::new(search.select);
    for (thread, status) in found.iter().skip(offset).take(limit) {
        let id = own_id(auth.identity.as_deref(), &thread.id).unwrap_or_default();
        page.push_written(describe(&auth, id, thread, *status, with_state).await?)?;
    }
    page.reply()
}

pub(super) async fn count(auth: Authenticated, Body(search): Body<Search>) -> Reply {
    if search.limit.or(search.offset).is_some() {
        return Err(Refusal::unsupported("counting a page (`limit`, `offset`)"));
    }
    let mut count = 0_u64;
    scan(&auth, &search, SCAN_PAGE, |_, _| {
        count += 1;
        true
    })
    .await?;
    reply::json(&count)
}
