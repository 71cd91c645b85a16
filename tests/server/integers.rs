//! An integer past 64 bits is kept exactly, or refused.

use crate::site::Site;
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use reqwest::Method;
use serde_json::Value;

const LONG: &str = "18446744073709551617";

#[derive(State, Clone, Default)]
struct Numbers {
    exact: Vec<u128>,
    real: f64,
    any: Value,
}

fn keep(_: &Numbers) -> Update![Numbers] {
    Numbers::update()
}

graph! { Keeper<Numbers> { node keep; START -> keep -> END; } }

async fn send(method: Method, path: &str, body: &str) -> (u16, String) {
    let site =
        Site::start(Server::new(InMemory::new()).graph("g", async |_| Ok(Keeper::new()))).await;
    site.post("/threads", json!({"thread_id": "t"})).await;
    let response = site
        .request(method, path)
        .body(body.replace("LONG", LONG))
        .send()
        .await
        .unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn one_that_would_be_rounded_is_refused_with_its_path() {
    let item = r#"{"namespace": ["n"], "key": "k\"", "value": {"a": {}, "ids": [1, -9223372036854775809]}}"#;
    let cases = [
        (Method::PUT, "/store/items", item, "value.ids[1]"),
        (
            Method::POST,
            "/store/items/search",
            r#"{"filter": {"id": {"$gt": LONG}}}"#,
            "filter.id.$gt",
        ),
        (
            Method::POST,
            "/threads",
            r#"{"metadata": {"id": LONG}}"#,
            "metadata.id",
        ),
        (
            Method::POST,
            "/runs/wait",
            r#"{"assistant_id": "g", "input": {"any": [LONG]}}"#,
            "any[0]",
        ),
        (
            Method::POST,
            "/runs/wait",
            r#"{"assistant_id": "g", "input": {}, "context": {"id": LONG}}"#,
            "context.id",
        ),
        (
            Method::POST,
            "/threads/t/runs",
            r#"{"assistant_id": "g", "command": {"resume": LONG}}"#,
            "command.resume",
        ),
        (
            Method::POST,
            "/threads/t/runs/wait",
            r#"{"assistant_id": "g", "input": {"exact": [LONG], "any": LONG}}"#,
            "any",
        ),
    ];
    for (method, path, body, place) in cases {
        let (status, text) = send(method, path, body).await;
        assert!(
            status == 422 && text.contains(&format!("`{place}` does not fit in 64 bits")),
            "{body}: {text}"
        );
    }
}

#[tokio::test]
async fn a_key_whose_type_takes_it_gets_it() {
    let many = ["LONG"; 50].join(",");
    let input = format!(
        r#"{{"exact": [{many}], "real": LONG, "any": ["LONG", 18446744073709551615, 1e30]}}"#
    );
    let (status, text) = send(
        Method::POST,
        "/runs/wait",
        &format!(r#"{{"assistant_id": "g", "input": {input}}}"#),
    )
    .await;
    assert_eq!((status, text.matches(LONG).count()), (200, 51), "{text}");
}
