//! Responses, used without server-side storage: each request carries the whole conversation.

mod reply;
mod request;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::model::provider::wire::exchange::exchange;
use crate::model::provider::wire::target::Target;
use crate::model::{ChatModel, Message, ModelError, Request, Tokens};

pub(in crate::model::provider::wire) struct Responses(pub Target);

#[async_trait]
impl ChatModel for Responses {
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        let Responses(target) = self;
        let body = request::body(target, request, tokens.are_wanted());
        exchange(
            target,
            &target.headers,
            body,
            reply::Reply::new(&target.provider),
            tokens,
        )
        .await
    }
}

/// What is kept of a message or a call besides its content. A message's label is the block before its text.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Label<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'a str>,
}
