//! The nodes of the ready-made agent.

use std::borrow::Cow;

use futures_util::future::BoxFuture;

use super::agent::Results;
use super::{Agent, AgentState};
use crate::engine::tokens;
use crate::model::{Message, Prompt};
use crate::{Context, Result, State, Token, TokenKind, Update};

pub(super) async fn model(
    state: &AgentState,
    cx: &Context<Agent>,
) -> Result<Update![AgentState: messages, answer]> {
    let reply = match cx.hooks.is_empty() {
        true => cx.model.invoke(prompt(&state.messages, cx)).await?,
        false => Box::pin(hooked_reply(state, cx)).await?,
    };
    let update = AgentState::update().messages([reply]);
    // An earlier turn's answer must not pass for this one's.
    Ok(if state.answer.is_some() { update.answer(None) } else { update })
}

pub(super) fn tools<'a>(state: &'a AgentState, cx: &'a Context<Agent>) -> BoxFuture<'a, Result<Results>> {
    cx.tools.run(state, cx)
}

pub(super) async fn answer(state: &AgentState, cx: &Context<Agent>) -> Result<Update![AgentState: answer]> {
    let Some(ask) = &cx.answer else { return Ok(AgentState::update()) };
    let messages = visible(state, cx).await?;
    // Some providers refuse a request that ends with the model's own reply.
    let request = Message::user("State your final answer as JSON, in the required form.");
    Ok(AgentState::update().answer(Some(ask(prompt(&messages, cx).followed_by(request)).await?)))
}

fn prompt<'a>(messages: &'a [Message], agent: &Agent) -> Prompt<'a> {
    agent.system_prompt.iter().cloned().fold(Prompt::new(messages), Prompt::preceded_by)
}

async fn visible<'a>(state: &'a AgentState, cx: &Context<Agent>) -> Result<Cow<'a, [Message]>> {
    let mut messages = Cow::Borrowed(&*state.messages);
    for hook in &cx.hooks {
        messages = hook.before_model(messages, cx).await?;
    }
    Ok(messages)
}

async fn hooked_reply(state: &AgentState, cx: &Context<Agent>) -> Result<Message> {
    let messages = visible(state, cx).await?;
    let ask = async { Ok(cx.model.invoke(prompt(&messages, cx)).await?) };
    // A question about a reply holds only while the reply stays the same.
    let keeps_reply = cx.may_pause && cx.thread_id().is_some();
    let written: Message = if keeps_reply { cx.once("the model's reply", ask).await? } else { ask.await? };
    let mut reply = written.clone();
    for hook in &cx.hooks {
        reply = hook.after_model(reply, cx).await?;
    }
    if let Some(reader) = tokens::sink().filter(|_| reply.text() != written.text()) {
        reader.retract(written.id());
        reader.send(Token::new(reply.id(), TokenKind::Text, reply.text())).await;
    }
    Ok(reply)
}
