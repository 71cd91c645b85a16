//! Namespaces as bytes that sort like their labels, so that a prefix is one range of an index.
//!
//! Each label ends in 0. Inside a label, the bytes 0 and 1 are written as 1 1 and 1 2.

use super::statement::damaged;
use crate::checkpoint::StorageError;
use crate::store::Namespace;

pub(super) fn encode(labels: &[String]) -> Vec<u8> {
    let mut encoded = Vec::new();
    for label in labels {
        for byte in label.bytes() {
            match byte {
                0 | 1 => encoded.extend([1, byte + 1]),
                _ => encoded.push(byte),
            }
        }
        encoded.push(0);
    }
    encoded
}

/// Above every namespace that starts with these labels, and below all later ones: UTF-8 has no byte 255.
pub(super) fn end_of(prefix: &[String]) -> Vec<u8> {
    [encode(prefix), vec![u8::MAX]].concat()
}

/// The first byte string after this one.
pub(super) fn successor(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0]].concat()
}

pub(super) fn decode(encoded: &[u8]) -> Result<Namespace, StorageError> {
    let (mut labels, mut label) = (Vec::new(), Vec::new());
    let mut bytes = encoded.iter().copied();
    while let Some(byte) = bytes.next() {
        match byte {
            0 => labels.push(String::from_utf8(std::mem::take(&mut label)).map_err(damaged)?),
            1 => label.extend(bytes.next().map(|escaped| escaped.wrapping_sub(1))),
            _ => label.push(byte),
        }
    }
    Ok(labels.into())
}
