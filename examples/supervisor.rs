//! A lead agent that hands work to two others: one looks up facts, and one does the arithmetic.
//!
//! `cargo run --example supervisor [QUESTION]`

mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;

/// Equatorial diameters, in km.
const PLANETS: [(&str, u32); 8] = [
    ("Mercury", 4_879),
    ("Venus", 12_104),
    ("Earth", 12_756),
    ("Mars", 6_792),
    ("Jupiter", 142_984),
    ("Saturn", 120_536),
    ("Uranus", 51_118),
    ("Neptune", 49_528),
];

/// Looks up a planet's diameter, in km.
#[tool]
fn diameter(planet: &str) -> Result<u32> {
    let known = PLANETS
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(planet));
    Ok(known.ok_or("that is not the English name of a planet")?.1)
}

/// Subtracts b from a.
#[tool]
fn subtract(a: f64, b: f64) -> f64 {
    a - b
}

/// Divides a by b, to two decimals.
#[tool]
fn divide(a: f64, b: f64) -> Result<String> {
    if b == 0.0 {
        Err("cannot divide by zero".into())
    } else {
        Ok(format!("{:.2}", a / b))
    }
}

/// Each worker runs as a subgraph of the lead's run, with a conversation of its own. The lead sees only its
/// last reply.
fn team(model: Model) -> Result<ReAct> {
    let researcher = Agent::new(model.clone(), ToolNode::new(tools![diameter])?)
        .with_system_prompt("Look up what you are asked, and report the figures. Do no arithmetic.")
        .into_tool("researcher", "Looks up the sizes of planets.");
    let analyst = Agent::new(model.clone(), ToolNode::new(tools![subtract, divide])?)
        .with_system_prompt("Work out what you are asked with your tools, and report the result.")
        .into_tool(
            "analyst",
            "Does arithmetic on the figures that it is given.",
        );
    let lead = Agent::new(model, ToolNode::new([researcher, analyst])?).with_system_prompt(
        "Get facts from the researcher and leave arithmetic to the analyst. Then answer.",
    );
    Ok(ReAct::new(lead).with_step_limit(20))
}

#[tokio::main]
async fn main() -> Result<()> {
    let question = std::env::args()
        .nth(1)
        .unwrap_or("How many times wider is Jupiter than Earth?".into());
    let team = team(support::model_or(Scripted::from_fn(stand_in))?)?;

    println!("user: {question}");
    let mut events = team
        .stream(AgentState::ask(question))
        .only(Kinds::UPDATES | Kinds::SUBGRAPHS);
    while let Some(event) = events.next().await {
        match event? {
            Event::Update { update, .. } => update
                .new_messages()
                .for_each(|message| println!("[lead] {message}")),
            Event::SubgraphUpdate { task, update, .. } => {
                for message in update
                    .get::<AgentState>()
                    .iter()
                    .flat_map(|update| update.new_messages())
                {
                    println!("[{}] {message}", task.path);
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Plays all three models when there is none, and tells by the tools on offer which one is meant.
fn stand_in(request: &Request) -> ScriptedReply {
    let (task, results) = support::last_turn(request);
    let words = || task.split(|letter: char| !letter.is_alphanumeric());
    let mut planets = words().filter(|word| {
        PLANETS
            .iter()
            .any(|(name, _)| name.eq_ignore_ascii_case(word))
    });
    match (
        &*request.tools[0].name,
        &results[..],
        [planets.next(), planets.next()],
    ) {
        ("researcher", [], [Some(a), Some(b)]) => call(
            "researcher",
            json!({"task": format!("Measure {a} and {b}.")}),
        ),
        ("researcher", [sizes], _) => call(
            "analyst",
            json!({"task": format!("Divide the first by the second: {sizes}")}),
        ),
        ("researcher", [_, ratio], [Some(a), Some(b)]) => {
            say(format!("{a} is {ratio} times as wide as {b}."))
        }
        ("diameter", [], [Some(a), Some(b)]) => {
            call("diameter", json!({"planet": a})).and(call("diameter", json!({"planet": b})))
        }
        ("diameter", [a, b], _) => say(format!("{a} km and {b} km")),
        ("subtract", [], _) => {
            let mut numbers = words().filter_map(|word| word.parse::<u32>().ok());
            call("divide", json!({"a": numbers.next(), "b": numbers.next()}))
        }
        ("subtract", [ratio], _) => say(ratio),
        _ => say("I am a script, and can only compare the widths of two planets."),
    }
}
