//! What a reader of a stream asks for, and what it gets.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A choice of stream modes. Run records store the bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Modes(u8);

impl Modes {
    pub const NONE: Self = Self(0);
    pub const VALUES: Self = Self(1);
    pub const UPDATES: Self = Self(2);
    pub const MESSAGES: Self = Self(4);
    pub const CUSTOM: Self = Self(8);
    pub const TASKS: Self = Self(16);
    pub const SUBGRAPHS: Self = Self(32);
    /// Only in what a frame needs: it repeats what readers of subgraphs have had already.
    pub(super) const NO_SUBGRAPHS: Self = Self(64);

    /// The mode that a request calls `name`.
    pub fn parse(name: &str) -> Option<Self> {
        match name {
            "values" => Some(Self::VALUES),
            "updates" => Some(Self::UPDATES),
            "messages-tuple" => Some(Self::MESSAGES),
            "custom" => Some(Self::CUSTOM),
            "tasks" => Some(Self::TASKS),
            _ => None,
        }
    }

    pub fn include(self, other: Self) -> bool {
        let own = if self.0 & Self::SUBGRAPHS.0 == 0 {
            self | Self::NO_SUBGRAPHS
        } else {
            self
        };
        own.0 & other.0 == other.0
    }
}

#[cfg(feature = "temporal")]
impl Modes {
    pub const ALL: Self = Self(63);

    pub fn bits(self) -> u8 {
        self.0
    }

    pub fn from_bits(bits: u8) -> Self {
        Self(bits)
    }
}

impl std::ops::BitOr for Modes {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// One server-sent event.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "temporal", derive(Serialize, Deserialize))]
pub(crate) struct Frame {
    /// A reader gets the frame if its own modes [include](Modes::include) these.
    pub needs: Modes,
    pub event: Cow<'static, str>,
    /// One line of JSON.
    #[cfg_attr(feature = "temporal", serde(with = "as_bytes"))]
    pub data: Bytes,
}

#[cfg(feature = "temporal")]
mod as_bytes {
    pub fn serialize<S: serde::Serializer>(bytes: &[u8], out: S) -> Result<S::Ok, S::Error> {
        out.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: serde::Deserializer<'de>>(
        from: D,
    ) -> Result<bytes::Bytes, D::Error> {
        serde_bytes::deserialize::<Vec<u8>, _>(from).map(Into::into)
    }
}
