//! Each graph is one assistant, whose id is the graph's name.

use super::authenticated::Authenticated;
use super::body::Body;
use super::listing::{self, Page, Select, SortOrder};
use super::params::{Params, Path};
use super::reply::{self, Reply};
use crate::checkpoint::Metadata;
use crate::server::{Refusal, wire};
use axum::http::HeaderName;
use serde::Deserialize;
use serde_json::{Value, json};

pub(in crate::server) const NEXT_PAGE: HeaderName = HeaderName::from_static("x-pagination-next");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Search {
    metadata: Option<Metadata>,
    graph_id: Option<String>,
    name: Option<String>,
    limit: Option<usize>,
    offset: Option<usize>,
    sort_by: Option<SortBy>,
    sort_order: Option<SortOrder>,
    #[serde(default)]
    select: Select,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SortBy {
    AssistantId,
    GraphId,
    Name,
    CreatedAt,
    UpdatedAt,
}

fn assistant(auth: &Authenticated, name: &str) -> Value {
    let time = wire::time(auth.app.started_at);
    json!({
        "assistant_id": name, "graph_id": name, "name": name, "description": null, "version": 1,
        "config": {}, "context": {}, "metadata": { "created_by": "system" },
        "created_at": time, "updated_at": time,
    })
}

fn matching(auth: &Authenticated, search: &Search) -> Vec<Value> {
    let mut names: Vec<&str> = auth.app.graphs.all().map(|graph| &**graph.name()).collect();
    names.retain(|name| search.graph_id.as_ref().is_none_or(|wanted| wanted == name));
    names.retain(|name| {
        search
            .name
            .as_ref()
            .is_none_or(|part| name.to_lowercase().contains(&part.to_lowercase()))
    });
    if let Some(SortBy::AssistantId | SortBy::GraphId | SortBy::Name) = search.sort_by {
        names.sort_unstable();
        if search.sort_order.unwrap_or_default() == SortOrder::Desc {
            names.reverse();
        }
    }
    let has_labels = |found: &Value| {
        search
            .metadata
            .iter()
            .flatten()
            .all(|(key, value)| found["metadata"][key] == *value)
    };
    names
        .into_iter()
        .map(|name| assistant(auth, name))
        .filter(has_labels)
        .collect()
}

pub(super) async fn search(auth: Authenticated, Body(search): Body<Search>) -> Reply {
    let found = matching(&auth, &search);
    let offset = search.offset.unwrap_or(0);
    let limit = listing::limit(search.limit)?;
    let mut page = Page::new(search.select);
    found
        .iter()
        .skip(offset)
        .take(limit)
        .try_for_each(|assistant| page.push(assistant))?;
    let mut response = page.reply()?;
    let next = offset.saturating_add(limit);
    if next < found.len() {
        response.headers_mut().insert(NEXT_PAGE, next.into());
    }
    Ok(response)
}

pub(super) async fn count(auth: Authenticated, Body(search): Body<Search>) -> Reply {
    reply::json(&matching(&auth, &search).len())
}

pub(super) async fn get(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    reply::json(&assistant(
        &auth,
        auth.assistant(&path.get("assistant"))?.name(),
    ))
}

pub(super) async fn graph(auth: Authenticated, path: Path, mut params: Params) -> Reply {
    let depth = match params
        .list("xray")
        .pop()
        .map(|xray| xray.to_lowercase())
        .as_deref()
    {
        None | Some("false") => 0,
        Some("true") => usize::MAX,
        Some(depth) => depth
            .parse()
            .map_err(|_| Refusal::invalid("xray: expected `true`, `false` or a depth"))?,
    };
    params.finish()?;
    reply::json(&auth.assistant(&path.get("assistant"))?.drawing(depth))
}

pub(super) async fn diagram(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    let diagram = auth.assistant(&path.get("assistant"))?.diagram();
    // Laying out a large graph takes long enough to hold up other requests.
    let svg = tokio::task::spawn_blocking(move || diagram.open_subgraphs().svg())
        .await
        .map_err(Refusal::internal)?;
    reply::json(&json!({ "svg": svg }))
}

pub(super) async fn schemas(auth: Authenticated, path: Path, params: Params) -> Reply {
    params.finish()?;
    reply::json(
        &auth
            .assistant(&path.get("assistant"))?
            .schemas(auth.app.exposure),
    )
}
