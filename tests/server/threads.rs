//! Making, labelling and finding threads, and listing assistants.

use crate::graphs::{Window, job, memory, start, start_with};
use crate::site::{Database, column};
use serde_json::{Value, json};

on_every_backend!(
    a_thread_is_made_once_and_labelled,
    threads_are_found_by_status_label_and_id
);

async fn a_thread_is_made_once_and_labelled(database: Database) {
    let (site, _) = start(&database).await;
    let made = site
        .post(
            "/threads",
            json!({"thread_id": "a/b ü", "metadata": {"x": 1}}),
        )
        .await;
    assert_eq!(
        (&made["status"], &made["values"]),
        (&json!("idle"), &Value::Null)
    );
    site.refuses(
        "POST /threads",
        json!({"thread_id": "a/b ü"}),
        409,
        "exists",
    )
    .await;
    let again = site
        .post(
            "/threads",
            json!({"thread_id": "a/b ü", "metadata": {"x": 2}, "if_exists": "do_nothing"}),
        )
        .await;
    assert_eq!(again["metadata"], json!({"x": 1}));

    let path = "/threads/a%2Fb%20%C3%BC";
    assert_eq!(
        site.get(&format!("{path}/state")).await["values"],
        json!({})
    );
    assert_eq!(
        site.post(&format!("{path}/history"), json!({})).await,
        json!([])
    );
    assert!(
        site.stream(&format!("POST {path}/runs/stream"), job("a"))
            .await
            .rest()
            .await
            .len()
            > 2
    );
    let labelled = site
        .ok(&format!("PATCH {path}"), json!({"metadata": {"y": 2}}))
        .await;
    assert_eq!(
        labelled["metadata"],
        json!({"x": 1, "y": 2, "graph_id": "job", "assistant_id": "job"})
    );
    site.refuses("POST /threads", json!({"ttl": 5}), 422, "ttl")
        .await;
    site.refuses(
        "POST /threads",
        json!({"thread_id": "x".repeat(257)}),
        422,
        "256 bytes",
    )
    .await;
}

async fn threads_are_found_by_status_label_and_id(database: Database) {
    let (site, bench) = start(&database).await;
    for (thread, words) in [
        ("idle1", "a"),
        ("error", "fail"),
        ("asks", "ask"),
        ("idle2", "b"),
    ] {
        site.post(
            "/threads",
            json!({"thread_id": thread, "metadata": {"last": thread == "idle2"}}),
        )
        .await;
        site.post(&format!("/threads/{thread}/runs/wait"), job(words))
            .await;
    }
    site.post("/threads/busy/runs", job("gate")).await;
    let searches = [
        (
            json!({}),
            json!(["busy", "idle2", "asks", "error", "idle1"]),
        ),
        (json!({"limit": 2, "offset": 1}), json!(["idle2", "asks"])),
        (json!({"status": "idle", "offset": 1}), json!(["idle1"])),
        (json!({"status": "busy"}), json!(["busy"])),
        (json!({"status": "interrupted"}), json!(["asks"])),
        (json!({"status": "error"}), json!(["error"])),
        (json!({"metadata": {"last": true}}), json!(["idle2"])),
        (
            json!({"ids": ["error", "nobody", "idle2"], "metadata": {"last": false}}),
            json!(["error"]),
        ),
        (
            json!({"sort_by": "thread_id", "sort_order": "asc", "limit": 3}),
            json!(["asks", "busy", "error"]),
        ),
        (json!({"sort_order": "asc", "limit": 1}), json!(["idle1"])),
    ];
    for (search, expected) in searches {
        assert_eq!(
            column(
                &site.post("/threads/search", search.clone()).await,
                "thread_id"
            ),
            expected,
            "{search}"
        );
    }
    assert_eq!(
        site.post("/threads/count", json!({"status": "idle"})).await,
        2
    );
    let selected = site
        .post(
            "/threads/search",
            json!({"status": "error", "select": ["status"]}),
        )
        .await;
    assert_eq!(selected, json!([{"status": "error"}]));
    site.refuses(
        "POST /threads/search",
        json!({"values": {"done": []}}),
        422,
        "values",
    )
    .await;
    site.refuses("POST /threads/search", json!({"limit": 1001}), 422, "1000")
        .await;
    bench.open("gate");
}

#[tokio::test]
async fn assistants_are_the_graphs() {
    let (site, _) = start_with(&memory(), |server| {
        server.graph("window", async |_| Ok(Window::new()))
    })
    .await;
    let first = site
        .send("POST /assistants/search", json!({"limit": 1}))
        .await;
    assert_eq!(first.headers()["x-pagination-next"], "1");
    assert_eq!(
        column(&first.json().await.unwrap(), "graph_id"),
        json!(["job"])
    );
    assert_eq!(
        site.post("/assistants/count", json!({"name": "WIN"})).await,
        1
    );
    assert!(
        column(
            &site.get("/assistants/job/graph?xray=true").await["nodes"],
            "id"
        )
        .as_array()
        .unwrap()
        .contains(&json!("work"))
    );
    assert!(
        site.get("/assistants/job/diagram").await["svg"]
            .as_str()
            .unwrap()
            .contains(">work<")
    );
    site.refuses(
        "GET /assistants/nobody",
        Value::Null,
        404,
        "`job`, `window`",
    )
    .await;
    site.refuses("DELETE /assistants/job", Value::Null, 405, "not support")
        .await;
}
