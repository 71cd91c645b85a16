//! Writing and reading stop at the same depth, within the 2 MB stack of a test thread.

use graph_runtime::__private::codec::{decode, encode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::encoded;
use crate::random::Any;

/// Checks that `wrap` can be applied `times` times and no more.
#[track_caller]
fn deepest<T: Serialize + DeserializeOwned>(leaf: T, times: usize, wrap: impl Fn(T) -> T) {
    let value = (0..times).fold(leaf, |inner, _| wrap(inner));
    let bytes = encoded(&value);
    assert_eq!(encoded(&decode::<T>(&bytes).unwrap()), bytes);

    let one_deeper = [&[0x81], &bytes[..]].concat();
    for error in [
        encode(&[value], &mut Vec::new()).err(),
        decode::<[T; 1]>(&one_deeper).err(),
    ] {
        assert!(
            error
                .unwrap()
                .to_string()
                .starts_with("the value is nested more than 256 levels deep")
        );
    }
}

#[test]
fn the_limit_is_the_same_both_ways() {
    #[derive(Serialize, Deserialize)]
    #[serde(tag = "type")]
    enum Tagged {
        Link { next: Option<Box<Tagged>> },
    }
    deepest(Value::Null, 256, |inner| Value::Array(vec![inner]));
    deepest(Value::Null, 256, |inner| Value::from_iter([("key", inner)]));
    deepest(Any::Unit, 128, |inner| Any::List(vec![inner]));
    deepest(Any::Unit, 128, |inner| Any::Struct {
        next: Some(Box::new(inner)),
        count: 0,
    });
    deepest(None, 256, |inner| {
        Some(Box::new(Tagged::Link { next: inner }))
    });
}

#[test]
fn breadth_is_not_depth() {
    let wide = vec![
        Any::Struct {
            next: Some(Box::new(Any::Json(Some(json!([[]]))))),
            count: 0
        };
        2000
    ];
    assert_eq!(decode::<Vec<Any>>(&encoded(&wide)).unwrap().len(), 2000);
}

#[test]
fn a_type_that_recurses_without_reading_is_stopped() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Peano(Option<Box<Peano>>);
    let number = |n| (0..n).fold(Peano(None), |inner, _| Peano(Some(Box::new(inner))));
    assert_eq!(
        encoded(&decode::<Peano>(&encoded(&number(511))).unwrap()),
        encoded(&number(511))
    );
    for error in [
        encode(&number(512), &mut Vec::new()).err(),
        decode::<Peano>(&encoded(&1)).err(),
    ] {
        assert_eq!(
            error.unwrap().to_string(),
            "the value is nested more than 1024 options and newtypes deep"
        );
    }
}

#[test]
fn endless_nesting_does_not_overflow_the_stack() {
    let some = &encoded(&Some(()))[..3];
    for opener in [&[0x81], &[0xa1, 0x60][..], some] {
        let bytes = opener.repeat(100_000);
        assert!(
            decode::<Value>(&bytes)
                .unwrap_err()
                .to_string()
                .contains("nested more than")
        );
        assert!(
            decode::<IgnoredAny>(&bytes)
                .unwrap_err()
                .to_string()
                .contains("ends too soon")
        );
    }
}
