//! The bytes are ordinary CBOR: ciborium reads ours, and we read its.

use std::collections::BTreeMap;
use std::fmt::Debug;

use graph_runtime::__private::codec::decode;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::{encoded, random};

#[track_caller]
fn agree<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: &T) -> Vec<u8> {
    let mut theirs = Vec::new();
    ciborium::into_writer(value, &mut theirs).unwrap();
    assert_eq!(&decode::<T>(&theirs).unwrap(), value);
    assert_eq!(
        &ciborium::from_reader::<T, _>(&encoded(value)[..]).unwrap(),
        value
    );
    theirs
}

#[test]
fn values_without_floats_have_the_same_bytes() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Unit,
        Newtype(Option<char>),
        Tuple(u128, i128),
        Struct {
            bytes: ByteBuf,
            sizes: BTreeMap<i8, bool>,
        },
    }
    let mut shapes = vec![Shape::Unit, Shape::Newtype(None), Shape::Newtype(Some('é'))];
    shapes.push(Shape::Struct {
        bytes: vec![7; 300].into(),
        sizes: [(-1, true)].into(),
    });
    shapes.extend((0..128).map(|shift| Shape::Tuple(u128::MAX >> shift, i128::MIN >> shift)));
    assert_eq!(agree(&shapes), encoded(&shapes));
}

#[test]
fn random_json_is_read_alike() {
    let mut rng = fastrand::Rng::with_seed(7);
    for _ in 0..1000 {
        agree(&random::json(&mut rng, 3));
    }
}

#[test]
fn every_half_float_is_read_alike() {
    for [high, low] in (0..=u16::MAX).map(u16::to_be_bytes) {
        let bytes = [0xf9, high, low];
        let (ours, theirs): (f64, f64) = (
            decode(&bytes).unwrap(),
            ciborium::from_reader(&bytes[..]).unwrap(),
        );
        assert!(
            ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()),
            "{bytes:x?}"
        );
    }
}

#[test]
fn the_marker_for_some_is_the_documented_tag() {
    let read: ciborium::Value = ciborium::from_reader(&encoded(&Some(()))[..]).unwrap();
    assert_eq!(
        read,
        ciborium::Value::Tag(47_000, Box::new(ciborium::Value::Null))
    );
}
