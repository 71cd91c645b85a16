//! Stateful LLM agents as graphs that the compiler checks.

#![warn(missing_docs)]

mod backend;
pub mod checkpoint;
pub mod engine;
mod json;
pub mod model;
pub mod state;
pub mod store;

pub use backend::InMemory;
pub use store::Store;
