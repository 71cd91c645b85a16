//! What the model is told about calls whose step was given up, and that each call has one result.

use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;

use crate::support::{Chat, Deps, ask, asking, hang, mail, node, on_thread, reply, results, until};
use crate::trace::Calls;

const NOT_RUN: &str = "This call was cancelled before it began. It did not run.";
const MAY_HAVE_RUN: &str =
    "This call was cancelled before it gave a result. It may have run in part.";

fn mail_to(name: &str) -> (&'static str, serde_json::Value) {
    ("mail", json!({"to": name}))
}

#[tokio::test]
async fn a_call_that_waited_for_approval_or_for_its_turn_did_not_run() {
    let tools = node(tools![mail, ask, hang])
        .with_approval(["mail"])
        .unwrap()
        .with_max_parallel_calls(1);
    let (thread, calls) = on_thread(tools);
    let question = ("ask", json!({"question": "?"}));
    let run = tokio::spawn(thread.invoke(asking([mail_to("x"), ("hang", json!({})), question])));
    until(&calls, "hang").await;
    thread.cancel().await.unwrap();
    run.await.unwrap().unwrap_err();
    let chat = thread.invoke(Chat::update()).await.unwrap().done().unwrap();
    assert_eq!(results(&chat.messages), [NOT_RUN, MAY_HAVE_RUN, NOT_RUN]);
}

#[tokio::test]
async fn calls_before_a_breakpoint_or_the_step_limit_did_not_run() {
    #[tool]
    async fn pay() {}
    graph! { Outer<Chat, Agent> { node agent = graph ReAct(messages) -> (messages); START -> agent -> END; } }
    let agent = || {
        Agent::new(
            Scripted::new([call("pay", "{}"), say("Fine.")]),
            ToolNode::new(tools![pay]).unwrap(),
        )
    };

    let limited = ReAct::new(agent())
        .with_step_limit(1)
        .with_checkpointer(InMemory::new())
        .thread("t");
    assert!(matches!(
        limited.invoke(AgentState::ask("Pay")).await,
        Err(RunError::StepLimit { .. })
    ));
    limited.update_state(AgentState::update()).await.unwrap();
    let state = limited
        .invoke(AgentState::ask("Stop"))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(results(&state.messages), [NOT_RUN]);

    let held = Outer::new(agent())
        .with_checkpointer(InMemory::new())
        .thread("t")
        .pause_before(["agent/tools"]);
    assert!(
        held.invoke(Chat::update().messages([Message::user("Pay")]))
            .await
            .unwrap()
            .paused()
            .is_some()
    );
    held.abandon().await.unwrap();
    assert_eq!(results(&held.values().await.unwrap().messages), [NOT_RUN]);
}

#[tokio::test]
async fn a_node_that_runs_calls_by_itself_may_have_run_them() {
    fn by_hand(_: &Chat) -> Result<()> {
        Err("it broke halfway".into())
    }
    graph! { ByHand<Chat> { #[pause_before] node by_hand; START -> by_hand -> END; } }
    let thread = ByHand::new().with_checkpointer(InMemory::new()).thread("t");
    thread.invoke(asking([mail_to("x")])).await.unwrap();
    thread.resume([]).await.unwrap_err();
    thread.abandon().await.unwrap();
    assert_eq!(
        results(&thread.values().await.unwrap().messages),
        [MAY_HAVE_RUN]
    );
}

#[tokio::test]
async fn a_result_in_new_input_answers_an_open_call_and_never_replaces_a_real_one() {
    let (thread, _) = on_thread(node(tools![mail, ask]).with_max_parallel_calls(1));
    let question = || ("ask", json!({"question": "?"}));
    assert!(
        thread
            .invoke(asking([mail_to("x"), question(), question()]))
            .await
            .unwrap()
            .paused()
            .is_some()
    );
    thread.abandon().await.unwrap();
    let from_front_end = [
        Message::user("Stop"),
        Message::tool("c0", "made up"),
        Message::tool("c1", "skipped"),
    ];
    let chat = thread
        .invoke(Chat::update().messages(from_front_end))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        results(&chat.messages),
        ["mailed x", "skipped", MAY_HAVE_RUN]
    );
    assert_eq!(thread.values().await.unwrap().messages, chat.messages);
}

/// Results for random calls arrive in random batches, over turns that reuse their ids.
#[test]
fn a_call_keeps_its_first_result_however_more_arrive() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut chat, mut expected) = (Chat::default(), Vec::new());
        let mut batch: Update![Chat] = Chat::update();
        for turn in 0..3 {
            batch = batch.messages([reply([mail_to("x"), mail_to("y")])]);
            let mut answered = Vec::new();
            for number in 0.. {
                let (call, text) = (random.usize(..2), format!("{turn}.{number}"));
                batch = batch.messages([Message::tool(&format!("c{call}"), &*text)]);
                if !answered.contains(&call) {
                    answered.push(call);
                    expected.push(text);
                }
                if random.bool() {
                    chat.apply(std::mem::replace(&mut batch, Chat::update()))
                        .unwrap();
                }
                if answered.len() == 2 && random.bool() {
                    break;
                }
            }
        }
        chat.apply(batch).unwrap();
        assert_eq!(results(&chat.messages), expected, "seed {seed}");
    }
}

#[tool]
async fn assign(owner: String) -> (&'static str, Update![Chat: owner, notes]) {
    ("ok", Chat::update().owner(&*owner).notes([owner]))
}

#[tokio::test]
async fn of_two_calls_that_conflict_only_the_first_is_kept() {
    graph! { Inner<Chat, Deps> {
        node tools = crate::support::run_tools;
        START -> match has_tool_calls { true => tools, false => END };
        tools -> END;
    } }
    graph! { Outer<Chat, Deps> {
        node inner = graph Inner(messages, notes) -> (messages, notes);
        START -> inner -> END;
    } }
    let both = || asking(["ada", "bob"].map(|owner| ("assign", json!({"owner": owner}))));
    let check = |chat: &Chat| {
        let told = results(&chat.messages);
        assert!(
            told[0] == "ok" && told[1].contains("were dropped") && told[1].contains("`owner`"),
            "{told:?}"
        );
        assert_eq!(chat.notes, ["ada"]);
    };

    let (thread, _) = on_thread(node(tools![assign]));
    assert!(matches!(
        thread.invoke(both()).await,
        Err(RunError::Conflict { .. })
    ));
    let chat = thread.invoke(Chat::update()).await.unwrap().done().unwrap();
    check(&chat);
    assert_eq!(chat.owner, "ada");

    let outer = Outer::new(Deps {
        tools: node(tools![assign]),
        calls: Calls::default(),
    });
    let thread = outer.with_checkpointer(InMemory::new()).thread("t");
    assert!(matches!(
        thread.invoke(both()).await,
        Err(RunError::Conflict { .. })
    ));
    check(&thread.invoke(Chat::update()).await.unwrap().done().unwrap());
}

#[test]
fn a_result_that_comes_after_the_agent_has_gone_on_is_dropped() {
    let no_update = || -> Update![Chat] { Chat::update() };
    let mut chat = Chat::default();
    let turn = [
        reply([mail_to("x")]),
        Message::tool("c0", "real"),
        Message::assistant("Done."),
    ];
    chat.apply(no_update().messages(turn)).unwrap();
    let late = [Message::tool("c0", "made up"), Message::user("Stop")];
    chat.apply(no_update().messages(late)).unwrap();
    assert_eq!(results(&chat.messages), ["real"]);
    assert_eq!(chat.messages.len(), 4);
}
