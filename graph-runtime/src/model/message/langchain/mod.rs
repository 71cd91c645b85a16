//! Messages in LangChain's JSON, which is what the LangGraph SDKs send and expect.

mod content;
mod layout;
mod read;
mod write;

pub(crate) use read::read;
pub(crate) use write::{ReplyMetadata, write, write_edit};

use crate::json::wire;

/// The id by which a removal means every message.
const REMOVE_ALL: &str = "__remove_all__";

/// Whether a serializer or deserializer with the error type `E` is for a server's client, and so takes this form.
pub(crate) fn is_wire<E>() -> bool {
    // Unlike `TypeId::of`, this takes a type that serde does not promise to be `'static`.
    typeid::of::<E>() == typeid::of::<wire::Error>()
}
