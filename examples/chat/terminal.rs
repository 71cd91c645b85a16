//! Reads the user's lines, and shows replies as they are written.

use crate::{Chat, Chatbot};
use graph_runtime::prelude::*;
use std::io::Write;
use tokio::signal::ctrl_c;

pub async fn converse(thread: &Thread<Chatbot>) -> Result<()> {
    // A read of stdin cannot be cancelled, so it gets a thread that the program does not wait for.
    let (sender, mut lines) = tokio::sync::mpsc::channel(1);
    std::thread::spawn(move || {
        std::io::stdin()
            .lines()
            .try_for_each(|line| sender.blocking_send(line))
    });
    loop {
        let line = tokio::select! {
            biased;
            _ = ctrl_c() => None,
            line = async { show("\n> ")?; lines.recv().await.transpose() } => line?,
        };
        let result = match line.as_deref().map(str::trim) {
            None => return Ok(show("\n")?),
            Some("") => continue,
            Some("/context") => show_context(thread).await,
            Some(text) => take_turn(thread, text).await,
        };
        if let Err(error) = result {
            eprintln!("error: {error}");
        }
    }
}

/// Streams the reply to `text`, until it ends or Ctrl-C stops it.
async fn take_turn(thread: &Thread<Chatbot>, text: &str) -> Result<()> {
    let mut events = thread.stream(Chat::update().messages([Message::user(text)]));
    // The first event says that the user's message is saved.
    events.next().await.transpose()?;
    let mut stop = std::pin::pin!(ctrl_c());
    let (mut reply_id, mut shown) = (None, String::new());
    loop {
        let event = tokio::select! {
            biased;
            _ = &mut stop => break,
            event = events.next() => event.transpose()?,
        };
        match event {
            Some(Event::Token { token, .. }) if token.kind == TokenKind::Text => {
                show(&token)?;
                shown += &token.text;
                reply_id = Some(token.message_id);
            }
            Some(Event::Retract { .. }) => {
                println!(" [that reply broke off]");
                shown.clear();
            }
            Some(Event::Started { task, .. }) if task.node != "reply" => {
                println!("[{}]", task.node)
            }
            Some(Event::Values { .. }) => shown.clear(),
            None => return Ok(show("\n")?),
            _ => {}
        }
    }

    // Dropping the stream cancels the run. Its finished steps are saved, and this saves the words since.
    drop(events);
    if let Some(id) = reply_id.filter(|_| !shown.trim().is_empty()) {
        let partial = Message::assistant(shown.trim_end()).with_id(id);
        thread
            .update_state_as("reply", Chat::update().messages([partial]))
            .await?;
    }
    Ok(show(" [stopped]\n")?)
}

async fn show_context(thread: &Thread<Chatbot>) -> Result<()> {
    let chat = thread.values().await?;
    println!("summary: {:?}", chat.summary);
    chat.messages
        .iter()
        .for_each(|message| println!("{message}"));
    println!(
        "{} messages, about {} tokens",
        chat.messages.len(),
        chat.tokens()
    );
    Ok(())
}

fn show(text: impl std::fmt::Display) -> std::io::Result<()> {
    print!("{text}");
    std::io::stdout().flush()
}
