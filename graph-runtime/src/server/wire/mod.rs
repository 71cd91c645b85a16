//! The JSON that the LangGraph SDKs send and expect.

mod drawing;
mod encoder;
mod input;
mod keys;
mod modes;
mod schemas;
mod snapshot;
mod visibility;

pub(crate) use drawing::drawing;
pub(crate) use encoder::Retractions;
pub(crate) use encoder::StreamEncoder;
pub(crate) use input::{read_edit, read_input};
pub(crate) use keys::{output, values, with_values};
pub(crate) use modes::{Frame, Modes};
pub(crate) use schemas::schemas;
pub(crate) use snapshot::{checkpoint, checkpoint_id, interrupts_by_task, state, time};
pub(crate) use visibility::Visibility;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Result;

/// One line of JSON.
pub(crate) fn to_bytes(value: &impl Serialize) -> Result<Bytes> {
    one_line(|out| serde_json::to_writer(out, value))
}

fn one_line(write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<Bytes> {
    let mut json = Vec::with_capacity(512);
    write(&mut json)?;
    // Raw JSON, such as a model's arguments, may have line breaks. They can only lie between tokens.
    for byte in &mut json {
        *byte = if matches!(*byte, b'\n' | b'\r') {
            b' '
        } else {
            *byte
        };
    }
    Ok(json.into())
}
