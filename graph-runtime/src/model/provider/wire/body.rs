//! Writing a request's JSON straight from borrowed values.

use serde::Serialize;
use serde_json::{Map, Value};

use super::json::raw;
use super::target::Target;

/// A JSON object under construction, in which the user's own fields win.
pub(super) struct Body<'a> {
    json: Vec<u8>,
    overrides: &'a Map<String, Value>,
    settled: Vec<&'static str>,
}

impl<'a> Body<'a> {
    pub fn new(target: &'a Target) -> Self {
        let mut body = Body {
            json: Vec::with_capacity(4096),
            overrides: &target.body_fields,
            settled: Vec::new(),
        };
        body.json.push(b'{');
        body.set("model", &target.model);
        body
    }

    pub fn set(&mut self, name: &'static str, value: impl Serialize) {
        match self.overrides.get(name) {
            None => self.write(name, &value),
            Some(Value::Object(theirs)) => {
                let mut merged: Map<String, Value> =
                    serde_json::from_str(raw(&value).get()).unwrap_or_default();
                merged.extend(theirs.clone());
                self.insist(name, merged);
            }
            Some(_) => {}
        }
    }

    /// Sets a field whatever the user's own fields say.
    pub fn insist(&mut self, name: &'static str, value: impl Serialize) {
        self.write(name, &value);
        self.settled.push(name);
    }

    pub fn set_some(&mut self, name: &'static str, value: Option<impl Serialize>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        for (name, value) in self.overrides {
            if !value.is_null() && !self.settled.contains(&name.as_str()) {
                self.write(name, value);
            }
        }
        self.json.push(b'}');
        self.json
    }

    fn write(&mut self, name: &str, value: &impl Serialize) {
        if self.json.len() > 1 {
            self.json.push(b',');
        }
        let written = serde_json::to_writer(&mut self.json, name).and_then(|()| {
            self.json.push(b':');
            serde_json::to_writer(&mut self.json, value)
        });
        written.expect("wire types have only string keys");
    }
}
