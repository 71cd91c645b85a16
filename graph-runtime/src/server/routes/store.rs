//! The caller's store.

use super::authenticated::Authenticated;
use super::body::Body;
use super::listing::{self, Page, Select};
use super::params::Params;
use super::reply::{self, Reply};
use super::store_options::{Index, filters};
use crate::server::storage::users_part;
use crate::server::{Refusal, wire};
use crate::store::{Item, Namespace, NamespaceQuery, Put, Search, Store, StoreError};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::time::Duration;

const DEFAULT_NAMESPACES: usize = 100;
const MAX_OFFSET: usize = 100_000;
/// Joins the labels of a namespace in a query.
const SEPARATOR: char = '.';

fn store_of(auth: &Authenticated) -> Store {
    users_part(&auth.app.storage.store, auth.identity.as_deref())
}

impl From<StoreError> for Refusal {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Invalid(_) | StoreError::Unstorable { .. } => Self::invalid(error),
            StoreError::NoEmbedder => Self::invalid(
                "`query` and `index` are not supported by this server, whose store has no embedder",
            ),
            StoreError::Storage(error) => error.into(),
            _ => Self::internal(error),
        }
    }
}

#[derive(Serialize)]
struct ItemJson<'a, Time> {
    namespace: &'a Namespace,
    key: &'a str,
    value: &'a Value,
    created_at: Time,
    updated_at: Time,
    /// Only in a search.
    #[serde(skip_serializing_if = "Option::is_none")]
    score: Option<Option<f32>>,
}

fn describe(item: &Item, is_searched: bool) -> impl Serialize {
    ItemJson {
        namespace: &item.namespace,
        key: &item.key,
        value: &item.value,
        created_at: wire::time(item.created_at),
        updated_at: wire::time(item.updated_at),
        score: is_searched.then_some(item.score),
    }
}

fn refuse_refresh(is_asked: bool) -> Result<(), Refusal> {
    if is_asked {
        Err(Refusal::unsupported("`refresh_ttl`"))
    } else {
        Ok(())
    }
}

fn offset(asked: Option<usize>) -> Result<usize, Refusal> {
    match asked.unwrap_or(0) {
        offset @ 0..=MAX_OFFSET => Ok(offset),
        _ => Err(Refusal::invalid(format_args!(
            "offset: at most {MAX_OFFSET}; narrow the prefix"
        ))),
    }
}

/// A missing item is a null, as the SDKs expect.
pub(super) async fn get(auth: Authenticated, mut params: Params) -> Reply {
    let namespace = params.one::<String>("namespace")?;
    let key = params
        .one::<String>("key")?
        .ok_or_else(|| Refusal::invalid("key: this is required"))?;
    refuse_refresh(params.flag("refresh_ttl")?)?;
    params.finish()?;
    let namespace: Namespace = namespace
        .iter()
        .flat_map(|joined| joined.split(SEPARATOR))
        .collect();
    let item = store_of(&auth).get(namespace, &key).await?;
    reply::json(&item.as_ref().map(|item| describe(item, false)))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NewItem {
    namespace: Namespace,
    key: String,
    value: Map<String, Value>,
    index: Option<Index>,
    /// In minutes.
    ttl: Option<f64>,
}

pub(super) async fn put(auth: Authenticated, Body(item): Body<NewItem>) -> Reply {
    // No query could name such an item again.
    if item
        .namespace
        .iter()
        .any(|label| label.is_empty() || label.contains(SEPARATOR))
    {
        return Err(Refusal::invalid(
            "namespace: a label cannot be empty or hold a `.`",
        ));
    }
    if item.key.is_empty() {
        return Err(Refusal::invalid("key: this cannot be empty"));
    }
    let mut options = item.index.map_or(Ok(Put::new()), Index::into_put)?;
    if let Some(minutes) = item.ttl {
        if minutes <= 0.0 {
            return Err(Refusal::invalid(
                "ttl: expected a positive number of minutes",
            ));
        }
        options = options
            .expires_in(Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX));
    }
    store_of(&auth)
        .put_with(item.namespace, &item.key, &item.value, options)
        .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Address {
    namespace: Option<Namespace>,
    key: String,
}

pub(super) async fn delete(auth: Authenticated, Body(item): Body<Address>) -> Reply {
    store_of(&auth)
        .delete(item.namespace.unwrap_or_default(), &item.key)
        .await?;
    Ok(StatusCode::NO_CONTENT.into_response())
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ItemSearch {
    namespace_prefix: Option<Namespace>,
    filter: Option<Map<String, Value>>,
    query: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
    refresh_ttl: Option<bool>,
}

pub(super) async fn search(auth: Authenticated, Body(asked): Body<ItemSearch>) -> Reply {
    refuse_refresh(asked.refresh_ttl == Some(true))?;
    let mut search = Search::under(asked.namespace_prefix.unwrap_or_default())
        .offset(offset(asked.offset)?)
        .limit(listing::limit(asked.limit)?);
    search.filters = filters(asked.filter.unwrap_or_default())?;
    if let Some(text) = asked.query.filter(|text| !text.is_empty()) {
        search = search.similar_to(text);
    }
    let mut page = Page::new(Select::default());
    for item in store_of(&auth).search(search).await? {
        page.push(&describe(&item, true))?;
    }
    page.reply_as("items")
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NamespaceSearch {
    prefix: Option<Vec<String>>,
    suffix: Option<Vec<String>>,
    max_depth: Option<usize>,
    limit: Option<usize>,
    offset: Option<usize>,
}

pub(super) async fn namespaces(auth: Authenticated, Body(asked): Body<NamespaceSearch>) -> Reply {
    fn pattern(labels: &Option<Vec<String>>) -> impl Iterator<Item = Option<&str>> {
        labels
            .iter()
            .flatten()
            .map(|label| (label != "*").then_some(label.as_str()))
    }
    let mut query = NamespaceQuery::matching(pattern(&asked.prefix))
        .ending_with(pattern(&asked.suffix))
        .offset(offset(asked.offset)?)
        .limit(listing::limit(asked.limit.or(Some(DEFAULT_NAMESPACES)))?);
    query.depth = asked.max_depth;
    reply::json(&json!({ "namespaces": store_of(&auth).namespaces(query).await? }))
}
