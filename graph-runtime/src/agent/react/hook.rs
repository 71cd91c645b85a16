//! Code that runs around each model call of the ready-made agent.

use std::borrow::Cow;

use async_trait::async_trait;

use super::Agent;
use crate::model::Message;
use crate::{Context, Result};

/// Async code around each model call of an [`Agent`]. For a plain function, [`Agent::before_model`] and
/// [`Agent::after_model`] are shorter.
///
/// ```
/// use graph_runtime::agent::Hook;
/// use graph_runtime::prelude::*;
///
/// struct Review;
///
/// #[async_trait::async_trait]
/// impl Hook for Review {
///     async fn after_model(&self, reply: Message, cx: &Context<Agent>) -> Result<Message> {
///         let may_send: bool = cx.interrupt(reply.text()).await?;
///         Ok(if may_send { reply } else { Message::assistant("I cannot help with that.") })
///     }
/// }
/// ```
#[async_trait]
pub trait Hook: Send + Sync + 'static {
    /// Returns the messages that the model sees in place of `messages`. The state is not changed.
    async fn before_model<'a>(
        &self,
        messages: Cow<'a, [Message]>,
        _cx: &Context<Agent>,
    ) -> Result<Cow<'a, [Message]>> {
        Ok(messages)
    }

    /// Returns the message that joins the state in place of `reply`. Change its text with
    /// [`Message::with_text`], or return a new message to refuse its tool calls.
    ///
    /// If this pauses, `reply` is stored as the earlier hooks left it, and a resumed thread gives it the same
    /// one. So add a hook that redacts before one that asks. If this fails, nothing is stored, and a resumed
    /// thread calls the model again.
    async fn after_model(&self, reply: Message, _cx: &Context<Agent>) -> Result<Message> {
        Ok(reply)
    }

    /// Whether [`after_model`](Self::after_model) is called. A stream's reader gets a reply only once it has
    /// been checked, so return `false` from a hook that has only `before_model`, and replies stream word by word.
    fn checks_replies(&self) -> bool {
        true
    }
}

pub(super) struct Before<F>(pub F);

#[async_trait]
impl<F: Fn(&[Message]) -> Vec<Message> + Send + Sync + 'static> Hook for Before<F> {
    async fn before_model<'a>(
        &self,
        messages: Cow<'a, [Message]>,
        _: &Context<Agent>,
    ) -> Result<Cow<'a, [Message]>> {
        Ok(self.0(&messages).into())
    }

    fn checks_replies(&self) -> bool {
        false
    }
}

pub(super) struct After<F>(pub F);

#[async_trait]
impl<F: Fn(Message) -> Result<Message> + Send + Sync + 'static> Hook for After<F> {
    async fn after_model(&self, reply: Message, _: &Context<Agent>) -> Result<Message> {
        self.0(reply)
    }
}
