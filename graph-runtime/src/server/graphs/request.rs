//! Gives a run's spec the types of its graph.

use super::restricted::refuse_system_messages;
use crate::engine::hosting::{Answers, Command, Position, Request};
use crate::server::Refusal;
use crate::server::runs::{Action, Json, RunSpec, answers_by_id};
use crate::server::wire::{self, Visibility};
use crate::state::update::Writes;
use crate::{Answer, Definition};
use serde_json::Value;

pub(super) fn request<G: Definition>(
    spec: &RunSpec,
    visibility: Visibility,
) -> Result<Request<G::State>, Refusal> {
    let permitted = |writes| match spec.is_restricted {
        true => refuse_system_messages(&writes).map(|()| writes),
        false => Ok(writes),
    };
    let edit = |update: &Option<Json>| match update {
        Some(json) => permitted(
            wire::read_edit::<G>(&json.0, visibility)
                .map_err(|error| Refusal::invalid(format_args!("command.update: {error}")))?,
        ),
        None => Ok(Writes::default()),
    };
    Ok(Request::Command(match &spec.action {
        Action::Input(json) => Command::Restart(permitted(
            wire::read_input::<G>(&json.0)
                .map_err(|error| Refusal::invalid(format_args!("input: {error}")))?,
        )?),
        Action::Continue { update, resume } => Command::Continue {
            edit: edit(update)?,
            answers: answers(resume.as_ref(), spec.seen),
        },
        Action::End { update } => Command::End {
            edit: edit(update)?,
        },
        Action::TypedInput(input) => {
            let misfit = |error| {
                Refusal::invalid(format_args!(
                    "the input does not fit the workers' graph `{}`, so check the name and the type that \
                     `Client::thread` was given ({error})",
                    spec.graph
                ))
            };
            let input = input.clone().decode().map_err(misfit)?;
            return Ok(Request::Input(input));
        }
        Action::TypedResume(answers) => {
            return Ok(Request::Resume(
                answers
                    .iter()
                    .map(|(id, answer)| Answer::new(id, answer))
                    .collect(),
            ));
        }
    }))
}

fn answers(resume: Option<&Value>, seen: Option<Position>) -> Answers {
    let Some(resume) = resume else {
        return seen.map_or(Answers::ById(Vec::new()), Answers::PassPause);
    };
    match answers_by_id(resume) {
        Some(answers) => Answers::ById(
            answers
                .iter()
                .map(|(id, answer)| Answer::new(id, answer))
                .collect(),
        ),
        None => Answers::Sole(resume.clone()),
    }
}
