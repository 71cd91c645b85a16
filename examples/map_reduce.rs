//! Splits a topic into subtopics, writes a headline for each in parallel, and picks the best.
//!
//! `cargo run --example map_reduce [TOPIC]`

mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, say};
use graph_runtime::prelude::*;
use schemars::JsonSchema;

#[derive(State, Clone, Default)]
struct Contest {
    topic: String,
    subtopics: Vec<String>,
    /// Every sent task writes this in one step, so without a reducer the graph would not compile.
    #[reducer(append)]
    headlines: Vec<String>,
    best: String,
}

#[derive(Deserialize, JsonSchema)]
struct Plan {
    /// A few words each.
    #[schemars(length(min = 2, max = 5))]
    subtopics: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Verdict {
    /// The number of the best headline.
    #[schemars(range(min = 1, max = 5))]
    number: usize,
}

async fn split(contest: &Contest, model: &Context<Model>) -> Result<Update![Contest: subtopics]> {
    // A reply that fails the check goes back to the model with the reason.
    let planner = model
        .structured::<Plan>()
        .with_check(|plan| match plan.subtopics.len() {
            2..=5 => Ok(()),
            _ => Err("give 2 to 5 subtopics"),
        });
    let plan = planner
        .invoke(format!("List 2 to 5 subtopics of: {}", contest.topic))
        .await?;
    Ok(Contest::update().subtopics(plan.subtopics))
}

async fn write(subtopic: String, model: &Context<Model>) -> Result<Update![Contest: headlines]> {
    let reply = model
        .invoke(format!("Reply with only a headline about: {subtopic}"))
        .await?;
    Ok(Contest::update().headlines([reply.text().trim()]))
}

async fn pick(contest: &Contest, model: &Context<Model>) -> Result<Update![Contest: best]> {
    let count = contest.headlines.len();
    let judge = model
        .structured::<Verdict>()
        .with_check(move |verdict| match verdict.number {
            number if (1..=count).contains(&number) => Ok(()),
            _ => Err(format!("the number must be from 1 to {count}")),
        });
    let list: String = contest
        .headlines
        .iter()
        .zip(1..)
        .map(|(line, number)| format!("\n{number}. {line}"))
        .collect();
    let verdict = judge
        .invoke(format!(
            "Which headline is best? Give its number, from 1 to {count}.{list}"
        ))
        .await?;
    Ok(Contest::update().best(&contest.headlines[verdict.number - 1]))
}

graph! {
    Headlines<Contest, Model> {
        // The caller can set only `topic`, and never sees `subtopics`.
        input: [topic];
        output: [headlines, best];

        node split, write, pick;

        START -> split -> send(|contest| contest.subtopics.clone()) -> write -> pick -> END;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let topic = std::env::args().nth(1).unwrap_or("tea".into());
    let graph = Headlines::new(support::model_or(Scripted::from_fn(stand_in))?);
    println!("{}\n", Headlines::diagram());

    let HeadlinesOutput {
        headlines, best, ..
    } = graph.invoke(Contest::update().topic(topic)).await?;
    for headline in headlines {
        println!("- {headline:?}");
    }
    println!("\nBest: {best:?}");
    Ok(())
}

/// Plays the model when there is none. As a judge, it likes the shortest headline.
fn stand_in(request: &Request) -> ScriptedReply {
    let (question, _) = support::last_turn(request);
    let (_, topic) = question.split_once(": ").unwrap_or_default();
    match request.output.map(|format| format.name()) {
        Some("Plan") => {
            let subtopics =
                ["history", "cost", "future"].map(|side| format!("the {side} of {topic}"));
            say(json!({ "subtopics": subtopics }))
        }
        Some(_) => {
            let shortest = question
                .lines()
                .enumerate()
                .skip(1)
                .min_by_key(|(_, line)| line.len());
            say(json!({ "number": shortest.map(|(number, _)| number) }))
        }
        None => say(format!("What nobody tells you about {topic}")),
    }
}
