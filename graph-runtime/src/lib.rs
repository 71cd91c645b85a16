//! Stateful LLM agents as graphs that the compiler checks.

#![warn(missing_docs)]

pub mod checkpoint;
pub mod engine;
pub mod model;
pub mod state;
pub mod store;
