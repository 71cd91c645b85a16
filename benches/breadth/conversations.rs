//! Agents and their messages.

use crate::trial::{Counts, Trial, text};
use graph_runtime::model::{Scripted, call, say};
use graph_runtime::prelude::*;

/// Reads a page.
#[tool]
async fn read(page: usize, bytes: usize) -> String {
    text(page, bytes)
}

fn agent(model: Scripted) -> ReAct {
    ReAct::new(Agent::new(
        model,
        ToolNode::new(tools![read])
            .unwrap()
            .with_max_result_bytes(usize::MAX),
    ))
}

/// The ready-made agent makes ten calls, each with a result of `n` KB.
pub async fn tool_results(trial: &mut Trial, n: usize) {
    const CALLS: usize = 10;
    let bytes = 1000 * n;
    let model = Scripted::from_fn(move |request| match request.messages.len() / 2 {
        CALLS => say("done"),
        page => call("read", json!({"page": page, "bytes": bytes})),
    });
    let check = |end: &AgentState| {
        assert_eq!(end.messages.len(), 2 * CALLS + 2);
        assert!((0..CALLS).all(|page| end.messages[2 * page + 2].text() == text(page, bytes)));
    };
    trial
        .runs(
            &agent(model),
            AgentState::ask("Read."),
            Counts::steps(2 * CALLS + 1),
            check,
        )
        .await;
}

/// One reply of `n` words, each a token.
pub async fn long_reply(trial: &mut Trial, n: usize) {
    let model = Scripted::from_fn(move |_| say("word ".repeat(n)));
    let check = |end: &AgentState| assert!(end.reply() == "word ".repeat(n));
    trial
        .runs(
            &agent(model),
            AgentState::ask("Talk."),
            Counts {
                tokens: n,
                ..Counts::steps(1)
            },
            check,
        )
        .await;
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Window {
    #[reducer(messages)]
    messages: Vec<Message>,
    done: usize,
    goal: usize,
}

const KEPT: usize = 20;
/// What the estimate gives a message of 400 bytes.
const TOKENS_EACH: usize = 104;

fn slide(window: &Window) -> Update![Window: messages, done] {
    let kept = Trim::last(KEPT * TOKENS_EACH + TOKENS_EACH / 2).apply(&window.messages);
    let dropped = &window.messages[..window.messages.len() - kept.len()];
    let removals = dropped
        .iter()
        .map(|message| MessageEdit::remove(message.id()));
    let new = Message::user(text(window.done, 400));
    Window::update()
        .messages(removals.chain([new.into()]))
        .done(window.done + 1)
}

graph! { Slide<Window> {
    node slide;
    START -> slide -> match |window| window.done < window.goal { true => slide, false => END };
} }

/// `n` steps each remove the messages that are past a token budget, and add one.
pub async fn trimming(trial: &mut Trial, n: usize) {
    let check = |end: &Window| {
        let expected = (n.saturating_sub(KEPT + 1)..n).map(|number| text(number, 400));
        assert!(end.messages.iter().map(Message::text).eq(expected));
    };
    trial
        .runs(
            &Slide::new(),
            Window::update().goal(n),
            Counts::steps(n),
            check,
        )
        .await;
}
