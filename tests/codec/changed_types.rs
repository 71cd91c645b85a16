//! A value read as another type than it was written as is either exact or an error.

use std::collections::BTreeMap;
use std::fmt::Debug;

use graph_runtime::__private::codec::decode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::encoded;

fn read<T: DeserializeOwned>(value: impl Serialize) -> T {
    decode(&encoded(&value)).unwrap()
}

fn refusal<T: DeserializeOwned + Debug>(value: impl Serialize) -> String {
    decode::<T>(&encoded(&value)).unwrap_err().to_string()
}

#[derive(Debug, Deserialize, PartialEq)]
struct Order {
    count: u8,
    note: Option<String>,
}

#[derive(Debug, Deserialize)]
enum Colour {
    Red,
}

#[test]
fn a_value_reads_as_any_type_that_holds_it() {
    assert_eq!(read::<Option<Option<String>>>("a"), Some(Some("a".into())));
    assert_eq!(
        read::<(i128, u8, f32, f64)>((7_u8, 7_i128, -7, 1_u128 << 100)),
        (7, 7, -7.0, 2_f64.powi(100))
    );
    assert_eq!(
        read::<(f32, f64)>((0.5_f64, 0.1_f32)),
        (0.5, 0.1_f32.into())
    );
    assert!(read::<f32>(f64::NAN).is_nan());
}

#[test]
fn fields_are_found_by_name() {
    let stored = json!({"a_dropped_field": [{"deep": [1.5, "x"]}], "count": 3});
    assert_eq!(
        read::<Order>(stored),
        Order {
            count: 3,
            note: None
        }
    );
}

#[test]
fn numbers_are_never_rounded_or_cut() {
    assert_eq!(refusal::<u8>(300), "found integer `300`, expected u8");
    assert_eq!(refusal::<u64>(-1), "found integer `-1`, expected u64");
    assert_eq!(
        refusal::<i64>(1.0),
        "found floating point `1.0`, expected i64"
    );
    assert_eq!(
        refusal::<f32>(0.1),
        "found floating point `0.1`, expected a number that f32 holds exactly"
    );
    assert!(refusal::<f32>(1e300).contains("1e300"));
    assert!(refusal::<f32>((1 << 24) + 1).contains("16777217"));
    assert!(refusal::<f64>((1_i64 << 53) + 1).contains("9007199254740993"));
    assert!(refusal::<f64>(u64::MAX).contains("f64"));
    assert!(refusal::<f64>(u128::MAX).contains("f64"));
    assert!(refusal::<i128>(u128::MAX).contains("expected i128"));
    assert!(refusal::<u64>(u128::MAX).contains("expected u64"));
}

#[test]
fn shapes_must_match() {
    assert_eq!(refusal::<(u8, u8)>([1, 2, 3]), "found 3 items, expected 2");
    assert_eq!(
        refusal::<(u8, u8)>([1]),
        "found 1 items, expected a tuple of size 2"
    );
    assert_eq!(refusal::<u8>(()), "found null, expected u8");
    assert_eq!(
        refusal::<Order>((1, "a")),
        "found an array, expected struct Order"
    );
    assert_eq!(
        refusal::<Order>(BTreeMap::from([(0, 1)])),
        "found an integer, expected the name of a field"
    );
    assert_eq!(
        refusal::<Colour>(0),
        "found an integer, expected enum Colour"
    );
    assert_eq!(
        refusal::<Colour>("Blue"),
        "unknown variant `Blue`, expected `Red`"
    );
    assert_eq!(
        refusal::<Colour>(json!({"Red": 1})),
        "found integer `1`, expected unit (at `Red`)"
    );
}

#[test]
fn an_error_says_where_without_quoting_stored_text() {
    let stored = json!({"orders": [{"count": 1}, {"count": "a secret"}]});
    assert_eq!(
        refusal::<BTreeMap<String, Vec<Order>>>(stored),
        "found text, expected u8 (at `orders[1].count`)"
    );
}
