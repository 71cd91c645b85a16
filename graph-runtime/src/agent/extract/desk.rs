//! The working copies of one extraction, and what the model's calls do to them.

use std::collections::HashSet;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::{Fitted, Stray, fit, to_json};
use super::request::{CREATE, Create, NO_CHANGES, PATCH, Patch};
use super::{Change, Check, Document, ExtractError, patch};
use crate::json;
use crate::model::{FinishReason, Message, ToolCall};

/// How many documents the model may create.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Room {
    None,
    AtMostOne,
    ExactlyOne,
    Any,
}

/// A valid document.
pub(super) struct Entry<T> {
    pub document: Document<T>,
    pub json: Value,
    /// Members that another version of the type stored. They are kept, and not blamed on the model.
    strays: Vec<Stray>,
}

impl<T: Serialize + DeserializeOwned> Entry<T> {
    pub fn of(id: String, document: &impl Serialize) -> Result<Self, ExtractError> {
        match to_json(document).and_then(|json| fit(&json)) {
            Ok(fitted) => Ok(Entry::new(id, fitted, Change::Unchanged)),
            Err(reason) => Err(ExtractError::Invalid(format!(
                "the document `{id}` cannot be read as `{}`: {reason}",
                std::any::type_name::<T>()
            ))),
        }
    }

    fn new(id: String, Fitted { value, json, strays }: Fitted<T>, change: Change) -> Self {
        Entry { document: Document { id, value, change }, json, strays }
    }
}

struct Draft<T> {
    /// The id that the model knows it by.
    id: String,
    original: Option<Entry<T>>,
    json: Value,
    /// What `json` reads as, if it differs from the original; or what the model has yet to put right.
    verdict: Result<Option<Fitted<T>>, String>,
}

impl<T: Serialize + DeserializeOwned> Draft<T> {
    fn judge(&mut self, check: Option<&Check<T>>) {
        let is_unchanged = self.original.as_ref().is_some_and(|entry| json::equal(&entry.json, &self.json));
        self.verdict = if is_unchanged { Ok(None) } else { self.read(check).map(Some) }
            .map_err(|reason| format!("{reason}. Repair it with {PATCH}. It now reads {}", self.json));
    }

    fn read(&self, check: Option<&Check<T>>) -> Result<Fitted<T>, String> {
        let fitted = fit::<T>(&self.json)?;
        let inherited = self.original.as_ref().map_or(&[][..], |entry| &entry.strays);
        let is_new =
            |stray: &&Stray| !inherited.iter().any(|old| old.name == stray.name && old.value == stray.value);
        let paths: Vec<_> = fitted.strays.iter().filter(is_new).map(Stray::path).collect();
        if !paths.is_empty() {
            let paths = paths.join(", ");
            return Err(format!("the schema has no {paths}; remove that, and use the schema's own names"));
        }
        check.map_or(Ok(()), |check| check(&fitted.value))?;
        Ok(fitted)
    }
}

pub(super) struct Desk<T> {
    drafts: Vec<Draft<T>>,
    room: Room,
    created: usize,
    check: Option<Check<T>>,
}

impl<T: Serialize + DeserializeOwned> Desk<T> {
    pub fn new(entries: Vec<Entry<T>>, room: Room, check: Option<Check<T>>) -> Result<Self, ExtractError> {
        let mut ids = HashSet::new();
        if let Some(id) = entries.iter().map(|entry| &entry.document.id).find(|id| !ids.insert(*id)) {
            return Err(ExtractError::Invalid(format!("two documents have the id `{id}`")));
        }
        let draft = |entry: Entry<T>| Draft {
            id: entry.document.id.clone(),
            json: entry.json.clone(),
            original: Some(entry),
            verdict: Ok(None),
        };
        Ok(Desk { drafts: entries.into_iter().map(draft).collect(), room, created: 0, check })
    }

    /// Carries out a reply's calls. Returns a result for each, and all that is wrong afterwards.
    pub fn take(&mut self, reply: &Message) -> (Vec<Message>, Vec<String>) {
        let (mut results, mut problems) = (Vec::new(), Vec::new());
        // A patch that failed is not made good by another that the model wrote before it knew.
        let mut failed_patches = Vec::new();
        for call in reply.tool_calls() {
            let result = match self.carry_out(call, &mut failed_patches) {
                Ok(outcome) => Message::tool(call.id(), outcome),
                Err(reason) => {
                    problems.push(format!("a call to `{}` had no effect: {reason}", call.name()));
                    Message::tool_error(call.id(), reason)
                }
            };
            results.push(result.with_name(call.name()));
        }
        for (id, reason) in failed_patches {
            if let Some(draft) = self.drafts.iter_mut().find(|draft| draft.id == id) {
                draft.verdict =
                    Err(format!("{reason}. Send those patches again. It now reads {}", draft.json));
            }
        }
        for Draft { id, verdict, .. } in &self.drafts {
            problems.extend(verdict.as_ref().err().map(|reason| format!("document `{id}`: {reason}")));
        }
        if reply.finish_reason() == Some(&FinishReason::Length) {
            problems.push("the token limit cut the reply short; make the calls that are missing".into());
        } else if results.is_empty() {
            problems.push("the reply called no tool".into());
        } else if self.room == Room::ExactlyOne && self.drafts.is_empty() {
            problems.push(format!("there is no document yet; call {CREATE}"));
        }
        (results, problems)
    }

    fn carry_out(&mut self, call: &ToolCall, failed: &mut Vec<(String, String)>) -> Result<String, String> {
        match call.name() {
            CREATE if self.room != Room::None => {
                let Create { document } = call.parse_arguments().map_err(|error| error.to_string())?;
                self.create(document)
            }
            PATCH => self.patch(call.parse_arguments().map_err(|error| error.to_string())?, failed),
            NO_CHANGES => Ok("Noted.".into()),
            _ => Err("there is no such tool here".into()),
        }
    }

    fn create(&mut self, json: Value) -> Result<String, String> {
        // Asked for a repair, a model often repeats the calls that were fine.
        if let Some(twin) = self.drafts.iter().find(|draft| json::equal(&draft.json, &json)) {
            return Ok(format!("It exists already, with the id `{}`.", twin.id));
        }
        if self.room != Room::Any
            && let Some(only) = self.drafts.first()
        {
            if only.verdict.is_ok() {
                return Err(format!("there is only one document; change `{}` with {PATCH}", only.id));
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
        let mut draft = Draft { id: id.clone(), original: None, json, verdict: Ok(None) };
        draft.judge(self.check.as_ref());
        self.drafts.push(draft);
        Ok(format!("Its id is `{id}`. To withdraw it, patch it with one `remove` of the path \"\"."))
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
        if let Err(reason) = patch::apply(&mut draft.json, &patches) {
            failed.push((id, reason));
            return Ok("Not applied.".into());
        }
        draft.judge(self.check.as_ref());
        Ok("Applied.".into())
    }

    /// The documents, once [`take`](Self::take) has found nothing wrong.
    pub fn finish(self) -> Vec<Entry<T>> {
        let entry = |draft: Draft<T>| match (draft.verdict.ok().flatten(), draft.original) {
            (Some(fitted), Some(_)) => Some(Entry::new(draft.id, fitted, Change::Updated)),
            (Some(fitted), None) => {
                Some(Entry::new(uuid::Uuid::now_v7().to_string(), fitted, Change::Inserted))
            }
            (None, original) => original,
        };
        self.drafts.into_iter().filter_map(entry).collect()
    }
}
