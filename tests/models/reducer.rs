use fastrand::Rng;
use graph_runtime::model::ToolCall;
use graph_runtime::prelude::*;
use serde::{Deserialize, Serialize};

use crate::texts;

#[derive(State, Clone, Debug, Default, Serialize, Deserialize)]
pub struct Chat {
    #[reducer(messages)]
    pub messages: Vec<Message>,
}

graph! {
    pub Idle<Chat> {
        node rest = pass;
        START -> rest -> END;
    }
}

/// The reducer's rules, written the slow and obvious way. `None` if an edit removes an unknown id.
fn plainly_edited(mut messages: Vec<Message>, edits: &[MessageEdit]) -> Option<Vec<Message>> {
    for edit in edits {
        let position = |id: &str| messages.iter().position(|message| message.id() == id);
        match edit {
            MessageEdit::Put(new) => match position(new.id()) {
                Some(at) => messages[at] = new.clone(),
                None => messages.push(new.clone()),
            },
            MessageEdit::Remove(id) => drop(messages.remove(position(id)?)),
            _ => messages.clear(),
        }
    }
    Some(messages)
}

fn random_edit(rng: &mut Rng) -> MessageEdit {
    let (id, message) = (
        rng.u8(..12).to_string(),
        Message::user(rng.u32(..).to_string()),
    );
    match rng.u8(..40) {
        0 => MessageEdit::RemoveAll,
        1..9 => MessageEdit::remove(id),
        9..14 => message.into(),
        _ => message.with_id(id).into(),
    }
}

#[tokio::test]
async fn random_edits_follow_the_rules_and_replay_from_checkpoints() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..20 {
        let thread = Idle::new().with_checkpointer(InMemory::new()).thread("t");
        let (mut expected, mut versions) = (Vec::new(), Vec::new());
        for _ in 0..60 {
            let edits: Vec<_> = (0..rng.usize(..7)).map(|_| random_edit(&mut rng)).collect();
            let outcome = thread.invoke(Chat::update().messages(edits.clone())).await;
            let Some(next) = plainly_edited(expected.clone(), &edits) else {
                assert!(outcome.is_err());
                continue;
            };
            expected = next;
            assert_eq!(outcome.unwrap().done().unwrap().messages, expected);
            versions.push(expected.clone());
        }
        let history = thread.history().page(1000).await.unwrap();
        let mut stored: Vec<_> = history
            .iter()
            .rev()
            .map(|snapshot| snapshot.values.messages.clone())
            .collect();
        stored.dedup();
        versions.dedup();
        assert_eq!(stored, versions);
    }
}

#[test]
fn removing_an_unknown_id_names_it_and_changes_nothing() {
    let mut chat = Chat {
        messages: vec![Message::user("one")],
    };
    let edits = [
        MessageEdit::RemoveAll,
        Message::user("two").into(),
        MessageEdit::remove("lost"),
    ];
    let update: Update![Chat] = Chat::update().messages(edits);
    let error = anyhow::Error::from(chat.apply(update).unwrap_err());
    assert!(
        format!("{error:#}").contains("cannot remove the message with id \"lost\""),
        "{error:#}"
    );
    assert_eq!(texts(&chat.messages), ["one"]);
}

async fn approve(_: &Chat, cx: &Context) -> Result<Update![Chat: messages]> {
    cx.interrupt::<bool>("Run them?").await?;
    Ok(Chat::update())
}

graph! {
    Approval<Chat> {
        node approve;
        START -> approve -> END;
    }
}

#[tokio::test]
async fn calls_left_open_by_an_abandoned_run_get_a_cancelled_result() {
    let calls = ["x", "y"].map(|id| ToolCall::new("mail", "{}").with_id(id).into());
    let history = [
        Message::assistant(calls),
        Message::tool("x", "Sent"),
        Message::user("Wait"),
    ];
    let thread = Approval::new()
        .with_checkpointer(InMemory::new())
        .thread("t");
    thread
        .invoke(Chat::update().messages(&history))
        .await
        .unwrap()
        .paused()
        .unwrap();
    thread.abandon().await.unwrap();
    thread
        .invoke(Chat::update().messages([Message::user("Never mind")]))
        .await
        .unwrap()
        .paused()
        .unwrap();

    let messages = thread.state().await.unwrap().values.messages.clone();
    assert_eq!(
        (messages[2].tool_call_id(), messages[2].is_error()),
        (Some("y"), true)
    );
    assert!(messages[2].text().contains("cancelled"));
    assert_eq!(
        (&messages[..2], texts(&messages[3..])),
        (&history[..2], vec!["Wait".into(), "Never mind".into()])
    );
}
