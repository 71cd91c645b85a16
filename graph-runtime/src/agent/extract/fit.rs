//! Reading JSON as a user's type, and finding what the type would silently drop.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::json;

const MAX_DOCUMENT_BYTES: usize = 1 << 20;
pub(super) const PROBE: &str = "probe-5f0c1d7e-92b4-4a63";

/// A member of an object that the type has no field for.
pub(super) struct Stray {
    parent: String,
    name: String,
    value: Value,
}

impl Stray {
    pub fn path(&self) -> String {
        member_path(&self.parent, &self.name)
    }
}

pub(super) struct Fitted<T> {
    pub value: T,
    /// What `value` writes, defaults included, with the strays put back.
    pub json: Value,
    pub strays: Vec<Stray>,
    /// Whether `value` took a member that it does not write, such as an alias.
    pub has_other_names: bool,
}

pub(super) fn to_json<T: Serialize>(value: &T) -> Result<Value, String> {
    let text = json::to_exact_text(value, MAX_DOCUMENT_BYTES);
    text.and_then(|text| serde_json::from_str(&text))
        .map_err(|error| error.to_string())
}

pub(super) fn fit<T: Serialize + DeserializeOwned>(source: &Value) -> Result<Fitted<T>, String> {
    let value: T = serde_path_to_error::deserialize(source).map_err(|error| error.to_string())?;
    let mut json = to_json(&value)?;
    let mut strays = Vec::new();
    find_unwritten(source, &json, "", &mut strays);
    let unwritten = strays.len();
    if unwritten > 0 {
        let mut scratch = source.clone();
        strays.retain(|stray| is_ignored::<T>(&mut scratch, stray));
    }
    for stray in &strays {
        if let Some(Value::Object(parent)) = json.pointer_mut(&stray.parent) {
            parent.insert(stray.name.clone(), stray.value.clone());
        }
    }
    Ok(Fitted {
        value,
        json,
        has_other_names: strays.len() < unwritten,
        strays,
    })
}

fn find_unwritten(source: &Value, written: &Value, path: &str, found: &mut Vec<Stray>) {
    match source {
        Value::Object(members) => {
            for (name, value) in members {
                match written.get(name) {
                    Some(written) => {
                        find_unwritten(value, written, &member_path(path, name), found)
                    }
                    None => found.push(Stray {
                        parent: path.into(),
                        name: name.clone(),
                        value: value.clone(),
                    }),
                }
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                find_unwritten(item, &written[index], &format!("{path}/{index}"), found);
            }
        }
        _ => {}
    }
}

/// A member may also be missing from the output because it is an alias, or is skipped when empty. Only one
/// that takes any value without a trace is ignored. Serde's own report of ignored fields would miss those
/// inside flattened structs and tagged enums.
fn is_ignored<T: Serialize + DeserializeOwned>(scratch: &mut Value, stray: &Stray) -> bool {
    let path = stray.path();
    let put = |scratch: &mut Value, value| scratch.pointer_mut(&path).map(|member| *member = value);
    put(scratch, PROBE.into());
    let written = T::deserialize(&*scratch).and_then(|value| serde_json::to_string(&value));
    put(scratch, stray.value.clone());
    written.is_ok_and(|text| !text.contains(PROBE))
}

pub(super) fn member_path(parent: &str, name: &str) -> String {
    format!(
        "{parent}/{}",
        json_patch::jsonptr::Token::new(name).encoded()
    )
}
