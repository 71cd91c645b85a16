//! What a reader of a stream asks for, and what it gets.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

/// A choice of stream modes. Run records store the bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Modes(u8);

bitflags::bitflags! {
    impl Modes: u8 {
        const VALUES = 1;
        const UPDATES = 2;
        const MESSAGES = 4;
        const CUSTOM = 8;
        const TASKS = 16;
        const SUBGRAPHS = 32;
        /// Only in what a frame needs: it repeats what readers of subgraphs have had already.
        const NO_SUBGRAPHS = 64;
    }
}

impl Modes {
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

    /// Whether a reader with these modes gets a frame that `needs` those.
    pub fn include(mut self, needs: Self) -> bool {
        if !self.contains(Self::SUBGRAPHS) {
            self.insert(Self::NO_SUBGRAPHS);
        }
        self.contains(needs)
    }
}

/// One server-sent event.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Frame {
    /// A reader gets the frame if its own modes [include](Modes::include) these.
    pub needs: Modes,
    pub event: Cow<'static, str>,
    /// One line of JSON.
    #[serde(with = "as_bytes")]
    pub data: Bytes,
}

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
