//! The serde form of a message, which checkpoints hold and later versions must keep reading.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use serde::de::{self, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Block, Content, Fields, Message, Role, fresh_id};

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if super::langchain::is_wire::<S::Error>() {
            return super::langchain::write(self, serializer);
        }
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Message {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if super::langchain::is_wire::<D::Error>() {
            let message = super::langchain::read(deserializer)?.into_message();
            return message.ok_or_else(|| {
                de::Error::custom("only a key with the `messages` reducer takes a removal")
            });
        }
        let fields = Fields::deserialize(deserializer)?;
        if fields.role == Role::Tool && fields.tool_call_id.is_none() {
            return Err(de::Error::missing_field("tool_call_id"));
        }
        Ok(Message(Arc::new(fields)))
    }
}

/// A lone text block, by far the commonest content, is written as a bare string.
impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.as_slice() {
            [Block::Text(text)] => serializer.serialize_str(text),
            blocks => blocks.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a string or a list of blocks")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Content, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut blocks: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| blocks.next_element::<Block>().transpose()).collect()
    }
}

pub(super) fn id_or_fresh<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<CompactString, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_else(fresh_id))
}

pub(super) fn is_zero(count: &u64) -> bool {
    *count == 0
}
