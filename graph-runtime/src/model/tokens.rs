//! Carries a reply's pieces to whoever is watching, and takes them back if the reply fails.

use std::sync::Arc;
use std::time::Duration;

use compact_str::CompactString;
use parking_lot::Mutex;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::message::fresh_id;
use super::{Block, Message};
use crate::engine::tokens::{self, Token, TokenKind, TokenSink};

/// Tokens on their way. Most are short enough to travel without an allocation.
pub(super) type Pieces = Vec<(TokenKind, CompactString)>;

/// What the reader of a stream is told about the message with this id.
pub(super) enum Report {
    Pieces(Arc<str>, Pieces),
    Retract(Arc<str>),
}

/// Who watches a call: the run that it is part of, the reader of [`Model::stream`](super::Model::stream),
/// both or neither.
#[derive(Clone, Default)]
pub(super) struct TokenSinks {
    run: Option<TokenSink>,
    pub reader: Option<mpsc::Sender<Report>>,
}

impl TokenSinks {
    pub fn of_current_run() -> Self {
        TokenSinks {
            run: tokens::sink(),
            reader: None,
        }
    }

    async fn send(&self, message_id: &Arc<str>, pieces: Pieces) {
        if let Some(run) = &self.run {
            for (kind, text) in &pieces {
                run.send(Token::new(message_id.clone(), kind.clone(), text.as_str()))
                    .await;
            }
        }
        self.tell_reader(Report::Pieces(message_id.clone(), pieces))
            .await;
    }

    async fn tell_reader(&self, report: Report) {
        if let Some(reader) = &self.reader {
            // The reader owns this call, so it cannot go away first.
            let _ = reader.send(report).await;
        }
    }

    pub fn retract_from_run(&self, message_id: &str) {
        if let Some(run) = &self.run {
            run.retract(message_id);
        }
    }
}

/// Where a [`ChatModel`](super::ChatModel) sends the pieces of its reply.
pub struct Tokens {
    sinks: TokenSinks,
    /// `None` if nobody is watching.
    message_id: Option<Arc<str>>,
    progress: Mutex<Progress>,
}

#[derive(Clone, Copy)]
enum Progress {
    /// There is nothing to take back.
    Clean,
    /// A slow reader is holding up a token, which is not the model's fault.
    Sending,
    SentAt(Instant),
}

impl Tokens {
    pub(super) fn new(sinks: TokenSinks) -> Self {
        let watched = sinks.run.is_some() || sinks.reader.is_some();
        let message_id = watched.then(|| fresh_id().as_str().into());
        Tokens {
            sinks,
            message_id,
            progress: Mutex::new(Progress::Clean),
        }
    }

    /// Sends a finished reply, under its own id.
    pub(super) async fn replay(sinks: TokenSinks, reply: &Message) {
        let mut tokens = Tokens::new(sinks);
        if let Some(message_id) = &mut tokens.message_id {
            *message_id = reply.id().into();
            tokens
                .send_all(reply, |whole| vec![whole], Duration::ZERO)
                .await;
            *tokens.progress.lock() = Progress::Clean;
        }
    }

    /// Whether anyone is watching. If not, a model can make a cheaper, unstreamed request.
    pub fn are_wanted(&self) -> bool {
        self.message_id.is_some()
    }

    /// Sends one piece, and waits while the reader is behind.
    pub async fn send(&self, kind: TokenKind, text: impl AsRef<str>) {
        self.send_many(vec![(kind, text.as_ref().into())]).await;
    }

    /// Sends pieces that arrived together, which costs less than sending them one by one.
    pub(super) async fn send_many(&self, mut pieces: Pieces) {
        let Some(message_id) = &self.message_id else {
            return;
        };
        // An empty piece of a tool call still announces the call.
        pieces
            .retain(|(kind, text)| !text.is_empty() || matches!(kind, TokenKind::ToolCall { .. }));
        if pieces.is_empty() {
            return;
        }
        *self.progress.lock() = Progress::Sending;
        self.sinks.send(message_id, pieces).await;
        *self.progress.lock() = Progress::SentAt(Instant::now());
    }

    /// Sends each block of `reply`, in the pieces that `split` cuts it into, with `delay` before each.
    pub(super) async fn send_all(
        &self,
        reply: &Message,
        split: fn(&str) -> Vec<&str>,
        delay: Duration,
    ) {
        for block in reply.blocks() {
            let (kind, text) = match block {
                Block::Text(text) => (TokenKind::Text, text.as_str()),
                Block::Reasoning(reasoning) => (TokenKind::Reasoning, reasoning.text.as_str()),
                Block::ToolCall(call) => (
                    TokenKind::tool_call(call.id(), call.name()),
                    call.arguments(),
                ),
                Block::Image(_) | Block::Provider(_) => continue,
            };
            for piece in split(text) {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                self.send(kind.clone(), piece).await;
            }
        }
    }

    /// Returns once the model has sent nothing for `limit`.
    pub(super) async fn silence(&self, limit: Duration) {
        let mut wait = limit;
        while !wait.is_zero() {
            tokio::time::sleep(wait).await;
            wait = match *self.progress.lock() {
                Progress::Clean => Duration::ZERO,
                Progress::Sending => limit,
                Progress::SentAt(last) => limit.saturating_sub(last.elapsed()),
            };
        }
    }

    /// Gives the reply an id of its own, the one that its tokens carried. A model's ids are not trusted:
    /// a repeated one would make the reducer overwrite an earlier turn.
    pub(super) async fn conclude(self, reply: Message) -> Message {
        let reply = reply.with_distinct_call_ids();
        let Some(message_id) = &self.message_id else {
            return reply.with_id(fresh_id());
        };
        if matches!(*self.progress.lock(), Progress::Clean) {
            self.send_all(&reply, |whole| vec![whole], Duration::ZERO)
                .await;
        }
        *self.progress.lock() = Progress::Clean;
        reply.with_id(message_id)
    }

    pub(super) async fn retract(self) {
        if let Some(message_id) = self.unfinished() {
            self.sinks
                .tell_reader(Report::Retract(message_id.clone()))
                .await;
        }
    }

    fn unfinished(&self) -> Option<&Arc<str>> {
        self.message_id
            .as_ref()
            .filter(|_| !matches!(*self.progress.lock(), Progress::Clean))
    }
}

/// The run is told here, so that it also hears of a call that was dropped midway, as by a node's timeout.
impl Drop for Tokens {
    fn drop(&mut self) {
        if let Some(message_id) = self.unfinished() {
            self.sinks.retract_from_run(message_id);
        }
    }
}
