//! A real llama.cpp server with a very small model, which proves protocols and not answers.

use graph_runtime::model::*;
use graph_runtime::store::Embedder;
use serde_json::json;

use super::{answer_calls, tools};
use crate::watch;

const PROTOCOLS: [&str; 3] = ["llama.cpp", "openai", "anthropic"];

fn endpoint(provider: &str, variable: &str) -> Endpoint {
    let url = std::env::var(variable)
        .unwrap_or_else(|_| panic!("set {variable} to a llama.cpp server's base URL"));
    Endpoint::new(format!("{provider}:small"))
        .with_base_url(url)
        .with_key("")
}

fn chat(provider: &str) -> Endpoint {
    // A cached prompt changes the arithmetic slightly, and with it the reply.
    endpoint(provider, "GRAPH_TEST_LLAMA")
        .with_body_field("temperature", 0)
        .with_body_field("cache_prompt", false)
}

fn model(provider: &str) -> Model {
    chat(provider).model().unwrap().with_max_tokens(80)
}

#[tokio::test]
#[ignore = "needs llama.cpp: set GRAPH_TEST_LLAMA"]
async fn chat_and_its_stream_name_the_capital() {
    let prompt = [
        Message::system("Be brief."),
        Message::user("What is the capital of France?"),
    ];
    for provider in PROTOCOLS {
        let model = model(provider).with_max_tokens(16);
        let watched = watch(model.stream(&prompt)).await;
        assert!(watched.tokens.len() > 1);
        assert_eq!(
            watched.joined(&TokenKind::Text),
            watched.reply.as_ref().unwrap().text()
        );
        for reply in [watched.reply.unwrap(), model.invoke(&prompt).await.unwrap()] {
            assert!(reply.text().contains("Paris"), "{provider}: {reply}");
            assert!(
                reply
                    .usage()
                    .is_some_and(|usage| usage.input > 10 && usage.output > 1)
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: set GRAPH_TEST_LLAMA"]
async fn a_whole_tool_loop_runs_streamed_and_not() {
    for (provider, streamed) in PROTOCOLS
        .into_iter()
        .flat_map(|provider| [(provider, false), (provider, true)])
    {
        let model = model(provider).bind_tools(tools());
        let mut history = vec![Message::user("What is 12 times 11?")];
        for _ in 0..2 {
            let reply = if streamed {
                watch(model.stream(&history)).await.reply
            } else {
                model.invoke(&history).await
            };
            answer_calls(&mut history, reply.unwrap());
        }
        let [_, _, result, answer] = &history[..] else {
            panic!("{provider}: {history:#?}")
        };
        assert!(
            result.text() == "132" && answer.text().contains("132"),
            "{provider}: {history:#?}"
        );
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: set GRAPH_TEST_LLAMA"]
async fn structured_output_fits_its_type() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Capital {
        city: String,
    }
    let question = "What is the capital of France?";
    let capital: Capital = model("llama.cpp")
        .structured()
        .with_repairs(0)
        .invoke(question)
        .await
        .unwrap();
    assert!(capital.city.contains("Paris"));

    // On its other routes llama.cpp ignores the protocol's schema. Responses takes one in Chat's field.
    let format =
        json!({"type": "json_schema", "json_schema": {"schema": schemars::schema_for!(Capital)}});
    let responses = chat("openai")
        .with_body_field("response_format", format)
        .model()
        .unwrap()
        .with_max_tokens(80);
    assert!(
        responses
            .structured::<Capital>()
            .invoke(question)
            .await
            .unwrap()
            .city
            .contains("Paris")
    );

    // Messages takes none, so the model is shown the form.
    let ask = |country| {
        Message::user(format!(
            "What is the capital of {country}? Reply in JSON with key city."
        ))
    };
    let prompt = [
        ask("France"),
        Message::assistant(r#"{"city":"Paris"}"#),
        ask("Italy"),
    ];
    assert_eq!(
        model("anthropic")
            .structured::<Capital>()
            .invoke(prompt)
            .await
            .unwrap()
            .city,
        "Rome"
    );
}

#[tokio::test]
#[ignore = "needs llama.cpp: set GRAPH_TEST_LLAMA"]
async fn limits_are_recognised() {
    for provider in PROTOCOLS {
        let error = model(provider)
            .invoke("word ".repeat(5000))
            .await
            .unwrap_err();
        assert!(
            matches!(error, ModelError::ContextTooLong(_)),
            "{provider}: {error}"
        );
    }
    // On its Responses route llama.cpp reports every reply as completed.
    for provider in ["llama.cpp", "anthropic"] {
        let reply = model(provider)
            .with_max_tokens(2)
            .invoke("Tell me a story.")
            .await
            .unwrap();
        assert_eq!(reply.finish_reason(), Some(&FinishReason::Length));
    }
}

#[tokio::test]
#[ignore = "needs llama.cpp: set GRAPH_TEST_EMBEDDINGS"]
async fn similar_texts_get_similar_vectors() {
    let embeddings = endpoint("llama.cpp", "GRAPH_TEST_EMBEDDINGS")
        .embeddings()
        .unwrap();
    let texts = [
        "I like green tea",
        "My favourite drink is matcha",
        "The train leaves at noon",
    ]
    .map(String::from);
    let vectors = embeddings.embed(&texts).await.unwrap();
    let likeness = |other: usize| {
        vectors[0]
            .iter()
            .zip(&vectors[other])
            .map(|(a, b)| a * b)
            .sum::<f32>()
    };
    assert!(vectors[0].len() == 384 && likeness(1) > likeness(2) + 0.2);
}
