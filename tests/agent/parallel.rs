//! The calls of one reply run side by side, and are merged in the model's order.

use std::sync::Barrier;
use std::time::Duration;

use graph_runtime::prelude::*;

use crate::support::{Chat, Deps, asking, mail, node, reply, results, run, runner};

#[tool]
async fn slow(millis: u64, cx: &Context<Deps>) -> (u64, Update![Chat: notes]) {
    cx.calls.record("start");
    tokio::time::sleep(Duration::from_millis(millis)).await;
    cx.calls.record("end");
    (millis, Chat::update().notes([millis.to_string()]))
}

#[tokio::test(start_paused = true)]
async fn results_and_writes_keep_call_order_under_any_bound() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..50 {
        let delays: Vec<u64> = (0..random.usize(1..40))
            .map(|_| random.u64(1..100))
            .collect();
        let bound = random.usize(0..50);
        let (graph, calls) = runner(node(tools![slow]).with_max_parallel_calls(bound));
        let input = asking(
            delays
                .iter()
                .map(|millis| ("slow", json!({"millis": millis}))),
        );
        let chat = graph.invoke(input).await.unwrap();

        let expected: Vec<_> = delays.iter().map(u64::to_string).collect();
        assert_eq!(
            (results(&chat.messages), chat.notes),
            (expected.clone(), expected)
        );
        let running = calls.all().into_iter().scan(0, |running, event| {
            *running = if event == "start" {
                *running + 1
            } else {
                *running - 1
            };
            Some(*running)
        });
        assert_eq!(running.max(), Some(bound.clamp(1, delays.len())));
    }
}

static MEETING: Barrier = Barrier::new(3);

#[tool]
fn meet(name: &str) -> &str {
    MEETING.wait();
    name
}

#[tokio::test]
async fn blocking_tools_do_not_hold_each_other_up() {
    let calls = ["a", "b", "c"].map(|name| ("meet", json!({"name": name})));
    assert_eq!(run(node(tools![meet]), calls).await, ["a", "b", "c"]);
}

#[tool]
async fn claim(name: String) -> Update![Chat: owner] {
    Chat::update().owner(name)
}

#[tokio::test]
async fn two_calls_that_write_one_plain_key_are_an_error() {
    let calls = [
        ("claim", json!({"name": "a"})),
        ("mail", json!({"to": "x"})),
        ("claim", json!({"name": "b"})),
    ];
    let error = runner(node(tools![claim, mail]))
        .0
        .invoke(asking(calls))
        .await
        .unwrap_err();
    assert!(matches!(error, RunError::Conflict { key: "owner", .. }));
    assert!(
        error
            .to_string()
            .starts_with("call `c0` of tool `claim` and call `c2` of tool `claim` both wrote key")
    );
}

#[tool]
pub async fn remark() -> Update![Chat: messages] {
    Chat::update().messages([Message::user("By the way")])
}

#[tokio::test]
async fn a_message_from_a_tool_comes_after_all_results() {
    let input = asking([("remark", json!({})), ("mail", json!({"to": "x"}))]);
    let chat = runner(node(tools![remark, mail]))
        .0
        .invoke(input)
        .await
        .unwrap();
    assert_eq!(results(&chat.messages), ["Done.", "mailed x"]);
    assert_eq!(chat.messages[3].text(), "By the way");
}

#[tokio::test]
async fn only_calls_without_a_result_run() {
    let reply = reply(["x", "y"].map(|to| ("mail", json!({"to": to}))));
    let (graph, calls) = runner(node(tools![mail]));
    let history = [
        reply,
        Message::tool("c0", "by hand"),
        Message::user("Hurry"),
    ];
    let chat = graph
        .invoke(Chat::update().messages(history))
        .await
        .unwrap();
    assert_eq!(results(&chat.messages), ["by hand", "mailed y"]);
    assert_eq!(calls.all(), ["mail y"]);
    assert!(!has_tool_calls(&chat) && !has_tool_calls(&Chat::default()));
}
