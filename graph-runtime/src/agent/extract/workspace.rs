//! The working copies of one extraction, and what the model's calls do to them.

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::{Fitted, fit, to_json};
use super::request::{CREATE, Create, NO_CHANGES, PATCH, Patch};
use super::view::View;
use super::{Change, Check, Document, ExtractError, patch};
use crate::json;
use crate::model::{FinishReason, Message, ToolCall};

/// How many documents the model may create.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Capacity {
    None,
    AtMostOne,
    ExactlyOne,
    Any,
}

/// What the model's work is held to.
pub(super) struct Rules<T> {
    pub schema: Value,
    pub check: Option<Check<T>>,
}

/// A valid document.
pub(super) struct ValidDocument<T> {
    pub id: String,
    pub change: Change,
    pub content: Fitted<T>,
}

impl<T> ValidDocument<T> {
    pub fn into_document(self) -> Document<T> {
        Document {
            id: self.id,
            value: self.content.value,
            change: self.change,
        }
    }
}

impl<T: Serialize + DeserializeOwned> ValidDocument<T> {
    pub fn of(id: String, document: &impl Serialize) -> Result<Self, ExtractError> {
        match to_json(document).and_then(|json| fit(&json)) {
            Ok(content) => Ok(ValidDocument {
                id,
                change: Change::Unchanged,
                content,
            }),
            Err(reason) => Err(ExtractError::Invalid(format!(
                "the document `{id}` cannot be read as `{}`: {reason}",
                std::any::type_name::<T>()
            ))),
        }
    }
}

struct Draft<T> {
    /// The id that the model knows it by.
    id: String,
    original: Option<ValidDocument<T>>,
    view: View,
    /// What `view` reads as, if it differs from the original; or what the model has yet to put right.
    validated: Result<Option<Fitted<T>>, String>,
}

impl<T: Serialize + DeserializeOwned> Draft<T> {
    fn judge(&mut self, rules: &Rules<T>) {
        self.validated = self.read(rules).map_err(|reason| {
            format!(
                "{reason}. Repair it with {PATCH}. It now reads {}",
                self.view.shown
            )
        });
    }

    fn read(&self, rules: &Rules<T>) -> Result<Option<Fitted<T>>, String> {
        let fitted = self.view.read::<T>(&rules.schema)?;
        if self
            .original
            .as_ref()
            .is_some_and(|entry| json::equal(&entry.content.json, &fitted.json))
        {
            return Ok(None);
        }
        rules
            .check
            .as_ref()
            .map_or(Ok(()), |check| check(&fitted.value))?;
        Ok(Some(fitted))
    }
}

pub(super) struct Workspace<T> {
    drafts: Vec<Draft<T>>,
    capacity: Capacity,
    created: usize,
    rules: Rules<T>,
}

impl<T: Serialize + DeserializeOwned> Workspace<T> {
    pub fn new(
        entries: Vec<ValidDocument<T>>,
        capacity: Capacity,
        rules: Rules<T>,
    ) -> Result<Self, ExtractError> {
        let mut ids = HashSet::new();
        if let Some(id) = entries
            .iter()
            .map(|entry| &entry.id)
            .find(|id| !ids.insert(*id))
        {
            return Err(ExtractError::Invalid(format!(
                "two documents have the id `{id}`"
            )));
        }
        let draft = |entry: ValidDocument<T>| Draft {
            id: entry.id.clone(),
            view: View::of(&rules.schema, &entry.content),
            original: Some(entry),
            validated: Ok(None),
        };
        Ok(Workspace {
            drafts: entries.into_iter().map(draft).collect(),
            capacity,
            created: 0,
            rules,
        })
    }

    /// Each document's id, and what the model sees of it.
    pub fn shown(&self) -> Vec<(&str, &Value)> {
        self.drafts
            .iter()
            .map(|draft| (&*draft.id, &draft.view.shown))
            .collect()
    }

    /// Carries out a reply's calls. Returns a result for each, and all that is wrong afterwards.
    pub fn take(&mut self, reply: &Message) -> (Vec<Message>, Vec<String>) {
        let mut results = Vec::new();
        let mut problems = Vec::new();
        // A patch that failed is not made good by another that the model wrote before it knew.
        let mut failed_patches = Vec::new();
        for call in reply.tool_calls() {
            let result = match self.carry_out(call, &mut failed_patches) {
                Ok(outcome) => Message::tool(call.id(), outcome),
                Err(reason) => {
                    problems.push(format!(
                        "a call to `{}` had no effect: {reason}",
                        call.name()
                    ));
                    Message::tool_error(call.id(), reason)
                }
            };
            results.push(result.with_name(call.name()));
        }
        for (id, reason) in failed_patches {
            if let Some(draft) = self.drafts.iter_mut().find(|draft| draft.id == id) {
                draft.validated = Err(format!(
                    "{reason}. Send those patches again. It now reads {}",
                    draft.view.shown
                ));
            }
        }
        for Draft { id, validated, .. } in &self.drafts {
            problems.extend(
                validated
                    .as_ref()
                    .err()
                    .map(|reason| format!("document `{id}`: {reason}")),
            );
        }
        if reply.finish_reason() == Some(&FinishReason::Length) {
            problems.push(
                "the token limit cut the reply short; make the calls that are missing".into(),
            );
        } else if results.is_empty() {
            problems.push("the reply called no tool".into());
        } else if self.capacity == Capacity::ExactlyOne && self.drafts.is_empty() {
            problems.push(format!("there is no document yet; call {CREATE}"));
        }
        (results, problems)
    }

    fn carry_out(
        &mut self,
        call: &ToolCall,
        failed: &mut Vec<(String, String)>,
    ) -> Result<String, String> {
        match call.name() {
            CREATE if self.capacity != Capacity::None => {
                let Create { document } =
                    call.parse_arguments().map_err(|error| error.to_string())?;
                self.create(document)
            }
            PATCH => self.patch(
                call.parse_arguments().map_err(|error| error.to_string())?,
                failed,
            ),
            NO_CHANGES => Ok("Noted.".into()),
            _ => Err("there is no such tool here".into()),
        }
    }

    fn create(&mut self, json: Value) -> Result<String, String> {
        // Asked for a repair, a model often repeats the calls that were fine.
        if let Some(twin) = self
            .drafts
            .iter()
            .find(|draft| json::equal(&draft.view.shown, &json))
        {
            return Ok(format!("It exists already, with the id `{}`.", twin.id));
        }
        if self.capacity != Capacity::Any
            && let Some(only) = self.drafts.first()
        {
            if only.validated.is_ok() {
                return Err(format!(
                    "there is only one document; change `{}` with {PATCH}",
                    only.id
                ));
            }
            self.drafts.clear();
        }
        let id = loop {
            self.created += 1;
            let id = format!("new-{}", self.created);
            if self.drafts.iter().all(|draft| draft.id != id) {
                break id;
            }
        };
        let mut draft = Draft {
            id: id.clone(),
            original: None,
            view: View::new(json),
            validated: Ok(None),
        };
        draft.judge(&self.rules);
        self.drafts.push(draft);
        Ok(format!(
            "Its id is `{id}`. To withdraw it, patch it with one `remove` of the path \"\"."
        ))
    }

    fn patch(&mut self, call: Patch, failed: &mut Vec<(String, String)>) -> Result<String, String> {
        let Patch { id, patches } = call;
        let Some(index) = self.drafts.iter().position(|draft| draft.id == id) else {
            return Err(format!("no document has the id `{id}`"));
        };
        let draft = &mut self.drafts[index];
        if draft.original.is_none() && patch::removes_everything(&patches) {
            self.drafts.remove(index);
            return Ok("Withdrawn.".into());
        }
        if let Err(reason) = patch::apply(&mut draft.view, &patches) {
            failed.push((id, reason));
            return Ok("Not applied.".into());
        }
        draft.judge(&self.rules);
        Ok("Applied.".into())
    }

    /// The documents, once [`take`](Self::take) has found nothing wrong.
    pub fn finish(self) -> Vec<ValidDocument<T>> {
        let entry = |draft: Draft<T>| match (draft.validated.ok().flatten(), draft.original) {
            (Some(content), Some(_)) => Some(ValidDocument {
                id: draft.id,
                change: Change::Updated,
                content,
            }),
            (Some(content), None) => Some(ValidDocument {
                id: uuid::Uuid::now_v7().to_string(),
                change: Change::Inserted,
                content,
            }),
            (None, original) => original,
        };
        self.drafts.into_iter().filter_map(entry).collect()
    }
}
