//! What a streamed run reports.

mod sink;
mod stream;
pub(crate) mod tokens;

pub(super) use sink::{Emitted, Room, Sink};
pub use stream::Events;

use super::{Path, RunError, Task};
use crate::Error;
use crate::state::json::Part;
use crate::state::key_list::All;
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use serde::Serialize;
use std::any::Any;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;
use tokens::Token;

/// Something that happened in a run over the state `S`, which ends with an `O`.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's text explains its fields")]
pub enum Event<S: State, O> {
    /// A task began.
    #[non_exhaustive]
    Started { task: Task },
    /// An attempt failed, and the task will start over after `delay`.
    #[non_exhaustive]
    Retrying {
        task: Task,
        attempt: u32,
        error: Error,
        delay: Duration,
    },
    /// A task ended.
    #[non_exhaustive]
    Ended { task: Task, end: TaskEnd },
    /// A node of the graph itself returned this update. It is merged when the whole step has ended.
    #[non_exhaustive]
    Update { task: Task, update: S::Update<All> },
    /// The state after a step has been committed. Step 0 is the input. Holding on to `values` makes the
    /// next step copy the state.
    #[non_exhaustive]
    Values { step: u64, values: Arc<S> },
    /// A node inside a subgraph returned an update.
    #[non_exhaustive]
    SubgraphUpdate { task: Task, update: SubgraphUpdate },
    /// The state of the subgraph at `path` after one of its steps.
    #[non_exhaustive]
    SubgraphValues {
        path: Path,
        step: u64,
        values: SubgraphValues,
    },
    /// A node called [`Context::emit`](super::Context::emit).
    #[non_exhaustive]
    Custom { task: Task, value: Custom },
    /// A piece of a model's reply.
    #[non_exhaustive]
    Token { task: Task, token: Token },
    /// The tokens of `message_id` came from an attempt that failed. Take them off the screen.
    #[non_exhaustive]
    Retract { task: Task, message_id: Arc<str> },
    /// The result of the run. It always comes, and comes last, unless an error does.
    Done(O),
}

/// How a task ended.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum TaskEnd {
    /// It returned an update.
    Finished,
    /// It failed. Its `on_error` handler runs next, if it has one.
    Failed(Error),
    /// It is waiting for an answer, or at a breakpoint in its subgraph.
    Paused,
}

impl TaskEnd {
    pub(super) fn of_error(error: &RunError) -> Self {
        match error {
            RunError::Node { source, .. } => Self::Failed(source.clone()),
            other => Self::Failed(other.clone().into()),
        }
    }
}

bitflags::bitflags! {
    /// A choice of events, for [`Events::only`]. Combine them with `|`.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct Kinds: u8 {
        /// [`Event::Started`], [`Event::Retrying`] and [`Event::Ended`].
        const TASKS = 1;
        /// [`Event::Update`].
        const UPDATES = 1 << 1;
        /// [`Event::Values`].
        const VALUES = 1 << 2;
        /// [`Event::Custom`], from any depth.
        const CUSTOM = 1 << 3;
        /// [`Event::Token`] and [`Event::Retract`], from any depth.
        const TOKENS = 1 << 4;
        /// The chosen tasks, updates and values from inside subgraphs too.
        const SUBGRAPHS = 1 << 5;
    }
}

impl Kinds {
    /// Everything.
    pub const ALL: Self = Self::all();
}

/// A value that a node emitted.
pub struct Custom(Box<dyn ErasedValue>, &'static str);

trait ErasedValue: Any + Send + Sync {
    fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()>;
}

impl<T: Serialize + Any + Send + Sync> ErasedValue for T {
    fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        crate::json::wire::write(out, self)
    }
}

impl Custom {
    pub(super) fn new<T: Serialize + Any + Send + Sync>(value: T) -> Self {
        Self(Box::new(value), std::any::type_name::<T>())
    }

    /// The value, if it is a `T`.
    pub fn get<T: Any>(&self) -> Option<&T> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(crate) fn write_json(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        self.0.write_json(out)
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Custom({})", self.1)
    }
}

/// An update to the state of a subgraph.
#[derive(Debug)]
pub struct SubgraphUpdate(Box<dyn ErasedWrites>);

trait ErasedWrites: Any + fmt::Debug + Send + Sync {
    fn parts(&self) -> Vec<Part<'_>>;
}

impl<S: State> ErasedWrites for Writes<S> {
    fn parts(&self) -> Vec<Part<'_>> {
        Part::of_writes(self).collect()
    }
}

impl SubgraphUpdate {
    pub(super) fn new<S: State>(writes: Writes<S>) -> Self {
        Self(Box::new(writes))
    }

    /// The update, if the subgraph's state is `S`.
    pub fn get<S: State>(&self) -> Option<S::Update<All>> {
        (&*self.0 as &dyn Any)
            .downcast_ref()
            .cloned()
            .map(StateUpdate::from_writes)
    }

    pub(crate) fn parts(&self) -> Vec<Part<'_>> {
        self.0.parts()
    }

    fn into_update<S: State>(self) -> Option<S::Update<All>> {
        (self.0 as Box<dyn Any>)
            .downcast()
            .ok()
            .map(|writes| StateUpdate::from_writes(*writes))
    }
}

/// The state of a subgraph.
pub struct SubgraphValues(pub(super) Arc<dyn ErasedState>);

pub(super) trait ErasedState: Any + Send + Sync {
    fn parts(&self) -> Vec<Part<'_>>;
}

impl<S: State> ErasedState for S {
    fn parts(&self) -> Vec<Part<'_>> {
        Part::of_state(self).collect()
    }
}

impl SubgraphValues {
    /// The state, if it is an `S`.
    pub fn get<S: State>(&self) -> Option<&S> {
        (&*self.0 as &dyn Any).downcast_ref()
    }

    pub(crate) fn parts(&self) -> Vec<Part<'_>> {
        self.0.parts()
    }

    fn into_state<S: State>(self) -> Option<Arc<S>> {
        (self.0 as Arc<dyn Any + Send + Sync>).downcast().ok()
    }
}

impl fmt::Debug for SubgraphValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SubgraphValues").finish_non_exhaustive()
    }
}
