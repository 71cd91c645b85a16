//! The ready-made agent.

use graph_runtime::agent::Hook;
use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;

use crate::support::{questions, results};

/// Multiplies two numbers.
#[tool]
async fn multiply(a: i64, b: i64, state: &AgentState) -> String {
    format!("{} for {:?}", a * b, state.messages[0].text())
}

pub fn agent(script: &Scripted) -> Agent {
    Agent::new(script.clone(), ToolNode::new(tools![multiply]).unwrap())
}

pub fn texts(messages: &[Message]) -> Vec<String> {
    messages
        .iter()
        .map(|message| message.text().into())
        .collect()
}

/// The text that a reader of the stream is left with, and the nodes that ran.
async fn watch(agent: Agent) -> (String, Vec<&'static str>) {
    let (mut tokens, mut nodes) = (Vec::new(), Vec::new());
    let mut events = ReAct::new(agent).stream(AgentState::ask("Hi"));
    while let Some(event) = events.next().await {
        match event.unwrap() {
            Event::Started { task, .. } => nodes.push(task.node),
            Event::Token { token, .. } if token.kind == graph_runtime::TokenKind::Text => {
                tokens.push(token)
            }
            Event::Retract { message_id, .. } => {
                tokens.retain(|token| token.message_id != message_id)
            }
            _ => {}
        }
    }
    (tokens.into_iter().map(|token| token.text).collect(), nodes)
}

#[tokio::test]
async fn it_loops_until_the_model_stops_asking_and_remembers_its_thread() {
    let script = Scripted::new([
        call("multiply", json!({"a": 6, "b": 7})),
        say("42"),
        say("Bye"),
    ]);
    let graph = ReAct::new(agent(&script).with_system_prompt("Be brief."))
        .with_checkpointer(InMemory::new());
    let state = graph
        .thread("t")
        .invoke(AgentState::ask("6 x 7?"))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!((&*state.reply(), state.messages.len()), ("42", 4));
    assert_eq!(results(&state.messages), [r#"42 for "6 x 7?""#]);
    assert!(
        state
            .answer_as::<u8>()
            .unwrap_err()
            .to_string()
            .contains("with_answer")
    );

    assert!(
        graph
            .thread("t")
            .invoke(AgentState::ask("Thanks"))
            .await
            .unwrap()
            .done()
            .is_some()
    );
    let last = &script.requests()[2];
    assert_eq!(
        texts(&last.messages),
        [
            "Be brief.",
            "6 x 7?",
            "",
            r#"42 for "6 x 7?""#,
            "42",
            "Thanks"
        ]
    );
    assert_eq!(last.tools[0].name, "multiply");
}

#[tokio::test]
async fn its_tokens_stream_and_those_of_the_typed_answer_do_not() {
    let script = Scripted::new([
        call("multiply", json!({"a": 1, "b": 2})),
        say("It is two."),
        say("2"),
    ]);
    let (shown, nodes) = watch(agent(&script).with_answer::<u8>()).await;
    assert_eq!(
        (&*shown, nodes),
        ("It is two.", vec!["model", "tools", "model", "answer"])
    );
}

#[tokio::test]
async fn a_model_that_never_stops_meets_the_step_limit() {
    let graph = ReAct::new(agent(&Scripted::from_fn(|_| call("missing", "{}"))));
    assert!(matches!(
        graph.invoke(AgentState::ask("Hi")).await,
        Err(RunError::StepLimit { .. })
    ));
}

#[tokio::test]
async fn a_hook_trims_what_the_model_sees_and_not_the_state() {
    let script = Scripted::new([say("Fine")]);
    let trim = Trim::last(1).with_counter(|_| 1);
    let agent = agent(&script)
        .with_system_prompt("System")
        .before_model(move |messages| trim.apply(messages));
    let input = AgentState::update().messages([Message::user("Old"), Message::user("New")]);
    assert_eq!(
        texts(&ReAct::new(agent).invoke(input).await.unwrap().messages),
        ["Old", "New", "Fine"]
    );
    assert_eq!(texts(&script.requests()[0].messages), ["System", "New"]);
}

#[tokio::test]
async fn a_hook_changes_or_refuses_a_reply() {
    let script = Scripted::from_fn(|_| say("The code is 1234"));
    let censored = agent(&script).after_model(|reply| Ok(reply.with_text("No")));
    assert_eq!(
        ReAct::new(censored.clone())
            .invoke(AgentState::ask("Code?"))
            .await
            .unwrap()
            .reply(),
        "No"
    );
    assert_eq!(watch(censored).await.0, "No");

    let refusing = agent(&script).after_model(|_| Err("it leaks".into()));
    let error = ReAct::new(refusing)
        .invoke(AgentState::ask("Code?"))
        .await
        .unwrap_err();
    assert_eq!(error.to_string(), "node `model` failed in step 1: it leaks");
}

pub struct Review;

#[async_trait::async_trait]
impl Hook for Review {
    async fn after_model(&self, reply: Message, cx: &Context<Agent>) -> Result<Message> {
        let text: String = cx.interrupt(reply.text()).await?;
        Ok(reply.with_content(text))
    }
}

#[tokio::test]
async fn a_hook_can_ask_about_a_reply_without_the_model_being_called_again() {
    let script = Scripted::new([say("Draft")]);
    let thread = ReAct::new(agent(&script).with_hook(Review))
        .with_checkpointer(InMemory::new())
        .thread("t");
    let pause = thread
        .invoke(AgentState::ask("Write"))
        .await
        .unwrap()
        .paused()
        .unwrap();
    assert_eq!(questions(&pause), ["Draft"]);
    let state = thread
        .resume([pause.interrupts[0].answer("Final")])
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!((&*state.reply(), script.requests().len()), ("Final", 1));
}

#[derive(Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Product {
    pub product: i64,
}

#[tokio::test]
async fn the_typed_answer_is_repaired_and_belongs_to_its_own_turn() {
    let script = Scripted::new([
        say("Forty-two"),
        say("42"),
        say(json!({"product": 42})),
        say("Nine"),
    ]);
    let thread = ReAct::new(agent(&script).with_answer::<Product>())
        .with_checkpointer(InMemory::new())
        .thread("t");
    let state = thread
        .invoke(AgentState::ask("6 x 7?"))
        .await
        .unwrap()
        .done()
        .unwrap();
    assert_eq!(
        state.answer_as::<Product>().unwrap(),
        Product { product: 42 }
    );
    assert_eq!(texts(&state.messages), ["6 x 7?", "Forty-two"]);
    let asked = &script.requests()[1];
    assert_eq!(
        (asked.messages[2].role(), &asked.tool_choice),
        (Role::User, &ToolChoice::None)
    );

    thread.invoke(AgentState::ask("3 x 3?")).await.unwrap_err();
    assert_eq!(thread.state().await.unwrap().values.answer, None);
}
