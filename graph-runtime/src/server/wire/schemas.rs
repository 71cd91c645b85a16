//! The JSON Schemas of a graph's input, output and state.

use super::Visibility;
use super::input::is_message_list;
use crate::model::Message;
use crate::server::shapes::Shapes;
use crate::state::key::KeyInfo;
use crate::{Definition, State};
use schemars::SchemaGenerator;
use schemars::generate::{Contract, SchemaSettings};
use serde_json::{Map, Value, json};
use std::any::TypeId;

pub(crate) fn schemas<G: Definition>(graph_id: &str, visibility: Visibility) -> Value {
    let of = |contract, has: &dyn Fn(&KeyInfo) -> bool| {
        object::<G::State>(contract, &|key| visibility.shows(key) && has(key))
    };
    json!({
        "graph_id": graph_id,
        "input_schema": of(Contract::Deserialize, &|key| G::BLUEPRINT.input.has(key.slot)),
        "output_schema": of(Contract::Serialize, &|key| G::BLUEPRINT.output.has(key.slot)),
        "state_schema": of(Contract::Serialize, &|_| true),
        "config_schema": null,
        "context_schema": null,
    })
}

fn object<S: State>(contract: Contract, has: &dyn Fn(&KeyInfo) -> bool) -> Value {
    let is_input = contract.is_deserialize();
    let mut generator = SchemaSettings::default()
        .with(|settings| settings.contract = contract)
        .into_generator();
    let properties = S::SCHEMA
        .keys
        .iter()
        .filter(|key| has(key))
        .filter_map(|key| {
            let setter = key.id - usize::from(is_input && key.has_reducer);
            let name = if is_input { key.read_as } else { key.sent_as };
            Some((name.to_owned(), property::<S>(setter, &mut generator)))
                .filter(|(_, shape)| *shape != false)
        });
    let properties: Map<_, _> = properties.collect();
    let mut schema = (Shapes::of::<S>().whole)(&mut generator).map_or(json!({}), Value::from);
    if schema.get("title").is_none() {
        schema["title"] = Shapes::of::<S>().title.into();
    }
    schema["type"] = "object".into();
    schema["properties"] = properties.into();
    schema["additionalProperties"] = false.into();
    if !generator.definitions().is_empty() {
        schema["$defs"] = generator.take_definitions(true).into();
    }
    schema
}

fn property<S: State>(id: usize, generator: &mut SchemaGenerator) -> Value {
    let setter = S::SCHEMA.setters[id];
    let shape = Shapes::of::<S>().setters[id](generator).map_or(json!({}), Value::from);
    let mut known = match setter.json().takes() {
        _ if setter.info().custom_serde || shape == false => return shape,
        taken if is_message_list(taken) => json!({"type": "array", "items": message()}),
        taken if taken == TypeId::of::<Message>() => message(),
        _ => return shape,
    };
    // A message has no schema of its own, so this is only what `#[schemars(..)]` adds.
    for (keyword, value) in shape.as_object().into_iter().flatten() {
        known[keyword] = value.clone();
    }
    known
}

fn message() -> Value {
    json!({
        "title": "Message",
        "type": "object",
        "properties": {
            "type": {"enum": ["human", "ai", "system", "tool"]},
            "content": {"type": ["string", "array"]},
            "id": {"type": "string"},
            "name": {"type": ["string", "null"]},
            "tool_calls": {"type": "array", "items": {"type": "object"}},
            "tool_call_id": {"type": "string"},
        },
        "required": ["type", "content"],
    })
}
