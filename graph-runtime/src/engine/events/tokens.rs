//! Lets a model call inside a node reach the run's stream, without being handed the context.

use super::{Emitted, Sink};
use crate::engine::Task;
use parking_lot::Mutex;
use std::sync::Arc;

/// A piece of a reply that is still being written.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Token {
    /// The id of the message that the pieces add up to.
    pub message_id: Arc<str>,
    /// Which part of the message this belongs to.
    pub kind: TokenKind,
    /// The new text.
    pub text: String,
}

impl Token {
    /// A piece of the message `message_id`.
    pub fn new(message_id: impl Into<Arc<str>>, kind: TokenKind, text: impl Into<String>) -> Self {
        Self {
            message_id: message_id.into(),
            kind,
            text: text.into(),
        }
    }
}

/// The part of a message that a [`Token`] belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum TokenKind {
    /// The reply itself.
    Text,
    /// The model's reasoning.
    Reasoning,
    /// The arguments of a tool call.
    #[non_exhaustive]
    ToolCall {
        /// The call's id.
        id: Arc<str>,
        /// The tool's name.
        name: Arc<str>,
    },
}

impl TokenKind {
    /// The arguments of the call `id` to the tool `name`.
    pub fn tool_call(id: impl Into<Arc<str>>, name: impl Into<Arc<str>>) -> Self {
        Self::ToolCall {
            id: id.into(),
            name: name.into(),
        }
    }
}

tokio::task_local! {
    static CURRENT: TokenSink;
}

/// Where the running node's tokens go, if anyone reads them.
pub(crate) fn sink() -> Option<TokenSink> {
    CURRENT.try_with(Clone::clone).ok()
}

#[derive(Clone)]
pub(crate) struct TokenSink(Arc<AttemptTokens>);

struct AttemptTokens {
    sink: Arc<Sink>,
    task: Task,
    /// The messages that the reader has been shown.
    shown: Mutex<Vec<Arc<str>>>,
}

impl TokenSink {
    pub(in crate::engine) fn new(sink: Arc<Sink>, task: Task) -> Self {
        Self(Arc::new(AttemptTokens {
            sink,
            task,
            shown: Mutex::default(),
        }))
    }

    /// Runs `code` with this as the current sink.
    #[inline(never)]
    pub(in crate::engine) fn around<T>(&self, code: impl FnOnce() -> T) -> T {
        CURRENT.sync_scope(self.clone(), code)
    }

    pub(crate) async fn send(&self, token: Token) {
        {
            let mut shown = self.0.shown.lock();
            if !shown.iter().rev().any(|id| *id == token.message_id) {
                shown.push(token.message_id.clone());
            }
        }
        self.0.sink.push(Emitted::Token(self.0.task.clone(), token));
        self.0.sink.room().await;
    }

    pub(crate) fn retract(&self, message_id: &str) {
        self.retract_where(|id| id == message_id);
    }

    pub(in crate::engine) fn retract_all(&self) {
        self.retract_where(|_| true);
    }

    fn retract_where(&self, chosen: impl Fn(&str) -> bool) {
        for id in self.0.shown.lock().extract_if(.., |id| chosen(id)) {
            self.0.sink.push(Emitted::Retract(self.0.task.clone(), id));
        }
    }
}
