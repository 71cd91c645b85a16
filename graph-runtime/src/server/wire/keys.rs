//! Writes states and updates.

use super::{Visibility, one_line, to_bytes};
use crate::state::json::Part;
use crate::{Definition, Interrupt};
use bytes::Bytes;
use serde::ser::Error as _;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use serde_json::{Result, Value};

pub(super) const OVERWRITE: &str = "__overwrite__";

/// The visible keys, and the questions if there are any.
pub(crate) fn values<G: Definition>(
    state: &G::State,
    interrupts: &[Interrupt],
    visibility: Visibility,
) -> Result<Bytes> {
    one_line(|out| {
        write_values(
            Part::of_state(state).filter(|part| visibility.shows(part.key)),
            interrupts,
            out,
        )
    })
}

/// The output keys, and the questions if there are any.
pub(crate) fn output<G: Definition>(
    state: &G::State,
    interrupts: &[Interrupt],
    visibility: Visibility,
) -> Result<Bytes> {
    let is_output =
        |part: &Part| G::BLUEPRINT.output.has(part.key.slot) && visibility.shows(part.key);
    one_line(|out| write_values(Part::of_state(state).filter(is_output), interrupts, out))
}

/// An object of `values` and of the members of `rest`, which has some. Serde would parse a whole state again
/// to take it in as raw JSON.
pub(crate) fn with_values(values: &[u8], rest: &impl Serialize) -> Result<Bytes> {
    let rest = to_bytes(rest)?;
    Ok([br#"{"values":"#, values, b",", &rest[1..]].concat().into())
}

/// JSON that a function writes, as a part of something that serde writes. An erased key cannot be generic
/// over serializers.
pub(super) struct Spliced<F>(pub F);

impl<F: Fn(&mut Vec<u8>) -> Result<()>> Serialize for Spliced<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut json = Vec::new();
        self.0(&mut json).map_err(S::Error::custom)?;
        let text = simdutf8::basic::from_utf8(&json).map_err(S::Error::custom)?;
        serde_json::from_str::<&RawValue>(text)
            .map_err(S::Error::custom)?
            .serialize(serializer)
    }
}

/// An interrupt has these two fields alone, since `RemoteGraph` refuses any other.
#[derive(Serialize)]
pub(super) struct Question<'a> {
    id: &'a str,
    value: &'a Value,
}

pub(super) fn questions<'a>(
    interrupts: impl IntoIterator<Item = &'a Interrupt>,
) -> Vec<Question<'a>> {
    interrupts
        .into_iter()
        .map(|asked| Question {
            id: &asked.id,
            value: &asked.question,
        })
        .collect()
}

/// Begins the next member of the object that `out` ends in.
pub(super) fn member(name: &str, out: &mut Vec<u8>) -> Result<()> {
    if out.last() != Some(&b'{') {
        out.push(b',');
    }
    serde_json::to_writer(&mut *out, name).map(|()| out.push(b':'))
}

pub(super) fn write_values<'a>(
    parts: impl Iterator<Item = Part<'a>>,
    interrupts: &[Interrupt],
    out: &mut Vec<u8>,
) -> Result<()> {
    out.push(b'{');
    for part in parts {
        member(part.sent_as(), out)?;
        part.write_json(out)?;
    }
    if !interrupts.is_empty() {
        member("__interrupt__", out)?;
        serde_json::to_writer(&mut *out, &questions(interrupts))?;
    }
    out.push(b'}');
    Ok(())
}

/// The writes of one task, by key. Those that a later one overwrites are left out.
pub(super) struct Update<'a>(Vec<Part<'a>>);

impl<'a> Update<'a> {
    pub fn new(mut parts: Vec<Part<'a>>) -> Self {
        parts.sort_by_key(|part| part.key.slot);
        Self(parts)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part<'a>> {
        self.by_key().flatten()
    }

    fn by_key(&self) -> impl Iterator<Item = &[Part<'a>]> {
        let keys = self.0.chunk_by(|part, next| part.key.slot == next.key.slot);
        keys.map(|writes| {
            &writes[writes
                .iter()
                .rposition(|part| part.key.overwrites())
                .unwrap_or(0)..]
        })
    }

    /// As the `updates` mode has it: null, an object, or an object for each write if a key has several.
    pub fn write(&self, out: &mut Vec<u8>) -> Result<()> {
        if self.0.is_empty() {
            return serde_json::to_writer(out, &());
        }
        if self.by_key().all(can_join) {
            return self.write_object(out);
        }
        write_list(self.parts(), out, |part, out| {
            Self(vec![*part]).write_object(out)
        })
    }

    /// As a task's result has it, with `$writes` for a key that has several.
    pub fn write_object(&self, out: &mut Vec<u8>) -> Result<()> {
        out.push(b'{');
        for writes in self.by_key() {
            member(writes[0].sent_as(), out)?;
            if can_join(writes) {
                write_joined(writes, out)?;
            } else {
                wrap("$writes", out, |out| {
                    write_list(writes.iter(), out, write_one)
                })?;
            }
        }
        out.push(b'}');
        Ok(())
    }
}

/// Whether the writes to one key come to the same as one write.
fn can_join(writes: &[Part<'_>]) -> bool {
    let adds = |part: &Part| match part.key.reducer {
        Some("append") => !part.key.custom_serde,
        reducer => reducer == Some("messages"),
    };
    writes.len() == 1 || writes.iter().all(adds)
}

/// Several writes are all lists, or all strings.
fn write_joined(writes: &[Part<'_>], out: &mut Vec<u8>) -> Result<()> {
    let start = out.len();
    write_one(&writes[0], out)?;
    for part in &writes[1..] {
        let end = out.len();
        part.write_json(out)?;
        let needs_comma = out[end] == b'[' && end - start > 2 && out.len() - end > 2;
        out.splice(end - 1..=end, needs_comma.then_some(b','));
    }
    Ok(())
}

fn write_one(part: &Part<'_>, out: &mut Vec<u8>) -> Result<()> {
    if part.key.has_reducer && part.key.overwrites() {
        return wrap(OVERWRITE, out, |out| part.write_json(out));
    }
    part.write_json(out)
}

/// An object of one member.
pub(super) fn wrap(
    name: &str,
    out: &mut Vec<u8>,
    value: impl FnOnce(&mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(b'{');
    member(name, out)?;
    value(out).map(|()| out.push(b'}'))
}

fn write_list<T>(
    items: impl Iterator<Item = T>,
    out: &mut Vec<u8>,
    write: impl Fn(T, &mut Vec<u8>) -> Result<()>,
) -> Result<()> {
    out.push(b'[');
    for (position, item) in items.enumerate() {
        out.extend((position > 0).then_some(b','));
        write(item, out)?;
    }
    out.push(b']');
    Ok(())
}
