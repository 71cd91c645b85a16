//! Picks the model for an example.

use graph_runtime::model::{Model, Request, Role, Scripted};
use graph_runtime::prelude::Result;

/// The model that `GRAPH_MODEL` names, such as `anthropic:NAME`, or else the stand-in.
pub fn model_or(stand_in: Scripted) -> Result<Model> {
    Ok(Model::from_env()?.unwrap_or_else(|| {
        eprintln!(
            "GRAPH_MODEL is not set, so a script stands in for the model. Everything else is real."
        );
        Model::new(stand_in)
    }))
}

/// For a stand-in: the user's last message, and the tools' results since.
#[allow(dead_code, reason = "not every example's stand-in needs it")]
pub fn last_turn(request: &Request) -> (String, Vec<String>) {
    let (mut question, mut results) = (String::new(), Vec::new());
    for message in request.messages.iter() {
        match message.role() {
            Role::User => (question, results) = (message.text().into(), Vec::new()),
            Role::Tool => results.push(message.text().into()),
            _ => {}
        }
    }
    (question, results)
}
