//! Gives an order the types of its graph.

use crate::engine::{Answers, Command, Request};
use crate::server::Refusal;
use crate::server::runs::{Action, Json, Order};
use crate::server::wire::{self, Sight};
use crate::state::update::Writes;
use crate::{Answer, Definition};
use serde_json::Value;

pub(super) fn request<G: Definition>(order: &Order, sight: Sight) -> Result<Request<G::State>, Refusal> {
    let edit = |update: &Option<Json>| match update {
        Some(json) => wire::read_edit::<G>(&json.0, sight)
            .map_err(|error| Refusal::invalid(format_args!("command.update: {error}"))),
        None => Ok(Writes::default()),
    };
    Ok(Request::Command(match &order.action {
        Action::Input(json) => Command::Restart(
            wire::read_input::<G>(&json.0)
                .map_err(|error| Refusal::invalid(format_args!("input: {error}")))?,
        ),
        Action::Continue { update, resume } => {
            Command::Continue { edit: edit(update)?, answers: answers(resume.clone()) }
        }
        Action::End { update } => Command::End { edit: edit(update)? },
        Action::TypedInput(input) => {
            let misfit = |error| {
                Refusal::invalid(format_args!(
                    "the input does not fit the workers' graph `{}`, so check the name and the type that \
                     `Client::thread` was given ({error})",
                    order.graph
                ))
            };
            let input = input.clone().decode().map_err(misfit)?;
            return Ok(Request::Input(input));
        }
        Action::TypedResume(answers) => {
            return Ok(Request::Resume(answers.iter().map(|(id, answer)| Answer::new(id, answer)).collect()));
        }
    }))
}

/// A map whose keys all look like the ids of questions answers those. Anything else is one answer.
fn answers(resume: Option<Value>) -> Answers {
    let is_id = |key: &String| key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    match resume {
        None => Answers::ById(Vec::new()),
        Some(Value::Object(map)) if !map.is_empty() && map.keys().all(is_id) => {
            Answers::ById(map.into_iter().map(|(id, answer)| Answer::new(id, answer)).collect())
        }
        Some(answer) => Answers::Sole(answer),
    }
}
