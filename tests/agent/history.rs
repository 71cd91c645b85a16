//! However a turn is broken off, the next one starts from a history that providers accept.

use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;
use graph_runtime::{Definition, Thread};

use crate::parallel::remark;
use crate::support::{Chat, ask, asking, mail, node, on_thread, reply, results, until};
use crate::trace::Calls;

const CANCELLED: &str = "This call was cancelled before it gave a result. It may have run in part.";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
enum Break {
    Fatal,
    Cancel,
    Drop,
    Abandon,
}

#[tool]
async fn send(cx: &Context<Calls>) -> &'static str {
    cx.record("send");
    "sent"
}

#[tool]
async fn break_off(how: Break, cx: &Context<Calls>) -> Result<()> {
    cx.record("break");
    match how {
        Break::Fatal => Err(Error::fatal("broken")),
        Break::Cancel | Break::Drop => std::future::pending().await,
        Break::Abandon => cx.interrupt("Go on?").await,
    }
}

graph! {
    Outer<Chat, Agent> {
        node agent = graph ReAct(messages) -> (messages);
        START -> agent -> END;
    }
}

graph! {
    Outermost<Chat, Agent> {
        node outer = graph Outer;
        START -> outer -> END;
    }
}

graph! {
    Mapped<AgentState, Agent> {
        node outermost = graph Outermost(messages) -> (messages);
        START -> outermost -> END;
    }
}

async fn survives_every_break<G: Definition>(
    open: impl Fn(Agent) -> Thread<G>,
    input: impl Fn(&str) -> G::Input,
) {
    for how in [Break::Fatal, Break::Cancel, Break::Drop, Break::Abandon] {
        let broken = call("send", "{}").and(call("break_off", json!({"how": how})));
        let (script, calls) = (
            Scripted::new([call("send", "{}"), broken, say("Fine.")]),
            Calls::default(),
        );
        let tools = ToolNode::new(tools![send, break_off])
            .unwrap()
            .with_max_parallel_calls(1);
        let thread = open(Agent::with_deps(script.clone(), tools, calls.clone())).queued();

        let mut run = Box::pin(thread.invoke(input("first")));
        match how {
            Break::Fatal => assert!(run.await.is_err()),
            Break::Abandon => {
                assert!(matches!(run.await, Ok(Outcome::Paused(_))));
                thread.abandon().await.unwrap();
            }
            Break::Cancel | Break::Drop => {
                tokio::select! { _ = &mut run => panic!("the run ended"), () = until(&calls, "break") => {} }
                if how == Break::Cancel {
                    let (ended, _) = tokio::join!(&mut run, thread.cancel());
                    assert!(matches!(ended, Err(RunError::Cancelled { .. })));
                }
                drop(run);
            }
        }

        assert!(matches!(
            thread.invoke(input("second")).await,
            Ok(Outcome::Done(_))
        ));
        let seen = &script.requests()[2].messages;
        assert_eq!(results(seen), ["sent", "sent", CANCELLED], "{how:?}");
        assert_eq!((seen.len(), &*seen[6].text()), (7, "second"), "{how:?}");
        assert_eq!(calls.all(), ["send", "send", "break"]);
    }
}

fn saying(text: &str) -> Update![Chat] {
    Chat::update().messages([Message::user(text)])
}

#[tokio::test]
async fn finished_calls_keep_their_results_and_the_rest_are_cancelled() {
    let open = |agent| {
        ReAct::new(agent)
            .with_checkpointer(InMemory::new())
            .thread("t")
    };
    survives_every_break(open, |text| AgentState::ask(text)).await;
}

#[tokio::test]
async fn the_same_holds_when_the_agent_is_a_subgraph() {
    survives_every_break(
        |agent| {
            Outer::new(agent)
                .with_checkpointer(InMemory::new())
                .thread("t")
        },
        saying,
    )
    .await;
}

#[tokio::test]
async fn the_same_holds_at_any_depth() {
    survives_every_break(
        |agent| {
            Outermost::new(agent)
                .with_checkpointer(InMemory::new())
                .thread("t")
        },
        saying,
    )
    .await;
    let open = |agent| {
        Mapped::new(agent)
            .with_checkpointer(InMemory::new())
            .thread("t")
    };
    survives_every_break(open, |text| AgentState::ask(text)).await;
}

graph! {
    Pair<Chat, Agent> {
        node first = graph ReAct(messages) -> (messages);
        node second = graph ReAct(messages) -> (messages);
        START -> [first, second];
        first -> END;
        second -> END;
    }
}

#[tokio::test]
async fn parallel_agents_each_close_their_own_calls() {
    let model = Scripted::from_fn(|_| {
        call("send", "{}").and(call("break_off", json!({"how": Break::Abandon})))
    });
    let agent = Agent::with_deps(
        model,
        ToolNode::new(tools![send, break_off]).unwrap(),
        Calls::default(),
    );
    let thread = Pair::new(agent)
        .with_checkpointer(InMemory::new())
        .thread("t");
    assert_eq!(
        thread
            .invoke(saying("Go"))
            .await
            .unwrap()
            .paused()
            .unwrap()
            .interrupts
            .len(),
        2
    );
    thread.abandon().await.unwrap();
    assert_eq!(
        results(&thread.state().await.unwrap().values.messages),
        ["sent", CANCELLED, "sent", CANCELLED]
    );
}

#[tokio::test]
async fn what_finished_calls_wrote_is_kept_and_stands_after_the_results() {
    let (thread, _) = on_thread(node(tools![remark, mail, ask]));
    let calls = [
        ("remark", json!({})),
        ("mail", json!({"to": "x"})),
        ("ask", json!({"question": "?"})),
    ];
    assert!(
        thread
            .invoke(asking(calls))
            .await
            .unwrap()
            .paused()
            .is_some()
    );
    thread.abandon().await.unwrap();
    let chat = thread.state().await.unwrap().values;
    assert_eq!(results(&chat.messages), ["Done.", "mailed x", CANCELLED]);
    assert_eq!(chat.notes, ["x"]);
}

#[tokio::test]
async fn a_result_is_dropped_if_an_edit_took_away_its_call_or_answered_it() {
    let edits = [
        (Message::assistant("Never mind").with_id("reply"), vec![]),
        (Message::tool("c0", "by hand"), vec!["by hand", CANCELLED]),
    ];
    for (edit, expected) in edits {
        let (thread, _) = on_thread(node(tools![mail, ask]));
        let reply = reply([
            ("mail", json!({"to": "x"})),
            ("ask", json!({"question": "?"})),
        ])
        .with_id("reply");
        assert!(
            thread
                .invoke(Chat::update().messages([reply]))
                .await
                .unwrap()
                .paused()
                .is_some()
        );
        thread
            .update_state(Chat::update().messages([edit]))
            .await
            .unwrap();
        thread.abandon().await.unwrap();
        assert_eq!(
            results(&thread.state().await.unwrap().values.messages),
            expected
        );
    }
}
