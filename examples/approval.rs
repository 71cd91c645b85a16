//! An assistant that waits for a person: before arithmetic, on a long message, and to verify a name and date.
//!
//! `cargo run --example approval [DATABASE]`. Leave at any question, and the next start asks it again.

mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;
use graph_runtime::{Interrupt, Thread};
use std::io::Write;

const MAX_CHARACTERS: usize = 200;

#[derive(State, Clone, Default, Serialize, Deserialize)]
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
        self.decimals.map_or(number.to_string(), |decimals| format!("{number:.*}", decimals.into()))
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
    if b == 0.0 { Err("cannot divide by zero".into()) } else { Ok(desk.round(a / b)) }
}

/// Records a name and a birthday, once a person has verified them.
#[tool]
async fn record(
    name: String,
    birthday: String,
    cx: &Context<Deps>,
) -> Result<(String, Update![Desk: name, birthday])> {
    let verified: Option<(String, String)> = cx.interrupt(Question::Verify { name, birthday }).await?;
    let (name, birthday) = verified.ok_or("the person says that this is wrong, so nothing was recorded")?;
    Ok((format!("Recorded {name}, born {birthday}."), Desk::update().name(name).birthday(birthday)))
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
    Ok(Desk::update().messages([message.clone().with_content(text)]))
}

async fn model(desk: &Desk, cx: &Context<Deps>) -> Result<Update![Desk: messages]> {
    let system = Message::system("Use your tools for all arithmetic, and to record a name and birthday.");
    let reply =
        cx.model.bind_tools(&cx.tools).invoke(Prompt::new(&desk.messages).preceded_by(system)).await?;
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
    let model = support::model_or(Scripted::from_fn(stand_in))?;
    let tools =
        ToolNode::new(tools![add, multiply, divide, record])?.with_approval(["add", "multiply", "divide"])?;
    let assistant = Assistant::new(Deps { model, tools }).with_step_limit(20);
    // If the last process was killed in the middle of a run, `queued` waits until its claim runs out.
    let thread = assistant.with_checkpointer(Sqlite::open(path).await?).thread("desk").queued();
    println!(
        "Try \"divide 22 by 7\" or \"record Ada Lovelace, 1815-12-10\". /state shows what is on record."
    );
    println!("Ctrl-D leaves, even at a question: the next start asks it again.\n");

    loop {
        // The open questions come from the database, so it does not matter which process asked them.
        let (desk, questions) = match thread.state().await {
            Err(RunError::ThreadNotFound { .. }) => Default::default(),
            snapshot => snapshot.map(|snapshot| (snapshot.values, snapshot.interrupts))?,
        };
        let events = if let Some(question) = questions.first() {
            let Some(answer) = ask(question, &thread).await? else { return Ok(()) };
            thread.stream_resume([answer])
        } else {
            let Some(line) = read_line("> ")? else { return Ok(()) };
            if line == "/state" {
                println!(
                    "name: {:?}, birthday: {:?}, decimals: {}",
                    desk.name,
                    desk.birthday,
                    json!(desk.decimals)
                );
                continue;
            }
            thread.stream(Desk::update().messages([Message::user(line)]))
        };

        let mut events = events.only(Kinds::UPDATES);
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Update { task, update, .. }) if task.node != "screen" => {
                    update.new_messages().for_each(|message| println!("{message}"));
                }
                Ok(_) => {}
                Err(error) => eprintln!("error: {error}"),
            }
        }
    }
}

/// Puts a question to the person until they answer it. `None` if they leave.
async fn ask(interrupt: &Interrupt, thread: &Thread<Assistant>) -> Result<Option<Answer>> {
    let question: Question = interrupt.question_as()?;
    let prompt = match &question {
        Question::Approve(ApprovalRequest { tool, arguments, .. }) => {
            format!("Run {tool} with {arguments}?\n  yes | no [REASON] | edit A B | round DECIMALS: ")
        }
        Question::Verify { name, birthday } => {
            format!("Is it {name:?}, born {birthday:?}?\n  yes | no | edit NAME, BIRTHDAY: ")
        }
        Question::Shorten { characters } => {
            format!(
                "That has {characters} characters, and the limit is {MAX_CHARACTERS}.\n  A shorter message: "
            )
        }
    };
    while let Some(line) = read_line(&prompt)? {
        let words: Vec<&str> = line.split_whitespace().collect();
        let answer = match (&question, &words[..]) {
            (Question::Approve(_), ["yes" | "y"]) => interrupt.answer(Approval::Accept),
            (Question::Approve(_), ["no" | "n", reason @ ..]) => {
                interrupt.answer(Approval::reject(reason.join(" ")))
            }
            (Question::Approve(_), ["edit", a, b])
                if let (Ok(a), Ok(b)) = (a.parse::<f64>(), b.parse::<f64>()) =>
            {
                interrupt.answer(Approval::edit(json!({"a": a, "b": b})))
            }
            (Question::Approve(_), ["round", decimals]) if let Ok(decimals) = decimals.parse() => {
                // An edit of the state leaves the question open, and the tool sees it when it runs.
                thread.update_state(Desk::update().decimals(Some(decimals))).await?;
                println!("Results now have {decimals} decimals.");
                continue;
            }
            (Question::Verify { name, birthday }, ["yes" | "y"]) => interrupt.answer((name, birthday)),
            (Question::Verify { .. }, ["no" | "n"]) => interrupt.answer(None::<()>),
            (Question::Verify { .. }, ["edit", rest @ ..])
                if let Some((name, birthday)) = rest.join(" ").split_once(',') =>
            {
                interrupt.answer((name.trim(), birthday.trim()))
            }
            (Question::Shorten { .. }, _) => interrupt.answer(&line),
            _ => {
                println!("That is not one of the choices.");
                continue;
            }
        };
        return Ok(Some(answer));
    }
    println!("Paused. Start again to answer.");
    Ok(None)
}

/// The next line that is not blank, or `None` at the end of input.
fn read_line(prompt: &str) -> Result<Option<String>> {
    loop {
        print!("{prompt}");
        std::io::stdout().flush()?;
        let Some(line) = std::io::stdin().lines().next().transpose()? else {
            println!();
            return Ok(None);
        };
        if !line.trim().is_empty() {
            return Ok(Some(line.trim().into()));
        }
    }
}

/// Plays the model when there is none. It takes several orders at once, with `;` between them.
fn stand_in(request: &Request) -> ScriptedReply {
    let (orders, results) = support::last_turn(request);
    if !results.is_empty() {
        return say(format!("The tools said: {}", results.join("; ")));
    }
    let calls = orders.split(';').filter_map(|order| {
        let (tool, rest) = order.trim().split_once(' ')?;
        let mut numbers = rest.split_whitespace().filter_map(|word| word.parse::<f64>().ok());
        let arguments = match rest.split_once(", ") {
            Some((name, birthday)) => json!({"name": name, "birthday": birthday}),
            None => json!({"a": numbers.next()?, "b": numbers.next()?}),
        };
        request
            .tools
            .iter()
            .find(|spec| spec.name.eq_ignore_ascii_case(tool))
            .map(|spec| call(&spec.name, arguments))
    });
    calls.reduce(ScriptedReply::and).unwrap_or(say("I am a script. Try \"add 2 and 3; multiply 4 by 5\"."))
}
