//! Private keys and the causes of errors stay inside.

use crate::graphs::{SECRET, Window, job, memory, start, start_with, with};
use crate::site::Site;
use serde_json::{Value, json};

/// All that a caller can read of a run and its thread.
async fn everything(site: &Site, request: Value) -> String {
    let modes = json!({"stream_mode": ["values", "updates", "custom", "tasks", "messages-tuple"], "stream_subgraphs": true});
    let events = site
        .stream("POST /threads/t/runs/stream", with(request.clone(), modes))
        .await;
    let run = events.run.clone();
    let mut seen = format!(
        "{:?}{}",
        events.rest().await,
        site.post("/runs/wait", request).await
    );
    for path in [
        "/threads/t",
        "/threads/t/state",
        "/threads/t/runs",
        &format!("{run}/join"),
        "/assistants/job/schemas",
    ] {
        seen += &site.get(path).await.to_string();
    }
    for path in ["/threads/t/history", "/threads/search"] {
        seen += &site.post(path, json!({})).await.to_string();
    }
    seen
}

#[tokio::test]
async fn a_private_key_is_hidden_until_the_server_reveals_it() {
    let (site, _) = start(&memory()).await;
    let seen = everything(&site, job("a ask")).await;
    assert!(
        !seen.contains(SECRET) && !seen.contains("scratch"),
        "{seen}"
    );
    site.refuses(
        "POST /threads/t/state",
        json!({"values": {"scratch": "x"}}),
        422,
        "scratch",
    )
    .await;

    let (site, _) = start_with(&memory(), |server| server.reveal_private_keys()).await;
    assert!(everything(&site, job("a")).await.contains(SECRET));
    site.post("/threads/t/state", json!({"values": {"scratch": "x"}}))
        .await;
}

#[tokio::test]
async fn the_cause_of_a_failure_is_hidden_until_the_server_reveals_it() {
    let factory = |how: &str| with(job("a"), json!({"context": {"factory": how}}));
    for request in [job("fail"), job("panic"), factory("fail"), factory("panic")] {
        let (site, _) = start(&memory()).await;
        let seen = everything(&site, request.clone()).await;
        assert!(
            !seen.contains(SECRET) && seen.contains("the log has the cause"),
            "{seen}"
        );
        let (site, _) = start_with(&memory(), |server| server.reveal_errors()).await;
        assert!(everything(&site, request).await.contains(SECRET));
    }
}

#[tokio::test]
async fn a_node_can_speak_to_the_caller() {
    let (site, _) = start(&memory()).await;
    assert_eq!(
        site.post("/runs/wait", job("refuse")).await["__error__"]["message"],
        "not on your plan"
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_thread_cannot_be_read_through_another_graph() {
    let (site, _) = start_with(&memory(), |server| {
        server.graph("window", async |_| Ok(Window::new()))
    })
    .await;
    let peek = json!({"assistant_id": "window", "input": {}});
    site.post("/threads/t/runs/wait", job("a")).await;
    site.refuses("POST /threads/t/runs/wait", peek.clone(), 409, "`job`")
        .await;
    for graph in [json!("window"), Value::Null] {
        site.refuses(
            "PATCH /threads/t",
            json!({"metadata": {"graph_id": graph}}),
            409,
            "`job`",
        )
        .await;
    }
    for thread in 0..30 {
        site.post("/threads", json!({"thread_id": thread.to_string()}))
            .await;
        let line = format!("POST /threads/{thread}/runs/wait");
        let answers = tokio::join!(site.call(&line, job("a")), site.call(&line, peek.clone()));
        let seen = format!(
            "{answers:?}{}",
            site.get(&format!("/threads/{thread}")).await
        );
        assert!(!seen.contains(SECRET), "{seen}");
    }
}
