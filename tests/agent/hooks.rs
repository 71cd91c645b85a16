//! What a hook removes from a reply goes nowhere, and what it leaves stays.

use std::path::Path;

use futures::TryStreamExt;
use graph_runtime::agent::Hook;
use graph_runtime::model::{Block, Reasoning, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;

use crate::react::{Review, agent};
use crate::support::{questions, results};

const SECRET: &str = "hunter2";

fn redact(reply: Message) -> Result<Message> {
    let text = reply.text().replace(SECRET, "***");
    Ok(reply.with_text(text))
}

/// Changes the text blocks, and leaves the reasoning in.
struct Redact;

#[async_trait::async_trait]
impl Hook for Redact {
    async fn after_model(&self, reply: Message, _: &Context<Agent>) -> Result<Message> {
        let clean = |block: &Block| {
            block
                .as_text()
                .map_or(block.clone(), |text| text.replace(SECRET, "***").into())
        };
        let blocks: Vec<_> = reply.blocks().iter().map(clean).collect();
        Ok(reply.with_content(blocks))
    }
}

fn leak() -> ScriptedReply {
    Message::assistant([
        Reasoning::new(SECRET).into(),
        Block::from(format!("It is {SECRET}")),
    ])
    .into()
}

fn multiplication() -> ScriptedReply {
    call("multiply", json!({"a": 6, "b": 7}))
}

async fn on_file(agent: Agent, folder: &Path) -> Thread<ReAct> {
    ReAct::new(agent)
        .with_checkpointer(Sqlite::open(folder.join("test.db")).await.unwrap())
        .thread("t")
}

/// The log is one of the files, and has what was written and deleted again.
fn files_hold(folder: &Path, text: &str) -> bool {
    let mut files = std::fs::read_dir(folder)
        .unwrap()
        .map(|file| std::fs::read(file.unwrap().path()).unwrap());
    files.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
}

#[tokio::test]
async fn a_reply_and_the_typed_answer_are_stored_only_once_redacted() {
    let folder = tempfile::tempdir().unwrap();
    let script = Scripted::new([
        leak().and(multiplication()),
        leak(),
        say(r#"{"value": "\u0068unter2"}"#),
    ]);
    let thread = on_file(
        agent(&script).with_hook(Redact).with_answer::<String>(),
        folder.path(),
    )
    .await;
    let state = thread
        .invoke(AgentState::ask("Code?"))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        (&*state.reply(), &*state.answer_as::<String>().unwrap()),
        ("It is ***", "***")
    );
    assert!(files_hold(folder.path(), "It is ***") && !files_hold(folder.path(), SECRET));
}

#[tokio::test]
async fn a_person_is_asked_about_the_redacted_reply_and_it_outlasts_a_restart() {
    let (folder, script) = (tempfile::tempdir().unwrap(), Scripted::new([leak()]));
    let signed = |reply: Message| Ok(reply.clone().with_text(format!("{}!", reply.text())));
    let hooked = || {
        agent(&script)
            .with_hook(Redact)
            .after_model(signed)
            .with_hook(Review)
            .with_hook(Review)
    };
    let mut outcome = on_file(hooked(), folder.path())
        .await
        .invoke(AgentState::ask("Code?"))
        .await
        .unwrap();
    for (shown, answer) in [("It is ***!", "Second"), ("Second", "Third")] {
        let pause = outcome.paused().unwrap();
        assert_eq!(questions(&pause), [shown]);
        assert!(!files_hold(folder.path(), SECRET));
        let thread = on_file(hooked(), folder.path()).await;
        outcome = thread
            .resume([pause.interrupts[0].answer(answer)])
            .await
            .unwrap();
    }
    assert_eq!(
        (&*outcome.done().unwrap().reply(), script.requests().len()),
        ("Third", 1)
    );
}

/// Has a service check the reply, and refuses it if that finds the secret.
struct Moderate;

#[async_trait::async_trait]
impl Hook for Moderate {
    async fn after_model(&self, reply: Message, cx: &Context<Agent>) -> Result<Message> {
        let leaks = cx
            .once("moderate", async { Ok(reply.text().contains(SECRET)) })
            .await?;
        if leaks {
            Err("it leaks".into())
        } else {
            Ok(reply)
        }
    }
}

#[tokio::test]
async fn a_refused_reply_is_not_stored_and_its_verdict_is_not_the_next_ones() {
    let (folder, script) = (
        tempfile::tempdir().unwrap(),
        Scripted::new([leak(), say("I cannot say")]),
    );
    let thread = on_file(agent(&script).with_hook(Moderate), folder.path()).await;
    assert!(
        thread
            .invoke(AgentState::ask("Code?"))
            .await
            .unwrap_err()
            .to_string()
            .contains("it leaks")
    );
    assert!(!files_hold(folder.path(), SECRET));
    assert_eq!(
        thread.resume([]).await.unwrap().done().unwrap().reply(),
        "I cannot say"
    );
}

#[tokio::test]
async fn a_thread_that_was_stored_with_its_reply_before_all_hooks_goes_on() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/agent/fixtures/hook-in-task-scope.sqlite"
    );
    std::fs::copy(fixture, folder.path().join("test.db")).unwrap();
    let thread = on_file(agent(&Scripted::new([])).with_hook(Review), folder.path()).await;
    let answer = thread.state().await.unwrap().interrupts[0].answer("Final");
    assert_eq!(
        thread
            .resume([answer])
            .await
            .unwrap()
            .done()
            .unwrap()
            .reply(),
        "Final"
    );
}

async fn tokens(agent: Agent) -> Vec<String> {
    let events: Vec<_> = ReAct::new(agent)
        .stream(AgentState::ask("Code?"))
        .try_collect()
        .await
        .unwrap();
    let text = |event| {
        if let Event::Token { token, .. } = event {
            Some(token.text)
        } else {
            None
        }
    };
    events.into_iter().filter_map(text).collect()
}

#[tokio::test]
async fn a_stream_gets_a_reply_only_once_it_is_checked() {
    let script = Scripted::from_fn(|_| leak());
    assert_eq!(
        tokens(agent(&script).with_hook(Redact)).await,
        ["It is ***"]
    );
    assert!(
        tokens(agent(&script).before_model(<[Message]>::to_vec))
            .await
            .len()
            > 2
    );
}

#[tokio::test]
async fn an_answer_that_a_hook_spoils_fails_the_run() {
    let script = Scripted::new([say("Two"), say("2")]);
    let spoilt = agent(&script)
        .after_model(|reply| Ok(reply.with_text("No")))
        .with_answer::<u8>();
    let error = ReAct::new(spoilt)
        .invoke(AgentState::ask("Hi"))
        .await
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("the final answer is not JSON of its type"),
        "{error}"
    );
}

#[tokio::test]
async fn calls_are_kept_or_refused_but_never_lost_by_accident() {
    let run = async |hook: fn(Message) -> Result<Message>| {
        let script = Scripted::new([leak().and(multiplication()), say("42")]);
        ReAct::new(agent(&script).after_model(hook))
            .invoke(AgentState::ask("Hi"))
            .await
    };
    let redacted = run(redact).await.unwrap();
    assert_eq!(
        (
            &*redacted.messages[1].text(),
            results(&redacted.messages).len()
        ),
        ("It is ***", 1)
    );
    assert_eq!(
        run(|_| Ok(Message::assistant("No")))
            .await
            .unwrap()
            .messages
            .len(),
        2
    );
    let error = run(|reply| Ok(reply.with_content("It is ***")))
        .await
        .unwrap_err();
    assert!(error.to_string().contains("use `with_text`"), "{error}");
}

#[tokio::test]
async fn a_reply_that_a_person_replaced_runs_no_call() {
    let script = Scripted::new([multiplication()]);
    let thread = ReAct::new(agent(&script).with_hook(Review))
        .with_checkpointer(InMemory::new())
        .thread("t");
    let pause = thread
        .invoke(AgentState::ask("Hi"))
        .await
        .unwrap()
        .paused()
        .unwrap();
    let state = thread
        .resume([pause.interrupts[0].answer("No")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!((&*state.reply(), state.messages.len()), ("No", 2));
}
