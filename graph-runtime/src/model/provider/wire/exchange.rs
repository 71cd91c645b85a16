//! One request and its reply, streamed or not.

use std::ops::ControlFlow;

use reqwest::header::HeaderMap;

use super::json::utf8;
use super::sse::EventReader;
use super::target::Target;
use crate::model::provider::post::{Incoming, scrub};
use crate::model::tokens::Pieces;
use crate::model::{Block, FinishReason, Message, ModelError, Tokens, Usage};

/// Far above real use. It keeps the search for a fragment's block from growing with a runaway reply.
const MAX_BLOCKS: usize = 4096;

/// How many tokens are passed on at once, when that many have already arrived.
const BATCH: usize = 64;

/// Builds a message from a protocol's replies.
pub(super) trait Decoder: Send + Sized {
    /// Reads an unstreamed reply.
    fn whole(self, json: &str) -> Result<Message, ModelError>;

    /// Reads one event of a stream, and breaks at the last.
    fn event(&mut self, json: &str, pieces: &mut Pieces) -> Result<ControlFlow<()>, ModelError>;

    /// Ends a stream, which may have broken off.
    fn finish(self) -> Result<Message, ModelError>;
}

pub(super) async fn exchange(
    target: &Target,
    headers: &HeaderMap,
    body: Vec<u8>,
    decoder: impl Decoder,
    tokens: &Tokens,
) -> Result<Message, ModelError> {
    let reply = async {
        let incoming = Incoming::post(&target.url, headers, body, target.max_reply_bytes).await?;
        if incoming.is_event_stream() {
            read_events(incoming, decoder, tokens).await
        } else {
            decoder.whole(utf8(&incoming.whole().await?)?)
        }
    };
    reply.await.map_err(|error| scrub(error, &target.secrets))
}

async fn read_events(
    mut incoming: Incoming,
    mut decoder: impl Decoder,
    tokens: &Tokens,
) -> Result<Message, ModelError> {
    let mut reader = EventReader::default();
    while let Some(chunk) = incoming.chunk().await? {
        let mut unread = &chunk[..];
        while !unread.is_empty() {
            let mut pieces = Pieces::with_capacity(BATCH.min(unread.len() / 64));
            let mut flow = Ok(ControlFlow::Continue(()));
            while matches!(flow, Ok(ControlFlow::Continue(())))
                && pieces.len() < BATCH
                && let Some(data) = reader.next(&mut unread)
            {
                flow = utf8(data).and_then(|json| decoder.event(json, &mut pieces));
            }
            tokens.send_many(pieces).await;
            if flow?.is_break() {
                incoming.drain().await;
                return decoder.finish();
            }
        }
    }
    decoder.finish()
}

/// Fails if a reply that already has `count` blocks may not open another.
pub(super) fn check_room_for_block(count: usize) -> Result<(), ModelError> {
    if count < MAX_BLOCKS {
        return Ok(());
    }
    Err(ModelError::Malformed(format!(
        "it has more than {MAX_BLOCKS} blocks"
    )))
}

pub(super) fn assemble(
    mut blocks: Vec<Block>,
    finish: FinishReason,
    usage: Option<Usage>,
) -> Message {
    blocks.retain(|block| block.as_text() != Some(""));
    let mut reply = Message::assistant(blocks);
    if let Some(usage) = usage {
        reply = reply.with_usage(usage);
    }
    // Several servers report a plain stop after calling tools.
    let waits_for_tools = finish == FinishReason::Stop && reply.has_tool_calls();
    reply.with_finish_reason(if waits_for_tools {
        FinishReason::ToolCalls
    } else {
        finish
    })
}
