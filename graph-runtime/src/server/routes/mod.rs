//! The HTTP API.

mod admission;
mod assistants;
mod authenticated;
mod body;
mod checkpoint;
mod listing;
mod params;
mod reply;
mod resume;
mod run_request;
mod runs;
mod search;
mod start;
mod state;
mod store;
mod store_options;
mod subscription;
mod threads;

pub(super) use assistants::NEXT_PAGE;

use super::service::App;
use super::{Refusal, inspector};
use authenticated::Authenticated;
use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::json;
use std::sync::Arc;

pub(super) fn router<S: Clone + Send + Sync + 'static>(app: Arc<App>) -> Router<S> {
    // These hold no data, and a browser cannot add credentials to its request for a page.
    let open = inspector::routes().route("/ok", get(ok));
    let mut router = Router::new()
        .route("/info", get(info))
        .route("/assistants/search", post(assistants::search))
        .route("/assistants/count", post(assistants::count))
        .route("/assistants/{assistant}", get(assistants::get))
        .route("/assistants/{assistant}/graph", get(assistants::graph))
        .route("/assistants/{assistant}/diagram", get(assistants::diagram))
        .route("/assistants/{assistant}/schemas", get(assistants::schemas))
        .route("/threads", post(threads::create))
        .route("/threads/search", post(search::search))
        .route("/threads/count", post(search::count))
        .route(
            "/threads/{thread}",
            get(threads::get)
                .patch(threads::update)
                .delete(threads::delete),
        )
        .route(
            "/threads/{thread}/state",
            get(state::get).post(state::update),
        )
        .route(
            "/threads/{thread}/state/checkpoint",
            post(state::at_checkpoint),
        )
        .route("/threads/{thread}/state/{checkpoint}", get(state::get))
        .route("/threads/{thread}/history", post(state::history))
        .route(
            "/threads/{thread}/runs",
            get(runs::list).post(start::background),
        )
        .route("/threads/{thread}/runs/stream", post(start::stream))
        .route("/threads/{thread}/runs/wait", post(start::wait))
        .route(
            "/threads/{thread}/runs/{run}",
            get(runs::get).delete(runs::delete),
        )
        .route("/threads/{thread}/runs/{run}/join", get(runs::join))
        .route(
            "/threads/{thread}/runs/{run}/stream",
            get(runs::join_stream),
        )
        .route("/threads/{thread}/runs/{run}/cancel", post(runs::cancel))
        .route("/runs", post(start::background))
        .route("/runs/stream", post(start::stream))
        .route("/runs/wait", post(start::wait))
        .route(
            "/store/items",
            get(store::get).put(store::put).delete(store::delete),
        )
        .route("/store/items/search", post(store::search))
        .route("/store/namespaces", post(store::namespaces))
        .merge(open.route_layer(from_fn_with_state(app.clone(), check_route)))
        .method_not_allowed_fallback(async |_: Authenticated| {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this server does not support that method here",
            )
        });
    if let Some(cors) = app.guard.cors() {
        router = router.layer(cors);
    }
    router.with_state(app)
}

pub(super) async fn unknown(method: Method, uri: Uri) -> Refusal {
    Refusal::not_found(format_args!(
        "this server does not support the call `{method} {}`",
        uri.path()
    ))
}

async fn check_route(
    State(app): State<Arc<App>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let (head, body) = request.into_parts();
    app.guard.check_route(&head)?;
    Ok(next.run(Request::from_parts(head, body)).await)
}

/// A probe that restarts the process should pass `check_db=0`, since a restart does not mend the database.
async fn ok(State(app): State<Arc<App>>, uri: Uri) -> reply::Reply {
    let only_alive = uri
        .query()
        .is_some_and(|query| query.split('&').any(|option| option == "check_db=0"));
    if !only_alive && !app.readiness.check(&app.storage).await {
        return Err(Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "the database cannot take writes; the log has the cause",
        ));
    }
    reply::json(&json!({ "ok": true }))
}

async fn info(_: Authenticated) -> reply::Reply {
    let flags = json!({ "assistants": true, "crons": false, "strict_resume": true });
    reply::json(
        &json!({ "version": env!("CARGO_PKG_VERSION"), "flags": flags, "host": { "kind": "self-hosted" } }),
    )
}
