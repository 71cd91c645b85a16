//! Plays the model. It understands "My name is ...", "I live in ..." and "I like ...", and repeats what it
//! was told about the user.

use graph_runtime::model::{Request, Scripted, ScriptedReply, call, say};
use graph_runtime::prelude::*;
use serde_json::Value;

pub fn model() -> Scripted {
    Scripted::from_fn(|request| {
        if request.tools.is_empty() {
            let system = request
                .messages
                .iter()
                .next()
                .map(Message::text)
                .unwrap_or_default();
            return say(format!(
                "I know this about you: {}",
                system.split_once(": ").unwrap_or_default().1
            ));
        }
        extract(request)
            .into_iter()
            .reduce(ScriptedReply::and)
            .unwrap_or_else(|| call("no_changes", "{}"))
    })
}

fn extract(request: &Request<'_>) -> Vec<ScriptedReply> {
    // The extractor sends the documents and the conversation as lines of JSON.
    let sent = request
        .messages
        .last()
        .map(Message::text)
        .unwrap_or_default();
    let lines: Vec<Value> = sent
        .lines()
        .filter_map(|line| serde_json::from_str(line).ok())
        .collect();
    let said = lines
        .iter()
        .rfind(|line| line["role"] == "user")
        .and_then(|line| line["text"].as_str());
    let after = |opening| {
        let sentences = said.unwrap_or_default().split(['.', '!']);
        sentences.filter_map(move |sentence| sentence.trim().strip_prefix(opening))
    };
    let create = |document: Value| call("create_document", json!({"document": document}));

    if request.tools[0].parameters["properties"]["document"]["properties"]["fact"].is_object() {
        let memories = after("I like ").map(|thing| json!({"fact": format!("Likes {thing}")}));
        return memories
            .filter(|new| lines.iter().all(|line| line["document"] != *new))
            .map(create)
            .collect();
    }
    let fields = [("name", "My name is "), ("city", "I live in ")];
    let news: Vec<_> = fields
        .iter()
        .filter_map(|(field, opening)| Some((*field, after(opening).next()?)))
        .collect();
    match lines.iter().find_map(|line| line.get("id")) {
        _ if news.is_empty() => Vec::new(),
        None => vec![create(news.into_iter().collect())],
        Some(id) => {
            let patch = |(field, value)| json!({"op": "replace", "path": format!("/{field}"), "value": value});
            vec![call(
                "patch_document",
                json!({"id": id, "patches": Vec::from_iter(news.into_iter().map(patch))}),
            )]
        }
    }
}
