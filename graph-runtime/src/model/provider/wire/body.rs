//! A request's JSON, with the user's own fields laid over it.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::json::raw;

/// Writes `body`, which is a struct. Each of `overrides` replaces a field, except that two objects are merged and
/// that `null` leaves the field out.
pub(super) fn encode(body: &impl Serialize, overrides: &Map<String, Value>) -> Vec<u8> {
    let json = to_vec(body);
    if overrides.is_empty() {
        return json;
    }
    // The other fields stay text, since a `Value` would sort a schema's properties and round long numbers.
    let mut fields: BTreeMap<&str, Box<RawValue>> =
        serde_json::from_slice(&json).expect("a struct is written as an object");
    for (name, theirs) in overrides {
        match (fields.remove(name.as_str()), theirs) {
            (_, Value::Null) => {}
            (Some(ours), Value::Object(theirs)) => {
                let mut merged: Map<_, _> = serde_json::from_str(ours.get()).unwrap_or_default();
                merged.extend(theirs.clone());
                fields.insert(name, raw(&merged));
            }
            (_, theirs) => {
                fields.insert(name, raw(theirs));
            }
        }
    }
    to_vec(&fields)
}

fn to_vec(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("wire types have only string keys")
}
