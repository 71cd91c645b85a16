//! The stored form of values.

mod agreement;
mod changed_types;
mod damage;
mod fold;
mod nesting;
mod patch;
mod random;
mod round_trip;
#[path = "../support/rounds.rs"]
mod rounds;

use graph_runtime::__private::codec::encode;

fn encoded<T: serde::Serialize + ?Sized>(value: &T) -> Vec<u8> {
    let mut out = Vec::new();
    encode(value, &mut out).unwrap();
    out
}
