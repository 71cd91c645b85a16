//! Stateful LLM agents as graphs that the compiler checks.
//!
//! Derive [`State`], write plain functions that return an [`Update!`], and wire them in a [`graph!`]
//! block. A bad edge, or two parallel writes to a key without a reducer, is a build error.
//!
//! ```
//! use graph_runtime::prelude::*;
//!
//! #[derive(State, Clone, Default)]
//! struct Count {
//!     #[reducer(sum)]
//!     total: u32,
//! }
//!
//! fn add(_: &Count) -> Update![Count: total] {
//!     Count::update().total(2)
//! }
//!
//! graph! {
//!     Counter<Count> {
//!         node add;
//!         START -> add;
//!         add -> match |count| count.total < 10 { true => add, false => END };
//!     }
//! }
//!
//! # #[tokio::main] async fn main() -> Result<()> {
//! assert_eq!(Counter::new().invoke(Count::update()).await?.total, 10);
//! # Ok(()) }
//! ```

#![warn(missing_docs)]
// The lower layers are the same in every build, and some of what they offer is only for the server or its workers.
#![cfg_attr(not(feature = "temporal"), allow(dead_code, unused_imports))]
// On docs.rs, which builds with nightly, this marks each item with the features that it needs.
#![cfg_attr(docsrs, feature(doc_cfg))]

// The macros name this crate by its absolute path, also when they are used inside it.
extern crate self as graph_runtime;

#[cfg(feature = "agent")]
pub mod agent;
mod backend;
mod backoff;
pub mod checkpoint;
mod draw;
#[allow(missing_docs, reason = "much of it is public only for generated code")]
mod engine;
mod error;
#[cfg(any(
    feature = "openai",
    feature = "anthropic",
    feature = "tavily",
    feature = "mcp"
))]
mod http;
mod json;
#[cfg(feature = "agent")]
pub mod model;
#[cfg(feature = "server")]
pub mod server;
pub mod state;
pub mod store;
#[cfg(feature = "temporal")]
pub mod temporal;
pub mod testing;

#[doc(hidden)]
#[path = "private.rs"]
pub mod __private;

pub use backend::InMemory;
#[cfg(feature = "sqlite")]
pub use backend::Sqlite;
#[cfg(feature = "postgres")]
pub use backend::{Postgres, PostgresOptions};
pub use draw::Diagram;
pub use engine::{
    Answer, Cache, CheckpointId, Context, Custom, Definition, Emitting, Event, Events, Graph,
    HasCheckpointer, History, Interrupt, Kinds, Origin, Outcome, Path, Pause, RunError, Saved,
    Snapshot, SubgraphUpdate, SubgraphValues, Task, TaskEnd, Thread, Token, TokenKind, Unreadable,
    Unsaved,
};
pub use error::{Error, Panicked, Result, TimedOut};
pub use graph_macros::{State, Update, graph};
#[cfg(feature = "agent")]
pub use graph_macros::{tool, tools};
pub use state::{State, StateUpdate};
pub use store::Store;

// For the types of tools' arguments and results, in a crate that does not depend on these itself.
#[cfg(feature = "agent")]
#[doc(no_inline)]
pub use schemars;
#[doc(no_inline)]
pub use {serde, serde_json};

/// The names that most programs need.
pub mod prelude {
    #[cfg(feature = "agent")]
    pub use crate::agent::{
        Agent, AgentState, Approval, ApprovalRequest, NewMessages, ReAct, Tool, ToolNode,
        has_tool_calls,
    };
    #[cfg(feature = "agent")]
    pub use crate::model::{Message, MessageEdit, Model, Prompt, Role, ToolChoice, Trim};
    pub use crate::{
        Answer, Context, Error, Event, InMemory, Interrupt, Kinds, Outcome, Result, RunError,
        Saved, State, StateUpdate, Store, Thread, TokenKind, Update, graph,
    };
    #[cfg(feature = "agent")]
    pub use crate::{tool, tools};
    #[cfg(feature = "agent")]
    #[doc(no_inline)]
    pub use schemars::JsonSchema;
    #[doc(no_inline)]
    pub use {serde::Deserialize, serde::Serialize, serde_json::json};

    // What the macros go through in a crate that has them only by a re-export.
    #[doc(hidden)]
    pub use crate as graph_runtime;
    #[cfg(feature = "postgres")]
    pub use crate::Postgres;
    #[cfg(feature = "sqlite")]
    pub use crate::Sqlite;
}
