//! Runs that are waited for, streamed, or left in the background.

use crate::graphs::{background, done, go_on, job, memory, start, with};
use crate::site::{Database, column, names};
use serde_json::{Value, json};

on_every_backend!(
    a_thread_keeps_its_state_and_lists_its_runs,
    a_background_run_is_joined_before_and_after_its_end,
    a_run_without_a_thread_leaves_none
);

async fn a_thread_keeps_its_state_and_lists_its_runs(database: Database) {
    let (site, _) = start(&database).await;
    assert_eq!(
        site.post(
            "/threads/t/runs/wait",
            with(job("a b"), json!({"metadata": {"n": 1}}))
        )
        .await,
        done("a b")
    );
    let events = site
        .stream(
            "POST /threads/t/runs/stream",
            with(
                job("c"),
                json!({"stream_mode": ["values", "updates", "custom"]}),
            ),
        )
        .await;
    let (run, events) = (events.run.clone(), events.rest().await);
    assert_eq!(
        names(&events),
        ["metadata", "values", "custom", "updates", "values", "end"]
    );
    assert_eq!(events[4].data, json!({"todo": [], "done": ["a", "b", "c"]}));

    let runs = site.get("/threads/t/runs").await;
    assert_eq!(column(&runs, "status"), json!(["success", "success"]));
    assert_eq!(column(&runs, "metadata"), json!([{}, {"n": 1}]));
    let state = site.get("/threads/t/state").await;
    assert_eq!(state["metadata"]["run_id"], runs[0]["run_id"]);
    assert!(state["metadata"]["duration_ms"].is_number());
    site.ok(&format!("DELETE {run}"), Value::Null).await;
    site.refuses(&format!("GET {run}"), Value::Null, 404, "no such run")
        .await;
}

async fn a_background_run_is_joined_before_and_after_its_end(database: Database) {
    let (site, bench) = start(&database).await;
    let run = background(&site, job("a gate b")).await;
    bench.reached("gate", 1).await;
    assert_eq!(site.get(&run).await["status"], "running");
    site.refuses(
        &format!("DELETE {run}"),
        Value::Null,
        409,
        "cancel it first",
    )
    .await;
    let joined = site.send(&format!("GET {run}/join"), Value::Null).await;
    let events = site
        .stream(
            &format!("GET {run}/stream?stream_mode=updates"),
            Value::Null,
        )
        .await;
    bench.open("gate");
    assert_eq!(joined.json::<Value>().await.unwrap(), done("a gate b"));
    assert_eq!(
        names(&events.rest().await),
        ["metadata", "updates", "updates", "end"]
    );

    site.post("/threads/t/runs/wait", job("later")).await;
    assert_eq!(site.get(&format!("{run}/join")).await, done("a gate b"));
    let late = site
        .stream(&format!("GET {run}/stream"), Value::Null)
        .await
        .rest()
        .await;
    assert_eq!(names(&late), ["metadata", "values", "end"]);
    assert_eq!(late[1].data["done"], done("a gate b")["done"]);
}

async fn a_run_without_a_thread_leaves_none(database: Database) {
    let (site, _) = start(&database).await;
    assert_eq!(site.post("/runs/wait", job("a")).await, done("a"));
    assert_eq!(
        site.post("/runs/wait", job("ask")).await["__interrupt__"][0]["value"],
        "Which word?"
    );
    site.stream("POST /runs/stream", job("b"))
        .await
        .rest()
        .await;
    site.post(
        "/runs/wait",
        with(job("kept"), json!({"on_completion": "keep"})),
    )
    .await;
    while site.post("/threads/count", json!({})).await != 1 {
        tokio::task::yield_now().await;
    }
    assert_eq!(
        site.post("/threads/search", json!({})).await[0]["values"]["done"],
        json!(["kept"])
    );
}

#[tokio::test]
async fn a_bad_request_is_refused_by_name_before_anything_is_stored() {
    let (site, bench) = start(&memory()).await;
    let cases = [
        (json!({"input": {"tood": []}}), 422, "tood"),
        (json!({"input": {"todo": [1]}}), 422, "todo"),
        (json!({"input": {"done": ["x"]}}), 422, "done"),
        (json!({"assistant_id": "nobody"}), 404, "`job`"),
        (json!({"webhook": "/hook"}), 422, "webhook"),
        (json!({"after_seconds": 5}), 422, "after_seconds"),
        (json!({"multitask_strategy": "rollback"}), 422, "rollback"),
        (json!({"stream_mode": "events"}), 422, "events"),
        (json!({"interrupt_before": ["wrok"]}), 422, "wrok"),
        (
            json!({"config": {"max_concurrency": 2}}),
            422,
            "max_concurrency",
        ),
        (
            json!({"checkpoint": {"checkpoint_ns": "sub:1"}}),
            422,
            "checkpoint_ns",
        ),
        (json!({"command": {"resume": 1}}), 422, "not both"),
        (
            json!({"input": null, "command": {"goto": "work"}}),
            422,
            "goto",
        ),
        (json!({"on_completion": "delete"}), 422, "on_completion"),
        (json!({"brand_new": true}), 422, "brand_new"),
        (
            json!({"if_not_exists": "reject"}),
            404,
            "`t` does not exist",
        ),
    ];
    for (options, status, phrase) in cases {
        for manner in ["", "/wait", "/stream"] {
            site.refuses(
                &format!("POST /threads/t/runs{manner}"),
                with(job("a"), options.clone()),
                status,
                phrase,
            )
            .await;
        }
    }
    site.refuses(
        "POST /threads/t/runs/stream?namespace=sub",
        job("a"),
        422,
        "namespace",
    )
    .await;
    assert_eq!(site.post("/threads/count", json!({})).await, 0);
    assert!(bench.callers().is_empty());
}

#[tokio::test]
async fn the_factory_sees_the_config_and_no_listing_does() {
    let (site, bench) = start(&memory()).await;
    let options = json!({"config": {"configurable": {"key": "sk-1", "tone": "dry"}}, "context": {"tone": "warm"}});
    site.post("/threads/t/runs/wait", with(job("a"), options))
        .await;
    let caller = &bench.callers()[0];
    assert_eq!(
        json!(caller.config()),
        json!({"key": "sk-1", "tone": "warm"})
    );
    let shown = [
        format!("{caller:?}"),
        site.get("/threads/t/runs").await.to_string(),
        site.get("/threads/t").await.to_string(),
    ];
    assert!(shown.iter().all(|text| !text.contains("sk-1")), "{shown:?}");

    let refused = site
        .post(
            "/threads/t/runs/wait",
            with(job("b"), json!({"context": {"factory": 7}})),
        )
        .await;
    assert!(
        refused["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("factory"),
        "{refused}"
    );
}

#[tokio::test]
async fn a_request_can_lower_the_step_limit_and_not_raise_it() {
    let (site, _) = start(&memory()).await;
    let limit = |steps: u64| json!({"config": {"recursion_limit": steps}});
    let stopped = site
        .post("/threads/t/runs/wait", with(job("a b c"), limit(2)))
        .await;
    assert_eq!(stopped["__error__"]["error"], "GraphRecursionError");
    assert_eq!(
        site.post("/threads/t/runs/wait", go_on(limit(2))).await,
        done("a b c")
    );
    let long = site
        .post("/runs/wait", with(job(&"a ".repeat(501)), limit(10_000)))
        .await;
    assert!(
        long["__error__"]["message"]
            .as_str()
            .unwrap()
            .contains("500 steps"),
        "{long}"
    );
}
