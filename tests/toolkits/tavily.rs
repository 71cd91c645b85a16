use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing};
use graph_runtime::agent::{Tavily, TavilyError};
use serde_json::{Value, json};

use crate::{assert_says, use_tool};

const KEY: &str = "tvly-test-0123456789";

fn refusal(status: u16, message: &str) -> Response {
    (
        StatusCode::from_u16(status).unwrap(),
        Json(json!({"detail": {"error": message}})),
    )
        .into_response()
}

/// Takes only what Tavily's SDK can send. The query picks the reply.
async fn answer(headers: HeaderMap, body: Value, attempt: usize) -> Response {
    let sent_key = headers["authorization"].to_str().unwrap();
    if sent_key != format!("Bearer {KEY}") {
        return refusal(401, &format!("Unauthorized: {sent_key}"));
    }
    let is_valid = |(name, value): (&String, &Value)| match name.as_str() {
        "query" => value.is_string(),
        "max_results" => value.as_u64().is_some_and(|count| count <= 20),
        "topic" => ["general", "news", "finance"]
            .iter()
            .any(|topic| value == topic),
        "include_answer" => value.is_boolean(),
        _ => false,
    };
    if !body.as_object().unwrap().iter().all(is_valid) {
        return refusal(400, "Invalid parameter");
    }
    let page = json!({"title": null, "url": "https://example.com", "content": body["query"], "score": 0.5, "raw_content": null});
    match body["query"].as_str().unwrap() {
        "spent" => refusal(432, &format!("{KEY} is over its plan's limit")),
        "busy" if attempt == 1 => ([("retry-after", "0")], refusal(429, "Slow down")).into_response(),
        "moved" => axum::response::Redirect::temporary("/search").into_response(),
        "slow" => std::future::pending().await,
        "garbled" => Json(json!({"results": KEY})).into_response(),
        _ => Json(
            json!({"answer": body.get("include_answer").map(|_| "Yes"), "results": [page], "images": []}),
        )
        .into_response(),
    }
}

async fn mock(key: &str) -> (Tavily, Arc<Mutex<Vec<Value>>>) {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let search = move |headers, Json(body): Json<Value>| {
        let mut record = record.lock().unwrap();
        record.push(body.clone());
        answer(headers, body, record.len())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(
        axum::serve(
            listener,
            Router::new().route("/search", routing::post(search)),
        )
        .into_future(),
    );
    (Tavily::new(key).with_base_url(url), seen)
}

#[tokio::test]
async fn the_model_chooses_the_query_and_nothing_else() {
    let (tavily, seen) = mock(KEY).await;
    let tavily = tavily
        .with_max_results(2)
        .with_option("include_answer", true);
    let result = use_tool(
        &tavily,
        json!({"query": "서울 \"날씨\"", "max_results": 20}),
    )
    .await
    .unwrap();
    assert_eq!(
        *seen.lock().unwrap(),
        [json!({"query": "서울 \"날씨\"", "max_results": 2, "include_answer": true})]
    );
    let page = json!({"title": "", "url": "https://example.com", "content": "서울 \"날씨\"", "score": 0.5});
    assert_eq!(
        serde_json::from_str::<Value>(&result.text()).unwrap(),
        json!({"answer": "Yes", "results": [page]})
    );
}

#[tokio::test]
async fn only_passing_failures_are_retried() {
    let (tavily, seen) = mock(KEY).await;
    assert_eq!(tavily.search("busy").await.unwrap().results.len(), 1);
    assert!(matches!(
        tavily.search("spent").await,
        Err(TavilyError::Refused { status: 432, .. })
    ));
    assert!(matches!(
        tavily.search("moved").await,
        Err(TavilyError::Refused { status: 307, .. })
    ));
    assert!(matches!(
        tavily.search(" ").await,
        Err(TavilyError::Invalid(_))
    ));
    assert_eq!(seen.lock().unwrap().len(), 4);
    assert_says!(
        tavily
            .with_option("topic", "cats")
            .search("x")
            .await
            .unwrap_err(),
        "400): Invalid parameter"
    );
}

#[tokio::test]
async fn time_and_size_are_capped() {
    let tavily = mock(KEY).await.0.with_retries(0);
    let too_large = tavily.clone().with_max_reply_bytes(50).search("x").await;
    assert!(matches!(
        too_large,
        Err(TavilyError::TooLarge { limit: 50, .. })
    ));
    let too_slow = tavily
        .with_timeout(Duration::from_millis(100))
        .search("slow")
        .await;
    assert!(matches!(too_slow, Err(TavilyError::Timeout(_))));
}

#[tokio::test]
async fn the_key_never_shows() {
    for (key, query, reason) in [
        (
            "tvly-wrong-0123456789",
            "x",
            "did not accept the API key: Unauthorized",
        ),
        ("tvly-\n0123456789", "x", "HTTP does not allow"),
        (KEY, "spent", "plan's limit"),
        (KEY, "garbled", "not a list of results"),
        (" ", "x", "set TAVILY_API_KEY"),
    ] {
        let (tavily, _) = mock(key).await;
        let error = tavily.search(query).await.unwrap_err();
        assert_says!(error, reason);
        assert!(!format!("{error} {error:?} {tavily:?}").contains("0123456789"));
    }
}
