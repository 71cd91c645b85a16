//! A terminal chatbot that streams its replies, remembers across restarts, and keeps its context small.
//!
//! `cargo run --example chat [DATABASE]`. With `TAVILY_API_KEY` set, it can search the web.

mod support;

use graph_runtime::agent::Tavily;
use graph_runtime::model::{Request, Scripted, ScriptedReply, call, estimate_tokens, say};
use graph_runtime::prelude::*;
use graph_runtime::{Thread, TokenKind};
use std::io::Write;
use std::time::Duration;
use tokio::signal::ctrl_c;

/// Once the messages pass this many tokens, all but the newest `RECENT_TOKENS` go into the summary.
const MAX_TOKENS: usize = 2_000;
const RECENT_TOKENS: usize = 500;

#[derive(State, Clone, Default, Serialize, Deserialize)]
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
        Trim::last(tokens).starting_on_user().keeping_last_turn().apply(&self.messages)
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
    let old = Trim::first(MAX_TOKENS * 3 / 2).cutting_partway().apply(chat.old());
    let transcript: String = old.iter().map(|message| format!("{message}\n")).collect();
    let task = "Summarize this conversation in under 150 words. Keep every fact about the user.";
    let prompt = format!("{task}\n\n{}\n{transcript}", chat.summary);
    let summary = cx.model.quiet().invoke(prompt).await?;
    let removals = chat.old().iter().map(|message| MessageEdit::remove(message.id()));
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
    let model = support::model_or(Scripted::from_fn(stand_in).with_word_delay(Duration::from_millis(20)))?;
    let search = Tavily::from_env().ok().map(|search| search.with_max_results(3));
    println!("Web search is {}.", if search.is_some() { "on" } else { "off: set TAVILY_API_KEY" });
    let chatbot = Chatbot::new(Deps { model, tools: ToolNode::new(search)? }).with_step_limit(20);
    let thread = chatbot.with_checkpointer(Sqlite::open(&path).await?).thread("chat");
    println!("This chat is kept in {}. /context shows what the model remembers.", path.display());
    println!("Ctrl-C stops a reply. At the prompt, Ctrl-C or Ctrl-D leaves.");

    // A read of stdin cannot be cancelled, so it gets a thread that the program does not wait for.
    let (sender, mut lines) = tokio::sync::mpsc::channel(1);
    std::thread::spawn(move || std::io::stdin().lines().try_for_each(|line| sender.blocking_send(line)));
    loop {
        let line = tokio::select! {
            biased;
            _ = ctrl_c() => None,
            line = async { show("\n> ")?; lines.recv().await.transpose() } => line?,
        };
        let result = match line.as_deref().map(str::trim) {
            None => return Ok(show("\n")?),
            Some("") => continue,
            Some("/context") => show_context(&thread).await,
            Some(text) => take_turn(&thread, text).await,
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
            Some(Event::Started { task, .. }) if task.node != "reply" => println!("[{}]", task.node),
            Some(Event::Values { .. }) => shown.clear(),
            None => return Ok(show("\n")?),
            _ => {}
        }
    }

    // Dropping the stream cancels the run. Its finished steps are saved, and this saves the words since.
    drop(events);
    if let Some(id) = reply_id.filter(|_| !shown.trim().is_empty()) {
        let partial = Message::assistant(shown.trim_end()).with_id(id);
        thread.update_state_as("reply", Chat::update().messages([partial])).await?;
    }
    Ok(show(" [stopped]\n")?)
}

async fn show_context(thread: &Thread<Chatbot>) -> Result<()> {
    let chat = match thread.state().await {
        Err(RunError::ThreadNotFound { .. }) => Chat::default(),
        snapshot => snapshot?.values,
    };
    println!("summary: {:?}", chat.summary);
    chat.messages.iter().for_each(|message| println!("{message}"));
    println!("{} messages, about {} tokens", chat.messages.len(), chat.tokens());
    Ok(())
}

fn show(text: impl std::fmt::Display) -> std::io::Result<()> {
    print!("{text}");
    std::io::stdout().flush()
}

/// Plays the model when there is none. It knows only the sentences "My ... is ..." that it is sent.
fn stand_in(request: &Request) -> ScriptedReply {
    let sent: Vec<_> = request.messages.iter().map(Message::text).collect();
    let sentences = sent.iter().flat_map(|text| text.split(['.', ':', '\n'])).map(str::trim);
    let facts: Vec<&str> = sentences.filter(|text| text.to_lowercase().starts_with("my ")).collect();
    let (question, results) = support::last_turn(request);
    let question = question.to_lowercase();
    match question.trim_end_matches(['?', '.']).split_whitespace().collect::<Vec<_>>()[..] {
        _ if !results.is_empty() => say(format!("I found: {}", results.join(" "))),
        ["summarize", "this", ..] => say(facts.join(". ")),
        ["search", ref query @ ..] if !request.tools.is_empty() => {
            call("web_search", json!({"query": query.join(" ")}))
        }
        ["count", "to", end] if let Ok(end) = end.parse::<u16>() => {
            say((1..=end).map(|n| format!("{n} ")).collect::<String>())
        }
        ["what", "is", "my", thing] => match facts.iter().rfind(|fact| fact.to_lowercase().contains(thing)) {
            Some(fact) => say(format!("You said \"{fact}\".")),
            None => say("You have not told me."),
        },
        ["my", ..] => say("Noted."),
        _ => say("I am a script. Try \"My name is Ada\", \"What is my name?\" or \"Count to 500\"."),
    }
}
