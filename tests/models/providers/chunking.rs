use fastrand::Rng;
use graph_runtime::model::*;
use serde_json::{Value, json};

use super::mock::{Answer, Mock, PROTOCOLS, Step};
use crate::watch;

fn random_text(rng: &mut Rng) -> String {
    let pieces = [
        "a",
        " ",
        "서울",
        "🦀",
        "\"",
        "\\",
        "\n",
        "\r\n",
        "data: [DONE]\n\n",
        "{",
        "}",
        "\0",
        "\u{feff}",
    ];
    (0..rng.usize(..10))
        .map(|_| rng.choice(pieces).unwrap())
        .collect()
}

fn random_answer(rng: &mut Rng) -> Answer {
    let call = |number, rng: &mut Rng| {
        (
            format!("call_{number}"),
            format!("{:#}", json!({"a": {"b": random_text(rng)}})),
        )
    };
    Answer {
        reasoning: rng.bool().then(|| random_text(rng)),
        text: random_text(rng),
        calls: (0..rng.usize(..4))
            .map(|number| call(number, rng))
            .collect(),
        out_of_tokens: rng.u8(..5) == 0,
    }
}

#[tokio::test]
async fn for_any_chunking_the_streamed_message_equals_the_unstreamed_one() {
    let mut rng = Rng::with_seed(3);
    for name in PROTOCOLS.into_iter().chain(["gemini:gemini"]) {
        let answers: Vec<_> = (0..120).map(|_| random_answer(&mut rng)).collect();
        let mock = Mock::start(
            answers
                .iter()
                .flat_map(|answer| [answer.clone(), answer.clone()]),
        )
        .await;
        let model = mock.model(name).with_retries(0);
        for answer in answers {
            let whole = model.invoke("Go").await.unwrap();
            let watched = watch(model.stream("Go")).await;
            assert_eq!(
                watched.reply.as_ref().unwrap().clone().with_id(whole.id()),
                whole,
                "{name}"
            );

            assert_eq!(
                (&*whole.text(), watched.joined(&TokenKind::Text)),
                (&*answer.text, answer.text.clone())
            );
            assert_eq!(
                watched.joined(&TokenKind::Reasoning),
                answer.reasoning.unwrap_or_default()
            );
            assert_eq!(whole.tool_calls().count(), answer.calls.len());
            for (call, (id, arguments)) in whole.tool_calls().zip(&answer.calls) {
                let parse = |text| serde_json::from_str::<Value>(text).unwrap();
                assert_eq!(
                    (call.id(), parse(call.arguments())),
                    (id.as_str(), parse(arguments))
                );
                let kind = TokenKind::tool_call(call.id(), "multiply");
                assert_eq!(watched.joined(&kind), *arguments);
            }
            let usage = whole.usage().unwrap();
            assert_eq!(
                (usage.input, usage.output, usage.cached, usage.reasoning),
                (10, 5, 3, 2)
            );
            let finish = if answer.calls.is_empty() {
                FinishReason::Stop
            } else {
                FinishReason::ToolCalls
            };
            assert_eq!(
                whole.finish_reason(),
                Some(if answer.out_of_tokens {
                    &FinishReason::Length
                } else {
                    &finish
                })
            );
        }
    }
}

#[tokio::test]
async fn calls_stay_intact_however_a_server_labels_their_fragments() {
    type Fragment = (
        Option<u8>,
        Option<&'static str>,
        Option<&'static str>,
        &'static str,
    );
    let (add, x, y) = (Some("add"), Some("x"), Some("y"));
    let (zero, one) = (Some(0), Some(1));
    let (head, first, second) = ("{\"a\":", "{\"a\":1}", "{\"a\":2}");
    let labellings: [&[Fragment]; 9] = [
        &[
            (zero, x, add, head),
            (one, y, add, head),
            (zero, None, None, "1}"),
            (one, None, None, "2}"),
        ],
        &[
            (zero, x, add, head),
            (zero, None, None, "1}"),
            (zero, y, add, head),
            (zero, None, None, "2}"),
        ],
        &[
            (None, x, add, head),
            (None, y, add, head),
            (None, x, None, "1}"),
            (None, y, None, "2}"),
        ],
        &[
            (None, None, add, first),
            (None, None, add, ""),
            (None, None, None, second),
        ],
        &[
            (zero, x, add, head),
            (zero, x, add, "1}"),
            (zero, x, add, ""),
            (one, y, add, second),
        ],
        &[(zero, x, add, first), (zero, x, add, second)],
        &[(zero, x, add, first), (one, x, add, second)],
        &[
            (zero, Some(""), add, head),
            (zero, Some(""), Some(""), "1}"),
            (one, Some(""), add, second),
        ],
        &[
            (zero, x, Some("a"), ""),
            (zero, None, Some("dd"), first),
            (one, y, add, second),
        ],
    ];
    for fragments in labellings {
        let chunks = fragments.iter().map(|(index, id, name, arguments)| {
            let call = json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
            json!({"choices": [{"delta": {"tool_calls": [call]}}]})
        });
        let mock = Mock::start([Step::events(
            chunks.chain([json!({"choices": [{"finish_reason": "stop"}]})]),
        )])
        .await;
        let reply = watch(mock.model("compatible:any").stream("Go"))
            .await
            .reply
            .unwrap();
        let calls: Vec<_> = reply.tool_calls().collect();
        let seen: Vec<_> = calls
            .iter()
            .map(|call| (call.name(), call.arguments()))
            .collect();
        assert_eq!(seen, [("add", first), ("add", second)], "{fragments:?}");
        assert!(calls[0].id() != calls[1].id() && calls.iter().all(|call| !call.id().is_empty()));
        assert_eq!(reply.finish_reason(), Some(&FinishReason::ToolCalls));
    }
}

#[tokio::test]
async fn a_server_that_will_not_stream_is_still_heard() {
    let mock = Mock::start([Step::json(
        200,
        json!({"choices": [{"message": {"content": "Hi"}}]}),
    )])
    .await;
    assert_eq!(
        watch(mock.model("compatible:any").stream("Go"))
            .await
            .joined(&TokenKind::Text),
        "Hi"
    );
}
