//! The nodes of the ready-made agent.

use std::borrow::Cow;

use futures_util::future::BoxFuture;

use super::agent::Results;
use super::review::reviewed;
use super::{Agent, AgentState};
use crate::model::{Message, Model, Prompt};
use crate::{Context, Result, State, Update};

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
    Ok(if state.answer.is_some() {
        update.answer(None)
    } else {
        update
    })
}

pub(super) fn tools<'a>(
    state: &'a AgentState,
    cx: &'a Context<Agent>,
) -> BoxFuture<'a, Result<Results>> {
    cx.tools.run(state, cx)
}

pub(super) async fn answer(
    state: &AgentState,
    cx: &Context<Agent>,
) -> Result<Update![AgentState: answer]> {
    let Some(typed) = &cx.answer else {
        return Ok(AgentState::update());
    };
    let ask = async {
        let messages = visible(state, cx).await?;
        // Some providers refuse a request that ends with the model's own reply.
        let request = Message::user("State your final answer as JSON, in the required form.");
        typed.ask(prompt(&messages, cx).followed_by(request)).await
    };
    if !cx.checks_replies() {
        return Ok(AgentState::update().answer(Some(ask.await?.0)));
    }
    // Written anew, so that no escape in the model's JSON hides a word from a hook.
    let as_reply = async {
        ask.await
            .map(|(answer, reply)| reply.with_text(answer.to_string()))
    };
    let answer = typed
        .read(&Box::pin(reviewed(as_reply, cx)).await?.text())
        .map_err(|error| {
            format!("after the hooks, the final answer is not JSON of its type: {error}")
        })?;
    Ok(AgentState::update().answer(Some(answer)))
}

fn prompt<'a>(messages: &'a [Message], agent: &Agent) -> Prompt<'a> {
    agent
        .system_prompt
        .iter()
        .cloned()
        .fold(Prompt::new(messages), Prompt::preceded_by)
}

async fn visible<'a>(state: &'a AgentState, cx: &Context<Agent>) -> Result<Cow<'a, [Message]>> {
    let mut messages = Cow::Borrowed(&*state.messages);
    for hook in &cx.hooks {
        messages = hook.before_model(messages, cx).await?;
    }
    Ok(messages)
}

async fn hooked_reply(state: &AgentState, cx: &Context<Agent>) -> Result<Message> {
    if !cx.checks_replies() {
        return ask(&cx.model, state, cx).await;
    }
    // What a stream has shown cannot be taken back from its reader, nor from a server that stores it.
    let reply = reviewed(ask(&cx.model.quiet(), state, cx), cx).await?;
    cx.model.show(&reply).await;
    Ok(reply)
}

async fn ask(model: &Model, state: &AgentState, cx: &Context<Agent>) -> Result<Message> {
    Ok(model.invoke(prompt(&visible(state, cx).await?, cx)).await?)
}
