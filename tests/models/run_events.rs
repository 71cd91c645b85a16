//! A model call inside a node.

use std::time::Duration;

use graph_runtime::model::{ModelError, Scripted, fail, say};
use graph_runtime::prelude::*;

use crate::reducer::Chat;
use crate::watch;

async fn reply(chat: &Chat, cx: &Context<Model>) -> Result<Update![Chat: messages]> {
    let reply = match &*chat.messages[0].text() {
        "stream" => watch(cx.stream(&chat.messages)).await.reply?,
        "structured" => {
            cx.structured::<u8>()
                .invoke_with_reply(&chat.messages)
                .await?
                .1
        }
        _ => cx.invoke(&chat.messages).await?,
    };
    Ok(Chat::update().messages([reply]))
}

graph! {
    pub Bot<Chat, Model> {
        node reply;
        START -> reply -> END;
    }
}

/// The tokens that a reader of the run is left with, and how many were taken back.
pub async fn shown(model: Model, way: &str) -> (Vec<String>, usize) {
    let input = Chat::update().messages([Message::user(way)]);
    let mut events = Bot::new(model.with_retry_delay(Duration::ZERO)).stream(input);
    let (mut tokens, mut retracted) = (Vec::new(), 0);
    while let Some(event) = events.next().await {
        match event.unwrap() {
            Event::Token { token, .. } => tokens.push(token),
            Event::Retract { message_id, .. } => {
                retracted += tokens
                    .extract_if(.., |token| token.message_id == message_id)
                    .count();
            }
            Event::Done(chat) => {
                assert!(
                    tokens
                        .iter()
                        .all(|token| *token.message_id == *chat.messages[1].id())
                )
            }
            _ => {}
        }
    }
    (
        tokens.into_iter().map(|token| token.text).collect(),
        retracted,
    )
}

#[tokio::test]
async fn tokens_reach_the_run_unasked_and_a_failed_attempt_is_retracted() {
    for way in ["invoke", "stream"] {
        let script = Scripted::new([
            say("one two ").and(fail(ModelError::CutOff)),
            say("one two three"),
        ]);
        assert_eq!(
            shown(script.into(), way).await,
            (["one ", "two ", "three"].map(String::from).into(), 2)
        );
    }
}

#[tokio::test]
async fn a_misfit_is_retracted() {
    let script = Scripted::new([say("maybe 7"), say(7)]);
    assert_eq!(
        shown(script.into(), "structured").await,
        (vec!["7".into()], 2)
    );
}

#[tokio::test]
async fn a_quiet_model_stays_out_of_the_run() {
    for way in ["invoke", "stream"] {
        assert_eq!(
            shown(Model::new(Scripted::new([say("secret")])).quiet(), way).await,
            (vec![], 0)
        );
    }
}
