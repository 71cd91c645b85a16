//! The message that answers a call.

use serde_json::Value;

use crate::Result;
use crate::agent::HasMessages;
use crate::agent::function::Output;
use crate::model::{Block, Content, Message, ToolCall};
use crate::state::update::Writes;

/// The call's result, followed by the tool's own writes. Only a fatal error stays an error.
pub(super) fn writes<S: HasMessages>(
    call: &ToolCall,
    output: Result<Output<S>>,
    max_bytes: usize,
    edited: Option<&Value>,
) -> Result<Writes<S>> {
    let (outcome, own_writes) = match output {
        Ok(Output { content, writes }) => (Ok(content), writes),
        Err(error) if error.is_fatal() => return Err(error),
        Err(error) => (Err(error), Writes::default()),
    };
    let mut writes = Writes::default();
    writes.push(S::write(vec![
        message(call, outcome, max_bytes, edited).into(),
    ]));
    writes.append(own_writes);
    Ok(writes)
}

fn message(
    call: &ToolCall,
    outcome: Result<Content>,
    max_bytes: usize,
    edited: Option<&Value>,
) -> Message {
    let message = match outcome {
        Ok(content) => Message::tool(call.id(), content),
        Err(error) => Message::tool_error(call.id(), format!("Error: {error:#}")),
    };
    let message = cut(message.with_name(call.name()), max_bytes);
    // Changing the call itself would break a provider's signature on the reply, and the model would take
    // the new arguments for its own mistake.
    let Some(arguments) = edited else {
        return message;
    };
    let note = Block::Text(format!(
        "[The user changed this call's arguments to {arguments}]\n"
    ));
    let blocks = [&[note], message.blocks()].concat();
    message.with_content(blocks)
}

fn cut(message: Message, max_bytes: usize) -> Message {
    let size: usize = message
        .blocks()
        .iter()
        .filter_map(Block::as_text)
        .map(str::len)
        .sum();
    if size <= max_bytes {
        return message;
    }
    let (mut blocks, mut room, mut kept) = (Vec::new(), max_bytes, 0);
    for block in message.blocks() {
        let Block::Text(text) = block else {
            blocks.push(block.clone());
            continue;
        };
        let start = &text[..text.floor_char_boundary(room)];
        (room, kept) = (room.saturating_sub(text.len()), kept + start.len());
        blocks.extend((!start.is_empty()).then(|| start.into()));
    }
    blocks.push(format!("\n[Cut: this is the first {kept} of {size} bytes.]").into());
    message.with_content(blocks)
}
