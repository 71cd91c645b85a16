//! With an auth hook, users are kept apart.

use crate::graphs::{Bench, Worker, background, done, go_on, job, memory, start_with, with};
use crate::site::{Database, Site, column};
use graph_runtime::server::Refusal;
use graph_runtime::{InMemory, Store};
use serde_json::{Value, json};

on_every_backend!(nothing_of_one_users_thread_is_open_to_another);

pub async fn with_users(database: &Database) -> (Site, Bench) {
    start_with(database, |server| {
        server.auth(async |request| {
            match request
                .headers
                .get("x-user")
                .map(|user| user.to_str())
                .transpose()?
            {
                Some("banned") => Err(Refusal::forbidden("this account is closed").into()),
                Some("broken") => Err("the directory at 10.0.0.7 is down".into()),
                user => Ok(user.map(String::from)),
            }
        })
    })
    .await
}

async fn nothing_of_one_users_thread_is_open_to_another(database: Database) {
    let (site, bench) = with_users(&database).await;
    let (owner, other) = (site.user("a"), site.user("b"));
    let run = background(&owner, job("ask")).await;
    owner.get(&format!("{run}/join")).await;
    assert_eq!(bench.callers()[0].identity(), Some("a"));

    let resume = go_on(json!({"command": {"resume": "stolen"}}));
    let run = run.strip_prefix("/threads/t").unwrap();
    let calls = [
        ("GET", "", Value::Null),
        ("PATCH", "", json!({"metadata": {"x": 1}})),
        ("DELETE", "", Value::Null),
        ("GET", "/state", Value::Null),
        ("GET", "/state/1", Value::Null),
        ("POST", "/state", json!({"values": {"done": ["x"]}})),
        (
            "POST",
            "/state/checkpoint",
            json!({"checkpoint": {"checkpoint_id": "1"}}),
        ),
        ("POST", "/history", json!({})),
        ("GET", "/runs", Value::Null),
        ("POST", "/runs", resume.clone()),
        ("POST", "/runs/wait", resume.clone()),
        ("POST", "/runs/stream", resume),
        ("GET", run, Value::Null),
        ("DELETE", run, Value::Null),
        ("GET", &format!("{run}/join"), Value::Null),
        ("GET", &format!("{run}/stream"), Value::Null),
        ("POST", &format!("{run}/cancel"), Value::Null),
    ];
    for (method, rest, body) in &calls {
        for thread in ["t", "a%2Ft", "..%2Fa%2Ft"] {
            other
                .refuses(
                    &format!("{method} /threads/{thread}{rest}"),
                    body.clone(),
                    404,
                    "",
                )
                .await;
        }
        site.refuses(
            &format!("{method} /threads/t{rest}"),
            body.clone(),
            401,
            "credentials",
        )
        .await;
    }
    for search in [
        json!({}),
        json!({"metadata": {"owner": "a"}}),
        json!({"ids": ["t", "a/t"]}),
        json!({"status": "interrupted"}),
    ] {
        assert_eq!(
            other.post("/threads/search", search.clone()).await,
            json!([])
        );
        assert_eq!(other.post("/threads/count", search).await, 0);
    }

    assert_eq!(
        other.post("/threads/t/runs/wait", job("mine")).await,
        done("mine")
    );
    other
        .refuses(
            "PATCH /threads/t",
            json!({"metadata": {"owner": "a"}}),
            422,
            "owner",
        )
        .await;
    other
        .refuses(
            "POST /threads",
            json!({"metadata": {"owner": "a"}}),
            422,
            "owner",
        )
        .await;
    assert_eq!(
        column(&owner.post("/threads/search", json!({})).await, "status"),
        json!(["interrupted"])
    );
}

#[tokio::test]
async fn a_name_with_a_slash_is_not_another_users_prefix() {
    let (site, _) = with_users(&memory()).await;
    site.user("a/b")
        .post("/threads/t/runs/wait", job("secret"))
        .await;
    site.user("a")
        .refuses("GET /threads/b%2Ft", Value::Null, 404, "")
        .await;
    site.user("a%2Fb")
        .refuses("GET /threads/t", Value::Null, 404, "")
        .await;
}

#[tokio::test]
async fn the_config_cannot_pose_as_a_user() {
    let (site, bench) = with_users(&memory()).await;
    site.user("b")
        .post(
            "/runs/wait",
            with(
                job("a"),
                json!({"context": {"identity": "a", "owner": "a"}}),
            ),
        )
        .await;
    assert_eq!(bench.callers()[0].identity(), Some("b"));
}

#[tokio::test]
async fn only_a_refusal_of_the_hook_is_passed_on() {
    let (site, _) = with_users(&memory()).await;
    site.user("banned")
        .refuses("POST /assistants/search", json!({}), 403, "closed")
        .await;
    let (status, error) = site
        .user("broken")
        .call("POST /assistants/search", json!({}))
        .await;
    assert!(
        status == 500 && !error.to_string().contains("10.0.0.7"),
        "{error}"
    );
    assert_eq!(site.user("").call("GET /info", Value::Null).await.0, 500);
    assert_eq!(site.get("/ok").await, json!({"ok": true}));
}

#[tokio::test]
async fn a_store_that_the_factory_gives_its_graph_is_parted_by_user_too() {
    let own = InMemory::new();
    let store = own.clone();
    let server = memory()
        .server()
        .await
        .auth(async |_| Ok(Some("ada".into())));
    let site = Site::start(server.graph("job", async move |_| {
        Ok(Worker::new(Bench::default()).with_store(store))
    }))
    .await;
    site.post("/runs/wait", job("remember")).await;
    assert!(
        Store::new(own)
            .get::<Value>(["users", "ada", "facts"], "last")
            .await
            .unwrap()
            .is_some()
    );
}
