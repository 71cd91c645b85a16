//! Rewriting JSON schemas into the subsets that providers enforce.

use serde::ser::{Serialize, Serializer};
use serde_json::{Map, Value, json};

const STRING_FORMATS: [&str; 9] = [
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
];

/// What a provider's constrained decoding can follow.
#[derive(Clone, Copy)]
pub(super) struct Subset {
    /// Optional properties must be listed as required; they stay nullable.
    pub all_required: bool,
    pub recursion: bool,
    /// Keywords that it enforces besides the structural ones. Any other moves into the description.
    pub constraints: &'static [&'static str],
}

impl Subset {
    /// `None` if the subset cannot say it. Closing a map, for one, would force it to be empty.
    pub fn rewrite(self, schema: &Value) -> Option<Value> {
        let source = schema.as_object()?;
        let is = |kind: &str| {
            schema["type"] == kind
                || schema["type"]
                    .as_array()
                    .is_some_and(|all| all.contains(&kind.into()))
        };
        let has = |key: &str| source.contains_key(key);
        let is_union = has("oneOf") || has("anyOf");
        if !(is_union || has("type") || has("$ref") || has("enum") || has("const"))
            || (is_union && has("properties"))
        {
            return None;
        }

        let mut out = Map::new();
        let mut hints = Vec::new();
        for (key, value) in source {
            let rewritten = match key.as_str() {
                "$ref" if self.recursion && !has("properties") => {
                    return Some(json!({"$ref": value}));
                }
                "$ref" | "allOf" | "prefixItems" | "patternProperties" => return None,
                "additionalProperties" | "unevaluatedProperties" if *value == false => continue,
                "additionalProperties" | "unevaluatedProperties" => return None,
                "properties" | "$defs" => {
                    let members = value.as_object()?.iter();
                    members
                        .map(|(name, member)| Some((name.clone(), self.rewrite(member)?)))
                        .collect::<Option<_>>()?
                }
                "oneOf" | "anyOf" => value
                    .as_array()?
                    .iter()
                    .map(|arm| self.rewrite(arm))
                    .collect::<Option<_>>()?,
                "items" => self.rewrite(value)?,
                "type" if is_union => continue,
                "type" | "required" | "enum" | "const" | "description" | "title" => value.clone(),
                "format" if STRING_FORMATS.iter().any(|format| value == format) => value.clone(),
                "format" if !is("string") => continue,
                _ if self.constraints.contains(&key.as_str()) => value.clone(),
                _ => {
                    hints.push(format!("{key}: {value}"));
                    continue;
                }
            };
            out.insert(
                if key == "oneOf" {
                    "anyOf".into()
                } else {
                    key.clone()
                },
                rewritten,
            );
        }

        if !hints.is_empty() {
            let description = schema["description"].as_str().unwrap_or_default();
            out.insert(
                "description".into(),
                format!("{description} ({})", hints.join(", "))
                    .trim_start()
                    .into(),
            );
        }
        if is("object") && !is_union {
            self.close(&mut out);
        }
        Some(out.into())
    }

    fn close(self, object: &mut Map<String, Value>) {
        object.insert("additionalProperties".into(), false.into());
        object.entry("properties").or_insert_with(|| json!({}));
        if self.all_required {
            let names = property_order(object).into_iter().collect();
            object.insert("required".into(), names);
        }
    }
}

/// Required properties in the order in which they were declared, which only `required` remembers, then the rest.
fn property_order(object: &Map<String, Value>) -> Vec<&str> {
    let Some(Value::Object(properties)) = object.get("properties") else {
        return Vec::new();
    };
    let required = object
        .get("required")
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .filter_map(Value::as_str);
    let mut seen = std::collections::HashSet::new();
    let names = required.chain(properties.keys().map(String::as_str));
    names
        .filter(|name| properties.contains_key(*name) && seen.insert(*name))
        .collect()
}

/// Writes a schema's properties in their declared order. A model fills them in as listed, so an answer
/// that was declared after its reasons must not come first just because it sorts first.
pub(super) struct InOrder<'a>(pub &'a Value);

impl Serialize for InOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(serde::Serialize)]
        #[serde(untagged)]
        enum Member<'a> {
            Properties(#[serde(serialize_with = "properties")] &'a Map<String, Value>),
            Other(InOrder<'a>),
        }

        fn properties<S: Serializer>(
            object: &Map<String, Value>,
            serializer: S,
        ) -> Result<S::Ok, S::Error> {
            serializer.collect_map(
                property_order(object)
                    .into_iter()
                    .map(|name| (name, InOrder(&object["properties"][name]))),
            )
        }

        match self.0 {
            Value::Array(items) => serializer.collect_seq(items.iter().map(InOrder)),
            Value::Object(object) => serializer.collect_map(object.iter().map(|(key, value)| {
                let is_properties = key == "properties" && value.is_object();
                (
                    key,
                    if is_properties {
                        Member::Properties(object)
                    } else {
                        Member::Other(InOrder(value))
                    },
                )
            })),
            scalar => scalar.serialize(serializer),
        }
    }
}
