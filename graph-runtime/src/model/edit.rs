//! The updates that a `#[reducer(messages)]` key takes.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Message;

/// One change to a `#[reducer(messages)]` key. A [`Message`] converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageEdit {
    /// Replaces the message that has the same id, or else appends.
    Put(Message),
    /// Removes the message with this id. It is an error if there is none.
    Remove(String),
    /// Removes every message.
    RemoveAll,
}

impl MessageEdit {
    /// Removes the message with this id.
    pub fn remove(id: impl Into<String>) -> Self {
        MessageEdit::Remove(id.into())
    }

    pub(super) fn into_message(self) -> Option<Message> {
        match self {
            MessageEdit::Put(message) => Some(message),
            _ => None,
        }
    }
}

impl From<Message> for MessageEdit {
    fn from(message: Message) -> Self {
        MessageEdit::Put(message)
    }
}

impl From<&Message> for MessageEdit {
    fn from(message: &Message) -> Self {
        MessageEdit::Put(message.clone())
    }
}

/// The names of these variants are a stored format.
#[derive(Serialize, Deserialize)]
#[serde(
    remote = "MessageEdit",
    rename = "MessageEdit",
    rename_all = "snake_case"
)]
enum Stored {
    Put(Message),
    Remove(String),
    RemoveAll,
}

impl Serialize for MessageEdit {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if super::langchain::is_wire::<S::Error>() {
            return super::langchain::write_edit(self, serializer);
        }
        Stored::serialize(self, serializer)
    }
}

impl<'de> Deserialize<'de> for MessageEdit {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if super::langchain::is_wire::<D::Error>() {
            return super::langchain::read(deserializer);
        }
        Stored::deserialize(deserializer)
    }
}
