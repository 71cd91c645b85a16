//! Retries, timeouts and fallbacks. The clock is paused, so waits are exact and take no time.

use std::time::Duration;

use async_trait::async_trait;
use futures::StreamExt;
use graph_runtime::model::*;
use serde_json::json;
use tokio::time::{Instant, sleep};

use crate::watch;

const SECOND: Duration = Duration::from_secs(1);

fn rate_limit(delay: Duration) -> ScriptedReply {
    fail(ModelError::rate_limited("slow down", Some(delay)))
}

#[tokio::test(start_paused = true)]
async fn the_providers_delay_is_honoured_unless_it_is_too_long() {
    let model = Model::new(Scripted::new([
        rate_limit(7 * SECOND),
        say("ok"),
        rate_limit(3600 * SECOND),
    ]));
    let start = Instant::now();
    assert_eq!(model.invoke("Go").await.unwrap().text(), "ok");
    assert_eq!(
        model.invoke("Go").await.unwrap_err().retry_after(),
        Some(3600 * SECOND)
    );
    assert_eq!(start.elapsed(), 7 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn retries_back_off_and_are_bounded() {
    let script = Scripted::new((0..9).map(|_| fail(ModelError::CutOff)));
    let model = Model::new(script.clone())
        .with_retries(3)
        .with_retry_delay(4 * SECOND);
    let start = Instant::now();
    assert!(matches!(model.invoke("Go").await, Err(ModelError::CutOff)));
    assert_eq!(script.requests().len(), 4);
    assert!((21 * SECOND..=29 * SECOND).contains(&start.elapsed()));
}

#[tokio::test(start_paused = true)]
async fn a_lost_connection_is_first_retried_at_once() {
    let model = Model::new(Scripted::new([
        fail(ModelError::Connection("closed".into())),
        say("ok"),
    ]));
    let start = Instant::now();
    model.invoke("Go").await.unwrap();
    assert_eq!(start.elapsed(), Duration::ZERO);
}

#[tokio::test(start_paused = true)]
async fn a_failed_attempts_tokens_are_retracted() {
    let broken = || say("one two ").and(fail(ModelError::CutOff));
    let model = Model::new(Scripted::new([broken(), broken()])).with_retries(1);
    let watched = watch(
        model
            .with_fallback(Scripted::new([say("one two three")]))
            .stream("Count"),
    )
    .await;
    assert_eq!(
        (watched.retracted, &*watched.joined(&TokenKind::Text)),
        (4, "one two three")
    );

    let watched = watch(
        Model::new(Scripted::new([broken()]))
            .with_retries(0)
            .stream("Count"),
    )
    .await;
    assert!(watched.retracted == 2 && watched.reply.is_err());
}

#[tokio::test]
async fn fallbacks_share_the_tools_but_keep_their_settings() {
    let bad_key = |which: &str| fail(ModelError::BadKey(which.into()));
    let first = Scripted::new([bad_key("first"), bad_key("first")]);
    let second = Scripted::new([say("ok"), bad_key("second")]);
    let model = Model::new(first.clone())
        .with_fallback(Model::new(second.clone()).with_max_tokens(2))
        .with_max_tokens(1)
        .bind_tools(ToolSpecs::new([ToolSpec::new("add", "", json!({}))]));

    assert_eq!(model.invoke("Go").await.unwrap().text(), "ok");
    let (to_first, to_second) = (&first.requests()[0], &second.requests()[0]);
    assert_eq!(
        (to_first.settings.max_tokens, to_second.settings.max_tokens),
        (Some(1), Some(2))
    );
    assert_eq!(to_second.tools.len(), 1);
    assert!(matches!(model.invoke("Go").await, Err(ModelError::BadKey(which)) if which == "first"));
}

/// Sends a token after each of its pauses, in seconds.
struct Halting(Vec<u32>);

#[async_trait]
impl ChatModel for Halting {
    async fn reply(&self, _: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        for &pause in &self.0 {
            if pause > 0 {
                sleep(pause * SECOND).await;
            }
            tokens.send(TokenKind::Text, ".").await;
        }
        Ok(Message::assistant(".".repeat(self.0.len())))
    }
}

fn halting(pauses: &[u32]) -> Model {
    Model::new(Halting(pauses.into()))
        .with_timeout(10 * SECOND)
        .with_retries(0)
}

#[tokio::test(start_paused = true)]
async fn the_timeout_measures_silence() {
    assert!(matches!(
        halting(&[9, 9, 9]).invoke("Go").await,
        Err(ModelError::Timeout(_))
    ));
    assert!(watch(halting(&[9, 9, 9]).stream("Go")).await.reply.is_ok());
    assert!(
        halting(&[9999])
            .with_timeout(Duration::MAX)
            .invoke("Go")
            .await
            .is_ok()
    );

    let start = Instant::now();
    assert!(matches!(
        watch(halting(&[3, 60]).stream("Go")).await.reply,
        Err(ModelError::Timeout(_))
    ));
    assert_eq!(start.elapsed(), 13 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn a_slow_reader_does_not_time_the_model_out() {
    for pauses in [&[0; 100][..], &[1; 5]] {
        let events: Vec<_> = halting(pauses)
            .stream("Go")
            .then(|event| async { (sleep(60 * SECOND).await, event).1 })
            .collect()
            .await;
        assert!(matches!(events.last(), Some(Ok(ReplyEvent::Done(_)))));
    }
}

#[tokio::test]
async fn a_model_that_cannot_stream_is_heard_in_one_piece() {
    struct Plain;

    #[async_trait]
    impl ChatModel for Plain {
        async fn reply(&self, _: &Request<'_>, _: &Tokens) -> Result<Message, ModelError> {
            Ok(Message::assistant("all at once"))
        }
    }
    assert_eq!(
        watch(Model::new(Plain).stream("Go")).await.tokens,
        [(TokenKind::Text, "all at once".into())]
    );
}
