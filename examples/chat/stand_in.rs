//! Plays the model when there is none. It knows only the sentences "My ... is ..." that it is sent.

use crate::support;
use graph_runtime::model::{Message, Request, ScriptedReply, call, say};
use graph_runtime::prelude::json;

pub fn reply(request: &Request) -> ScriptedReply {
    let sent: Vec<_> = request.messages.iter().map(Message::text).collect();
    let sentences = sent
        .iter()
        .flat_map(|text| text.split(['.', ':', '\n']))
        .map(str::trim);
    let facts: Vec<&str> = sentences
        .filter(|text| text.to_lowercase().starts_with("my "))
        .collect();
    let (question, results) = support::last_turn(request);
    let question = question.to_lowercase();
    match question
        .trim_end_matches(['?', '.'])
        .split_whitespace()
        .collect::<Vec<_>>()[..]
    {
        _ if !results.is_empty() => say(format!("I found: {}", results.join(" "))),
        ["summarize", "this", ..] => say(facts.join(". ")),
        ["search", ref query @ ..] if !request.tools.is_empty() => {
            call("web_search", json!({"query": query.join(" ")}))
        }
        ["count", "to", end] if let Ok(end) = end.parse::<u16>() => {
            say((1..=end).map(|n| format!("{n} ")).collect::<String>())
        }
        ["what", "is", "my", thing] => match facts
            .iter()
            .rfind(|fact| fact.to_lowercase().contains(thing))
        {
            Some(fact) => say(format!("You said \"{fact}\".")),
            None => say("You have not told me."),
        },
        ["my", ..] => say("Noted."),
        _ => {
            say("I am a script. Try \"My name is Ada\", \"What is my name?\" or \"Count to 500\".")
        }
    }
}
