//! Whatever a server sends, a call ends in an error or in a message that can be stored.

use fastrand::Rng;
use graph_runtime::__private::codec;
use graph_runtime::model::{Message, ModelError};
use serde_json::{Value, json};

use super::mock::{Answer, Mock, PROTOCOLS, Rendered, Step, render};
use crate::mutate::mutate_json;
use crate::watch;

fn damaged(Rendered { whole, events }: &Rendered, rng: &mut Rng) -> Step {
    let is_streamed = rng.u8(..4) > 0;
    let mut reply = if is_streamed {
        json!(events)
    } else {
        whole.clone()
    };
    (0..rng.u8(1..4)).for_each(|_| mutate_json(&mut reply, rng));
    let mut step = match reply {
        Value::Array(events) if is_streamed => Step::events(events),
        other => Step::json(rng.choice([200, 200, 200, 400]).unwrap(), other),
    };
    if let Step::Raw { body, .. } = &mut step {
        *body = body.replace("\"[DONE]\"", "[DONE]");
        if rng.u8(..4) == 0 {
            let at = body.floor_char_boundary(rng.usize(..=body.len()));
            body.insert_str(
                at,
                rng.choice(["\n", "\r", "\n\n", "data:", "\u{feff}", "\"", "\\"])
                    .unwrap(),
            );
        }
    }
    step
}

#[tokio::test]
async fn damaged_replies_give_an_error_or_a_usable_message() {
    let rounds = crate::rounds::rounds(400);
    let answer = Answer::text("서울 it is")
        .after_thinking("Hm, so")
        .and_call("x", r#"{"a":1}"#)
        .and_call("y", "{}");
    for name in PROTOCOLS {
        let sample = Mock::start([answer.clone()]).await;
        watch(sample.model(name).stream("Go")).await.reply.unwrap();
        let valid = render(&sample.last(), &answer, &mut |text| {
            text.split_inclusive([' ', ':']).map(Into::into).collect()
        });
        let mock =
            Mock::start((0..rounds).map(|seed| damaged(&valid, &mut Rng::with_seed(seed)))).await;
        let (model, mut survivors) = (mock.model(name).with_retries(0), 0);
        for seed in 0..rounds {
            let Ok(reply) = watch(model.stream("Go")).await.reply else {
                continue;
            };
            let mut stored = Vec::new();
            codec::encode(&reply, &mut stored).unwrap();
            assert_eq!(
                codec::decode::<Message>(&stored).unwrap(),
                reply,
                "{name}, seed {seed}"
            );
            survivors += 1;
        }
        assert!(
            (rounds / 10..rounds).contains(&survivors),
            "{name}: {survivors} replies were read"
        );
    }
}

#[tokio::test]
async fn an_unstreamed_reply_has_the_same_limit_on_blocks() {
    let call = json!({"type": "function_call", "name": "f", "function": {"name": "f"}});
    let many = vec![call; 5000];
    let reply =
        json!({"output": many, "content": many, "choices": [{"message": {"tool_calls": many}}]});
    for name in PROTOCOLS {
        let error = Mock::start([Step::json(200, &reply)])
            .await
            .model(name)
            .with_retries(0)
            .invoke("Go")
            .await;
        assert!(
            matches!(&error, Err(ModelError::Malformed(why)) if why.contains("4096 blocks")),
            "{name}"
        );
    }
}

/// Each fragment could open a new call, and follows a `}` that could have closed the last.
#[tokio::test]
async fn a_call_is_not_reread_for_each_fragment() {
    let fragment = |arguments: &str| {
        let call = json!({"index": 0, "function": {"name": "f", "arguments": arguments}});
        json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "stop"}]})
    };
    let opening = format!(r#"{{"text":"{}"#, "x".repeat(1 << 20));
    let pieces = [&*opening].into_iter().chain(["{}"; 5000]).chain([r#""}"#]);
    let mock = Mock::start([Step::events(pieces.map(fragment))]).await;
    let reply = watch(mock.model("compatible:any").stream("Go"))
        .await
        .reply
        .unwrap();
    let lengths = Vec::from_iter(reply.tool_calls().map(|call| call.arguments().len()));
    assert_eq!(lengths, [opening.len() + 10_002]);
}
