//! An assistant that waits for a person: before arithmetic, on a long message, and to verify a name and date.
//!
//! `cargo run --example approval [DATABASE]`. Leave at any question, and the next start asks it again.

mod stand_in;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use graph_runtime::model::Scripted;
use graph_runtime::prelude::*;

const MAX_CHARACTERS: usize = 200;

#[derive(State, Clone, Default)]
struct Desk {
    #[reducer(messages)]
    messages: Vec<Message>,
    /// How many decimals the arithmetic tools round to.
    decimals: Option<u8>,
    name: String,
    birthday: String,
}

impl Desk {
    fn round(&self, number: f64) -> String {
        self.decimals.map_or(number.to_string(), |decimals| {
            format!("{number:.*}", decimals.into())
        })
    }
}

struct Deps {
    model: Model,
    tools: ToolNode<Deps, Update![Desk: messages, name, birthday]>,
}

/// Everything that this graph can ask.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Question {
    Approve(ApprovalRequest),
    Verify { name: String, birthday: String },
    Shorten { characters: usize },
}

/// Adds a and b.
#[tool]
fn add(a: f64, b: f64, desk: &Desk) -> String {
    desk.round(a + b)
}

/// Multiplies a by b.
#[tool]
fn multiply(a: f64, b: f64, desk: &Desk) -> String {
    desk.round(a * b)
}

/// Divides a by b.
#[tool]
fn divide(a: f64, b: f64, desk: &Desk) -> Result<String> {
    if b == 0.0 {
        Err("cannot divide by zero".into())
    } else {
        Ok(desk.round(a / b))
    }
}

/// Records a name and a birthday, once a person has verified them.
#[tool]
async fn record(
    name: String,
    birthday: String,
    cx: &Context<Deps>,
) -> Result<(String, Update![Desk: name, birthday])> {
    let verified: Option<(String, String)> =
        cx.interrupt(Question::Verify { name, birthday }).await?;
    let (name, birthday) =
        verified.ok_or("the person says that this is wrong, so nothing was recorded")?;
    Ok((
        format!("Recorded {name}, born {birthday}."),
        Desk::update().name(name).birthday(birthday),
    ))
}

/// Pauses only if the new message is too long. Any other passes straight through.
async fn screen(desk: &Desk, cx: &Context<Deps>) -> Result<Update![Desk: messages]> {
    let message = desk.messages.last().ok_or("there is no message")?;
    let mut text = message.text().into_owned();
    while let characters = text.chars().count()
        && characters > MAX_CHARACTERS
    {
        text = cx.interrupt(Question::Shorten { characters }).await?;
    }
    // It keeps its id, so it takes the place of the long one.
    Ok(Desk::update().messages([message.clone().with_text(text)]))
}

async fn model(desk: &Desk, cx: &Context<Deps>) -> Result<Update![Desk: messages]> {
    let system =
        Message::system("Use your tools for all arithmetic, and to record a name and birthday.");
    let reply = cx
        .model
        .bind_tools(&cx.tools)
        .invoke(Prompt::new(&desk.messages).preceded_by(system))
        .await?;
    Ok(Desk::update().messages([reply]))
}

async fn tools(desk: &Desk, cx: &Context<Deps>) -> Result<Update![Desk: messages, name, birthday]> {
    cx.tools.run(desk, cx).await
}

graph! {
    Assistant<Desk, Deps> {
        node screen, model, tools;

        START -> screen -> model;
        model -> match has_tool_calls { true => tools, false => END };
        tools -> model;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("approval.db".into());
    let model = support::model_or(Scripted::from_fn(stand_in::reply))?;
    let tools = ToolNode::new(tools![add, multiply, divide, record])?
        .with_approval(["add", "multiply", "divide"])?;
    let assistant = Assistant::new(Deps { model, tools }).with_step_limit(20);
    // If the last process was killed in the middle of a run, `queued` waits until its claim runs out.
    let thread = assistant
        .with_checkpointer(Sqlite::open(path).await?)
        .thread("desk")
        .queued();
    println!(
        "Try \"divide 22 by 7\" or \"record Ada Lovelace, 1815-12-10\". /state shows what is on record."
    );
    println!("Ctrl-D leaves, even at a question: the next start asks it again.\n");
    terminal::converse(&thread).await
}
