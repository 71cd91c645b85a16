//! Answers, edits, breakpoints and forks.

use crate::graphs::{done, go_on, job, memory, start, with};
use crate::site::{Database, column};
use serde_json::json;

on_every_backend!(
    a_question_is_answered_bare_or_by_id,
    a_run_from_a_checkpoint_forks
);

const WAIT: &str = "/threads/t/runs/wait";

async fn a_question_is_answered_bare_or_by_id(database: Database) {
    let (site, _) = start(&database).await;
    site.post(WAIT, job("ask ask")).await;
    assert_eq!(site.get("/threads/t").await["status"], "interrupted");
    let wrong = site
        .post(WAIT, go_on(json!({"command": {"resume": 7}})))
        .await;
    assert!(
        wrong["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("still open"),
        "{wrong}"
    );

    let second = site
        .post(WAIT, go_on(json!({"command": {"resume": "one"}})))
        .await;
    let by_id = go_on(
        json!({"command": {"resume": { second["__interrupt__"][0]["id"].as_str().unwrap(): "two" }}}),
    );
    assert_eq!(site.post(WAIT, by_id.clone()).await, done("one two"));
    site.refuses(&format!("POST {WAIT}"), by_id, 409, "already answered")
        .await;
    let bare = go_on(json!({"command": {"resume": "three"}}));
    site.refuses(&format!("POST {WAIT}"), bare, 409, "no open question")
        .await;
    assert_eq!(site.post(WAIT, go_on(json!({}))).await, done("one two"));
}

async fn a_run_from_a_checkpoint_forks(database: Database) {
    let (site, bench) = start(&database).await;
    site.post(WAIT, job("a b c")).await;
    let history = site.post("/threads/t/history", json!({})).await;
    let after_a = &history[2]["checkpoint"];
    assert_eq!(
        site.post(WAIT, go_on(json!({"checkpoint": after_a}))).await,
        done("a b c")
    );
    assert_eq!(bench.begun(), ["a", "b", "c", "b", "c"]);

    let edited = site
        .post(
            "/threads/t/state",
            json!({"values": {"todo": ["x"]}, "checkpoint": after_a}),
        )
        .await;
    assert_eq!(
        site.post(
            WAIT,
            go_on(json!({"checkpoint_id": edited["checkpoint"]["checkpoint_id"]}))
        )
        .await,
        done("a x")
    );
    let older = site
        .post(
            "/threads/t/history",
            json!({"before": history[1]["checkpoint"], "select": ["values"]}),
        )
        .await;
    assert_eq!(
        column(&column(&older, "values"), "done"),
        json!([["a"], []])
    );
    assert_eq!(
        site.post(WAIT, go_on(json!({"checkpoint_id": "99"}))).await["__error__"]["error"],
        "NotFoundError"
    );
}

#[tokio::test]
async fn an_edit_goes_with_its_answer_or_not_at_all() {
    let (site, _) = start(&memory()).await;
    site.post(WAIT, job("ask")).await;
    let stray = json!({"command": {"update": {"done": ["lost"]}, "resume": {"0".repeat(32): "x"}}});
    site.refuses(
        &format!("POST {WAIT}"),
        go_on(stray),
        409,
        "no open question",
    )
    .await;
    let both = json!({"input": {}, "command": {"update": {"done": ["edit"]}, "resume": "answer"}});
    assert_eq!(site.post(WAIT, go_on(both)).await, done("edit answer"));
}

#[tokio::test]
async fn new_input_or_a_jump_to_the_end_gives_up_a_question() {
    let (site, _) = start(&memory()).await;
    site.post(WAIT, job("ask")).await;
    assert_eq!(site.post(WAIT, job("instead")).await, done("instead"));
    site.post(WAIT, job("ask")).await;
    assert_eq!(
        site.post(WAIT, go_on(json!({"command": {"goto": "__end__"}})))
            .await,
        done("instead")
    );
    assert_eq!(site.get("/threads/t").await["status"], "idle");
}

#[tokio::test]
async fn breakpoints_hold_for_one_run() {
    let (site, _) = start(&memory()).await;
    site.post(WAIT, with(job("a b c"), json!({"interrupt_before": "*"})))
        .await;
    assert_eq!(site.get("/threads/t/state").await["next"], json!(["work"]));
    assert_eq!(
        site.post(WAIT, go_on(json!({"interrupt_after": ["work"]})))
            .await["done"],
        json!(["a"])
    );
    assert_eq!(site.post(WAIT, go_on(json!({}))).await, done("a b c"));
}

#[tokio::test]
async fn what_validate_says_reaches_the_caller() {
    let (site, _) = start(&memory()).await;
    let refused = site
        .post(WAIT, with(job(""), json!({"input": {"todo": [""]}})))
        .await;
    assert!(
        refused["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("cannot be empty"),
        "{refused}"
    );
    site.refuses(
        "POST /threads/t/state",
        json!({"values": {"todo": [""]}}),
        422,
        "cannot be empty",
    )
    .await;
    site.refuses(
        "POST /threads/t/state",
        json!({"values": {}, "as_node": "wrok"}),
        422,
        "wrok",
    )
    .await;
}

#[tokio::test]
async fn a_checkpoint_in_another_form_is_refused_and_not_passed_over() {
    let (site, _) = start(&memory()).await;
    site.post(WAIT, job("a b")).await;
    for (options, named) in [
        (json!({"checkpoint": {"id": "2"}}), "`id`"),
        (
            json!({"checkpoint": {"configurable": {"checkpoint_id": "2"}}}),
            "`configurable`",
        ),
        (
            json!({"config": {"configurable": {"checkpoint_id": 2}}}),
            "checkpoint_id",
        ),
        (
            json!({"config": {"configurable": {"checkpoint_ns": "inner"}}}),
            "checkpoint_ns",
        ),
        (
            json!({"checkpoint": {"checkpoint_id": "1"}, "checkpoint_id": "2"}),
            "two different",
        ),
    ] {
        site.refuses(&format!("POST {WAIT}"), go_on(options), 422, named)
            .await;
    }
    let padded = json!({"checkpoint": {"checkpoint_id": "0000000002"}, "checkpoint_id": "2"});
    assert_eq!(site.post(WAIT, go_on(padded)).await, done("a b"));
}

#[tokio::test]
async fn a_commands_edit_that_the_state_refuses_is_told_why() {
    let (site, _) = start(&memory()).await;
    site.post(WAIT, job("a ask")).await;
    let refused = site
        .post(WAIT, go_on(json!({"command": {"update": {"todo": [""]}}})))
        .await;
    assert!(
        refused["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("a word cannot be empty"),
        "{refused}"
    );
}
