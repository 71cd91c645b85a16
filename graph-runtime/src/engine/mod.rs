//! Runs graphs: plans each step, executes its tasks, merges their updates and keeps threads.
//!
//! `docs/architecture.md` has the layers of these modules.

pub(crate) mod adapt;
pub(crate) mod blueprint;
mod cache;
pub(crate) mod check;
mod checkpoint_id;
mod context;
mod error;
mod events;
mod format;
mod graph;
mod interrupt;
mod persistence;
mod retry;
mod run;
mod scope;
mod settings;
mod stop_reason;
pub(crate) mod subgraph;
mod task;
mod thread;
pub mod wiring;

pub use blueprint::{CachePolicy, Definition};
pub use cache::{Cache, CacheKey};
pub use checkpoint_id::{CheckpointId, Origin};
pub(crate) use context::{BlockingEnd, Deps, Subtask, SubtaskEnd};
pub use context::{Context, Emitting};
pub use error::{RunError, Unreadable};
pub(crate) use events::tokens;
pub use events::tokens::{Token, TokenKind};
pub use events::{Custom, Event, Events, Kinds, SubgraphUpdate, SubgraphValues, TaskEnd};
pub use graph::{Graph, HasCheckpointer, Saved, Unsaved};
pub use interrupt::{Answer, Interrupt};
pub use retry::Retry;
pub use task::{Path, Task};
pub use thread::{History, Outcome, Pause, Snapshot, Thread};

/// What a server or a worker needs of the engine besides the public API.
#[allow(unused_imports, reason = "a build may have neither")]
pub(crate) mod hosting {
    pub(crate) use super::interrupt::AnswerList;
    pub(crate) use super::task::SubgraphRun;
    pub(crate) use super::thread::hosting::*;
}
