//! The updates that a `#[reducer(messages)]` key takes.

use serde::{Deserialize, Serialize};

use super::Message;

/// One change to a `#[reducer(messages)]` key. A [`Message`] converts into one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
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

    /// The message of a [`MessageEdit::Put`].
    pub fn into_message(self) -> Option<Message> {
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
