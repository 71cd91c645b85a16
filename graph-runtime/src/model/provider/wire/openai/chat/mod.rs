//! Chat Completions.

mod calls;
mod reply;
mod request;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::provider::wire::exchange::exchange;
use crate::model::provider::wire::target::Target;
use crate::model::{ChatModel, Message, ModelError, Request, Tokens};

pub(in crate::model::provider::wire) struct Chat(pub Target);

#[async_trait]
impl ChatModel for Chat {
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        let Chat(target) = self;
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

/// The provider data of a reasoning block: what it takes to send the reasoning back as it came.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct ReasoningForm {
    /// The text came in `reasoning`, not in `reasoning_content`.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    short_name: bool,
    /// `reasoning_details`, in which routers pass on signed reasoning.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    details: Vec<Value>,
}
