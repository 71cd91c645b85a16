//! Takes a reply through the hooks, without storing what they remove from it.

use std::sync::Arc;

use super::{Agent, Hook};
use crate::model::Message;
use crate::{Context, Error, Result};

/// In some stored threads, a reply is under this name, and its hooks' questions are the task's own.
const BEFORE_ALL_HOOKS: &str = "the model's reply";

/// The reply that `ask` gives, as the hooks leave it.
///
/// A reply is stored only when a hook pauses, and then as that hook got it. A resumed task goes on from there,
/// so an answer holds for the reply that it was about.
pub(super) async fn reviewed(
    ask: impl Future<Output = Result<Message>>,
    cx: &Context<Agent>,
) -> Result<Message> {
    if let Some(mut reply) = cx.once_result(BEFORE_ALL_HOOKS)? {
        for hook in &cx.hooks {
            reply = hook.after_model(reply, cx).await?;
        }
        return Ok(reply);
    }
    let hooks: Vec<_> = cx
        .hooks
        .iter()
        .filter(|hook| hook.checks_replies())
        .collect();
    let (paused_at, mut reply) = match stored_reply(hooks.len(), cx)? {
        Some((position, reply)) => (Some(position), reply),
        None => (None, ask.await?),
    };
    for (position, hook) in hooks.iter().enumerate().skip(paused_at.unwrap_or(0)) {
        let checked = run(Arc::clone(hook), position, &reply, cx).await?;
        // After a question, losing the calls is what the person's refusal means.
        if paused_at != Some(position) {
            require_calls(&reply, &checked)?;
        }
        // Reasoning tends to repeat what was changed, also in the form that goes back to the provider.
        reply = if checked.blocks() == reply.blocks() {
            checked
        } else {
            checked.without_reasoning()
        };
    }
    Ok(reply)
}

fn stored_name(position: usize) -> String {
    format!("the reply for hook {position}")
}

/// The last hook that has paused, and the reply that it got.
fn stored_reply(hooks: usize, cx: &Context<Agent>) -> Result<Option<(usize, Message)>> {
    for position in (0..hooks).rev() {
        if let Some(reply) = cx.once_result(&stored_name(position))? {
            return Ok(Some((position, reply)));
        }
    }
    Ok(None)
}

async fn run(
    hook: Arc<dyn Hook>,
    position: usize,
    reply: &Message,
    cx: &Context<Agent>,
) -> Result<Message> {
    // Named after the reply, so that a hook's `once` results are never taken for those of another reply.
    let (name, given) = (format!("hook {position} {}", reply.id()), reply.clone());
    let store = async {
        cx.once(&stored_name(position), async { Ok(reply.clone()) })
            .await
    };
    cx.run_apart(
        &name,
        |cx| Box::pin(async move { hook.after_model(given, cx).await }),
        store,
    )
    .await
}

/// Whether a hook that drops the calls meant to redact or to refuse cannot be told. Going on without them would
/// end the turn midway, and putting them back could run what it refused.
fn require_calls(reply: &Message, checked: &Message) -> Result<()> {
    if reply.has_tool_calls() && !checked.has_tool_calls() && checked.id() == reply.id() {
        return Err(Error::fatal(
            "a hook's `with_content` removed the reply's tool calls; use `with_text` to change only the text, or \
             return a new `Message::assistant(..)` to end the turn without them",
        ));
    }
    Ok(())
}
