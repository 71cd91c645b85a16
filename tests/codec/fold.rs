//! Changing an encoded value equals changing the value itself.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use fastrand::Rng;
use graph_runtime::__private::codec::{Fold, decode};
use serde_json::{Map, Value};

use crate::{encoded, random};

fn extended(parts: &[Vec<u8>]) -> Vec<u8> {
    let mut fold = Fold::new(&parts[0]);
    parts[1..]
        .iter()
        .for_each(|part| fold.extend(part).unwrap());
    fold.finish().unwrap().into_owned()
}

#[test]
fn an_unchanged_value_of_any_kind_is_not_copied() {
    let bytes = encoded(&1.5);
    assert!(matches!(Fold::new(&bytes).finish().unwrap(), Cow::Borrowed(same) if same == bytes));
}

#[test]
fn random_changes_to_an_array_match_a_vec() {
    let mut rng = Rng::with_seed(4);
    for _ in 0..200 {
        let parts: Vec<_> = (0..rng.usize(1..40))
            .map(|_| random::list(&mut rng, 1))
            .collect();
        let stored: Vec<_> = parts.iter().map(encoded).collect();
        let mut expected = parts[0].clone();
        let mut fold = Fold::new(&stored[0]);
        for (part, bytes) in parts.into_iter().zip(&stored).skip(1) {
            if rng.u8(..3) == 0 {
                let at = rng.usize(..=expected.len());
                let remove = rng.usize(..=expected.len() - at);
                fold.splice(at, remove, bytes).unwrap();
                expected.splice(at..at + remove, part);
            } else {
                fold.extend(bytes).unwrap();
                expected.extend(part);
            }
        }
        assert_eq!(fold.finish().unwrap(), encoded(&expected));
    }
}

#[test]
fn later_entries_win_in_every_kind_of_map() {
    let mut rng = Rng::with_seed(5);
    for _ in 0..100 {
        let mut part = || {
            (0..rng.u8(..6))
                .map(|_| (rng.u8(..9).to_string(), random::json(&mut rng, 1)))
                .collect()
        };
        let parts: Vec<Map<String, Value>> = (0..12).map(|_| part()).collect();
        let bytes = extended(&parts.iter().map(encoded).collect::<Vec<_>>());
        let entries = parts
            .iter()
            .flatten()
            .map(|(key, value)| (key.clone(), value.clone()));
        assert_eq!(
            decode::<BTreeMap<String, Value>>(&bytes).unwrap(),
            entries.clone().collect()
        );
        assert_eq!(
            decode::<HashMap<String, Value>>(&bytes).unwrap(),
            entries.clone().collect()
        );
        assert_eq!(
            decode::<Map<String, Value>>(&bytes).unwrap(),
            entries.clone().collect::<Map<_, _>>()
        );
        assert_eq!(decode::<Value>(&bytes).unwrap(), entries.collect::<Value>());
    }
}

#[test]
fn text_is_joined() {
    let mut rng = Rng::with_seed(6);
    let parts: Vec<_> = (0..50).map(|_| random::text(&mut rng)).collect();
    assert_eq!(
        extended(&parts.iter().map(encoded).collect::<Vec<_>>()),
        encoded(&parts.concat())
    );
}

#[test]
fn a_change_that_does_not_fit_is_refused_and_changes_nothing() {
    let (array, text, number) = (encoded(&[1, 2]), encoded("a"), encoded(&1));
    let mut fold = Fold::new(&array);
    let refusals = [
        (fold.extend(&text), "cannot add text to an array"),
        (
            fold.extend(&number),
            "found an integer, expected an array, a map or text",
        ),
        (
            fold.splice(0, 0, &text),
            "found text, expected an array of items to insert",
        ),
        (
            fold.splice(1, 2, &array),
            "cannot replace 2 items at position 1 of an array of 2",
        ),
        (
            fold.splice(1, usize::MAX, &array),
            "at position 1 of an array of 2",
        ),
        (fold.splice(0, 1, &[0x81, 0x81]), "it ends too soon"),
        (
            Fold::new(&text).splice(0, 0, &array),
            "cannot add an array to text",
        ),
        (
            Fold::new(&number).extend(&array),
            "found an integer, expected an array, a map or text",
        ),
        (
            Fold::new(&text).extend(b"\x61ab"),
            "more bytes follow its end",
        ),
    ];
    for (result, message) in refusals {
        let error = result.unwrap_err().to_string();
        assert!(error.ends_with(message), "{error}");
    }
    assert_eq!(fold.finish().unwrap(), array);
}
