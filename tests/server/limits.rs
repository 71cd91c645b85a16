//! Requests past the limits are refused before they cost anything.

use crate::graphs::{done, job, memory, start, start_with};
use crate::site::answer;
use graph_runtime::server::Limits;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};

#[tokio::test]
async fn a_large_body_is_refused_whether_or_not_it_is_announced() {
    let (site, _) = start_with(&memory(), |server| {
        server.with_limits(Limits::default().body_bytes(1000))
    })
    .await;
    let chunks = format!(
        "transfer-encoding: chunked\r\n\r\n{}",
        format!("258\r\n{}\r\n", " ".repeat(600)).repeat(2)
    );
    // Neither body is ever finished.
    for rest in ["content-length: 1000000000\r\n\r\n", &chunks] {
        let mut socket = tokio::net::TcpStream::connect(site.address).await.unwrap();
        socket
            .write_all(format!("POST /threads HTTP/1.1\r\nhost: localhost\r\n{rest}").as_bytes())
            .await
            .unwrap();
        let mut status = [0; 12];
        socket.read_exact(&mut status).await.unwrap();
        assert_eq!(&status, b"HTTP/1.1 413");
    }
}

#[tokio::test]
async fn a_body_must_be_a_json_object_of_modest_depth() {
    let (site, _) = start(&memory()).await;
    let nested = |depth: usize| {
        format!(
            r#"{{"metadata":{{"x":{}{}}}}}"#,
            "[".repeat(depth - 2),
            "]".repeat(depth - 2)
        )
    };
    let brackets = json!({"metadata": {"x": format!("\"\\{}", "[".repeat(500))}}).to_string();
    let cases = [
        (nested(100), 200),
        (brackets, 200),
        (String::new(), 200),
        (nested(101), 422),
        (nested(1_000_000), 422),
        ("{".into(), 400),
        ("[]".into(), 400),
    ];
    for (body, expected) in cases {
        let (status, json) = answer(
            site.request(Method::POST, "/threads")
                .body(body)
                .send()
                .await
                .unwrap(),
        )
        .await;
        assert_eq!(status, expected, "{json}");
    }
}

#[tokio::test]
async fn runs_are_limited_for_each_user_and_in_all() {
    let (site, bench) = start_with(&memory(), |server| {
        let server = server.with_limits(Limits::default().runs(3).runs_per_user(2));
        server.auth(async |request| Ok(Some(request.headers["x-user"].to_str()?.into())))
    })
    .await;
    let (first, second) = (site.user("a"), site.user("b"));
    first.post("/threads/t/runs", job("gate")).await;
    let queued = first.post("/threads/t/runs", job("x")).await;
    first
        .refuses("POST /runs/wait", job("y"), 429, "your limit of 2")
        .await;
    second.post("/threads/t/runs", job("gate")).await;
    let refused = second.send("POST /runs/wait", job("y")).await;
    assert_eq!(
        (refused.status().as_u16(), &refused.headers()["retry-after"]),
        (429, &1.into())
    );

    first
        .post(
            &format!(
                "/threads/t/runs/{}/cancel",
                queued["run_id"].as_str().unwrap()
            ),
            Value::Null,
        )
        .await;
    for _ in 0..10 {
        assert_eq!(second.post("/runs/wait", job("y")).await, done("y"));
    }
    bench.open("gate");
}
