//! The arguments of a tool that flattens some.
//!
//! Serde cannot tell which arguments a flattened enum or map has taken, so it would refuse either all of
//! them or none. The schema tells instead.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::Result;
use crate::model::alternatives::Alternatives;
use crate::model::{ArgumentsError, ToolCall, ToolSpec};

pub fn spec<T: JsonSchema>(name: &str, description: String) -> ToolSpec {
    let mut spec = ToolSpec::of::<T>(name, description);
    if let Value::Object(schema) = &mut spec.parameters {
        schema.entry("additionalProperties").or_insert(false.into());
    }
    spec
}

/// Calls [`check_optional`] for each flattened `Option`, with the text that the arguments were read from.
type CheckOptions<T> = fn(&T, &str) -> serde_json::Result<()>;

pub fn arguments<T: DeserializeOwned + JsonSchema>(
    call: &ToolCall,
    check: CheckOptions<T>,
) -> Result<T> {
    let (read, given) = (
        super::arguments(call)?,
        call.parse_arguments::<&RawValue>()?,
    );
    // Only its names and tags are used, so it may round a long integer that the tool gets whole.
    let given: Map<String, Value> = serde_json::from_str(given.get())?;
    if given.is_empty() {
        return Ok(read);
    }
    let json = call.arguments().trim();
    check(&read, json).map_err(ArgumentsError::Mismatch)?;
    let alternatives = Alternatives::of::<T>();
    let Some(known) = alternatives.names_for(&given) else {
        return Ok(read);
    };
    // A schema does not list aliases. But serde refuses a field that it takes if that comes twice.
    let is_taken = |name: &str, value: &Value| {
        let doubled = format!(
            "{{{}:{value},{}",
            Value::from(name),
            json.trim_start_matches('{')
        );
        serde_json::from_str(&doubled)
            .and_then(|read| check(&read, &doubled))
            .is_err()
    };
    match given
        .iter()
        .find(|(name, value)| !known.contains(&name.as_str()) && !is_taken(name, value))
    {
        None => Ok(read),
        Some((name, _)) => {
            let known: Vec<_> = known.iter().map(|name| format!("`{name}`")).collect();
            let expected = if known.is_empty() {
                "none".into()
            } else {
                known.join(", ")
            };
            let problem = format_args!("unknown field `{name}`, expected {expected}");
            Err(ArgumentsError::Mismatch(serde_json::Error::custom(problem)).into())
        }
    }
}

/// Serde makes `None` of a flattened `Option` whatever is wrong with it. This reports the fault, unless the
/// call has simply left the value out.
pub fn check_optional<T: DeserializeOwned + JsonSchema>(
    read: &Option<T>,
    json: &str,
) -> serde_json::Result<()> {
    #[derive(Deserialize)]
    struct Required<T> {
        #[serde(flatten)]
        _value: T,
    }

    if read.is_some() {
        return Ok(());
    }
    let fault_in = |json| serde_json::from_str::<Required<T>>(json).err();
    let Some(fault) = fault_in(json) else {
        return Ok(());
    };
    let cause = |fault: &serde_json::Error| {
        fault.to_string().replace(
            &format!(" at line {} column {}", fault.line(), fault.column()),
            "",
        )
    };
    let (alternatives, given) = (
        Alternatives::of::<T>(),
        serde_json::from_str::<Map<String, Value>>(json)?,
    );
    let is_left_out = !given.keys().any(|name| alternatives.lists(name))
        && fault_in("{}").is_some_and(|empty| cause(&empty) == cause(&fault));
    if is_left_out { Ok(()) } else { Err(fault) }
}
