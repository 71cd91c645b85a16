//! A thread's state shows what the step in progress has done so far.

use crate::graphs::SECRET;
use crate::site::{Site, column};
use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;
use graph_runtime::server::Server;
use serde_json::Value;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Desk {
    #[reducer(append)]
    notes: Vec<String>,
    scratch: String,
}

fn note(_: &Desk) -> Update![Desk: notes, scratch] {
    Desk::update().notes(["noted".to_owned()]).scratch(SECRET)
}

fn add(_: &Desk) -> Update![Desk: notes] {
    Desk::update().notes(["added".to_owned()])
}

async fn ask(_: &Desk, cx: &Context) -> Result<Update![Desk: notes]> {
    cx.interrupt::<bool>("Go on?").await?;
    Ok(Desk::update())
}

graph! { Twice<Desk> { node add; node again = add; START -> add -> again -> END; } }
graph! { Halfway<Desk> { node add, ask; START -> add -> ask -> END; } }
graph! {
    Office<Desk> {
        input: [notes];
        output: [notes];
        node note, ask;
        node twice = graph Twice;
        node halfway = graph Halfway;
        START -> [note, ask, twice, halfway] -> END;
    }
}

async fn paused(server: Server, graph: &str, input: Value) -> (Site, Value) {
    let site = Site::start(server).await;
    let request = json!({"assistant_id": graph, "input": input, "if_not_exists": "create"});
    site.post("/threads/t/runs/wait", request).await;
    let state = site.get("/threads/t/state").await;
    (site, state)
}

#[tokio::test]
async fn finished_tasks_show_their_visible_writes_while_others_wait() {
    let server = || Server::new(InMemory::new()).graph("office", async |_| Ok(Office::new()));
    let (site, state) = paused(server(), "office", json!({})).await;
    let summary = |task: &Value| {
        json!([
            task["name"],
            task["result"],
            task["interrupts"].as_array().unwrap().len()
        ])
    };
    assert_eq!(
        state["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(summary)
            .collect::<Value>(),
        json!([
            ["ask", null, 1],
            ["halfway", {"notes": ["added"]}, 1],
            ["note", {"notes": ["noted"]}, 0],
            ["twice", {"notes": ["added", "added"]}, 0],
        ])
    );
    assert_eq!(
        (&state["next"], &state["values"]),
        (&json!(["ask", "halfway"]), &json!({"notes": []}))
    );
    assert!(
        !site
            .post("/threads/t/history", json!({}))
            .await
            .to_string()
            .contains(SECRET)
    );

    let (_, state) = paused(server().reveal_private_keys(), "office", json!({})).await;
    assert_eq!(state["tasks"][2]["result"]["scratch"], SECRET);
}

/// Refunds an order.
#[tool]
fn refund(order: i64) -> String {
    format!("refunded {order}")
}

#[tokio::test]
async fn a_call_that_has_run_shows_its_result_while_its_sibling_waits() {
    let calls = call("refund", json!({"order": 1})).and(call("refund", json!({"order": 2})));
    let tools = ToolNode::new(tools![refund])
        .unwrap()
        .with_approval(["refund"])
        .unwrap();
    let agent = Agent::new(Scripted::new([calls, say("Done.")]), tools);
    let server = Server::new(InMemory::new()).graph("agent", async move |_| Ok(ReAct::new(agent)));
    let (site, state) = paused(
        server,
        "agent",
        json!({"messages": [{"type": "human", "content": "Go"}]}),
    )
    .await;
    assert_eq!(state["tasks"][0]["result"], Value::Null);

    let resume = json!({ state["interrupts"][1]["id"].as_str().unwrap(): {"action": "accept"} });
    site.post(
        "/threads/t/runs/wait",
        json!({"assistant_id": "agent", "command": {"resume": resume}}),
    )
    .await;
    let task = &site.get("/threads/t/state").await["tasks"][0];
    assert_eq!(
        column(&task["result"]["messages"], "content"),
        json!(["refunded 2"])
    );
    assert_eq!(column(&task["result"]["messages"], "type"), json!(["tool"]));
    assert_eq!(
        column(&task["interrupts"], "id"),
        json!([state["interrupts"][0]["id"]])
    );
}
