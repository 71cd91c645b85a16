//! Runs graphs: plans each step, executes its tasks, merges their updates and keeps threads.

pub(crate) mod adapt;
pub(crate) mod blueprint;
mod cache;
pub(crate) mod check;
mod context;
mod error;
mod events;
mod graph;
mod ledger;
mod retry;
mod run;
mod settings;
pub(crate) mod subgraph;
mod task;
mod thread;
pub mod wiring;

pub use blueprint::Definition;
pub use cache::Cache;
pub use cache::{CacheKey, CachePolicy};
pub(crate) use context::{BlockingEnd, Deps, Part, PartEnd};
pub use context::{Context, Emitting};
pub use error::{RunError, Unreadable};
pub(crate) use events::tokens;
pub use events::tokens::{Token, TokenKind};
pub use events::{Custom, Event, Events, Kinds, SubgraphUpdate, SubgraphValues, TaskEnd};
pub use graph::{Graph, HasCheckpointer, Saved, Unsaved};
pub use ledger::Interrupt;
pub use retry::Retry;
pub use task::{Path, Task};
pub use thread::{Answer, CheckpointId, History, Origin, Outcome, Pause, Snapshot, Thread};
#[cfg(feature = "server")]
pub(crate) use thread::{
    Answers, Archive, CheckWrites, Command, Ending, Fence, Position, Request, RunTag, Waiting,
    check_breakpoints, not_open,
};
#[cfg(feature = "temporal")]
pub(crate) use {task::Visit, thread::AnswerList};
