//! The messages of one model call.

use std::borrow::Cow;

use smallvec::SmallVec;

use super::Message;

/// The messages of one call: a history, usually borrowed, and any that go around it.
///
/// A list of messages, one message or a string converts into a prompt, so most calls never name this type.
///
/// ```
/// use graph_runtime::model::{Message, Prompt};
///
/// let history = vec![Message::user("Hello")];
/// let prompt = Prompt::new(&history).preceded_by(Message::system("Be brief."));
/// assert_eq!(prompt.iter().map(Message::text).collect::<Vec<_>>(), ["Be brief.", "Hello"]);
/// ```
#[derive(Clone, Debug)]
pub struct Prompt<'a> {
    pub(super) before: SmallVec<[Message; 2]>,
    pub(super) history: Cow<'a, [Message]>,
    pub(super) after: SmallVec<[Message; 2]>,
}

impl<'a> Prompt<'a> {
    /// A prompt that borrows `history`.
    pub fn new(history: &'a [Message]) -> Self {
        Prompt {
            before: SmallVec::new(),
            history: Cow::Borrowed(history),
            after: SmallVec::new(),
        }
    }

    /// Puts a message, such as a system prompt, in front of all the others.
    #[must_use]
    pub fn preceded_by(mut self, message: Message) -> Self {
        self.before.insert(0, message);
        self
    }

    /// Puts a message behind all the others.
    #[must_use]
    pub fn followed_by(mut self, message: Message) -> Self {
        self.after.push(message);
        self
    }

    /// The messages, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Message> + Clone + Send {
        self.before
            .iter()
            .chain(self.history.iter())
            .chain(&self.after)
    }

    /// The last message.
    pub fn last(&self) -> Option<&Message> {
        self.iter().next_back()
    }

    /// The number of messages.
    pub fn len(&self) -> usize {
        self.before.len() + self.history.len() + self.after.len()
    }

    /// Whether there are no messages.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<'a> From<&'a [Message]> for Prompt<'a> {
    fn from(history: &'a [Message]) -> Self {
        Prompt::new(history)
    }
}

impl<'a> From<&'a Vec<Message>> for Prompt<'a> {
    fn from(history: &'a Vec<Message>) -> Self {
        Prompt::new(history)
    }
}

impl<'a, const N: usize> From<&'a [Message; N]> for Prompt<'a> {
    fn from(history: &'a [Message; N]) -> Self {
        Prompt::new(history)
    }
}

impl<'a> From<&'a Prompt<'_>> for Prompt<'a> {
    fn from(prompt: &'a Prompt<'_>) -> Self {
        Prompt {
            before: prompt.before.clone(),
            after: prompt.after.clone(),
            ..Prompt::new(&prompt.history)
        }
    }
}

impl From<Vec<Message>> for Prompt<'_> {
    fn from(history: Vec<Message>) -> Self {
        Prompt {
            history: Cow::Owned(history),
            ..Prompt::new(&[])
        }
    }
}

impl<const N: usize> From<[Message; N]> for Prompt<'_> {
    fn from(history: [Message; N]) -> Self {
        Vec::from(history).into()
    }
}

impl From<Message> for Prompt<'_> {
    fn from(message: Message) -> Self {
        Prompt::new(&[]).followed_by(message)
    }
}

/// One message from the user.
impl From<&str> for Prompt<'_> {
    fn from(text: &str) -> Self {
        Message::user(text).into()
    }
}

/// One message from the user.
impl From<&String> for Prompt<'_> {
    fn from(text: &String) -> Self {
        Message::user(text).into()
    }
}

/// One message from the user.
impl From<String> for Prompt<'_> {
    fn from(text: String) -> Self {
        Message::user(text).into()
    }
}

/// One message from the user.
impl From<Cow<'_, str>> for Prompt<'_> {
    fn from(text: Cow<'_, str>) -> Self {
        Message::user(text).into()
    }
}
