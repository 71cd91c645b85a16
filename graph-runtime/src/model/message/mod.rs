//! One turn of a conversation.

mod block;
mod display;
mod id;
pub(crate) mod langchain;
mod stored;
mod tool_call;

use std::borrow::Cow;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub use block::{Block, Content, Image, ProviderData, Reasoning};
pub(crate) use id::{fresh_id, is_generated};
pub use tool_call::{ArgumentsError, ToolCall};

/// One turn of a conversation. Cloning it copies a pointer, and `{}` prints it for a terminal.
///
/// Every message gets a unique id when it is made. Two messages are equal only if their ids are too.
///
/// ```
/// use graph_runtime::model::{Message, ToolCall};
///
/// let call = ToolCall::new("weather", r#"{"city":"Seoul"}"#);
/// let result = Message::tool(call.id(), "Sunny").with_name("weather");
/// assert_eq!(Message::assistant(call).to_string(), r#"assistant: -> weather({"city":"Seoul"})"#);
/// assert_eq!(result.to_string(), "tool (weather): Sunny");
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct Message(Arc<Fields>);

/// The names of these fields are a stored format.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "Message")]
struct Fields {
    #[serde(default = "fresh_id", deserialize_with = "stored::id_or_fresh")]
    id: CompactString,
    role: Role,
    content: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<CompactString>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<CompactString>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_error: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    finish: Option<FinishReason>,
}

/// Who wrote a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The program, instructing the model.
    System,
    /// The person.
    User,
    /// The model.
    Assistant,
    /// A tool, answering a call.
    Tool,
}

impl Role {
    /// The role's name, in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Role::System => "system",
            Role::User => "user",
            Role::Assistant => "assistant",
            Role::Tool => "tool",
        }
    }
}

/// The tokens that a reply cost, counted the same way for every provider.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Usage {
    /// All tokens of the request, cached or not.
    pub input: u64,
    /// All tokens of the reply, reasoning included.
    pub output: u64,
    /// The part of `input` that was read from the provider's cache.
    #[serde(skip_serializing_if = "stored::is_zero")]
    pub cached: u64,
    /// The part of `output` that was reasoning.
    #[serde(skip_serializing_if = "stored::is_zero")]
    pub reasoning: u64,
}

impl Usage {
    /// Usage with no cached or reasoning tokens.
    pub fn new(input: u64, output: u64) -> Self {
        Usage {
            input,
            output,
            ..Usage::default()
        }
    }
}

/// Why a model stopped writing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FinishReason {
    /// It had finished, or reached a stop sequence.
    Stop,
    /// It is waiting for the results of its tool calls.
    ToolCalls,
    /// It ran into the token limit.
    Length,
    /// Another reason, in the provider's words.
    Other(String),
}

impl Message {
    fn new(role: Role, content: Content, tool_call_id: Option<&str>, is_error: bool) -> Self {
        let id = fresh_id();
        let tool_call_id = tool_call_id.map(Into::into);
        Message(Arc::new(Fields {
            id,
            role,
            content,
            name: None,
            tool_call_id,
            is_error,
            usage: None,
            finish: None,
        }))
    }

    /// Instructions for the model.
    pub fn system(content: impl Into<Content>) -> Self {
        Message::new(Role::System, content.into(), None, false)
    }

    /// What the person says.
    pub fn user(content: impl Into<Content>) -> Self {
        Message::new(Role::User, content.into(), None, false)
    }

    /// What the model says.
    pub fn assistant(content: impl Into<Content>) -> Self {
        Message::new(Role::Assistant, content.into(), None, false)
    }

    /// The result of the tool call with this id.
    pub fn tool(call_id: &str, content: impl Into<Content>) -> Self {
        Message::new(Role::Tool, content.into(), Some(call_id), false)
    }

    /// The failure of the tool call with this id.
    pub fn tool_error(call_id: &str, content: impl Into<Content>) -> Self {
        Message::new(Role::Tool, content.into(), Some(call_id), true)
    }

    fn edited(mut self, edit: impl FnOnce(&mut Fields)) -> Self {
        edit(Arc::make_mut(&mut self.0));
        self
    }

    /// Sets the id. The `messages` reducer replaces an earlier message that has the same one.
    #[must_use]
    pub fn with_id(self, id: impl AsRef<str>) -> Self {
        self.edited(|fields| fields.id = id.as_ref().into())
    }

    /// Names the speaker or, on a tool's result, the tool.
    #[must_use]
    pub fn with_name(self, name: impl AsRef<str>) -> Self {
        self.edited(|fields| fields.name = Some(name.as_ref().into()))
    }

    /// Replaces the text, and keeps the id, the tool calls and the images. A reply loses its reasoning, which
    /// tends to repeat the old text.
    ///
    /// ```
    /// use graph_runtime::model::{Block, Message, ToolCall};
    ///
    /// let reply = Message::assistant([Block::from("PIN 1234"), ToolCall::new("unlock", "{}").into()]);
    /// let redacted = reply.text().replace("1234", "****");
    /// let reply = reply.with_text(redacted);
    /// assert_eq!((&*reply.text(), reply.has_tool_calls()), ("PIN ****", true));
    /// ```
    #[must_use]
    pub fn with_text(self, text: impl Into<String>) -> Self {
        let text = text.into();
        self.without_reasoning().edited(|fields| {
            let blocks = &mut fields.content.0;
            let place = blocks
                .iter()
                .position(|block| block.as_text().is_some())
                .unwrap_or(0);
            blocks.retain(|block| block.as_text().is_none());
            if !text.is_empty() || blocks.is_empty() {
                blocks.insert(place, Block::Text(text));
            }
        })
    }

    /// Replaces all blocks, tool calls too, and keeps the id. [`with_text`](Self::with_text) changes only the text.
    #[must_use]
    pub fn with_content(self, content: impl Into<Content>) -> Self {
        let had_calls = self.has_tool_calls();
        let message = self.edited(|fields| fields.content = content.into());
        if had_calls && !message.has_tool_calls() {
            tracing::warn!(
                id = message.id(),
                "`with_content` removed a reply's tool calls; `with_text` keeps them"
            );
        }
        message
    }

    /// Drops a reply's reasoning, and the other blocks that only its provider can read.
    pub(crate) fn without_reasoning(self) -> Self {
        if self.role() != Role::Assistant {
            return self;
        }
        self.edited(|fields| {
            fields
                .content
                .0
                .retain(|block| !matches!(block, Block::Reasoning(_) | Block::Provider(_)));
        })
    }

    /// Makes a result answer another call.
    pub(super) fn answering(self, call_id: &str) -> Self {
        self.edited(|fields| fields.tool_call_id = Some(call_id.into()))
    }

    /// Records what the reply cost.
    #[must_use]
    pub fn with_usage(self, usage: Usage) -> Self {
        self.edited(|fields| fields.usage = Some(usage))
    }

    /// Records why the reply ended. [`FinishReason::Length`] marks a final tool call as cut short.
    #[must_use]
    pub fn with_finish_reason(self, reason: FinishReason) -> Self {
        self.edited(|fields| {
            if let (FinishReason::Length, Some(Block::ToolCall(call))) =
                (&reason, fields.content.0.last_mut())
            {
                call.cut_short = true;
            }
            fields.finish = Some(reason);
        })
    }

    /// The message's id.
    pub fn id(&self) -> &str {
        &self.0.id
    }

    /// Who wrote it.
    pub fn role(&self) -> Role {
        self.0.role
    }

    /// The speaker's or the tool's name.
    pub fn name(&self) -> Option<&str> {
        self.0.name.as_deref()
    }

    /// All of its blocks, in order.
    pub fn blocks(&self) -> &[Block] {
        &self.0.content.0
    }

    /// Its text blocks, joined. Reasoning is not part of it.
    pub fn text(&self) -> Cow<'_, str> {
        let mut texts = self.blocks().iter().filter_map(Block::as_text);
        let first = Cow::Borrowed(texts.next().unwrap_or_default());
        texts.fold(first, |joined, text| Cow::Owned(joined.into_owned() + text))
    }

    /// The tools that it asks for, in order.
    pub fn tool_calls(&self) -> impl DoubleEndedIterator<Item = &ToolCall> + Clone + Send {
        self.blocks().iter().filter_map(tool_call_of)
    }

    /// Whether it asks for any tool.
    pub fn has_tool_calls(&self) -> bool {
        self.tool_calls().next().is_some()
    }

    /// On a tool's result, the id of the call that it answers.
    pub fn tool_call_id(&self) -> Option<&str> {
        self.0.tool_call_id.as_deref()
    }

    /// Whether it reports a tool's failure.
    pub fn is_error(&self) -> bool {
        self.0.is_error
    }

    /// What the reply cost, if the provider said.
    pub fn usage(&self) -> Option<Usage> {
        self.0.usage
    }

    /// Why the reply ended.
    pub fn finish_reason(&self) -> Option<&FinishReason> {
        self.0.finish.as_ref()
    }

    /// Whether both are clones of one message, which is quicker to tell than equality.
    pub(crate) fn is_clone_of(&self, other: &Message) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Gives a new id to each call whose own is missing or taken, so that results can be told apart.
    pub(crate) fn with_distinct_call_ids(self) -> Self {
        self.edited(|fields| {
            let alone = fields.content.0.len() == 1;
            let mut taken = std::collections::HashSet::new();
            for block in &mut fields.content.0 {
                if let Block::ToolCall(call) = block
                    && (call.id.is_empty() || !(alone || taken.insert(call.id.clone())))
                {
                    call.id = fresh_id();
                }
            }
        })
    }
}

fn tool_call_of(block: &Block) -> Option<&ToolCall> {
    match block {
        Block::ToolCall(call) => Some(call),
        _ => None,
    }
}
