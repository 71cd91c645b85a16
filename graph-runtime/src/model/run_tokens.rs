//! The engine's side of token streaming. No run exists yet, so there is never a sink.

use std::sync::Arc;

/// A piece of a reply.
#[derive(Clone, Debug)]
pub struct Token {
    /// The id of the message that it is part of.
    pub message_id: Arc<str>,
    /// What it is a piece of.
    pub kind: TokenKind,
    /// Its text.
    pub text: String,
}

impl Token {
    pub(crate) fn new(message_id: Arc<str>, kind: TokenKind, text: String) -> Self {
        Token { message_id, kind, text }
    }
}

/// What a token is a piece of.
#[derive(Clone, Debug, PartialEq)]
pub enum TokenKind {
    /// The reply's text.
    Text,
    /// The model's reasoning.
    Reasoning,
    /// A tool call's arguments.
    ToolCall {
        /// The call's id.
        id: Arc<str>,
        /// The tool's name.
        name: Arc<str>,
    },
}

#[derive(Clone)]
pub(crate) enum TokenSink {}

pub(crate) fn sink() -> Option<TokenSink> {
    None
}

impl TokenSink {
    pub(crate) async fn send(&self, _: Token) {}
    pub(crate) fn retract(&self, _: &str) {}
}
