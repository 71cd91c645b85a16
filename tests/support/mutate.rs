//! Seeded damage that keeps a document's syntax, so that it gets past the first check.

use fastrand::Rng;
use serde_json::{Value, json};

fn parts(value: &Value, found: &mut Vec<Value>) {
    found.push(value.clone());
    match value {
        Value::Array(items) => items.iter().for_each(|item| parts(item, found)),
        Value::Object(fields) => fields.values().for_each(|field| parts(field, found)),
        _ => {}
    }
}

/// Drops, doubles or replaces one part of `value`, with an extreme or with another of its parts.
pub fn mutate_json(value: &mut Value, rng: &mut Rng) {
    let extremes = json!([
        null,
        true,
        0,
        -1,
        u64::MAX,
        i64::MIN,
        1e308,
        0.5,
        "",
        "\0",
        "é".repeat(700),
        [],
        {},
        [[]]
    ]);
    let mut spares = Vec::new();
    parts(if rng.bool() { &extremes } else { value }, &mut spares);
    let spare = rng.choice(spares).unwrap();
    descend(value, spare, rng);
}

fn descend(value: &mut Value, spare: Value, rng: &mut Rng) {
    match (value, rng.u8(..16)) {
        (Value::Array(items), action @ 1..) if !items.is_empty() => {
            match (action, rng.usize(..items.len())) {
                (1, at) => drop(items.remove(at)),
                (2, at) => items.insert(rng.usize(..items.len()), items[at].clone()),
                (_, at) => descend(&mut items[at], spare, rng),
            }
        }
        (Value::Object(fields), action @ 1..) if !fields.is_empty() => {
            let name = fields
                .keys()
                .nth(rng.usize(..fields.len()))
                .unwrap()
                .clone();
            match action {
                1 | 2 => drop(fields.remove(&name)),
                _ => descend(&mut fields[&name], spare, rng),
            }
        }
        (value, _) => *value = spare,
    }
}
