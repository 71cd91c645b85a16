//! Random values that reach every part of serde's data model.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use serde_json::{Value, json};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Any {
    Unit,
    Bool(bool),
    Unsigned(u128),
    Signed(i128),
    Floats(f32, f64),
    Char(char),
    Text(String),
    Bytes(ByteBuf),
    Options(Option<Option<Option<()>>>),
    Json(Option<Value>),
    List(Vec<Any>),
    Map(BTreeMap<(i64, Option<String>), Any>),
    Struct { next: Option<Box<Any>>, count: u16 },
}

pub fn any(rng: &mut Rng, depth: u32) -> Any {
    match rng.u8(..if depth == 0 { 10 } else { 15 }) {
        0 => Any::Unit,
        1 => Any::Bool(rng.bool()),
        2 => Any::Unsigned(rng.u128(..) >> rng.u32(..128)),
        3 => Any::Signed(rng.i128(..) >> rng.u32(..128)),
        4 => Any::Floats(f32::from_bits(rng.u32(..)), f64::from_bits(rng.u64(..))),
        5 => Any::Char(rng.char(..)),
        6 => Any::Text(text(rng)),
        7 => Any::Bytes(text(rng).into_bytes().into()),
        8 => {
            Any::Options([None, Some(None), Some(Some(None)), Some(Some(Some(())))][rng.usize(..4)])
        }
        9 => Any::Json(rng.bool().then(|| json(rng, depth))),
        10..=12 => Any::List(list(rng, depth - 1)),
        13 => Any::Map(
            (0..rng.u8(..4))
                .map(|_| {
                    (
                        (rng.i64(..), rng.bool().then(|| text(rng))),
                        any(rng, depth - 1),
                    )
                })
                .collect(),
        ),
        _ => Any::Struct {
            next: rng.bool().then(|| Box::new(any(rng, depth - 1))),
            count: rng.u16(..),
        },
    }
}

pub fn list(rng: &mut Rng, depth: u32) -> Vec<Any> {
    (0..rng.u8(..5)).map(|_| any(rng, depth)).collect()
}

pub fn json(rng: &mut Rng, depth: u32) -> Value {
    match rng.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => json!(rng.bool()),
        2 => json!(rng.u64(..) >> rng.u32(..64)),
        3 => json!(rng.i64(..) >> rng.u32(..64)),
        4 => json!(f64::from_bits(rng.u64(..))),
        5 => json!(text(rng)),
        6 => (0..rng.u8(..5)).map(|_| json(rng, depth - 1)).collect(),
        _ => (0..rng.u8(..5))
            .map(|_| (text(rng), json(rng, depth - 1)))
            .collect(),
    }
}

pub fn text(rng: &mut Rng) -> String {
    let longest = if rng.u8(..10) == 0 { 300 } else { 8 };
    (0..rng.usize(..longest))
        .map(|_| {
            if rng.bool() {
                rng.char(..)
            } else {
                rng.char(..='z')
            }
        })
        .collect()
}
