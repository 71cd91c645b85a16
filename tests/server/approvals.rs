//! An answer holds for the question that was open when it was accepted, and for no later one.

use crate::graphs::{background, done, go_on, job, start, with};
use crate::site::Database;
use futures::future::join_all;
use serde_json::json;

on_every_backend!(
    of_answers_that_come_at_once_one_is_taken,
    an_answer_cannot_wait_for_a_question_to_be_asked,
    a_breakpoint_is_passed_once_by_those_who_saw_it,
    a_second_click_while_the_step_runs_does_not_replay_it,
    an_answer_that_was_cancelled_can_be_sent_again,
);
on_disk!(one_answer_is_taken_across_servers);

const WAIT: &str = "POST /threads/t/runs/wait";
const BACKGROUND: &str = "POST /threads/t/runs";

/// The factory holds up the run that is taken, so the question stays open for all the others.
fn held_answer() -> serde_json::Value {
    go_on(json!({"command": {"resume": "yes"}, "context": {"factory": "gate"}}))
}

async fn of_answers_that_come_at_once_one_is_taken(database: Database) {
    let (site, bench) = start(&database).await;
    site.ok(WAIT, job("ask ask")).await;
    let mut replies = join_all((0..8).map(|_| site.call(BACKGROUND, held_answer()))).await;
    replies.sort_by_key(|(status, _)| *status);
    assert_eq!(
        Vec::from_iter(replies.iter().map(|(status, _)| *status)),
        [200, 409, 409, 409, 409, 409, 409, 409]
    );
    bench.open("gate");
    let paused = site
        .get(&format!(
            "/threads/t/runs/{}/join",
            replies[0].1["run_id"].as_str().unwrap()
        ))
        .await;
    assert_eq!(
        (&paused["done"], &paused["__interrupt__"][0]["value"]),
        (&json!(["yes"]), &json!("Which word?"))
    );
    assert_eq!(
        site.get("/threads/t/runs").await.as_array().unwrap().len(),
        2
    );
}

async fn one_answer_is_taken_across_servers(database: Database) {
    let ((one, _), (other, _)) = (start(&database).await, start(&database).await);
    one.ok(WAIT, job("ask ask")).await;
    let (first, second) = tokio::join!(
        one.call(BACKGROUND, held_answer()),
        other.call(BACKGROUND, held_answer())
    );
    assert_eq!((first.0.min(second.0), first.0.max(second.0)), (200, 409));
}

async fn an_answer_cannot_wait_for_a_question_to_be_asked(database: Database) {
    let (site, bench) = start(&database).await;
    let yes = go_on(json!({"command": {"resume": "yes"}}));
    site.refuses(WAIT, yes.clone(), 404, "does not exist").await;
    background(&site, job("gate ask")).await;
    bench.reached("gate", 1).await;
    site.refuses(BACKGROUND, yes, 409, "no open question").await;
}

async fn a_breakpoint_is_passed_once_by_those_who_saw_it(database: Database) {
    let (site, bench) = start(&database).await;
    let stepping = json!({"interrupt_before": "*"});
    let paused = site.ok(WAIT, with(job("gate pay"), stepping.clone())).await;
    assert_eq!(paused, done(""));
    let here = json!({"checkpoint": site.get("/threads/t/state").await["checkpoint"], "context": {"factory": "gate0"}});
    let step = go_on(with(here, stepping.clone()));
    background(&site, step.clone()).await;
    site.refuses(BACKGROUND, step, 409, "already answered")
        .await;
    bench.open("gate0");

    bench.reached("gate", 1).await;
    let early = background(&site, go_on(stepping)).await;
    bench.open("gate");
    assert_eq!(site.get(&format!("{early}/join")).await, done("gate"));
    assert_eq!(site.ok(WAIT, go_on(json!({}))).await, done("gate pay"));
}

async fn an_answer_that_was_cancelled_can_be_sent_again(database: Database) {
    let (site, bench) = start(&database).await;
    site.ok(WAIT, job("ask")).await;
    let run = background(&site, held_answer()).await;
    bench.reached("gate", 1).await;
    site.post(&format!("{run}/cancel"), json!(null)).await;
    bench.open("gate");
    assert_eq!(site.ok(WAIT, held_answer()).await, done("yes"));
}

async fn a_second_click_while_the_step_runs_does_not_replay_it(database: Database) {
    let (site, bench) = start(&database).await;
    site.ok(WAIT, with(job("gate"), json!({"interrupt_before": "*"})))
        .await;
    let click = go_on(json!({"checkpoint": site.get("/threads/t/state").await["checkpoint"]}));
    background(&site, click.clone()).await;
    bench.reached("gate", 1).await;
    let second = background(&site, click).await;
    bench.open("gate");
    assert_eq!(site.get(&format!("{second}/join")).await, done("gate"));
    assert_eq!(bench.begun(), ["gate"]);
}
