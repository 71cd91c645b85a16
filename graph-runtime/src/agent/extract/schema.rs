//! Finds the members of a document that its type's schema does not show the model.

use std::collections::HashSet;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::fit::{PROBE, member_path};

/// The paths of the members that `schema` does not list, or that hold a variant which it does not.
pub(super) fn unlisted<T: DeserializeOwned>(schema: &Value, document: &Value) -> HashSet<String> {
    let is_field = |parent: &str, name: &str| is_field::<T>(document, parent, name);
    let mut walk = Walk {
        root: schema,
        is_field: &is_field,
        found: HashSet::new(),
    };
    walk.is_listed(schema, document, "");
    walk.found
}

struct Walk<'a> {
    root: &'a Value,
    is_field: &'a dyn Fn(&str, &str) -> bool,
    found: HashSet<String>,
}

impl<'a> Walk<'a> {
    /// Whether the schema has a place for `value`. Notes the members inside it that have none.
    fn is_listed(&mut self, schema: &'a Value, value: &Value, path: &str) -> bool {
        let mut parts = Vec::new();
        if !self.gather(schema, value, &mut parts) {
            return false;
        }
        let keyword = |name: &str| parts.iter().find_map(|part| part.get(name));
        match value {
            Value::Array(items) => items.iter().enumerate().all(|(index, item)| {
                match keyword("prefixItems")
                    .and_then(|tuple| tuple.get(index))
                    .or(keyword("items"))
                {
                    Some(schema) => self.is_listed(schema, item, &format!("{path}/{index}")),
                    None => keyword("prefixItems").is_none(),
                }
            }),
            Value::Object(members) if parts.iter().any(|part| has_type(part, "object")) => {
                for (name, member) in members {
                    let own = member_path(path, name);
                    if !self
                        .member_schema(&parts, path, name)
                        .is_some_and(|it| self.is_listed(it, member, &own))
                    {
                        self.found.insert(own);
                    }
                }
                true
            }
            _ => true,
        }
    }

    fn member_schema(&self, parts: &[&'a Value], parent: &str, name: &str) -> Option<&'a Value> {
        let fields = || parts.iter().filter_map(|part| part.get("properties"));
        if let Some(field) = fields().find_map(|fields| fields.get(name)) {
            return Some(field);
        }
        let of_entries = parts.iter().find_map(|part| {
            let by_pattern = part["patternProperties"]
                .as_object()
                .and_then(|patterns| patterns.values().next());
            let schema = by_pattern
                .or(part.get("additionalProperties"))
                .or(part.get("unevaluatedProperties"));
            schema.filter(|schema| **schema != false)
        })?;
        // A flattened map lets the schema take any name, a hidden field's too.
        (fields().next().is_none() || !(self.is_field)(parent, name)).then_some(of_entries)
    }

    /// Adds `schema` and all that it brings in for `value` to `parts`. Fails for a variant that it lacks.
    fn gather(&self, schema: &'a Value, value: &Value, parts: &mut Vec<&'a Value>) -> bool {
        if parts.iter().any(|part| std::ptr::eq(*part, schema)) {
            return true;
        }
        parts.push(schema);
        let list = |keyword: &str| schema[keyword].as_array();
        let referred = schema["$ref"]
            .as_str()
            .and_then(|path| self.root.pointer(path.strip_prefix('#')?));
        schema.get("const").is_none_or(|only| only == value)
            && list("enum").is_none_or(|choices| choices.contains(value))
            && referred
                .into_iter()
                .chain(list("allOf").into_iter().flatten())
                .all(|it| self.gather(it, value, parts))
            && [list("oneOf"), list("anyOf")]
                .into_iter()
                .flatten()
                .all(|variants| {
                    variants
                        .iter()
                        .any(|variant| self.gather_variant(variant, value, parts))
                })
    }

    fn gather_variant(
        &self,
        variant: &'a Value,
        value: &Value,
        parts: &mut Vec<&'a Value>,
    ) -> bool {
        let before = parts.len();
        let is_it = self.gather(variant, value, parts)
            && parts[before..].iter().all(|part| has_shape(part, value));
        if !is_it {
            parts.truncate(before);
        }
        is_it
    }
}

fn has_type(schema: &Value, name: &str) -> bool {
    schema["type"] == name
        || schema["type"]
            .as_array()
            .is_some_and(|names| names.iter().any(|it| it == name))
}

/// Whether `value` has the type, the required members and the tag that tell one variant from another.
fn has_shape(schema: &Value, value: &Value) -> bool {
    let is_of_type = match value {
        Value::Null => has_type(schema, "null"),
        Value::Bool(_) => has_type(schema, "boolean"),
        Value::Number(_) => has_type(schema, "number") || has_type(schema, "integer"),
        Value::String(_) => has_type(schema, "string"),
        Value::Array(_) => has_type(schema, "array"),
        Value::Object(_) => has_type(schema, "object"),
    };
    let mut required = schema["required"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let has_member = |name: &str| {
        let tag = schema["properties"][name].get("const");
        value
            .get(name)
            .is_some_and(|member| tag.is_none_or(|tag| tag == member))
    };
    (is_of_type || schema.get("type").is_none()) && (!value.is_object() || required.all(has_member))
}

/// Whether a member is a struct's field and not a map's entry. Serde refuses only a field that is given twice.
fn is_field<T: DeserializeOwned>(document: &Value, parent: &str, name: &str) -> bool {
    let mut doubled = document.clone();
    if let Some(Value::Object(members)) = doubled.pointer_mut(parent) {
        members.insert(PROBE.into(), members.get(name).cloned().unwrap_or_default());
    }
    let text = doubled.to_string().replace(
        &Value::from(PROBE).to_string(),
        &Value::from(name).to_string(),
    );
    serde_json::from_str::<T>(&text).is_err()
}
