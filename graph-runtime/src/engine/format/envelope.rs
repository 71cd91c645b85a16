//! The frame around every stored step and note: a format version, a checksum, then CBOR.

use crate::checkpoint::Record;
use crate::engine::{RunError, Unreadable};
use crate::state::codec;
use serde::{Deserialize, Deserializer, Serialize};

const FORMAT: u8 = 1;
const HEADER: usize = 5;
/// Far above any real count of steps or bytes. As milliseconds since 1970, it is the year 6429.
const MAX_COUNT: u64 = 1 << 47;

/// Covers the version too, so that damage to it is not taken for a newer format.
fn checksum(format: u8, body: &[u8]) -> [u8; 4] {
    let mut hasher = crc32fast::Hasher::new_with_initial(format.into());
    hasher.update(body);
    hasher.finalize().to_le_bytes()
}

pub fn seal(number: u64, content: &impl Serialize, size_hint: usize) -> Result<Record, RunError> {
    let mut bytes = Vec::with_capacity(size_hint + 224);
    bytes.extend([FORMAT; HEADER]);
    codec::encode(content, &mut bytes).map_err(|error| RunError::Unstorable {
        reason: error.to_string(),
    })?;
    let checksum = checksum(FORMAT, &bytes[HEADER..]);
    bytes[1..HEADER].copy_from_slice(&checksum);
    Ok(Record {
        number,
        bytes: bytes.into(),
    })
}

pub fn open<'a, T: Deserialize<'a>>(record: &'a Record) -> Result<T, Unreadable> {
    let damaged = |detail: String| Unreadable::Damaged { detail };
    match record.bytes.split_first_chunk::<HEADER>() {
        Some(([format, stored @ ..], body)) if *stored == checksum(*format, body) => {
            match *format {
                FORMAT => codec::decode(body).map_err(|error| damaged(error.to_string())),
                found => Err(Unreadable::NewerFormat {
                    found,
                    known: FORMAT,
                }),
            }
        }
        _ => Err(damaged("a record does not match its checksum".into())),
    }
}

/// Why the record cannot be read, if that is its format.
pub fn newer_format(record: &Record) -> Option<Unreadable> {
    let is_other = record.bytes.first().is_some_and(|format| *format != FORMAT);
    let cause = is_other
        .then(|| open::<serde::de::IgnoredAny>(record).err())
        .flatten();
    cause.filter(|cause| matches!(cause, Unreadable::NewerFormat { .. }))
}

/// Reads a number that the engine will add to, and refuses one that leaves no room for that.
pub fn count<'de, D: Deserializer<'de>>(from: D) -> Result<u64, D::Error> {
    match u64::deserialize(from)? {
        count @ ..=MAX_COUNT => Ok(count),
        count => Err(serde::de::Error::custom(format_args!(
            "{count} is too large to be right"
        ))),
    }
}
