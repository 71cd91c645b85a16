//! Reports on a file of question-and-answer logs, with two subgraphs that run in parallel.
//!
//! `cargo run --example logs [FILE]`. Each line of the file is a JSON object with a `question` and an
//! `answer`, and perhaps a `grade` from 0 to 1 and some `feedback`. Progress goes to standard error,
//! since its order differs from run to run.

mod failures;
mod summary;

use failures::Failures;
use graph_runtime::prelude::*;
use serde::Deserialize;
use std::collections::{BTreeMap, HashSet};
use summary::Summary;

const EXAMPLE: &str = r#"{"question": "Why?", "answer": "Because.", "grade": 0.5}"#;

#[derive(Clone, Deserialize)]
struct Log {
    #[serde(deserialize_with = "text_or_null")]
    question: String,
    #[serde(deserialize_with = "text_or_null")]
    answer: String,
    grade: Option<f64>,
    feedback: Option<String>,
}

fn text_or_null<'de, D: serde::Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

#[derive(State, Clone, Default)]
struct Review {
    raw: Vec<Log>,
    logs: Vec<Log>,
    /// Both subgraphs write this in one step, so without a reducer the graph would not compile.
    #[reducer(append)]
    sections: Vec<String>,
    report: String,
}

fn clean(review: &Review) -> Update![Review: logs] {
    let mut seen = HashSet::new();
    let is_new_question = |log: &&Log| {
        let (question, answer) = (log.question.trim(), log.answer.trim());
        !question.is_empty() && seen.insert((question.to_owned(), answer.to_owned()))
    };
    Review::update().logs(review.raw.iter().filter(is_new_question).cloned().collect())
}

fn report(review: &Review) -> Update![Review: report] {
    let (read, kept) = (review.raw.len(), review.logs.len());
    let head = format!(
        "Logs: {read} read, {} empty or repeated, {kept} kept",
        read - kept
    );
    Review::update().report(format!("{head}\n{}", review.sections.join("\n")))
}

graph! {
    LogReview<Review> {
        input: [raw];
        output: [report];

        node clean, report;
        node failures = graph Failures(logs) -> (sections = findings);
        node summary = graph Summary(logs) -> (sections = overview);

        START -> clean -> [failures, summary] -> report -> END;
    }
}

/// Each distinct text with its count, the most frequent first.
fn ranked(texts: impl Iterator<Item = String>) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::new();
    texts.for_each(|text| *counts.entry(text).or_default() += 1);
    let mut ranked: Vec<(String, usize)> = counts.into_iter().collect();
    ranked.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    ranked
}

fn read(bytes: &[u8]) -> Result<Vec<Log>> {
    let (text, _, is_garbled) = encoding_rs::UTF_8.decode(bytes);
    if is_garbled {
        return Err("it is not Unicode text; save it as UTF-8".into());
    }
    let logs: Vec<Log> = serde_json::Deserializer::from_str(&text)
        .into_iter()
        .collect::<Result<_, _>>()
        .map_err(|error| format!("{error}; each line must be one JSON object, like {EXAMPLE}"))?;
    match logs
        .iter()
        .position(|log| log.grade.is_some_and(|grade| !(0.0..=1.0).contains(&grade)))
    {
        Some(at) => Err(format!("the grade of log {} is not between 0 and 1", at + 1).into()),
        None => Ok(logs),
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let logs = match std::env::args_os().nth(1) {
        Some(path) => (std::fs::read(&path)
            .map_err(Error::from)
            .and_then(|bytes| read(&bytes)))
        .map_err(|error| format!("cannot read {}: {error}", path.display()))?,
        None => read(include_bytes!("sample.jsonl"))?,
    };
    println!("{}\n", LogReview::diagram().open_subgraphs());

    let mut events = LogReview::new()
        .stream(Review::update().raw(logs))
        .only(Kinds::TASKS | Kinds::SUBGRAPHS);
    while let Some(event) = events.next().await {
        match event? {
            Event::Ended { task, .. } => eprintln!("done: {task}"),
            Event::Done(output) => println!("{}", output.report),
            _ => {}
        }
    }
    Ok(())
}
