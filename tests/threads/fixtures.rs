//! Threads in each released format, which every later version must open and resume.
//!
//! A file in `fixtures/` is never written again. For a new format, add its file with
//! `GRAPH_TEST_NEW_FIXTURE=tests/threads/fixtures/format-N.sqlite cargo test --test threads fixtures::today`.

use crate::nodes::*;
use crate::spy::Spy;
use graph_runtime::agent::{Agent, AgentState, ReAct, ToolNode};
use graph_runtime::model::{Message, MessageEdit, Scripted, call, say};
use graph_runtime::{Definition, Origin, Thread, tool, tools};
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::Arc;

const FIXTURES: [&str; 1] = ["format-1.sqlite"];

#[derive(State, Clone, Default, Debug)]
pub struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    #[reducer(merge)]
    seen: BTreeMap<u8, f64>,
    title: Option<String>,
}

fn reply(chat: &Chat) -> Update![Chat: messages, seen] {
    let turn = chat.seen.len() as u8;
    Chat::update()
        .messages([Message::assistant(format!("reply {turn}"))])
        .seen([(turn, 0.5)])
}

graph! { pub Talk<Chat> { node reply; START -> reply -> END; } }

async fn pay(_: &Trace, cx: &Context<Calls>) -> Logged {
    let receipt = cx
        .once("charge", async {
            Ok(format!("receipt {}", cx.record("charge")))
        })
        .await?;
    let key = cx.idempotency_key();
    Ok(Trace::update().log([
        receipt,
        cx.interrupt("wrap?").await?,
        cx.interrupt(key).await?,
    ]))
}

fn label(_: &Trace, cx: &Context<Calls>) -> Update![Trace: note, total] {
    cx.record("label");
    Trace::update().note("labelled").total(3)
}

graph! { pub Shop<Trace, Calls> { node pay, label; START -> [pay, label] -> END; } }

async fn delegate(_: &Trace, cx: &Context<Calls>) -> Logged {
    Ok(Trace::update().log(
        cx.call("check", &Approval::new(cx.deps().clone()), Trace::update())
            .await?
            .log,
    ))
}

graph! { Inner<Trace, Calls> {
    node short = counted, long = counted, ask_for, joined = counted;
    START -> [short, long];
    long -> send(items) -> ask_for;
    [short, ask_for] -> joined -> END;
} }

graph! { pub Nested<Trace, Calls> {
    node inner = graph Inner, delegate;
    START -> [inner, delegate] -> END;
} }

/// Sends the mail.
#[tool]
async fn mail(cx: &Context<Calls>) -> String {
    format!("mail {}", cx.record("mail"))
}

/// Asks a person.
#[tool]
async fn confirm(cx: &Context<Calls>) -> Result<String> {
    cx.interrupt("sure?").await
}

pub fn agent(script: Scripted, calls: &Calls) -> ReAct {
    ReAct::new(Agent::with_deps(
        script,
        ToolNode::new(tools![mail, confirm]).unwrap(),
        calls.clone(),
    ))
}

pub async fn write_threads(handle: &Spy) {
    let calls = Calls::default();
    let finished = handle.thread(&Talk::new(), "finished");
    finished.set_metadata([("user", "ada")]).await.unwrap();
    for id in ["a", "b", "c"] {
        done(
            finished
                .invoke(Chat::update().messages([Message::user(id).with_id(id)]))
                .await,
        );
    }
    finished.prune(5).await.unwrap();
    let edits = [
        MessageEdit::remove("a"),
        Message::user("B").with_id("b").into(),
    ];
    finished
        .update_state(Chat::update().messages(edits).title(Some("제목".into())))
        .await
        .unwrap();

    let shop = handle.thread(&Shop::new(calls.clone()), "paused");
    paused(
        shop.resume(yes(&paused(shop.invoke(Trace::update()).await)))
            .await,
    );
    shop.update_state(Trace::update().note("edited"))
        .await
        .unwrap();

    let nested = handle.thread(&Nested::new(calls.clone()), "nested");
    let pause = paused(nested.invoke(Trace::update().items(vec![1, 2])).await);
    paused(nested.resume([pause.interrupts[2].answer("early")]).await);

    let forked = handle.thread(&Line::new(calls.clone()), "forked");
    done(forked.invoke(Trace::update()).await);
    forked
        .at("2".parse().unwrap())
        .update_state(Trace::update().log(["!"]))
        .await
        .unwrap();
    paused(forked.pause_after(["b"]).resume([]).await);

    let script = Scripted::new([call("mail", json!({})).and(call("confirm", json!({})))]);
    let tools = handle.thread(&agent(script, &calls), "tools");
    paused(
        tools
            .invoke(AgentState::update().messages([Message::user("go")]))
            .await,
    );
}

async fn approve<G: Definition>(thread: Thread<G>) -> G::Output {
    assert_eq!(status(&thread).await, Status::Paused);
    let open = thread.state().await.unwrap().interrupts;
    done(
        thread
            .resume(open.iter().map(|asked| asked.answer("yes")))
            .await,
    )
}

fn texts(messages: &[Message]) -> String {
    messages
        .iter()
        .map(Message::text)
        .collect::<Vec<_>>()
        .join(", ")
}

async fn resume_threads(handle: &Spy) {
    let calls = Calls::default();
    let finished = handle.thread(&Talk::new(), "finished");
    let history = snapshots(&finished).await;
    assert_eq!((history.len(), history[0].origin), (6, Origin::Edit));
    assert_eq!(texts(&history[5].values.messages), "a, reply 0");
    let chat = done(finished.invoke(Chat::update()).await);
    assert_eq!(
        texts(&chat.messages),
        "reply 0, B, reply 1, c, reply 2, reply 3"
    );
    assert_eq!((chat.title.as_deref(), chat.seen[&1]), (Some("제목"), 0.5));

    // The open question is the task's idempotency key, so another key would pause again.
    let shop = approve(handle.thread(&Shop::new(calls.clone()), "paused")).await;
    assert_eq!(
        (shop.log.join(" "), &*shop.note, shop.total),
        ("receipt 1 yes yes".into(), "edited", 3)
    );

    let nested = approve(handle.thread(&Nested::new(calls.clone()), "nested")).await;
    assert_eq!(
        nested.log.join(" "),
        "draft ask=yes send_it long short 1=yes 2=early joined"
    );

    let forked = handle.thread(&Line::new(calls.clone()), "forked");
    assert_eq!(approve(forked.clone()).await.log.concat(), "a!bc");
    assert_eq!(
        forked
            .at("4".parse().unwrap())
            .state()
            .await
            .unwrap()
            .values
            .log
            .concat(),
        "abc"
    );

    let tools = approve(handle.thread(&agent(Scripted::new([say("done")]), &calls), "tools")).await;
    assert_eq!(texts(&tools.messages[2..]), "mail 1, yes, done");

    let mut ran = calls.all();
    ran.sort();
    assert_eq!(ran, ["1", "ask", "c", "joined", "send_it"]);
}

async fn open(path: impl AsRef<std::path::Path>) -> Spy {
    Spy::new(Arc::new(Sqlite::open(path).await.unwrap()))
}

async fn copy_of(fixture: &str, folder: &tempfile::TempDir) -> Spy {
    let copy = folder.path().join(fixture);
    std::fs::copy(
        format!(
            "{}/tests/threads/fixtures/{fixture}",
            env!("CARGO_MANIFEST_DIR")
        ),
        &copy,
    )
    .unwrap();
    open(copy).await
}

#[tokio::test]
async fn todays_threads_open_and_resume() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("today.sqlite");
    write_threads(&open(&path).await).await;
    if let Ok(fixture) = std::env::var("GRAPH_TEST_NEW_FIXTURE") {
        rusqlite::Connection::open(&path)
            .unwrap()
            .execute("VACUUM INTO ?", [fixture])
            .unwrap();
    }
    resume_threads(&open(&path).await).await;
}

#[tokio::test]
async fn released_threads_open_and_resume_on_sqlite() {
    for fixture in FIXTURES {
        let folder = tempfile::tempdir().unwrap();
        let handle = copy_of(fixture, &folder).await;
        let info = handle
            .thread(&Talk::new(), "finished")
            .info()
            .await
            .unwrap()
            .unwrap();
        assert_eq!(info.metadata["user"], "ada");
        resume_threads(&handle).await;
    }
}

/// Such a step may have sent its effect with the task's key, and have been cut off before it stored the result.
#[tokio::test]
async fn the_first_effect_of_a_step_from_before_effects_had_keys_gets_its_tasks_key() {
    async fn pay(_: &Trace, cx: &Context) -> Logged {
        let key_of = async |name| cx.once(name, async { Ok(cx.idempotency_key()) }).await;
        Ok(Trace::update().log([key_of("first").await?, key_of("second").await?]))
    }
    graph! { Later<Trace> { node pay, label = pass; START -> [pay, label] -> END; } }
    let folder = tempfile::tempdir().unwrap();
    let thread = copy_of("format-1.sqlite", &folder)
        .await
        .thread(&Later::new(), "paused");
    let tasks_key = thread.interrupts().await.unwrap().remove(0).question;
    let keys = approve(thread).await.log;
    assert!(keys[0] == tasks_key && keys[1] != tasks_key, "{keys:?}");
}

#[cfg(feature = "postgres")]
#[tokio::test]
#[ignore = "needs PostgreSQL: set GRAPH_TEST_POSTGRES"]
async fn released_threads_open_and_resume_on_postgres() {
    use graph_runtime::checkpoint::Commit;
    for fixture in FIXTURES {
        let folder = tempfile::tempdir().unwrap();
        let (source, handle) = (
            copy_of(fixture, &folder).await,
            Database::postgres("").await.open().await,
        );
        for id in ["finished", "paused", "nested", "forked", "tools"] {
            let crate::database::Contents {
                steps,
                notes,
                status,
            } = source.contents(id).await;
            handle
                .overwrite(
                    id,
                    Commit {
                        steps,
                        notes,
                        status: Some(status),
                        ..Commit::default()
                    },
                )
                .await;
        }
        resume_threads(&handle).await;
    }
}
