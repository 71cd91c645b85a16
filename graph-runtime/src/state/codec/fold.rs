//! Edits to an encoded array, map or text.

use std::borrow::Cow;

use super::CodecError;
use super::wire::{ARRAY, Head, MAP, Reader, TEXT, write_head};

/// Replays a key's stored changes on its encoded value without knowing its Rust type.
///
/// A change that fails leaves the value as it was.
pub struct Fold<'a> {
    first: &'a [u8],
    /// `None` until the first change, since only then must the value be a collection.
    pieces: Option<Pieces<'a>>,
}

impl<'a> Fold<'a> {
    /// Starts from any encoded value.
    pub fn new(value: &'a [u8]) -> Self {
        Self {
            first: value,
            pieces: None,
        }
    }

    /// Appends an array to an array, a map to a map or text to text, without reading the items.
    ///
    /// A map keeps both entries for a repeated key, and the later one wins when it is decoded.
    pub fn extend(&mut self, more: &'a [u8]) -> Result<(), CodecError> {
        let more = Run::read(more)?;
        let pieces = self.pieces_like(&more)?;
        pieces.runs.push(more);
        Ok(())
    }

    /// Replaces `remove` items of an array, from position `at`, with the items of the array `insert`.
    pub fn splice(&mut self, at: usize, remove: usize, insert: &'a [u8]) -> Result<(), CodecError> {
        let insert = Run::read(insert)?;
        if insert.head.major() != ARRAY {
            return Err(CodecError::mismatch(
                insert.head.kind(),
                "an array of items to insert",
            ));
        }
        let pieces = self.pieces_like(&insert)?;
        let len = pieces.len();
        let Some(end) = at.checked_add(remove).filter(|&end| end <= len) else {
            return Err(CodecError::new(format_args!(
                "cannot replace {remove} items at position {at} of an array of {len}"
            )));
        };
        let inserted = split(&[insert])?;
        pieces.items.extend(split(&pieces.runs)?);
        pieces.runs.clear();
        pieces.items.splice(at..end, inserted);
        Ok(())
    }

    /// The encoded value after all the changes; the first bytes themselves if there were none.
    pub fn finish(self) -> Result<Cow<'a, [u8]>, CodecError> {
        let Some(pieces) = self.pieces else {
            return Ok(Cow::Borrowed(self.first));
        };
        let bodies = pieces
            .items
            .iter()
            .copied()
            .chain(pieces.runs.iter().map(|run| run.body));
        let longest_head = 1 + size_of::<u64>();
        let mut out =
            Vec::with_capacity(longest_head + bodies.clone().map(<[u8]>::len).sum::<usize>());
        write_head(&mut out, pieces.head.major(), pieces.len() as u64);
        bodies.for_each(|body| out.extend_from_slice(body));
        Ok(Cow::Owned(out))
    }

    /// The value's pieces, provided that it is the same kind of collection as `change`.
    fn pieces_like(&mut self, change: &Run<'a>) -> Result<&mut Pieces<'a>, CodecError> {
        let pieces = match &mut self.pieces {
            Some(pieces) => pieces,
            unchanged => {
                let first = Run::read(self.first)?;
                unchanged.insert(Pieces {
                    head: first.head,
                    items: Vec::new(),
                    runs: vec![first],
                })
            }
        };
        if pieces.head.major() != change.head.major() {
            let (change, value) = (change.head.kind(), pieces.head.kind());
            return Err(CodecError::new(format_args!(
                "cannot add {change} to {value}"
            )));
        }
        Ok(pieces)
    }
}

/// A collection as its `items` followed by its `runs`.
struct Pieces<'a> {
    /// The first value's head, which gives the kind of collection.
    head: Head,
    /// The items that a splice has had to tell apart.
    items: Vec<&'a [u8]>,
    runs: Vec<Run<'a>>,
}

impl Pieces<'_> {
    fn len(&self) -> usize {
        self.items.len() + self.runs.iter().map(|run| run.len).sum::<usize>()
    }
}

/// One encoded collection, whose body has not been looked into.
struct Run<'a> {
    head: Head,
    /// In items, entries or bytes of text.
    len: usize,
    body: &'a [u8],
}

impl<'a> Run<'a> {
    fn read(encoded: &'a [u8]) -> Result<Self, CodecError> {
        let mut reader = Reader { rest: encoded };
        let head = reader.head()?;
        if !matches!(head.major(), ARRAY | MAP | TEXT) {
            return Err(CodecError::mismatch(head.kind(), "an array, a map or text"));
        }
        let run = Self {
            head,
            len: reader.length(head.argument)?,
            body: reader.rest,
        };
        if head.major() == TEXT {
            reader.bytes(head.argument)?;
            reader.end()?;
        }
        Ok(run)
    }
}

/// Each item of the arrays.
fn split<'a>(arrays: &[Run<'a>]) -> Result<Vec<&'a [u8]>, CodecError> {
    let mut items = Vec::new();
    for array in arrays {
        let mut reader = Reader { rest: array.body };
        for _ in 0..array.len {
            items.push(reader.item()?);
        }
        reader.end()?;
    }
    Ok(items)
}
