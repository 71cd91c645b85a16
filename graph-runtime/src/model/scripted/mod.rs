//! A model for tests, which says what it is told to.

mod recording;

use std::collections::VecDeque;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

pub use recording::RecordedRequest;
use recording::Recording;

use super::{ChatModel, Content, FinishReason, Message, ModelError, Request, Tokens, ToolCall};

/// A model for tests, which gives the replies that it was handed, in order, and records what it was sent.
/// It streams word by word. Clones share the script and the record.
///
/// ```
/// use graph_runtime::model::{Model, Scripted, call, say};
/// use serde_json::json;
///
/// # #[tokio::main] async fn main() -> Result<(), graph_runtime::model::ModelError> {
/// let script = Scripted::new([call("add", json!({"a": 2, "b": 3})), say("5")]);
/// let model = Model::new(script.clone());
///
/// assert!(model.invoke("2 + 3?").await?.has_tool_calls());
/// assert_eq!(script.requests()[0].messages[0].text(), "2 + 3?");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Scripted {
    source: Source,
    word_delay: Duration,
}

#[derive(Clone)]
enum Source {
    List(Arc<Mutex<Script>>),
    Computed(Arc<dyn Fn(&Request<'_>) -> ScriptedReply + Send + Sync>),
}

struct Script {
    length: usize,
    replies: VecDeque<ScriptedReply>,
    recording: Recording,
}

impl Scripted {
    /// A model that gives these replies, and then fails with [`ModelError::ScriptEnded`].
    pub fn new(replies: impl IntoIterator<Item = ScriptedReply>) -> Self {
        let replies = VecDeque::from_iter(replies);
        let script = Script {
            length: replies.len(),
            replies,
            recording: Recording::default(),
        };
        Scripted {
            source: Source::List(Arc::new(Mutex::new(script))),
            word_delay: Duration::ZERO,
        }
    }

    /// A model that computes each reply from the request, which suits parallel tasks and long loops. The
    /// closure sees every request, so this form records none, and its cost does not grow with the history.
    pub fn from_fn(reply: impl Fn(&Request<'_>) -> ScriptedReply + Send + Sync + 'static) -> Self {
        Scripted {
            source: Source::Computed(Arc::new(reply)),
            word_delay: Duration::ZERO,
        }
    }

    /// Waits this long before each streamed word, so that a reply can be watched or stopped partway.
    #[must_use]
    pub fn with_word_delay(self, word_delay: Duration) -> Self {
        Scripted { word_delay, ..self }
    }

    /// Every request so far, oldest first, including those that were made to fail.
    pub fn requests(&self) -> Vec<RecordedRequest> {
        match &self.source {
            Source::List(script) => script.lock().recording.requests(),
            Source::Computed(_) => Vec::new(),
        }
    }

    /// How many of the listed replies have not been given yet.
    pub fn remaining(&self) -> usize {
        match &self.source {
            Source::List(script) => script.lock().replies.len(),
            Source::Computed(_) => 0,
        }
    }

    fn next_reply(&self, request: &Request<'_>) -> Result<ScriptedReply, ModelError> {
        match &self.source {
            Source::Computed(reply) => Ok(reply(request)),
            Source::List(script) => {
                let mut script = script.lock();
                script.recording.record(request);
                script.replies.pop_front().ok_or(ModelError::ScriptEnded {
                    replies: script.length,
                })
            }
        }
    }
}

#[async_trait]
impl ChatModel for Scripted {
    async fn reply(&self, request: &Request<'_>, tokens: &Tokens) -> Result<Message, ModelError> {
        let ScriptedReply { message, failure } = self.next_reply(request)?;
        if tokens.are_wanted() {
            tokens
                .send_all(
                    &message,
                    |text| text.split_inclusive(' ').collect(),
                    self.word_delay,
                )
                .await;
        }
        match failure {
            Some(error) => Err(error),
            None if message.finish_reason().is_some() => Ok(message),
            None if message.has_tool_calls() => {
                Ok(message.with_finish_reason(FinishReason::ToolCalls))
            }
            None => Ok(message.with_finish_reason(FinishReason::Stop)),
        }
    }
}

impl fmt::Debug for Scripted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scripted")
            .field("remaining", &self.remaining())
            .finish_non_exhaustive()
    }
}

/// One reply of a [`Scripted`] model: from [`say`], [`call`] or [`fail`], or any [`Message`].
#[derive(Debug)]
#[must_use]
pub struct ScriptedReply {
    message: Message,
    failure: Option<ModelError>,
}

/// A scripted reply of text. For structured output, pass a `serde_json::Value`.
pub fn say(text: impl ToString) -> ScriptedReply {
    Message::assistant(text.to_string()).into()
}

/// A scripted reply that calls a tool. `arguments` is a `serde_json::Value` or raw text, which may be invalid.
pub fn call(tool: &str, arguments: impl ToString) -> ScriptedReply {
    Message::assistant(ToolCall::new(tool, arguments)).into()
}

/// A scripted failure. If it is [transient](ModelError::is_transient), the retry takes the next reply.
pub fn fail(error: ModelError) -> ScriptedReply {
    ScriptedReply {
        message: Message::assistant(Content::default()),
        failure: Some(error),
    }
}

impl ScriptedReply {
    /// Joins two replies into one: `call(..).and(call(..))` asks for two tools at once, and
    /// `say(..).and(fail(..))` breaks off after its tokens.
    pub fn and(self, next: ScriptedReply) -> Self {
        let blocks = [self.message.blocks(), next.message.blocks()].concat();
        ScriptedReply {
            message: self.message.with_content(blocks),
            failure: self.failure.or(next.failure),
        }
    }

    /// Ends the reply as the token limit would.
    pub fn cut_short(self) -> Self {
        ScriptedReply {
            message: self.message.with_finish_reason(FinishReason::Length),
            ..self
        }
    }
}

impl From<Message> for ScriptedReply {
    fn from(message: Message) -> Self {
        ScriptedReply {
            message,
            failure: None,
        }
    }
}
