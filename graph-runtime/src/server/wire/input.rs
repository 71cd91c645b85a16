//! Reads a run's input, or an edit, into writes.

use super::Visibility;
use super::keys::OVERWRITE;
use crate::json::check_integers;
use crate::model::{Message, MessageEdit};
use crate::server::shapes::Shapes;
use crate::state::key::{KeyInfo, Setter};
use crate::state::key_set::KeySet;
use crate::state::update::Writes;
use crate::{Definition, State};
use compact_str::CompactString;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_path_to_error::Track;
use std::any::TypeId;
use std::fmt;

/// What is wrong with an input or an edit, in words for the caller.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub(crate) struct BadInput(pub String);

pub(crate) fn read_input<G: Definition>(json: &RawValue) -> Result<Writes<G::State>, BadInput> {
    read(json, "input", &|key| {
        key.stored_as.is_some() && G::BLUEPRINT.input.has(key.slot)
    })
}

pub(crate) fn read_edit<G: Definition>(
    json: &RawValue,
    visibility: Visibility,
) -> Result<Writes<G::State>, BadInput> {
    read(json, "state", &|key| visibility.shows(key))
}

fn read<S: State>(
    json: &RawValue,
    what: &str,
    allows: &dyn Fn(&KeyInfo) -> bool,
) -> Result<Writes<S>, BadInput> {
    let mut reading = Reading {
        what,
        allows,
        seen: KeySet::NONE,
        writes: Writes::default(),
    };
    match json.get().as_bytes().first() {
        Some(b'n') => Ok(reading.writes),
        Some(b'{') => {
            let mut from = serde_json::Deserializer::from_str(json.get());
            from.deserialize_map(&mut reading)
                .map(|()| reading.writes)
                .map_err(|error| BadInput(without_position(&error)))
        }
        _ => {
            let expected = Shapes::of::<S>()
                .expecting
                .map_or(format!("an object of {what} keys"), Into::into);
            Err(BadInput(format!(
                "expected {expected}; {}",
                reading.choices()
            )))
        }
    }
}

struct Reading<'a, S: State> {
    what: &'a str,
    allows: &'a dyn Fn(&KeyInfo) -> bool,
    seen: KeySet,
    writes: Writes<S>,
}

impl<'de, S: State> Visitor<'de> for &mut Reading<'_, S> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "an object of {} keys", self.what)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((name, json)) = map.next_entry::<CompactString, &RawValue>()? {
            self.add(&name, json.get())
                .map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}

impl<S: State> Reading<'_, S> {
    fn keys(&self) -> impl Iterator<Item = &'static KeyInfo> {
        S::SCHEMA.keys.iter().filter(|key| (self.allows)(key))
    }

    fn choices(&self) -> String {
        let names: Vec<_> = self
            .keys()
            .map(|key| format!("`{}`", key.read_as))
            .collect();
        if names.is_empty() {
            "there are none".into()
        } else {
            format!("the keys are {}", names.join(", "))
        }
    }

    fn add(&mut self, name: &str, json: &str) -> Result<(), String> {
        let Some(key) = self.keys().find(|key| key.answers_to(name)) else {
            return Err(format!(
                "unknown {} key `{name:.100}`; {}",
                self.what,
                self.choices()
            ));
        };
        if self.seen.has(key.slot) {
            return Err(format!("the key `{name}` is given twice"));
        }
        self.seen.insert(key.slot);
        let (setter, json) = match overwritten(json) {
            Some(value) => (key.id, value),
            None => (key.id - usize::from(key.has_reducer), json),
        };
        let read = |json: &str| read_write(S::SCHEMA.setters[setter], name, json);
        self.writes.push(read(json)?);
        check_integers(name, json.as_bytes(), |json| {
            str::from_utf8(json).is_ok_and(|json| read(json).is_ok())
        })
        .map_err(|rounded| rounded.to_string())?;
        Ok(())
    }
}

fn read_write<S: State>(
    setter: &dyn Setter<S>,
    name: &str,
    json: &str,
) -> Result<S::Write, String> {
    let setter = setter.json();
    let mut track = Track::new();
    let write = if is_message_list(setter.takes()) && json.starts_with(['{', '"']) {
        setter.read(&format!("[{json}]"), &mut track)
    } else {
        setter.read(json, &mut track)
    };
    write.map_err(|error| {
        let path = track.path().to_string();
        let dot = if path.starts_with(['.', '[']) {
            ""
        } else {
            "."
        };
        let path = if path == "." { "" } else { &path };
        // serde quotes the value that it refuses, however long.
        format!(
            "bad value at `{name}{dot}{path:.200}`: {:.400}",
            without_position(&error)
        )
    })
}

pub(super) fn is_message_list(id: TypeId) -> bool {
    id == TypeId::of::<Vec<MessageEdit>>() || id == TypeId::of::<Vec<Message>>()
}

/// The value inside either of the forms that LangGraph's `Overwrite` has in JSON.
fn overwritten(json: &str) -> Option<&str> {
    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Keyed<'a> {
        #[serde(borrow)]
        __overwrite__: &'a RawValue,
    }

    #[derive(Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Typed<'a> {
        r#type: &'a str,
        value: &'a RawValue,
    }

    if !json.starts_with('{') || !json.contains(OVERWRITE) {
        return None;
    }
    let typed = || {
        serde_json::from_str::<Typed>(json)
            .ok()
            .filter(|form| form.r#type == OVERWRITE)
    };
    let keyed = serde_json::from_str::<Keyed>(json)
        .ok()
        .map(|form| form.__overwrite__);
    keyed.or_else(|| Some(typed()?.value)).map(RawValue::get)
}

/// The position would count from the start of one value, which the caller cannot know.
fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    let position = format!(" at line {} column {}", error.line(), error.column());
    text.strip_suffix(&position).unwrap_or(&text).into()
}
