//! Agents inside other graphs, and inside each other.

use std::time::Duration;

use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;

use crate::react::{Product, agent, texts};
use crate::support::{Chat, results};
use crate::trace::Calls;

struct Team {
    writer: Agent,
    critic: ReAct,
}

impl AsRef<Agent> for Team {
    fn as_ref(&self) -> &Agent {
        &self.writer
    }
}

async fn critic(chat: &Chat, cx: &Context<Team>) -> Result<Update![Chat: notes]> {
    let review = cx
        .call(
            "critic",
            &cx.critic,
            AgentState::update().messages(&chat.messages),
        )
        .await?;
    Ok(Chat::update().notes([review.reply()]))
}

graph! {
    Desk<Chat, Team> {
        node writer = graph ReAct(messages) -> (messages);
        node critic;
        START -> writer -> critic -> END;
    }
}

#[tokio::test]
async fn two_agents_work_under_one_graph() {
    let writer = agent(&Scripted::new([
        call("multiply", json!({"a": 1, "b": 1})),
        say("Draft"),
    ]));
    let critic = ReAct::new(agent(&Scripted::new([say("Too short")])));
    let chat = Desk::new(Team { writer, critic })
        .invoke(Chat::update().messages([Message::user("Go")]))
        .await;
    let chat = chat.unwrap();
    assert_eq!(texts(&chat.messages), ["Go", "", r#"1 for "Go""#, "Draft"]);
    assert_eq!(chat.notes, ["Too short"]);
}

#[tool]
async fn pay(cx: &Context<Calls>) -> Result<usize> {
    tokio::time::sleep(Duration::from_secs(60)).await;
    if cx.count("closed") > 0 {
        Err(Error::fatal("the bank is closed"))
    } else {
        Ok(cx.record("pay"))
    }
}

fn supervisor(workers: [Agent; 2]) -> ReAct {
    let [cashier, clerk] = workers;
    let tools = tools![
        ..cashier.into_tool("cashier", "Pays."),
        ..clerk.into_tool("clerk", "Counts.")
    ];
    let lead = [
        call("cashier", json!({"task": "Pay"})).and(call("clerk", json!({"task": "Count"}))),
        say("Done"),
    ];
    ReAct::new(Agent::new(
        Scripted::new(lead),
        ToolNode::new(tools)
            .unwrap()
            .with_timeout(Duration::from_secs(1)),
    ))
}

#[tokio::test(start_paused = true)]
async fn an_agent_as_a_tool_pauses_and_resumes_with_its_caller() {
    let (calls, cashier) = (
        Calls::default(),
        Scripted::new([call("pay", "{}"), say("Paid")]),
    );
    let clerk = Scripted::new([say("Six"), say(json!({"product": 6}))]);
    let guarded = ToolNode::new(tools![pay])
        .unwrap()
        .with_approval(["pay"])
        .unwrap();
    let workers = [
        Agent::with_deps(cashier.clone(), guarded, calls.clone()),
        agent(&clerk).with_answer::<Product>(),
    ];
    let thread = supervisor(workers)
        .with_checkpointer(InMemory::new())
        .thread("t");

    let pause = thread
        .invoke(AgentState::ask("Settle up"))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(pause.interrupts[0].path, ["tools", "cashier"]);
    let state = thread
        .resume([pause.interrupts[0].answer(Approval::Accept)])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(results(&state.messages), ["Paid", r#"{"product":6}"#]);
    assert_eq!(texts(&cashier.requests()[1].messages), ["Pay", "", "1"]);
    assert_eq!(calls.all(), ["pay"]);
}

#[tokio::test(start_paused = true)]
async fn a_failed_agent_is_an_error_result_unless_its_error_is_fatal() {
    let mute = || agent(&Scripted::new([]));
    let state = supervisor([mute(), mute()])
        .invoke(AgentState::ask("Go"))
        .await
        .unwrap();
    assert!(results(&state.messages)[0].starts_with("Error: node `tools/cashier/model` failed"));

    let calls = Calls::default();
    calls.record("closed");
    let cashier = Agent::with_deps(
        Scripted::new([call("pay", "{}")]),
        ToolNode::new(tools![pay]).unwrap(),
        calls,
    );
    let error = supervisor([cashier, mute()])
        .invoke(AgentState::ask("Go"))
        .await
        .unwrap_err();
    assert!(error.to_string().ends_with("the bank is closed"), "{error}");
}
