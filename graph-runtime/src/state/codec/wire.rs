//! The items of CBOR (RFC 8949), with definite lengths only.

use super::CodecError;

// Major types, in place in an item's first byte.
pub(super) const UNSIGNED: u8 = 0 << 5;
pub(super) const NEGATIVE: u8 = 1 << 5;
pub(super) const BYTES: u8 = 2 << 5;
pub(super) const TEXT: u8 = 3 << 5;
pub(super) const ARRAY: u8 = 4 << 5;
pub(super) const MAP: u8 = 5 << 5;
pub(super) const TAG: u8 = 6 << 5;

// Whole first bytes.
pub(super) const FALSE: u8 = 0xf4;
pub(super) const TRUE: u8 = 0xf5;
pub(super) const NULL: u8 = 0xf6;
pub(super) const F16: u8 = 0xf9;
pub(super) const F32: u8 = 0xfa;
pub(super) const F64: u8 = 0xfb;

pub(super) const BIG_UNSIGNED_TAG: u64 = 2;
pub(super) const BIG_NEGATIVE_TAG: u64 = 3;
/// Marks a `Some` whose content would otherwise read as `None`.
pub(super) const SOME_TAG: u64 = 47_000;
/// The head of [`SOME_TAG`].
pub(super) const SOME: [u8; 3] = [TAG | 25, (SOME_TAG >> 8) as u8, SOME_TAG as u8];

/// Appends the shortest head that holds `argument`.
#[inline]
pub(super) fn write_head(out: &mut Vec<u8>, major: u8, argument: u64) {
    if argument < 24 {
        out.push(major | argument as u8);
    } else {
        write_long_head(out, major, argument);
    }
}

#[inline]
fn write_long_head(out: &mut Vec<u8>, major: u8, argument: u64) {
    let [a, b, c, d, e, f, g, h] = argument.to_be_bytes();
    match argument {
        ..=0xff => out.extend_from_slice(&[major | 24, h]),
        0x100..=0xffff => out.extend_from_slice(&[major | 25, g, h]),
        0x1_0000..=0xffff_ffff => out.extend_from_slice(&[major | 26, e, f, g, h]),
        _ => out.extend_from_slice(&[major | 27, a, b, c, d, e, f, g, h]),
    }
}

/// The start of an item.
#[derive(Clone, Copy)]
pub(super) struct Head {
    pub(super) first: u8,
    /// An integer, a length, a tag or the bits of a float.
    pub(super) argument: u64,
}

impl Head {
    #[inline]
    pub(super) fn major(self) -> u8 {
        self.first & 0xe0
    }

    /// The kind of item, for an error message.
    pub(super) fn kind(self) -> &'static str {
        match (self.major(), self.first) {
            (UNSIGNED | NEGATIVE, _) => "an integer",
            (BYTES, _) => "bytes",
            (TEXT, _) => "text",
            (ARRAY, _) => "an array",
            (MAP, _) => "a map",
            (TAG, _) if self.argument == SOME_TAG => "an option",
            (TAG, _) if matches!(self.argument, BIG_UNSIGNED_TAG | BIG_NEGATIVE_TAG) => {
                "an integer"
            }
            (_, FALSE | TRUE) => "a boolean",
            (_, NULL) => "null",
            (_, F16 | F32 | F64) => "a float",
            _ => "an unknown kind of item",
        }
    }
}

/// The bytes that have yet to be read.
#[derive(Clone, Copy)]
pub(super) struct Reader<'a> {
    pub(super) rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn head(&mut self) -> Result<Head, CodecError> {
        let [first] = self.fixed()?;
        let argument = match first & 0x1f {
            small @ ..24 => small.into(),
            size => self.long_argument(size)?,
        };
        Ok(Head { first, argument })
    }

    #[inline]
    fn long_argument(&mut self, size: u8) -> Result<u64, CodecError> {
        match size {
            24 => self.fixed().map(|bytes| u8::from_be_bytes(bytes).into()),
            25 => self.fixed().map(|bytes| u16::from_be_bytes(bytes).into()),
            26 => self.fixed().map(|bytes| u32::from_be_bytes(bytes).into()),
            27 => self.fixed().map(u64::from_be_bytes),
            _ => Err(CodecError::damaged("an item has no definite length")),
        }
    }

    #[inline]
    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], CodecError> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(cut_short)?;
        self.rest = rest;
        Ok(*bytes)
    }

    /// Reads `prefix` if it comes next.
    #[inline]
    pub(super) fn eat(&mut self, prefix: &[u8]) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    /// Checks a stated number of bytes or items against the input, in which each takes at least a byte.
    #[inline]
    pub(super) fn length(&self, stated: u64) -> Result<usize, CodecError> {
        usize::try_from(stated)
            .ok()
            .filter(|&len| len <= self.rest.len())
            .ok_or_else(cut_short)
    }

    #[inline]
    pub(super) fn bytes(&mut self, len: u64) -> Result<&'a [u8], CodecError> {
        let (bytes, rest) = self.rest.split_at(self.length(len)?);
        self.rest = rest;
        Ok(bytes)
    }

    #[inline]
    pub(super) fn text(&mut self, len: u64) -> Result<&'a str, CodecError> {
        std::str::from_utf8(self.bytes(len)?).map_err(|_| CodecError::damaged("text is not UTF-8"))
    }

    /// Reads one whole item, however deep, without recursion.
    pub(super) fn item(&mut self) -> Result<&'a [u8], CodecError> {
        let start = self.rest;
        let mut pending = 1_u64;
        while pending > 0 {
            let head = self.head()?;
            let children = match head.major() {
                BYTES | TEXT => self.bytes(head.argument).map(|_| 0)?,
                ARRAY => head.argument,
                MAP => head.argument.saturating_mul(2),
                TAG => 1,
                _ => 0,
            };
            pending = (pending - 1).saturating_add(children);
        }
        Ok(&start[..start.len() - self.rest.len()])
    }

    #[inline]
    pub(super) fn end(self) -> Result<(), CodecError> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(CodecError::damaged("more bytes follow its end"))
        }
    }
}

#[cold]
fn cut_short() -> CodecError {
    CodecError::damaged("it ends too soon")
}
