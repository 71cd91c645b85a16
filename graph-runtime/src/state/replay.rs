//! Replays stored changes into the value of each key.

use super::StateError;
use super::codec::{CodecError, Fold, patch};
use super::journal::Op;
use super::stored::KeyValue;
use bytes::Bytes;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Each key's changes, oldest first. Taking the newest ones off again goes back in time.
#[derive(Default)]
pub(crate) struct Replay(BTreeMap<Box<str>, Vec<(Op, Bytes)>>);

impl Replay {
    pub fn push(&mut self, key: &str, op: Op, bytes: Bytes) {
        match self.0.get_mut(key) {
            Some(changes) => changes.push((op, bytes)),
            None => _ = self.0.insert(key.into(), vec![(op, bytes)]),
        }
    }

    pub fn pop(&mut self, key: &str) {
        self.0.get_mut(key).and_then(Vec::pop);
    }

    pub fn values(&self) -> Result<Vec<KeyValue<'_>>, StateError> {
        let mut entries = Vec::with_capacity(self.0.len());
        for (key, changes) in &self.0 {
            let Some(&(last_op, _)) = changes.last() else {
                continue;
            };
            let whole = changes
                .iter()
                .rposition(|(op, _)| matches!(op, Op::Seed | Op::Set));
            let whole = whole.ok_or_else(|| StateError::Missing {
                key: key.to_string(),
            })?;
            let value = changed(&changes[whole].1, &changes[whole + 1..]).map_err(|source| {
                StateError::Mismatch {
                    key: key.to_string(),
                    source,
                }
            })?;
            entries.push(KeyValue {
                key: Cow::Borrowed(key),
                reducer: None,
                value,
                last_op: Some(last_op),
            });
        }
        Ok(entries)
    }
}

fn changed<'a>(whole: &'a [u8], changes: &[(Op, Bytes)]) -> Result<Cow<'a, [u8]>, CodecError> {
    let mut value = Cow::Borrowed(whole);
    for alike in changes.chunk_by(|(a, _), (b, _)| (*a == Op::Patch) == (*b == Op::Patch)) {
        if alike[0].0 == Op::Patch {
            value = patch::apply(&value, alike.iter().map(|(_, bytes)| &**bytes))?.into();
            continue;
        }
        let mut fold = Fold::new(&value);
        for (op, bytes) in alike {
            if let Op::Splice(at, count) = *op {
                fold.splice(at, count, bytes)
            } else {
                fold.extend(bytes)
            }?;
        }
        value = fold.finish()?.into_owned().into();
    }
    Ok(value)
}
