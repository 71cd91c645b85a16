//! Reads the person's messages and answers.

use crate::{Assistant, Desk, MAX_CHARACTERS, Question};
use graph_runtime::prelude::*;
use std::io::Write;

pub async fn converse(thread: &Thread<Assistant>) -> Result<()> {
    loop {
        // The open questions come from the database, so it does not matter which process asked them.
        let events = if let Some(question) = thread.interrupts().await?.first() {
            let Some(answer) = ask(question, thread).await? else {
                return Ok(());
            };
            thread.stream_resume([answer])
        } else {
            let Some(line) = read_line("> ")? else {
                return Ok(());
            };
            if line == "/state" {
                let Desk {
                    name,
                    birthday,
                    decimals,
                    ..
                } = thread.values().await?;
                println!(
                    "name: {name:?}, birthday: {birthday:?}, decimals: {}",
                    json!(decimals)
                );
                continue;
            }
            thread.stream(Desk::update().messages([Message::user(line)]))
        };

        let mut events = events.only(Kinds::UPDATES);
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Update { task, update, .. }) if task.node != "screen" => {
                    update
                        .new_messages()
                        .for_each(|message| println!("{message}"));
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
        Question::Approve(ApprovalRequest {
            tool, arguments, ..
        }) => {
            format!(
                "Run {tool} with {arguments}?\n  yes | no [REASON] | edit A B | round DECIMALS: "
            )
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
                thread
                    .update_state(Desk::update().decimals(Some(decimals)))
                    .await?;
                println!("Results now have {decimals} decimals.");
                continue;
            }
            (Question::Verify { name, birthday }, ["yes" | "y"]) => {
                interrupt.answer((name, birthday))
            }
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
