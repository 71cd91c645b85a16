//! The stored form of values: CBOR that gives back exactly what serde put in.
//!
//! `docs/storage-format.md` describes the bytes.

mod decode;
mod depth;
mod encode;
mod error;
mod fold;
mod hashed;
mod json;
pub mod patch;
mod wire;

use serde::{Deserialize, Serialize};

pub use self::decode::Decoder;
pub use self::encode::Encoder;
pub use self::error::CodecError;
pub use self::fold::Fold;

/// Appends the stored form of `value` to `out`. After an error, `out` is as it was.
#[inline]
pub fn encode<T: Serialize + ?Sized>(value: &T, out: &mut Vec<u8>) -> Result<(), CodecError> {
    let start = out.len();
    value
        .serialize(&mut Encoder::new(out))
        .inspect_err(|_| out.truncate(start))
}

/// Reads the one value that `bytes` holds.
#[inline]
pub fn decode<'de, T: Deserialize<'de>>(bytes: &'de [u8]) -> Result<T, CodecError> {
    let mut decoder = Decoder::new(bytes);
    let value = T::deserialize(&mut decoder)?;
    decoder.end()?;
    Ok(value)
}
