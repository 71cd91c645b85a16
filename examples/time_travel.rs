//! Lists a thread's history, replays it from a step, and forks it with other input.
//!
//! `cargo run --example time_travel [TOPIC] [OTHER_TOPIC]`

mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, say};
use graph_runtime::prelude::*;

#[derive(State, Clone, Default, Serialize, Deserialize)]
struct Story {
    topic: String,
    title: String,
    opening: String,
}

async fn name(story: &Story, model: &Context<Model>) -> Result<Update![Story: title]> {
    let reply = model
        .invoke(format!(
            "Reply with only a title for a story about: {}",
            story.topic
        ))
        .await?;
    println!("name wrote {:?}", reply.text());
    Ok(Story::update().title(reply.text()))
}

async fn write(story: &Story, model: &Context<Model>) -> Result<Update![Story: opening]> {
    let reply = model
        .invoke(format!(
            "Reply with only the first sentence of the story: {}",
            story.title
        ))
        .await?;
    println!("write wrote {:?}", reply.text());
    Ok(Story::update().opening(reply.text()))
}

graph! {
    Writer<Story, Model> {
        node name, write;
        START -> name -> write -> END;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let topic = arguments.next().unwrap_or("a lighthouse".into());
    let other_topic = arguments.next().unwrap_or("a night train".into());
    let model = support::model_or(Scripted::from_fn(stand_in))?;
    // With `Sqlite::open(path).await?` in its place, the history outlasts the process.
    let thread = Writer::new(model)
        .with_checkpointer(InMemory::new())
        .thread("story");

    println!("# The first run");
    thread.invoke(Story::update().topic(topic)).await?;
    let first_run = thread.history().page(10).await?;
    let before = |node| {
        first_run
            .iter()
            .find(|snapshot| snapshot.next == [node])
            .ok_or("no such step")
    };
    let (before_name, before_write) = (before("name")?.id, before("write")?.id);

    println!("\n# Replayed from snapshot {before_write}: the title is kept, and only `write` runs");
    thread.at(before_write).resume([]).await?;

    println!("\n# Forked from snapshot {before_name}, with another topic");
    let fork = thread
        .at(before_name)
        .update_state(Story::update().topic(other_topic))
        .await?;
    thread.at(fork).resume([]).await?;

    println!("\n# The history has all three branches, newest first");
    println!("id  parent  made by  next   topic");
    let mut history = thread.history();
    while let Some(snapshot) = history.next().await.transpose()? {
        let parent = snapshot
            .parent
            .map_or("-".into(), |parent| parent.to_string());
        let (origin, next) = (format!("{:?}", snapshot.origin), snapshot.next.join(", "));
        println!(
            "{:<3} {parent:<7} {origin:<8} {next:<6} {}",
            snapshot.id, snapshot.values.topic
        );
    }

    println!(
        "\nThe thread now: {:?}",
        thread.state().await?.values.opening
    );
    println!(
        "The first run:  {:?}",
        thread.at(first_run[0].id).state().await?.values.opening
    );
    Ok(())
}

/// Plays the model when there is none.
fn stand_in(request: &Request) -> ScriptedReply {
    let (question, _) = support::last_turn(request);
    match question.split_once(": ").unwrap_or_default() {
        (task, topic) if task.contains("title") => say(format!("The secret of {topic}")),
        (_, title) => say(format!("{title} was safe until Tuesday.")),
    }
}
