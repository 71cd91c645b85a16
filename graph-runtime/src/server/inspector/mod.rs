//! The inspector: a page that holds no data, and calls the same API as any other client.

use axum::Router;
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;

/// Trusted types make the browser refuse a string as markup, except from the one script that reads diagrams.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types diagram";

/// The path, media type and text of each file in `assets`.
macro_rules! assets {
    ($($media_type:literal: $($name:literal),+;)+) => {
        &[$($((concat!("/inspector/", $name), $media_type, include_str!(concat!("assets/", $name)))),+),+]
    };
}

const ASSETS: &[(&str, &str, &str)] = assets! {
    "image/svg+xml": "icon.svg";
    "text/css; charset=utf-8":
        "style/base.css", "style/controls.css", "style/detail.css", "style/graph.css", "style/layout.css",
        "style/steps.css";
    "text/javascript; charset=utf-8":
        "main.js",
        "data/address.js", "data/api.js", "data/app.js", "data/diff.js", "data/history.js", "data/json.js",
        "data/lanes.js", "data/listing.js", "data/messages.js", "data/refresher.js", "data/run.js",
        "data/thread.js",
        "view/aim.js", "view/changes.js", "view/conversation.js", "view/dock.js", "view/dom.js",
        "view/editor.js", "view/events.js", "view/form.js", "view/format.js", "view/frame.js",
        "view/graph.js", "view/input.js", "view/questions.js", "view/state.js", "view/steps.js",
        "view/threads.js", "view/token.js", "view/tree.js", "view/viewport.js";
};

/// The page names everything relative to its own address, so these work under any prefix.
pub(crate) fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let page = (
        "/inspector",
        "text/html; charset=utf-8",
        include_str!("page.html"),
    );
    let router = Router::new().route(
        "/inspector/",
        get(async || Redirect::temporary("../inspector")),
    );
    ASSETS
        .iter()
        .chain([&page])
        .fold(router, |router, &(path, media_type, text)| {
            router.route(path, get(async move || file(media_type, text)))
        })
}

fn file(media_type: &'static str, text: &'static str) -> impl IntoResponse {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        // After an upgrade, a cached script would not fit the others.
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, text)
}
