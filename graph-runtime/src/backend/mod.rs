//! The backends that come with the crate. Each is both a checkpointer and a store.

mod memory;
mod paging;

pub use memory::InMemory;
