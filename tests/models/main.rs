//! Messages, the model handle and the providers.

mod messages;
#[cfg(feature = "providers")]
#[path = "../support/mutate.rs"]
mod mutate;
#[cfg(feature = "providers")]
mod providers;
mod reducer;
mod retries;
#[path = "../support/rounds.rs"]
mod rounds;
mod run_events;
mod scripted;
mod structured;
mod trimming;

use futures::StreamExt;
use graph_runtime::model::{Message, ModelError, ReplyEvent, ReplyStream, TokenKind};

/// What a reader of a stream ends up with.
struct Watched {
    /// The tokens that were not retracted.
    tokens: Vec<(TokenKind, String)>,
    retracted: usize,
    reply: Result<Message, ModelError>,
}

impl Watched {
    fn joined(&self, kind: &TokenKind) -> String {
        self.tokens
            .iter()
            .filter(|(other, _)| other == kind)
            .map(|(_, text)| text.as_str())
            .collect()
    }
}

async fn watch(mut events: ReplyStream<'_>) -> Watched {
    let (mut shown, mut retracted) = (Vec::new(), 0);
    let reply = loop {
        match events
            .next()
            .await
            .expect("a stream ends with a reply or an error")
        {
            Ok(ReplyEvent::Token(token)) => shown.push(token),
            Ok(ReplyEvent::Retract { message_id, .. }) => {
                retracted += shown
                    .extract_if(.., |token| token.message_id == message_id)
                    .count();
            }
            Ok(ReplyEvent::Done(reply)) => break Ok(reply),
            Ok(other) => panic!("unexpected {other:?}"),
            Err(error) => break Err(error),
        }
    };
    assert!(events.next().await.is_none());
    let reply_id = reply.as_ref().map(Message::id).ok();
    assert!(
        shown
            .iter()
            .all(|token| Some(&*token.message_id) == reply_id),
        "stale tokens are left: {shown:?}"
    );
    Watched {
        tokens: shown
            .into_iter()
            .map(|token| (token.kind, token.text))
            .collect(),
        retracted,
        reply,
    }
}

fn texts(messages: &[Message]) -> Vec<String> {
    messages
        .iter()
        .map(|message| message.text().into_owned())
        .collect()
}

#[test]
#[cfg(not(feature = "providers"))]
fn a_provider_whose_feature_is_off_says_so() {
    let error = graph_runtime::model::Model::from_name("anthropic:any").unwrap_err();
    assert_eq!(
        error.to_string(),
        "`anthropic:any` needs graph-runtime's `anthropic` feature: turn it on in Cargo.toml"
    );
}
