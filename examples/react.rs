//! A model that uses tools: first alone, then in a loop wired by hand, then as the ready-made agent.
//!
//! `cargo run --example react [QUESTION]...`

mod support;

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;

/// Sample readings in °C, by each city's English and Korean name. Put your weather service here.
const CITIES: [(&str, &str, i32); 4] = [
    ("Seoul", "서울", -2),
    ("Busan", "부산", 4),
    ("Incheon", "인천", -1),
    ("Jeju", "제주", 7),
];

/// Looks up the temperature in a city.
#[tool]
fn weather(
    /// Text that names the city, in English or Korean.
    place: &str,
) -> Result<String> {
    println!("(weather runs with {place:?})");
    let place = place.to_lowercase();
    let city = CITIES
        .iter()
        .find(|(name, korean, _)| place.contains(&name.to_lowercase()) || place.contains(korean));
    // The model gets an error as the call's result, and can try something else.
    let (name, _, degrees) = city.ok_or("there is no reading for that place")?;
    Ok(format!("It is {degrees} °C in {name}."))
}

/// Lists the two coolest cities, the coolest first.
#[tool]
fn coolest_cities() -> Vec<&'static str> {
    println!("(coolest_cities runs)");
    let mut cities = CITIES;
    cities.sort_by_key(|(_, _, degrees)| *degrees);
    cities.iter().take(2).map(|(name, ..)| *name).collect()
}

#[derive(State, Clone, Default)]
struct Chat {
    #[reducer(messages)]
    messages: Vec<Message>,
}

struct Deps {
    model: Model,
    tools: ToolNode<Deps, Update![Chat: messages]>,
}

async fn model(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    let reply = cx
        .model
        .bind_tools(&cx.tools)
        .invoke(&chat.messages)
        .await?;
    Ok(Chat::update().messages([reply]))
}

async fn tools(chat: &Chat, cx: &Context<Deps>) -> Result<Update![Chat: messages]> {
    cx.tools.run(chat, cx).await
}

graph! {
    ByHand<Chat, Deps> {
        node model, tools;

        START -> model;
        model -> match has_tool_calls { true => tools, false => END };
        tools -> model;
    }
}

#[tokio::main]
async fn main() -> Result<()> {
    let model = support::model_or(Scripted::from_fn(stand_in))?;
    let mut questions: Vec<String> = std::env::args().skip(1).collect();
    if questions.is_empty() {
        questions = vec![
            "서울 날씨는 어때?".into(),
            "How is the weather in the coolest cities?".into(),
        ];
    }

    println!("# The model alone only asks for a call. Nothing runs.\n");
    let tools = ToolNode::new(tools![weather, coolest_cities])?;
    let question = Message::user(&questions[0]);
    println!(
        "{question}\n{}",
        model.bind_tools(&tools).invoke(question.clone()).await?
    );

    println!("\n# Wired by hand, the tool node runs the calls.");
    let by_hand = ByHand::new(Deps {
        model: model.clone(),
        tools,
    })
    .with_step_limit(20);
    for question in questions.iter().map(Message::user) {
        println!("\n{question}");
        let mut events = by_hand
            .stream(Chat::update().messages([question]))
            .only(Kinds::UPDATES);
        while let Some(event) = events.next().await {
            if let Event::Update { update, .. } = event? {
                update
                    .new_messages()
                    .for_each(|message| println!("{message}"));
            }
        }
    }

    println!("\n# The ready-made agent is the same loop.");
    let agent = ReAct::new(Agent::new(
        model,
        ToolNode::new(tools![weather, coolest_cities])?,
    ))
    .with_step_limit(20);
    for question in &questions {
        println!("\nuser: {question}");
        let state = agent.invoke(AgentState::ask(question)).await?;
        println!("assistant: {}", state.reply());
    }
    Ok(())
}

/// Plays the model when there is none.
fn stand_in(request: &Request) -> ScriptedReply {
    let ask = |place: &str| call("weather", json!({ "place": place }));
    let (question, results) = support::last_turn(request);
    match &results[..] {
        [] if question.contains("coolest") => call("coolest_cities", "{}"),
        [] => ask(&question),
        [cities] if question.contains("coolest") => {
            let cities: Vec<String> = serde_json::from_str(cities).unwrap_or_default();
            cities
                .iter()
                .map(|city| ask(city))
                .reduce(ScriptedReply::and)
                .unwrap_or(say("There are none."))
        }
        [_, readings @ ..] if !readings.is_empty() => say(readings.join(" ")),
        _ => say(results.join(" ")),
    }
}
