//! Whatever a request's body holds, it gets an answer, and the server never finds itself at fault.

use crate::graphs::{go_on, job, memory, start_with, with};
use crate::mutate::mutate_json;
use graph_runtime::model::{Scripted, say};
use graph_runtime::prelude::*;
use serde_json::Value;

/// A request for each route that takes a body, where the threads `t` and `chat` exist.
pub fn valid_requests() -> Vec<(&'static str, Value)> {
    let options = json!({
        "config": {"configurable": {"a": 1}, "recursion_limit": 9, "tags": ["a"]}, "context": {}, "metadata": {"a": [1]},
        "stream_mode": ["values", "updates", "messages-tuple", "custom", "tasks"], "stream_subgraphs": true,
        "interrupt_after": ["work"], "multitask_strategy": "interrupt", "durability": "exit", "after_seconds": 0,
    });
    let messages = json!([
        "Hi", ["user", "Hi"], {"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AA=="}}]},
        {"type": "ai", "id": "1", "content": [{"type": "text", "text": "So"}], "tool_calls": [{"id": "c", "name": "f", "args": {"a": 1}}]},
        {"type": "tool", "tool_call_id": "c", "content": "2", "status": "error"},
    ]);
    let removal = json!({"messages": [{"type": "remove", "id": "__remove_all__"}]});
    let checkpoint = json!({"checkpoint_id": "1", "checkpoint_ns": ""});
    vec![
        (
            "POST /threads",
            json!({"thread_id": "u", "metadata": {"graph_id": "job"}, "if_exists": "do_nothing"}),
        ),
        ("PATCH /threads/t", json!({"metadata": {"a": {"b": 1}}})),
        ("POST /threads/t/runs/wait", job("a ask b")),
        (
            "POST /threads/t/runs/stream",
            go_on(json!({"command": {"resume": "yes", "update": {"done": ["x"]}}})),
        ),
        (
            "POST /threads/t/runs/wait",
            go_on(json!({"checkpoint": checkpoint})),
        ),
        ("POST /runs/stream", with(job("a b"), options)),
        (
            "POST /runs/wait",
            json!({"assistant_id": "agent", "input": {"messages": messages}}),
        ),
        (
            "POST /threads/chat/state",
            json!({"values": removal, "as_node": "model"}),
        ),
        (
            "POST /threads/t/state",
            json!({"values": {"done": {"__overwrite__": ["x"]}}, "checkpoint": checkpoint}),
        ),
        (
            "POST /threads/t/state/checkpoint",
            json!({"checkpoint": checkpoint, "subgraphs": false}),
        ),
        (
            "POST /threads/t/history",
            json!({"limit": 3, "before": checkpoint}),
        ),
        (
            "POST /threads/search",
            json!({"metadata": {}, "ids": ["t"], "offset": 0, "sort_by": "status", "select": ["values"]}),
        ),
        (
            "POST /assistants/search",
            json!({"graph_id": "job", "limit": 5, "offset": 0}),
        ),
        (
            "PUT /store/items",
            json!({"namespace": ["a"], "key": "k", "value": {"n": 1}, "index": false, "ttl": 5}),
        ),
        (
            "DELETE /store/items",
            json!({"namespace": ["a"], "key": "j"}),
        ),
        (
            "POST /store/items/search",
            json!({"namespace_prefix": [], "filter": {"n": {"$in": [1], "$gt": 0}}, "limit": 5}),
        ),
        (
            "POST /store/namespaces",
            json!({"prefix": ["*"], "suffix": ["a"], "max_depth": 2, "offset": 0}),
        ),
    ]
}

pub fn with_agent(server: graph_runtime::server::Server) -> graph_runtime::server::Server {
    server.graph("agent", async |_| {
        Ok(ReAct::new(Agent::new(
            Scripted::from_fn(|_| say("Yes")),
            ToolNode::new(tools![])?,
        )))
    })
}

#[tokio::test]
async fn damaged_bodies_are_answered_or_refused() {
    let rounds = crate::rounds::rounds(1200);
    let (site, _) = start_with(&memory(), with_agent).await;
    site.post("/threads/t/runs/wait", job("ask")).await;
    site.post(
        "/threads/chat/runs/wait",
        with(
            job(""),
            json!({"assistant_id": "agent", "input": {"messages": ["Hi"]}}),
        ),
    )
    .await;
    let (requests, mut accepted) = (valid_requests(), 0);
    for (line, body) in &requests {
        site.ok(line, body.clone()).await;
    }
    for seed in 0..rounds {
        let rng = &mut fastrand::Rng::with_seed(seed);
        let (line, mut body) = rng.choice(&requests).unwrap().clone();
        (0..rng.u8(1..3)).for_each(|_| mutate_json(&mut body, rng));
        let (status, answer) = site.call(line, body.clone()).await;
        assert!(
            status < 300 || (status < 500 && answer["detail"].is_string()),
            "{line} {body} gave {status}: {answer}"
        );
        accepted += u64::from(status < 300);
    }
    assert!(
        (rounds / 10..rounds).contains(&accepted),
        "{accepted} requests were accepted"
    );
}
