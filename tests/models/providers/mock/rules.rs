//! Checks that more than one API makes.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::Value;

pub type Checked = Result<(), String>;

pub fn ensure(holds: bool, otherwise: &str) -> Checked {
    holds.then_some(()).ok_or_else(|| otherwise.into())
}

/// `value` is an object with no other keys than these.
pub fn only(value: &Value, keys: &[&str]) -> Checked {
    let object = value
        .as_object()
        .ok_or_else(|| format!("{value} is not an object"))?;
    object.keys().try_for_each(|key| {
        ensure(
            keys.contains(&key.as_str()),
            &format!("unknown parameter `{key}`"),
        )
    })
}

/// Like [`only`], and options that are not set are left out.
pub fn only_set(body: &Value, keys: &[&str]) -> Checked {
    only(body, keys)?;
    ensure(
        body.as_object()
            .unwrap()
            .values()
            .all(|value| !value.is_null()),
        "an option is null",
    )?;
    ensure(
        body.get("tools")
            .is_none_or(|tools| !list(tools).is_empty()),
        "`tools` is empty",
    )?;
    ensure(
        body.get("tool_choice").is_none() || body.get("tools").is_some(),
        "a choice needs `tools`",
    )
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn identifier(value: &Value) -> Checked {
    let is_plain = |text: &str| {
        text.chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    };
    let fits = value
        .as_str()
        .is_some_and(|text| (1..=64).contains(&text.len()) && is_plain(text));
    ensure(
        fits,
        &format!("{value} does not match ^[a-zA-Z0-9_-]{{1,64}}$"),
    )
}

pub fn tool(name: &Value, schema: &Value) -> Checked {
    identifier(name)?;
    ensure(
        schema["type"] == "object" && schema["properties"].is_object(),
        "a tool takes an object with properties",
    )
}

pub fn arguments(text: &Value) -> Checked {
    let parsed = text
        .as_str()
        .and_then(|text| serde_json::from_str::<Value>(text).ok());
    ensure(
        parsed.is_some_and(|value| value.is_object()),
        "arguments must be the text of a JSON object",
    )
}

/// Applies `rule` to a schema and to all within it, and requires what constrained decoding always does.
pub fn strict_schema(schema: &Value, rule: &dyn Fn(&Value) -> Checked) -> Checked {
    ensure(
        ["type", "anyOf", "$ref", "enum", "const"]
            .iter()
            .any(|key| schema.get(key).is_some()),
        "a schema needs a type",
    )?;
    ensure(
        ["oneOf", "allOf", "prefixItems", "default"]
            .iter()
            .all(|key| schema.get(key).is_none()),
        "unsupported keyword",
    )?;
    ensure(
        !schema["format"]
            .as_str()
            .unwrap_or_default()
            .contains("int"),
        "unsupported format",
    )?;
    if schema["type"] == "object" || list(&schema["type"]).contains(&"object".into()) {
        ensure(
            schema["additionalProperties"] == false,
            "`additionalProperties` must be false",
        )?;
    }
    rule(schema)?;
    let members = ["properties", "$defs"]
        .into_iter()
        .filter_map(|key| schema[key].as_object())
        .flat_map(|map| map.values());
    members
        .chain(list(&schema["anyOf"]))
        .chain(schema.get("items"))
        .try_for_each(|inner| strict_schema(inner, rule))
}

pub fn openai_format(format: &Value) -> Checked {
    identifier(&format["name"])?;
    ensure(
        format["schema"]["type"] == "object",
        "the root must be an object",
    )?;
    if format["strict"] != true {
        return Ok(());
    }
    strict_schema(&format["schema"], &|schema| {
        ensure(
            schema.get("$ref").is_none() || only(schema, &["$ref"]).is_ok(),
            "`$ref` takes no siblings",
        )?;
        let mut names = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|map| map.keys());
        ensure(
            names.all(|name| list(&schema["required"]).contains(&name.as_str().into())),
            "every property is required",
        )
    })
}

/// Stands in for a signature.
pub fn seal(value: &Value) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
