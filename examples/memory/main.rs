//! A chatbot that remembers each user from one conversation to the next.
//!
//! `cargo run --example memory USER [FILE]`, then type. Each run is a new thread. A profile and a collection
//! of memories are kept for each user in the SQLite file, `memory.db` by default.

mod stand_in;
#[path = "../support/mod.rs"]
mod support;

use graph_runtime::agent::{Change, Extractor};
use graph_runtime::prelude::*;
use graph_runtime::store::Search;
use schemars::JsonSchema;
use tokio::io::{AsyncBufReadExt, BufReader, stdin};

/// Who the user is.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Profile {
    name: Option<String>,
    city: Option<String>,
}

/// One thing about the user that is worth knowing later, other than their name and city.
#[derive(Serialize, Deserialize, JsonSchema)]
struct Memory {
    fact: String,
}

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
}

impl Chat {
    /// The newest exchange, and the reply that led to it. Earlier ones are recorded already.
    fn latest(&self) -> &[Message] {
        &self.messages[self.messages.len().saturating_sub(3)..]
    }
}

/// The user's id comes from the program and never from the model, so nobody can ask for another's memories.
struct Deps {
    model: Model,
    user: String,
}

async fn reply(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    let profile = cx
        .store()?
        .get::<Profile>(["profiles"], &cx.user)
        .await?
        .map(|item| item.value);
    let memories = cx
        .store()?
        .search::<Memory>(Search::under(["memories", &cx.user]).limit(1000))
        .await?;
    let facts: Vec<_> = memories.into_iter().map(|item| item.value.fact).collect();
    let known = json!({"profile": profile.unwrap_or_default(), "memories": facts});
    let system = Message::system(format!(
        "Be a helpful companion. What you know about the user: {known}"
    ));
    let reply = cx
        .model
        .invoke(Prompt::new(&chat.messages).preceded_by(system))
        .await?;
    println!("{reply}");
    Ok(Chat::update().messages([reply]))
}

async fn update_profile(chat: &Chat, cx: &Context<Deps>) -> Result<()> {
    let extractor = Extractor::<Profile>::new(&cx.model);
    extractor
        .update_item(chat.latest(), cx.store()?, ["profiles"], &cx.user)
        .await?;
    Ok(())
}

async fn update_memories(chat: &Chat, cx: &Context<Deps>) -> Result<()> {
    let extractor = Extractor::<Memory>::new(&cx.model);
    let memories = extractor
        .update_items(chat.latest(), cx.store()?, ["memories", &cx.user])
        .await?;
    for memory in memories
        .iter()
        .filter(|memory| memory.change != Change::Unchanged)
    {
        println!("(remembered: {})", memory.value.fact);
    }
    Ok(())
}

graph! {
    Companion<Chat, Deps> {
        node reply, update_profile, update_memories;

        START -> reply -> [update_profile, update_memories] -> END;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let user = arguments.next().ok_or("usage: memory USER [FILE]")?;
    let store = Sqlite::open(arguments.next().unwrap_or("memory.db".into())).await?;
    let deps = Deps {
        model: support::model_or(stand_in::model())?,
        user,
    };
    let companion = Companion::new(deps)
        .with_store(store)
        .with_checkpointer(InMemory::new());
    let thread = companion.thread("this run");

    eprintln!("Try: My name is Ada. I live in London. I like tea.   Ctrl-D ends the conversation.");
    let mut lines = BufReader::new(stdin()).lines();
    while let Some(line) = lines.next_line().await? {
        if !line.trim().is_empty() {
            let _never_paused = thread
                .invoke(Chat::update().messages([Message::user(line)]))
                .await?;
        }
    }
    Ok(())
}
