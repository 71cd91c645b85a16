//! The SDKs' ways to write a store's filters and embedded fields.

use crate::server::Refusal;
use crate::store::{Field, Filter, Put};
use serde::Deserialize;
use serde_json::{Map, Value};

/// Each one is tried on every item under the prefix.
const MAX_COMPARISONS: usize = 1000;
/// Each one is a text for the embedder.
const MAX_INDEXED_FIELDS: usize = 100;
/// Each comparison holds its own copy of its field's path.
const MAX_PATH_BYTES: usize = 1024;

/// An object holds operators or nested fields. Anything else is a value that the field must equal.
pub(super) fn filters(written: Map<String, Value>) -> Result<Vec<Filter>, Refusal> {
    let mut found = Filters::default();
    found.add_all(written, &[])?;
    Ok(found.list)
}

#[derive(Default)]
struct Filters {
    list: Vec<Filter>,
    comparisons: usize,
}

impl Filters {
    fn add_all(&mut self, written: Map<String, Value>, path: &[&str]) -> Result<(), Refusal> {
        if path.iter().map(|name| name.len()).sum::<usize>() > MAX_PATH_BYTES {
            return Err(Refusal::invalid(format_args!(
                "filter: a field's path has at most {MAX_PATH_BYTES} bytes"
            )));
        }
        for (name, operand) in written {
            if name.starts_with('$') && !path.is_empty() {
                self.add(&name, operand, path.to_vec().into())?;
            } else if name.starts_with('$') {
                return Err(Refusal::unsupported(format_args!(
                    "filter: `{name}` outside a field"
                )));
            } else {
                let conditions = match operand {
                    Value::Object(conditions) if !conditions.is_empty() => conditions,
                    value => Map::from_iter([("$eq".into(), value)]),
                };
                self.add_all(conditions, &[path, &[&name]].concat())?;
            }
        }
        Ok(())
    }

    fn add(&mut self, operator: &str, operand: Value, field: Field) -> Result<(), Refusal> {
        let is_choice = matches!(operator, "$in" | "$nin");
        self.comparisons += operand
            .as_array()
            .filter(|_| is_choice)
            .map_or(1, |values| values.len().max(1));
        if self.comparisons > MAX_COMPARISONS {
            return Err(Refusal::invalid(format_args!(
                "filter: at most {MAX_COMPARISONS} comparisons"
            )));
        }
        let compare = match (operator, &operand) {
            ("$eq", _) => Filter::eq,
            ("$ne", _) => Filter::ne,
            ("$gt", _) => Filter::gt,
            ("$gte", _) => Filter::gte,
            ("$lt", _) => Filter::lt,
            ("$lte", _) => Filter::lte,
            ("$in", Value::Array(values)) => {
                self.list.push(Filter::is_in(field, values.clone()));
                return Ok(());
            }
            ("$nin", Value::Array(values)) => {
                self.list.extend(
                    values
                        .iter()
                        .map(|value| Filter::ne(field.clone(), value.clone())),
                );
                return Ok(());
            }
            _ if is_choice => {
                return Err(Refusal::invalid(format_args!(
                    "filter: `{operator}` takes a list"
                )));
            }
            _ => {
                return Err(Refusal::unsupported(format_args!(
                    "filter: the operator `{operator}`"
                )));
            }
        };
        self.list.push(compare(field, operand));
        Ok(())
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected `false` or a list of fields")]
pub(super) enum Index {
    Embeds(bool),
    Fields(Vec<String>),
}

impl Index {
    pub fn into_put(self) -> Result<Put, Refusal> {
        match self {
            Self::Embeds(true) => Ok(Put::new()),
            Self::Embeds(false) => Ok(Put::new().without_embedding()),
            Self::Fields(paths) if paths.len() > MAX_INDEXED_FIELDS => Err(Refusal::invalid(
                format_args!("index: at most {MAX_INDEXED_FIELDS} fields"),
            )),
            Self::Fields(paths) => Ok(Put::new().embed(
                paths
                    .iter()
                    .map(|path| field(path))
                    .collect::<Result<Vec<_>, _>>()?,
            )),
        }
    }
}

/// Reads `a.b[0].c`, or `$` for the whole value.
fn field(path: &str) -> Result<Field, Refusal> {
    if path.contains(['*', '{']) || path.contains("[-") || path.len() > MAX_PATH_BYTES {
        return Err(Refusal::unsupported(format_args!(
            "index: the path `{path:.100}`"
        )));
    }
    Ok(if path == "$" {
        "".into()
    } else {
        path.replace('[', ".").replace(']', "").into()
    })
}
