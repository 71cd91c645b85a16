//! One encoded value as a difference from an earlier one, made and replayed without knowing its type.
//!
//! A patch is an array of pieces: a byte string stands for itself, and `[start, length]` for those bytes of the
//! earlier value. The copies add up to no more than that value, so no patch makes more bytes than were stored.

use super::CodecError;
use super::wire::{ARRAY, BYTES, Reader, UNSIGNED, write_head};
use std::ops::Range;

/// How many bytes must agree for a stretch to count as moved.
const ANCHOR: usize = 32;
/// The distance between the places of the earlier value that are indexed.
const STRIDE: usize = 64;

#[derive(Clone)]
enum Piece<'a> {
    New(&'a [u8]),
    Copy(Range<usize>),
}

impl Piece<'_> {
    fn len(&self) -> usize {
        match self {
            Self::New(bytes) => bytes.len(),
            Self::Copy(range) => range.len(),
        }
    }

    fn part(&self, part: Range<usize>) -> Self {
        match self {
            Self::New(bytes) => Self::New(&bytes[part]),
            Self::Copy(range) => Self::Copy(range.start + part.start..range.start + part.end),
        }
    }
}

/// Appends a patch that turns `old` into `new`, unless it would be over half the size of `new`.
pub fn diff(old: &[u8], new: &[u8], out: &mut Vec<u8>) -> bool {
    // The head holds a collection's length, so it differs even where all that follows begins alike.
    let body = |value| {
        let mut reader = Reader { rest: value };
        reader.head().map_or(value, |_| reader.rest)
    };
    let (old_body, new_body) = (body(old), body(new));
    let prefix = common_prefix(old_body, new_body);
    let suffix = common_suffix(&old_body[prefix..], &new_body[prefix..]);
    let old_middle = old.len() - old_body.len() + prefix..old.len() - suffix;

    let mut pieces = vec![
        Piece::New(&new[..new.len() - new_body.len()]),
        Piece::Copy(old_middle.start - prefix..old_middle.start),
    ];
    let new_middle = &new_body[prefix..new_body.len() - suffix];
    find_moves(
        &old[old_middle.clone()],
        old_middle.start,
        new_middle,
        &mut pieces,
    );
    pieces.push(Piece::Copy(old_middle.end..old.len()));
    pieces.retain(|piece| piece.len() > 0);

    const PER_PIECE: usize = 11;
    let size = |piece: &Piece<'_>| {
        PER_PIECE
            + if let Piece::New(bytes) = piece {
                bytes.len()
            } else {
                0
            }
    };
    let is_worth_it = pieces.iter().map(size).sum::<usize>() <= new.len() / 2;
    if is_worth_it {
        write(&pieces, out);
    }
    is_worth_it
}

/// Describes `new` by the stretches that it shares with `old`, which begins at `offset` of its value.
fn find_moves<'a>(old: &[u8], offset: usize, mut new: &'a [u8], pieces: &mut Vec<Piece<'a>>) {
    if old.len() >= ANCHOR && new.len() >= ANCHOR {
        let index = Index::of(old);
        let mut allowance = old.len();
        while let Some((from, at)) = index.first_match(new).filter(|_| allowance >= ANCHOR) {
            let before = common_suffix(&old[..from], &new[..at]);
            let (from, at) = (from - before, at - before);
            let length = common_prefix(&old[from..], &new[at..]).min(allowance);
            pieces.extend([
                Piece::New(&new[..at]),
                Piece::Copy(offset + from..offset + from + length),
            ]);
            (new, allowance) = (&new[at + length..], allowance - length);
        }
    }
    pieces.push(Piece::New(new));
}

/// Positions in a value by the hash of the bytes there. Of those that collide, the first is kept.
struct Index<'a> {
    value: &'a [u8],
    positions: Vec<usize>,
}

impl<'a> Index<'a> {
    fn of(value: &'a [u8]) -> Self {
        let mut index = Self {
            value,
            positions: vec![0; (value.len() / STRIDE + 1).next_power_of_two()],
        };
        for (position, anchor) in value.windows(ANCHOR).enumerate().step_by(STRIDE).rev() {
            let slot = index.slot(anchor);
            index.positions[slot] = position;
        }
        index
    }

    fn slot(&self, anchor: &[u8]) -> usize {
        let mix = |hash: u64, word: &[u8; 8]| {
            (hash.rotate_left(29) ^ u64::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        (anchor.as_chunks().0.iter().fold(0, mix) >> 32) as usize & (self.positions.len() - 1)
    }

    /// A position in the value and one in `new` at which the two agree.
    ///
    /// It looks ever more sparsely, so that unrelated values cost little. An odd step still meets every
    /// alignment within one stride of looks.
    fn first_match(&self, new: &[u8]) -> Option<(usize, usize)> {
        let (mut at, mut looks) = (0, 0);
        loop {
            let anchor = new.get(at..at + ANCHOR)?;
            let from = self.positions[self.slot(anchor)];
            if self.value[from..].starts_with(anchor) {
                return Some((from, at));
            }
            at += 2 * (looks / STRIDE) + 1;
            looks += 1;
        }
    }
}

/// Slices of this length are compared whole, which is far quicker than a byte at a time.
const BLOCK: usize = 256;

fn common_prefix(a: &[u8], b: &[u8]) -> usize {
    let whole = BLOCK
        * a.chunks_exact(BLOCK)
            .zip(b.chunks_exact(BLOCK))
            .take_while(|(a, b)| a == b)
            .count();
    whole
        + a[whole..]
            .iter()
            .zip(&b[whole..])
            .take_while(|(a, b)| a == b)
            .count()
}

fn common_suffix(a: &[u8], b: &[u8]) -> usize {
    let whole = BLOCK
        * a.rchunks_exact(BLOCK)
            .zip(b.rchunks_exact(BLOCK))
            .take_while(|(a, b)| a == b)
            .count();
    whole
        + a.iter()
            .rev()
            .skip(whole)
            .zip(b.iter().rev().skip(whole))
            .take_while(|(a, b)| a == b)
            .count()
}

fn write(pieces: &[Piece<'_>], out: &mut Vec<u8>) {
    write_head(out, ARRAY, pieces.len() as u64);
    for piece in pieces {
        match piece {
            Piece::New(bytes) => {
                write_head(out, BYTES, bytes.len() as u64);
                out.extend_from_slice(bytes);
            }
            Piece::Copy(range) => {
                write_head(out, ARRAY, 2);
                write_head(out, UNSIGNED, range.start as u64);
                write_head(out, UNSIGNED, range.len() as u64);
            }
        }
    }
}

/// The value after all the patches, oldest first. Its bytes are copied once, however many there are.
pub fn apply<'a>(
    value: &'a [u8],
    patches: impl IntoIterator<Item = &'a [u8]>,
) -> Result<Vec<u8>, CodecError> {
    let (mut versions, mut length) = (Vec::new(), value.len());
    for patch in patches {
        let pieces = read(patch, length)?;
        length = pieces.iter().map(Piece::len).sum();
        versions.push(pieces);
    }
    let mut out = Vec::with_capacity(length);
    for piece in compose_all(&mut versions).unwrap_or_else(|| vec![Piece::New(value)]) {
        out.extend_from_slice(match piece {
            Piece::New(bytes) => bytes,
            Piece::Copy(range) => &value[range],
        });
    }
    Ok(out)
}

fn read(patch: &[u8], old_length: usize) -> Result<Vec<Piece<'_>>, CodecError> {
    let damaged = || CodecError::damaged("a patch does not fit the value before it");
    let number = |reader: &mut Reader<'_>, major| {
        let head = reader.head()?;
        usize::try_from(head.argument)
            .ok()
            .filter(|_| head.major() == major)
            .ok_or_else(damaged)
    };
    let (mut reader, mut pieces, mut allowance) = (Reader { rest: patch }, Vec::new(), old_length);
    for _ in 0..number(&mut reader, ARRAY)? {
        pieces.push(if reader.eat(&[ARRAY | 2]) {
            let (start, length) = (
                number(&mut reader, UNSIGNED)?,
                number(&mut reader, UNSIGNED)?,
            );
            allowance = allowance.checked_sub(length).ok_or_else(damaged)?;
            Piece::Copy(
                start
                    ..start
                        .checked_add(length)
                        .filter(|&end| end <= old_length)
                        .ok_or_else(damaged)?,
            )
        } else {
            let length = number(&mut reader, BYTES)?;
            Piece::New(reader.bytes(length as u64)?)
        });
    }
    pieces.retain(|piece| piece.len() > 0);
    reader.end().map(|()| pieces)
}

/// By halves, since the pieces pile up: one patch after another would take quadratic time. Depth first, so that
/// few lists of them are held at once.
fn compose_all<'a>(versions: &mut [Vec<Piece<'a>>]) -> Option<Vec<Piece<'a>>> {
    if versions.len() < 2 {
        return versions.first_mut().map(std::mem::take);
    }
    let (older, newer) = versions.split_at_mut(versions.len() / 2);
    Some(compose(&compose_all(older)?, &compose_all(newer)?))
}

/// The pieces of `newer`, with its copies traced through `older` to the value before both.
fn compose<'a>(older: &[Piece<'a>], newer: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let starts = older.iter().scan(0, |end, piece| {
        Some(std::mem::replace(end, *end + piece.len()))
    });
    let (starts, mut pieces): (Vec<usize>, _) = (starts.collect(), Vec::new());
    for piece in newer {
        let Piece::Copy(wanted) = piece else {
            pieces.push(piece.clone());
            continue;
        };
        let first = starts.partition_point(|&start| start <= wanted.start) - 1;
        let overlapping = starts[first..]
            .iter()
            .zip(&older[first..])
            .take_while(|(start, _)| **start < wanted.end);
        pieces.extend(overlapping.map(|(&start, source)| {
            source.part(wanted.start.saturating_sub(start)..source.len().min(wanted.end - start))
        }));
    }
    pieces
}
