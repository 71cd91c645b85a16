//! A terminal chatbot that streams its replies, remembers across restarts, and keeps its context small.
//!
//! `cargo run --example chat [DATABASE]`. With `TAVILY_API_KEY` set, it can search the web.

mod stand_in;
#[path = "../support/mod.rs"]
mod support;
mod terminal;

use graph_runtime::agent::Tavily;
use graph_runtime::model::{Scripted, estimate_tokens};
use graph_runtime::prelude::*;
use std::time::Duration;

/// Once the messages pass this many tokens, all but the newest `RECENT_TOKENS` go into the summary.
const MAX_TOKENS: usize = 2_000;
const RECENT_TOKENS: usize = 500;

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
    /// What was said in the messages that have been removed.
    summary: String,
}

impl Chat {
    fn tokens(&self) -> usize {
        self.messages.iter().map(estimate_tokens).sum()
    }

    fn newest(&self, tokens: usize) -> Vec<Message> {
        Trim::last(tokens)
            .starting_on_user()
            .keeping_last_turn()
            .apply(&self.messages)
    }

    fn old(&self) -> &[Message] {
        &self.messages[..self.messages.len() - self.newest(RECENT_TOKENS).len()]
    }
}

struct Deps {
    model: Model,
    tools: ToolNode<Deps, Update![Chat: messages]>,
}

fn needs_summary(chat: &Chat) -> bool {
    chat.tokens() > MAX_TOKENS && !chat.old().is_empty()
}

async fn summarize(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages, summary]> {
    // Capped, or a message that is too long for the model would block every later turn.
    let old = Trim::first(MAX_TOKENS * 3 / 2)
        .cutting_partway()
        .apply(chat.old());
    let transcript: String = old.iter().map(|message| format!("{message}\n")).collect();
    let task = "Summarize this conversation in under 150 words. Keep every fact about the user.";
    let prompt = format!("{task}\n\n{}\n{transcript}", chat.summary);
    let summary = cx.model.quiet().invoke(prompt).await?;
    let removals = chat
        .old()
        .iter()
        .map(|message| MessageEdit::remove(message.id()));
    Ok(Chat::update().summary(summary.text()).messages(removals))
}

async fn reply(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    let system = Message::system(match &*chat.summary {
        "" => "You are a helpful assistant.".into(),
        summary => format!("You are a helpful assistant. Earlier in this conversation:\n{summary}"),
    });
    // Search results can outgrow the budget within a turn.
    let prompt = Prompt::from(chat.newest(MAX_TOKENS)).preceded_by(system);
    Ok(Chat::update().messages([cx.model.bind_tools(&cx.tools).invoke(prompt).await?]))
}

async fn search(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    cx.tools.run(chat, cx).await
}

graph! {
    Chatbot<Chat, Deps> {
        node summarize, reply, search;

        START -> match needs_summary { true => summarize, false => reply };
        summarize -> reply;
        reply -> match has_tool_calls { true => search, false => END };
        search -> reply;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("chat.db".into());
    let model = support::model_or(
        Scripted::from_fn(stand_in::reply).with_word_delay(Duration::from_millis(20)),
    )?;
    let search = Tavily::from_env()
        .ok()
        .map(|search| search.with_max_results(3));
    println!(
        "Web search is {}.",
        if search.is_some() {
            "on"
        } else {
            "off: set TAVILY_API_KEY"
        }
    );
    let chatbot = Chatbot::new(Deps {
        model,
        tools: ToolNode::new(search)?,
    })
    .with_step_limit(20);
    let thread = chatbot
        .with_checkpointer(Sqlite::open(&path).await?)
        .thread("chat");
    println!(
        "This chat is kept in {}. /context shows what the model remembers.",
        path.display()
    );
    println!("Ctrl-C stops a reply. At the prompt, Ctrl-C or Ctrl-D leaves.");
    terminal::converse(&thread).await
}
