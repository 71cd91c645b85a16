//! Each run of a subgraph has a namespace of its own, and shows no more than its parent does.

use crate::site::{Sent, Site};
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use serde_json::Value;
use std::collections::HashSet;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Vault {
    shown: String,
    hidden: String,
}

fn hide(_: &Vault) -> Update![Vault: hidden] {
    Vault::update().hidden("hunter2")
}

fn measure(vault: &Vault) -> Update![Vault: shown] {
    Vault::update().shown(vault.shown.len().to_string())
}

async fn consult(vault: &Vault, cx: &Context) -> Result<Update![Vault: shown]> {
    for _ in 0..2 {
        cx.call(
            "a|b\nevent: c",
            &Ruler::new(),
            Vault::update().shown(&vault.hidden),
        )
        .await?;
    }
    Ok(Vault::update())
}

graph! { Ruler<Vault> { node measure; START -> measure -> END; } }

// Both inner graphs have their parent's type, and get its hidden key under a visible name.
graph! {
    Bank<Vault> {
        input: [shown];
        output: [shown];
        node hide, consult;
        node mapped = graph Ruler(shown = hidden) -> (shown);
        START -> hide -> consult -> mapped -> END;
    }
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Nothing {}

async fn inquire(number: u8, _: &Nothing, cx: &Context) -> Result<Update![Nothing]> {
    cx.interrupt::<bool>(number).await?;
    Ok(Nothing::update())
}

graph! { Poll<Nothing> { node inquire; START -> send(|_| vec![1_u8, 2]) -> inquire -> END; } }
graph! { Survey<Nothing> { node poll = graph Poll; START -> poll -> END; } }

async fn events(graph: &str, reveals: bool) -> (Site, Vec<Sent>) {
    let server = Server::new(InMemory::new())
        .graph("bank", async |_| Ok(Bank::new()))
        .graph("poll", async |_| Ok(Poll::new()))
        .graph("survey", async |_| Ok(Survey::new()));
    let site = Site::start(if reveals {
        server.reveal_private_keys()
    } else {
        server
    })
    .await;
    let request = json!({
        "assistant_id": graph, "input": {}, "if_not_exists": "create",
        "stream_mode": ["values", "updates", "tasks"], "stream_subgraphs": true,
    });
    let events = site
        .stream("POST /threads/t/runs/stream", request)
        .await
        .rest()
        .await;
    (site, events)
}

#[tokio::test]
async fn a_subgraph_over_other_keys_shows_none_while_its_parent_hides_any() {
    for (reveals, first) in [
        (false, json!({})),
        (true, json!({"shown": "hunter2", "hidden": ""})),
    ] {
        let (_, events) = events("bank", reveals).await;
        assert_eq!(format!("{events:?}").contains("hunter2"), reveals);
        for inside in ["values|consult:", "values|mapped:"] {
            assert_eq!(
                events
                    .iter()
                    .find(|event| event.name.starts_with(inside))
                    .unwrap()
                    .data,
                first
            );
        }
    }
}

#[tokio::test]
async fn each_call_has_a_namespace_whatever_its_name() {
    let (_, events) = events("bank", false).await;
    let calls = events
        .iter()
        .filter_map(|event| event.name.strip_prefix("updates|consult:"));
    let calls: HashSet<_> = calls.map(|name| name.split_once('|').unwrap().1).collect();
    assert_eq!(calls.len(), 2);
    assert!(
        calls.iter().all(|call| call.starts_with("a_b_event_ c:")),
        "{calls:?}"
    );
}

#[tokio::test]
async fn a_task_has_its_own_questions_and_those_asked_inside_it() {
    let asked = |task: &Value| {
        json!([
            task["name"],
            crate::site::column(&task["interrupts"], "value")
        ])
    };
    let (_, told) = events("survey", false).await;
    let ends: Value = told
        .iter()
        .filter(|event| event.data["result"].is_object())
        .map(|it| asked(&it.data))
        .collect();
    assert_eq!(
        ends,
        json!([["inquire", [1]], ["inquire", [2]], ["poll", [1, 2]]])
    );

    let state = events("poll", false).await.0.get("/threads/t/state").await;
    let tasks: Value = state["tasks"]
        .as_array()
        .unwrap()
        .iter()
        .map(asked)
        .collect();
    assert_eq!(tasks, json!([["inquire", [1]], ["inquire", [2]]]));
}
