//! Stateful LLM agents as graphs that the compiler checks.

#![warn(missing_docs)]

mod backend;
pub mod checkpoint;
pub mod engine;
mod json;
pub mod model;
pub mod state;
pub mod store;
pub mod testing;

pub use backend::InMemory;
#[cfg(feature = "sqlite")]
pub use backend::Sqlite;
#[cfg(feature = "postgres")]
pub use backend::{Postgres, PostgresOptions};
pub use store::Store;
