//! The `messages-tuple` mode: a model's tokens, and whole the messages that were not streamed.

use super::{FrameSink, Names, RunIds};
use crate::json::wire;
use crate::model::langchain::ReplyMetadata;
use crate::model::{Message, MessageEdit};
use crate::server::wire::Modes;
use crate::server::wire::keys::Update;
use crate::state::json::Part;
use crate::{Task, Token, TokenKind};
use compact_str::CompactString;
use serde::Serialize;
use serde_json::Result;
use serde_json::value::{RawValue, to_raw_value};
use std::any::Any;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;
use std::sync::Arc;

/// Clients add up all that comes under one id, so no reader may get a message twice.
#[derive(Default)]
pub(super) struct Messages {
    /// The hashes of the ids that the thread had when the run began. `None` until its state is seen.
    old: Option<HashSet<u64>>,
    sent: HashMap<CompactString, SentMessage>,
}

#[derive(Default)]
struct SentMessage {
    /// Whether readers who do not follow subgraphs have had it too.
    to_all: bool,
    /// From its first token until a node returns it.
    streaming: Option<Streaming>,
}

struct Streaming {
    metadata: Box<RawValue>,
    calls: HashMap<Arc<str>, usize>,
}

#[derive(Default, Serialize)]
#[serde(tag = "type", rename = "AIMessageChunk")]
struct Chunk<'a> {
    id: &'a str,
    content: &'a str,
    additional_kwargs: Thought<'a>,
    tool_call_chunks: &'a [CallChunk<'a>],
    #[serde(skip_serializing_if = "Option::is_none")]
    chunk_position: Option<&'static str>,
    #[serde(flatten)]
    reply_metadata: Option<ReplyMetadata<'a>>,
}

#[derive(Default, Serialize)]
struct Thought<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_content: Option<&'a str>,
}

/// Clients join strings, so only a call's first chunk has its id and name.
#[derive(Serialize)]
#[serde(tag = "type", rename = "tool_call_chunk")]
struct CallChunk<'a> {
    index: usize,
    id: Option<&'a str>,
    name: Option<&'a str>,
    args: &'a str,
}

#[derive(Serialize)]
struct Metadata<'a> {
    langgraph_node: &'a str,
    langgraph_step: u64,
    langgraph_checkpoint_ns: &'a str,
    checkpoint_ns: &'a str,
    run_id: &'a str,
    thread_id: &'a str,
    graph_id: &'a str,
    assistant_id: &'a str,
    tags: [(); 0],
}

impl Messages {
    pub fn begin_with(&mut self, state: &[Part<'_>]) {
        self.old.get_or_insert_with(|| {
            let messages = state.iter().flat_map(|part| messages_in(part.value));
            messages
                .map(|message| self.sent.hasher().hash_one(message.id()))
                .collect()
        });
    }

    pub fn token(
        &mut self,
        run: &RunIds,
        task: &Task,
        token: &Token,
        out: &mut FrameSink<'_>,
    ) -> Result<()> {
        let sent = self.sent.entry((*token.message_id).into()).or_default();
        sent.to_all |= task.path.is_empty();
        let Streaming { metadata, calls } = match &mut sent.streaming {
            Some(streaming) => streaming,
            none => none.insert(Streaming {
                metadata: metadata(run, task)?,
                calls: HashMap::new(),
            }),
        };
        let mut chunk = Chunk {
            id: &token.message_id,
            ..Chunk::default()
        };
        let call = &mut None;
        match &token.kind {
            TokenKind::Text => chunk.content = &token.text,
            TokenKind::Reasoning => chunk.additional_kwargs.reasoning_content = Some(&token.text),
            TokenKind::ToolCall { id, name } => {
                let next = calls.len();
                let index = *calls.entry(id.clone()).or_insert(next);
                let (id, name) = (index == next).then_some((&**id, &**name)).unzip();
                *call = Some(CallChunk {
                    index,
                    id,
                    name,
                    args: &token.text,
                });
            }
        }
        send(
            run,
            task,
            &Chunk {
                tool_call_chunks: call.as_slice(),
                ..chunk
            },
            metadata,
            out,
        )
    }

    pub fn retract(
        &mut self,
        run: &RunIds,
        task: &Task,
        id: &str,
        out: &mut FrameSink<'_>,
    ) -> Result<()> {
        match self.sent.remove(id) {
            Some(_) => remove(run, task, id, out),
            None => Ok(()),
        }
    }

    pub fn returned(
        &mut self,
        run: &RunIds,
        task: &Task,
        update: &Update<'_>,
        out: &mut FrameSink<'_>,
    ) -> Result<()> {
        // A replaced list is mostly old messages, and a resumed run may not have seen which.
        let knows_old = self.old.is_some();
        let parts = update
            .parts()
            .filter(|part| knows_old || !(part.key.has_reducer && part.key.overwrites()));
        for message in parts.flat_map(|part| messages_in(part.value)) {
            if self
                .old
                .as_ref()
                .is_none_or(|old| !old.contains(&self.sent.hasher().hash_one(message.id())))
            {
                self.whole(run, task, message, out)?;
            }
        }
        Ok(())
    }

    fn whole(
        &mut self,
        run: &RunIds,
        task: &Task,
        message: &Message,
        out: &mut FrameSink<'_>,
    ) -> Result<()> {
        let at_root = task.path.is_empty();
        let Some(sent) = self.sent.get_mut(message.id()) else {
            self.sent.insert(
                message.id().into(),
                SentMessage {
                    to_all: at_root,
                    streaming: None,
                },
            );
            return send(run, task, message, &metadata(run, task)?, out);
        };
        // The last chunk must reach the same readers as the tokens did.
        if let Some(Streaming { metadata, .. }) =
            sent.streaming.take().filter(|_| sent.to_all == at_root)
        {
            let chunk_position = Some("last");
            let reply_metadata = Some(ReplyMetadata(message));
            send(
                run,
                task,
                &Chunk {
                    id: message.id(),
                    chunk_position,
                    reply_metadata,
                    ..Chunk::default()
                },
                &metadata,
                out,
            )?;
        }
        if at_root && !std::mem::replace(&mut sent.to_all, true) {
            let start = out.frames.len();
            send(run, task, message, &metadata(run, task)?, out)?;
            out.frames[start..]
                .iter_mut()
                .for_each(|frame| frame.needs |= Modes::NO_SUBGRAPHS);
        }
        Ok(())
    }
}

/// A removal is what takes a message off the screen in the SDKs' front ends.
pub(super) fn remove(run: &RunIds, task: &Task, id: &str, out: &mut FrameSink<'_>) -> Result<()> {
    send(
        run,
        task,
        &MessageEdit::remove(id),
        &metadata(run, task)?,
        out,
    )
}

fn send(
    run: &RunIds,
    task: &Task,
    message: &impl Serialize,
    metadata: &RawValue,
    out: &mut FrameSink<'_>,
) -> Result<()> {
    out.add(Modes::MESSAGES, run, &task.path, |json| {
        wire::write(json, &(message, metadata))
    })
}

fn metadata(run: &RunIds, task: &Task) -> Result<Box<RawValue>> {
    let Names { id, mut namespace } = Names::of_task(run, task);
    namespace.push(format!("{}:{id}", task.node));
    let namespace = &namespace.join("|");
    to_raw_value(&Metadata {
        langgraph_node: task.node,
        langgraph_step: task.step,
        langgraph_checkpoint_ns: namespace,
        checkpoint_ns: namespace,
        run_id: &run.id,
        thread_id: &run.thread_id,
        graph_id: &run.graph_id,
        assistant_id: &run.graph_id,
        tags: [],
    })
}

/// The messages of a key that holds one, or a list of them.
fn messages_in(value: &dyn Any) -> impl Iterator<Item = &Message> {
    let edits = value
        .downcast_ref::<Vec<MessageEdit>>()
        .into_iter()
        .flatten();
    let put = edits.filter_map(|edit| {
        if let MessageEdit::Put(message) = edit {
            Some(message)
        } else {
            None
        }
    });
    put.chain(value.downcast_ref::<Vec<Message>>().into_iter().flatten())
        .chain(
            value
                .downcast_ref::<Option<Message>>()
                .into_iter()
                .flatten(),
        )
        .chain(value.downcast_ref::<Message>())
}
