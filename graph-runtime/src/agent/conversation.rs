//! Finding the conversation in a state.

use crate::model::{LastTurn, Message, MessageEdit};
use crate::state::key_list::Has;
use crate::state::{State, StateUpdate};

/// A state with a `#[reducer(messages)]` key. The derive implements it, for the first such key.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no messages, so it has no tool calls",
    label = "needs a state with messages",
    note = "add a key to `{Self}`: `#[reducer(messages)] messages: Vec<Message>`"
)]
pub trait HasMessages: State {
    #[doc(hidden)]
    type Key;

    /// The key's messages.
    fn conversation(&self) -> &[Message];

    #[doc(hidden)]
    fn write(edits: Vec<MessageEdit>) -> Self::Write;

    #[doc(hidden)]
    fn edits(write: &Self::Write) -> &[MessageEdit];
}

/// Reads the messages out of an update, such as that of an [`Event::Update`](crate::Event::Update).
///
/// ```
/// use graph_runtime::prelude::*;
///
/// let update = AgentState::ask("Hi").messages([MessageEdit::remove("an-old-id")]);
/// assert_eq!(update.new_messages().map(Message::text).collect::<Vec<_>>(), ["Hi"]);
/// ```
pub trait NewMessages: StateUpdate<State: HasMessages> {
    /// The messages that the update gives to the `messages` reducer to add or replace, in order.
    fn new_messages(&self) -> impl Iterator<Item = &Message> {
        self.writes()
            .0
            .iter()
            .flat_map(Self::State::edits)
            .filter_map(|edit| match edit {
                MessageEdit::Put(message) => Some(message),
                _ => None,
            })
    }
}

impl<U: StateUpdate<State: HasMessages>> NewMessages for U {}

#[diagnostic::on_unimplemented(
    message = "this `ToolNode` cannot write its results, because its update does not list the messages key",
    label = "writes the state's messages",
    note = "add it to the node's type, as in `ToolNode<Deps, Update![State: messages]>`"
)]
pub trait ListsMessages<Key, Place> {}

#[diagnostic::do_not_recommend]
impl<Keys: Has<Key, Place>, Key, Place> ListsMessages<Key, Place> for Keys {}

/// Whether the model's last reply asks for a tool call that has no result yet. It is the usual router after
/// a model: `chatbot -> match has_tool_calls { true => tools, false => END };`.
pub fn has_tool_calls<S: HasMessages>(state: &S) -> bool {
    LastTurn::of(state.conversation()).is_some_and(|turn| turn.open_calls().next().is_some())
}
