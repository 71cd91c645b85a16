use std::time::{Duration, Instant};

use graph_runtime::model::*;
use serde_json::json;

use super::mock::{Answer, Fault, KEY, Mock, PROTOCOLS, Step};
use crate::watch;

fn error(status: u16, code: &str, message: &str) -> Step {
    Step::json(status, json!({"error": {"type": code, "message": message}}))
}

async fn failure(name: &str, step: Step) -> ModelError {
    Mock::start([step])
        .await
        .model(name)
        .with_retries(0)
        .invoke("Go")
        .await
        .unwrap_err()
}

#[tokio::test]
async fn errors_are_typed() {
    let invalid = |message| error(400, "invalid_request_error", message);
    let cases = [
        (
            error(401, "authentication_error", "invalid x-api-key"),
            "BadKey",
        ),
        (
            Step::json(
                400,
                json!([{"error": {"code": 400, "message": "API key not valid."}}]),
            ),
            "BadKey",
        ),
        (error(429, "rate_limit_error", "Slow down"), "RateLimited"),
        (
            error(429, "insufficient_quota", "Check your plan"),
            "Rejected",
        ),
        (
            invalid("prompt is too long: 9 tokens > 8 maximum"),
            "ContextTooLong",
        ),
        (
            Step::json(
                400,
                json!({"error": {"code": "context_length_exceeded", "message": "No"}}),
            ),
            "ContextTooLong",
        ),
        (error(400, "content_policy_violation", "No"), "Refused"),
        (error(529, "overloaded_error", "Overloaded"), "Unavailable"),
        (Step::json(502, "<html>Bad gateway</html>"), "Unavailable"),
        (
            error(500, "api_error", "No").with_header("x-should-retry", "false"),
            "Rejected",
        ),
        (
            invalid("Not yet").with_header("x-should-retry", "true"),
            "Unavailable",
        ),
        (Step::json(404, ""), "Rejected"),
        (
            Step::json(200, json!({"error": {"code": 429, "message": "Upstream"}})),
            "RateLimited",
        ),
        (Step::json(200, "<html>Log in</html>"), "Malformed"),
        (Step::json(200, "{}"), "Malformed"),
        (
            Step::json(200, format!("{{\"error\":{}", "[".repeat(100_000))),
            "Malformed",
        ),
    ];
    for name in PROTOCOLS {
        for (step, variant) in cases.clone() {
            let error = format!("{:?}", failure(name, step).await);
            assert!(
                error.starts_with(variant),
                "{name}: {error} is not {variant}"
            );
        }
    }
}

#[tokio::test]
async fn a_refusal_is_an_error_with_its_reason() {
    let refusals = [
        json!({"output": [{"type": "message", "content": [{"type": "refusal", "refusal": "No."}]}]}),
        json!({"choices": [{"message": {"content": null, "refusal": "No."}, "finish_reason": "stop"}]}),
        json!({"content": [], "stop_reason": "refusal", "stop_details": {"explanation": "No."}}),
    ];
    for (name, refusal) in PROTOCOLS.into_iter().zip(refusals) {
        assert_eq!(
            failure(name, Step::json(200, refusal)).await.to_string(),
            "the model refused to answer: No."
        );
    }
}

#[tokio::test]
async fn a_rate_limit_is_retried_after_its_delay() {
    let limited = error(429, "rate_limit_error", "Slow down").with_header("retry-after", "0.3");
    let mock = Mock::start([limited, Answer::text("ok").into()]).await;
    let start = Instant::now();
    assert_eq!(
        mock.model(PROTOCOLS[0]).invoke("Go").await.unwrap().text(),
        "ok"
    );
    assert!(start.elapsed() >= Duration::from_millis(300));
}

#[tokio::test]
async fn every_spelling_of_a_delay_is_read() {
    let limited =
        |delay| error(429, "rate_limit_error", "Slow down").with_header("retry-after", delay);
    let delay = async |step| failure(PROTOCOLS[2], step).await.retry_after();
    assert_eq!(
        delay(limited("9").with_header("retry-after-ms", "250")).await,
        Some(Duration::from_millis(250))
    );
    assert!(
        delay(limited("Fri, 01 Jan 2100 00:00:00 GMT")).await > Some(Duration::from_secs(3600))
    );
    assert_eq!(delay(limited("1e99")).await, Some(Duration::MAX));
    for useless in ["-1", "NaN", "soon", "Sat, 01 Jan 2000 00:00:00 GMT"] {
        assert_eq!(delay(limited(useless)).await, None);
    }
}

#[tokio::test]
async fn a_stream_that_breaks_after_two_tokens_is_retracted_and_retried() {
    for name in PROTOCOLS {
        for fault in [Fault::Ends, Fault::Resets, Fault::ReportsOverload] {
            let mock =
                Mock::start([Step::Broken(fault), Answer::text("one two three").into()]).await;
            let watched = watch(mock.model(name).stream("Count")).await;
            assert_eq!(
                (watched.retracted, &*watched.joined(&TokenKind::Text)),
                (2, "one two three"),
                "{name} {fault:?}"
            );
        }
    }
}

#[tokio::test]
async fn a_broken_stream_is_never_taken_for_a_reply() {
    for name in PROTOCOLS {
        let mock = Mock::start([Step::Broken(Fault::Ends), Step::Broken(Fault::Hangs)]).await;
        let model = mock.model(name).with_retries(0);
        assert!(matches!(
            watch(model.stream("Count")).await.reply,
            Err(ModelError::CutOff)
        ));
        let impatient = model.with_timeout(Duration::from_millis(100));
        assert!(matches!(
            watch(impatient.stream("Count")).await.reply,
            Err(ModelError::Timeout(_))
        ));
    }
}

#[tokio::test]
async fn a_reply_past_the_cap_is_refused() {
    let mock = Mock::start(vec![Answer::text("x".repeat(3000)); 2]).await;
    let model = mock
        .endpoint(PROTOCOLS[1])
        .with_max_reply_bytes(2000)
        .model()
        .unwrap();
    assert!(matches!(
        model.invoke("Go").await,
        Err(ModelError::TooLarge { limit: 2000, .. })
    ));
    assert!(matches!(
        watch(model.stream("Go")).await.reply,
        Err(ModelError::TooLarge { limit: 2000, .. })
    ));
}

#[tokio::test]
async fn a_runaway_number_of_calls_is_refused() {
    let chunk = |index| json!({"choices": [{"delta": {"tool_calls": [{"index": index, "function": {"name": "f"}}]}}]});
    let error = failure(PROTOCOLS[1], Step::events((0..5000).map(chunk))).await;
    assert_eq!(
        error.to_string(),
        "cannot read the provider's reply: it has more than 4096 blocks"
    );
}

#[tokio::test]
async fn a_redirect_is_not_followed() {
    let elsewhere = Mock::start([Answer::text("ok")]).await;
    let redirect =
        Step::json(307, "").with_header("location", &format!("{}/responses", elsewhere.url));
    assert!(
        failure(PROTOCOLS[0], redirect)
            .await
            .to_string()
            .contains("redirects are not followed")
    );
    assert!(elsewhere.seen().is_empty());
}

#[tokio::test]
async fn secrets_stay_out_of_errors_and_debug_output() {
    let mock = Mock::start([Answer::text("unused")]).await;
    let wrong = mock.endpoint(PROTOCOLS[2]).with_key("sk-wrong-0123456789");
    let model = wrong.model().unwrap();
    let error = model.invoke("Go").await.unwrap_err();
    assert!(matches!(&error, ModelError::BadKey(message) if message.contains("[secret]")));
    assert_eq!(mock.seen().len(), 1);

    // The port is held, but nothing listens on it.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let address = socket.local_addr().unwrap();
    let closed = mock
        .endpoint(PROTOCOLS[0])
        .with_base_url(format!("http://me:{KEY}@{address}/v1?key={KEY}"));
    let unreachable = closed
        .model()
        .unwrap()
        .with_retries(0)
        .invoke("Go")
        .await
        .unwrap_err();
    assert!(
        matches!(&unreachable, ModelError::Connection(message) if message.contains(&address.to_string()))
    );

    let unsendable = wrong
        .clone()
        .with_key("sk-0123456789\nx")
        .model()
        .unwrap_err();
    assert!(
        !format!("{wrong:?} {model:?} {error:?} {closed:?} {unreachable:?} {unsendable:?}")
            .contains("0123456789")
    );
}
