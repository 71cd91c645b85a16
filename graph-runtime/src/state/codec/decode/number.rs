//! Stored numbers, and the conversions between them that lose nothing.

use std::fmt::{self, Display};

use serde::de::Visitor;

use super::{CodecError, Result};
use crate::state::codec::wire::{self, BYTES, Head, NEGATIVE, Reader, TAG, UNSIGNED};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Unsigned(u128),
    Negative(i128),
    F32(f32),
    F64(f64),
}

impl Number {
    /// The number that `head` starts. Reads nothing if it starts something else.
    #[inline]
    pub(super) fn read(head: Head, reader: &mut Reader<'_>) -> Result<Option<Self>> {
        Ok(Some(match (head.major(), head.first, head.argument) {
            (UNSIGNED, _, value) => Self::Unsigned(value.into()),
            (NEGATIVE, _, magnitude) => Self::Negative(!i128::from(magnitude)),
            (_, wire::F64, bits) => Self::F64(f64::from_bits(bits)),
            (_, wire::F32, bits) => Self::F32(f32::from_bits(bits as u32)),
            (_, wire::F16, bits) => Self::F32(half(bits as u16)),
            (TAG, _, wire::BIG_UNSIGNED_TAG) => Self::Unsigned(big_magnitude(reader)?),
            (TAG, _, wire::BIG_NEGATIVE_TAG) => {
                Self::Negative(!i128::try_from(big_magnitude(reader)?).map_err(|_| too_big())?)
            }
            _ => return Ok(None),
        }))
    }

    /// Uses 64 bits where they are enough, since few visitors take more.
    #[inline]
    pub(super) fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self {
            Self::Unsigned(value) => match value.try_into() {
                Ok(narrow) => visitor.visit_u64(narrow),
                Err(_) => visitor.visit_u128(value),
            },
            Self::Negative(value) => match value.try_into() {
                Ok(narrow) => visitor.visit_i64(narrow),
                Err(_) => visitor.visit_i128(value),
            },
            Self::F32(value) => visitor.visit_f32(value),
            Self::F64(value) => visitor.visit_f64(value),
        }
    }

    #[inline]
    pub(super) fn exact_f64(self) -> Result<f64> {
        match self {
            Self::F64(value) => Ok(value),
            Self::F32(value) => Ok(value.into()),
            Self::Unsigned(value) if fits(value, f64::MANTISSA_DIGITS) => Ok(value as f64),
            Self::Negative(value) if fits(value.unsigned_abs(), f64::MANTISSA_DIGITS) => {
                Ok(value as f64)
            }
            _ => Err(CodecError::mismatch(
                self,
                "a number that f64 holds exactly",
            )),
        }
    }

    #[inline]
    pub(super) fn exact_f32(self) -> Result<f32> {
        if let Self::F32(value) = self {
            return Ok(value);
        }
        match self.exact_f64() {
            Ok(wide) if wide.is_nan() || f64::from(wide as f32) == wide => Ok(wide as f32),
            _ => Err(CodecError::mismatch(
                self,
                "a number that f32 holds exactly",
            )),
        }
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unsigned(value) => write!(f, "integer `{value}`"),
            Self::Negative(value) => write!(f, "integer `{value}`"),
            Self::F32(value) => write!(f, "floating point `{value:?}`"),
            Self::F64(value) => write!(f, "floating point `{value:?}`"),
        }
    }
}

/// Whether the span from the highest set bit to the lowest is within a float's precision.
fn fits(magnitude: u128, digits: u32) -> bool {
    magnitude.leading_zeros() + magnitude.trailing_zeros() + digits >= u128::BITS
}

fn big_magnitude(reader: &mut Reader<'_>) -> Result<u128> {
    let head = reader.head()?;
    if head.major() != BYTES {
        return Err(CodecError::damaged("a large integer has no digits"));
    }
    let mut digits = reader.bytes(head.argument)?.iter();
    digits
        .try_fold(0_u128, |sum, &digit| {
            Some(sum.checked_mul(256)? | u128::from(digit))
        })
        .ok_or_else(too_big)
}

fn too_big() -> CodecError {
    CodecError::damaged("an integer is wider than 128 bits")
}

/// Widens a 16-bit float. We write none, but other CBOR tools shorten floats to them.
fn half(bits: u16) -> f32 {
    let fraction = f32::from(bits & 0x3ff);
    let magnitude = match (bits >> 10) & 0x1f {
        0 => fraction / 16_777_216.0,
        31 if fraction == 0.0 => f32::INFINITY,
        31 => f32::NAN,
        exponent => (1024.0 + fraction) * (1_u32 << exponent) as f32 / 33_554_432.0,
    };
    if bits >> 15 == 0 {
        magnitude
    } else {
        -magnitude
    }
}
