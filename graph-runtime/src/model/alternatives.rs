//! The sets of arguments that a tool can take, when an enum decides among them.
//!
//! Schemars writes such a choice as `oneOf`, `anyOf` or `allOf`, which providers refuse at the top of a
//! tool's schema.

use schemars::JsonSchema;
use serde_json::{Map, Value, json};

use super::tool_spec::schema_of;

const COMBINATORS: [&str; 3] = ["allOf", "oneOf", "anyOf"];
const REST: [&str; 3] = [
    "additionalProperties",
    "unevaluatedProperties",
    "patternProperties",
];

pub(crate) struct Alternatives(Vec<Alternative>);

/// One variant of each enum, with the fields beside them.
#[derive(Clone, Default)]
struct Alternative {
    properties: Map<String, Value>,
    required: Vec<String>,
    /// What a flattened map takes.
    rest: Option<Value>,
    descriptions: Vec<String>,
}

/// The schema with the arguments of all its alternatives side by side.
pub(super) fn into_one_object(mut schema: Value) -> Value {
    let Alternatives(all) = Alternatives::in_schema(&schema);
    let Value::Object(object) = &mut schema else {
        return schema;
    };
    let is_plain = !COMBINATORS
        .iter()
        .chain(&REST[1..])
        .any(|keyword| object.contains_key(*keyword));
    if is_plain || all.is_empty() {
        return schema;
    }
    object.retain(|keyword, _| {
        !COMBINATORS
            .iter()
            .chain(&REST)
            .any(|replaced| replaced == keyword)
    });
    let mut properties = Map::new();
    for name in all.iter().flat_map(|one| one.properties.keys()) {
        properties
            .entry(name)
            .or_insert_with(|| either(all.iter().filter_map(|one| one.properties.get(name))));
    }
    let required = all[0]
        .required
        .iter()
        .filter(|name| all.iter().all(|one| one.required.contains(name)));
    object.insert("type".into(), "object".into());
    object.insert("properties".into(), properties.into());
    object.insert("required".into(), required.cloned().collect());
    if all.iter().any(|one| one.rest.is_some()) {
        object.insert(
            "additionalProperties".into(),
            either(all.iter().filter_map(|one| one.rest.as_ref())),
        );
    }
    if all.len() > 1 {
        let own = object
            .get("description")
            .and_then(Value::as_str)
            .map(str::to_owned);
        let lines = own
            .into_iter()
            .chain(["Give one of these sets of arguments:".into()]);
        let lines: Vec<_> = lines.chain(all.iter().map(Alternative::describe)).collect();
        object.insert("description".into(), lines.join("\n").into());
    }
    schema
}

/// A schema that allows what any of these does.
fn either<'a>(schemas: impl Iterator<Item = &'a Value>) -> Value {
    let mut distinct = Vec::new();
    for schema in schemas {
        if !distinct.contains(&schema) {
            distinct.push(schema);
        }
    }
    let tags: Option<Vec<_>> = distinct
        .iter()
        .map(|schema| schema["const"].as_str())
        .collect();
    match (&distinct[..], tags) {
        (_, Some(tags)) => json!({"type": "string", "enum": tags}),
        ([only], _) => (*only).clone(),
        _ => json!({"anyOf": distinct}),
    }
}

impl Alternatives {
    pub(crate) fn of<T: JsonSchema>() -> Self {
        Self::in_schema(&schema_of::<T>())
    }

    fn in_schema(schema: &Value) -> Self {
        let mut all = expand(schema, schema, &[]);
        // The root's description is not a variant's.
        let own = schema["description"].as_str();
        all.iter_mut()
            .for_each(|one| one.descriptions.retain(|text| Some(&**text) != own));
        Self(all)
    }

    pub(crate) fn lists(&self, name: &str) -> bool {
        self.0.iter().any(|one| one.properties.contains_key(name))
    }

    /// The arguments that the tool has, given those of a call. `None` if a map takes any.
    pub(crate) fn names_for(&self, given: &Map<String, Value>) -> Option<Vec<&str>> {
        // Serde takes the first variant that fits. If the call uses an alias, none seems to.
        let chosen = self
            .0
            .iter()
            .find(|one| one.fits(given))
            .map_or(&self.0[..], std::slice::from_ref);
        let mut names: Vec<_> = chosen
            .iter()
            .flat_map(|one| one.properties.keys())
            .map(String::as_str)
            .collect();
        names.sort_unstable();
        names.dedup();
        chosen.iter().all(|one| one.rest.is_none()).then_some(names)
    }
}

/// `entered` has the references that led here, since a type may contain itself.
fn expand(schema: &Value, root: &Value, entered: &[&str]) -> Vec<Alternative> {
    let mut all = Alternative::own(schema);
    let mut combine = |choices: Vec<Alternative>| {
        all = all
            .iter()
            .flat_map(|one| choices.iter().map(|other| one.and(other)))
            .collect();
    };
    if let Some(reference) = schema["$ref"].as_str() {
        let target = root
            .pointer(reference.trim_start_matches('#'))
            .filter(|_| !entered.contains(&reference));
        combine(target.map_or(Vec::new(), |target| {
            expand(target, root, &[entered, &[reference]].concat())
        }));
    }
    list(&schema["allOf"])
        .iter()
        .for_each(|part| combine(expand(part, root, entered)));
    for choices in [&schema["oneOf"], &schema["anyOf"]]
        .into_iter()
        .filter_map(Value::as_array)
    {
        combine(
            choices
                .iter()
                .flat_map(|choice| expand(choice, root, entered))
                .collect(),
        );
    }
    all
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

impl Alternative {
    /// What a schema says apart from its combinators.
    fn own(schema: &Value) -> Vec<Self> {
        let descriptions = Vec::from_iter(schema["description"].as_str().map(str::to_owned));
        if schema["type"] == "string" {
            // In an object, serde reads the unit variant `"name"` as `"name": null`.
            let names = list(&schema["enum"])
                .iter()
                .chain(schema.get("const"))
                .filter_map(Value::as_str);
            let unit = |name: &str| Self {
                properties: Map::from_iter([(name.into(), json!({"type": "null"}))]),
                required: vec![name.into()],
                rest: None,
                descriptions: descriptions.clone(),
            };
            return names.map(unit).collect();
        }
        let patterned = schema[REST[2]]
            .as_object()
            .and_then(|patterns| patterns.values().next());
        let rest = REST[..2]
            .iter()
            .filter_map(|keyword| schema.get(keyword))
            .chain(patterned);
        vec![Self {
            properties: schema["properties"]
                .as_object()
                .cloned()
                .unwrap_or_default(),
            required: list(&schema["required"])
                .iter()
                .filter_map(Value::as_str)
                .map(Into::into)
                .collect(),
            rest: rest.into_iter().find(|rest| **rest != false).cloned(),
            descriptions,
        }]
    }

    fn and(&self, other: &Self) -> Self {
        let mut both = self.clone();
        let other = other.clone();
        both.properties.extend(other.properties);
        both.required.extend(
            other
                .required
                .into_iter()
                .filter(|name| !self.required.contains(name)),
        );
        both.rest = both.rest.or(other.rest);
        both.descriptions.extend(other.descriptions);
        both
    }

    fn fits(&self, given: &Map<String, Value>) -> bool {
        let allows = |(name, value)| {
            self.properties
                .get(name)
                .is_none_or(|schema| may_fit(schema, value))
        };
        self.required.iter().all(|name| given.contains_key(name)) && given.iter().all(allows)
    }

    fn describe(&self) -> String {
        let optional = self
            .properties
            .keys()
            .filter(|name| !self.required.contains(name));
        let required = self.required.iter().map(|name| {
            match self
                .properties
                .get(name)
                .and_then(|schema| schema.get("const"))
            {
                Some(tag) => format!("{name} = {tag}"),
                None => name.clone(),
            }
        });
        let names: Vec<_> = required
            .chain(optional.map(|name| format!("{name} (optional)")))
            .collect();
        let names = if names.is_empty() {
            "none".into()
        } else {
            names.join(", ")
        };
        let descriptions = self.descriptions.iter().map(|text| format!(": {text}"));
        format!("- {names}{}", descriptions.collect::<String>())
    }
}

/// Goes by tags and by JSON's types, which is enough to tell variants apart.
fn may_fit(schema: &Value, value: &Value) -> bool {
    let is = |kind: &Value| match value {
        Value::Null => kind == "null",
        Value::Bool(_) => kind == "boolean",
        Value::Number(number) => kind == "number" || (kind == "integer" && !number.is_f64()),
        Value::String(_) => kind == "string",
        Value::Array(_) => kind == "array",
        Value::Object(_) => kind == "object",
    };
    schema.get("const").is_none_or(|tag| tag == value)
        && schema
            .get("enum")
            .is_none_or(|tags| list(tags).contains(value))
        && schema
            .get("type")
            .is_none_or(|kinds| is(kinds) || list(kinds).iter().any(is))
}
