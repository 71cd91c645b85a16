//! A graph's functions, with their types erased. `graph!` writes this as a constant.

use super::adapt::{Callable, PayloadKind};
use super::stop_reason::StopReason;
use super::wiring::{NodeId, Wiring};
use super::{CacheKey, Context, Retry, RunError};
use crate::Error;
use crate::state::abandoned::Abandoned;
use crate::state::key_set::{KeySet, WriteSet};
use crate::state::live::Live;
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use futures_util::future::BoxFuture;
use smallvec::SmallVec;
use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

/// The types of a graph. [`graph!`](crate::graph) implements it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a graph",
    label = "not a graph",
    note = "name the type that a `graph!` block declares, not its state"
)]
pub trait Definition: Send + Sync + 'static {
    /// The state that the nodes read.
    type State: State;
    /// What the nodes reach through their context.
    type Deps: Send + Sync + 'static;
    /// The update that starts a run.
    type Input: StateUpdate<State = Self::State> + 'static;
    /// What a finished run returns.
    type Output: Send + 'static;

    #[doc(hidden)]
    const BLUEPRINT: &'static Blueprint<Self::State, Self::Deps>;

    #[doc(hidden)]
    fn output(state: Arc<Self::State>) -> Self::Output;
}

/// Carries a graph's types, so that the impl which names them stands apart from the one that uses them.
pub trait Types {
    type State;
    type Deps;
    type Input;
    type Output;
}

pub struct Blueprint<S: State, D: 'static> {
    pub wiring: &'static Wiring,
    /// In the order of `wiring.nodes`, as is `routers`.
    pub nodes: &'static [Node<S, D>],
    pub routers: &'static [Option<Callable<S, D, Arms>>],
    pub start_router: Option<Callable<S, D, Arms>>,
    pub senders: &'static [Callable<S, D, Vec<Payload>>],
    pub has_breakpoints: bool,
    /// The nodes that a server's signed-in callers may run again from an earlier checkpoint.
    pub replayable: &'static [NodeId],
    /// Which things can be pending at once. They are numbered: a task of each node, then each deferred node as it
    /// waits, then each source of each join once it has arrived. The pair `low < high` is bit
    /// `high * (high - 1) / 2 + low`, and bits past the end are zero.
    pub pending_pairs: &'static [u8],
    pub input: KeySet,
    pub output: KeySet,
}

impl<S: State, D> Blueprint<S, D> {
    /// The keys that any node may write.
    pub const fn writes(&self) -> WriteSet {
        let (mut writes, mut node) = (WriteSet::NONE, 0);
        while node < self.nodes.len() {
            writes = writes.union(&self.nodes[node].writes);
            node += 1;
        }
        writes
    }

    /// The keys that the node at `path` may write. Where the path enters another state, or a graph that a
    /// node calls, they are those of the node that it enters by.
    pub(crate) fn writes_at(&self, path: &[&str]) -> Option<&'static WriteSet> {
        let (name, rest) = path.split_first()?;
        let node = &self.nodes[self
            .wiring
            .nodes
            .iter()
            .position(|node| node.name == *name)?];
        match node.body {
            Body::Subgraph(child) => child.writes_at(rest).or(Some(&node.writes)),
            _ => Some(&node.writes),
        }
    }

    /// Names the first thing that a thread would have to store and cannot.
    pub(crate) fn check_storable(&self) -> Result<(), String> {
        S::SCHEMA.check_storable()?;
        self.nodes
            .iter()
            .zip(self.wiring.nodes)
            .try_for_each(|(node, wiring)| {
                if let Some(name) = node.payload.and_then(|payload| payload.unstorable_type()) {
                    return Err(format!("node `{}` is sent `{name}`", wiring.name));
                }
                match node.body {
                    Body::Subgraph(child) => child.check_storable(),
                    _ => Ok(()),
                }
            })
    }

    /// Whether the node returns its own choice of arm.
    pub(crate) fn chooses(&self, node: NodeId) -> bool {
        self.routers[node].is_none() && !self.wiring.nodes[node].exits.arms.is_empty()
    }

    #[inline]
    pub(crate) fn name(&self, node: NodeId) -> &'static str {
        self.wiring.nodes[node].name
    }
}

/// An item that was sent to a task, or the error that a handler takes.
pub type Payload = Box<dyn Any + Send + Sync>;

/// The arms that a `match` picked.
pub type Arms = SmallVec<[usize; 2]>;

#[inline]
pub(super) fn only_arm(arm: usize) -> Arms {
    Arms::from_buf_and_len([arm, 0], 1)
}

pub struct Node<S: State, D: 'static> {
    pub body: Body<S, D>,
    pub writes: WriteSet,
    pub payload: Option<&'static dyn PayloadKind>,
    pub policy: Option<&'static Policy<S, D>>,
}

impl<S: State, D> Node<S, D> {
    pub const PASS: Self = Self::new(Body::Pass, WriteSet::NONE);

    pub(crate) const fn new(body: Body<S, D>, writes: WriteSet) -> Self {
        Self {
            body,
            writes,
            payload: None,
            policy: None,
        }
    }

    pub const fn taking(self, payload: &'static dyn PayloadKind) -> Self {
        Self {
            payload: Some(payload),
            ..self
        }
    }

    pub const fn under(self, policy: &'static Policy<S, D>) -> Self {
        Self {
            policy: Some(policy),
            ..self
        }
    }

    /// Whether the node gives a timeout any chance to stop it.
    pub const fn can_wait(&self) -> bool {
        !matches!(
            self.body,
            Body::Function(Callable {
                is_async: false,
                ..
            })
        )
    }
}

pub enum Body<S: State, D: 'static> {
    Pass,
    Function(Callable<S, D, TaskOutput<S>>),
    Subgraph(&'static dyn Subgraph<S, D>),
}

/// A graph as the body of a node.
pub trait Subgraph<S: State, D>: Sync {
    fn run<'a>(
        &'a self,
        access: Access<'a, S>,
        cx: &'a Context<D>,
        payload: Option<Payload>,
    ) -> BoxFuture<'a, Result<TaskOutput<S>, Box<StopReason>>>;

    fn check_storable(&self) -> Result<(), String>;

    fn state_version(&self) -> u32;

    /// [`Blueprint::writes_at`], if the child runs over its parent's state.
    fn writes_at(&self, path: &[&str]) -> Option<&'static WriteSet>;

    /// Fails if what is stored for the task in `cx` does not fit the child any more.
    fn check_stored(&self, cx: &Context<D>) -> Result<(), RunError>;

    /// What to keep of the task in `cx` now that its step is given up.
    fn recover(
        &self,
        parent: &S,
        cx: &Context<D>,
        abandoned: &mut Abandoned,
    ) -> crate::Result<Writes<S>>;
}

/// How a task may use the state.
pub enum Access<'a, S> {
    /// Other tasks are reading it.
    Shared(&'a Arc<S>),
    /// Nothing else runs, so a subgraph may change it in place.
    Exclusive(&'a mut Live<S>),
}

impl<'a, S> Access<'a, S> {
    #[inline]
    pub(crate) fn into_shared(self) -> Self {
        match self {
            Self::Shared(state) => Self::Shared(state),
            Self::Exclusive(live) => Self::Shared(&live.value),
        }
    }

    #[inline]
    pub(crate) fn state(&self) -> &Arc<S> {
        match self {
            Self::Shared(state) => state,
            Self::Exclusive(live) => &live.value,
        }
    }
}

pub struct CachePolicy<S: 'static, D: 'static> {
    pub key: Callable<S, D, CacheKey>,
    pub ttl: Option<Duration>,
}

pub struct Policy<S: State, D: 'static> {
    pub retry: Option<Retry>,
    pub timeout: Option<Duration>,
    pub cache: Option<CachePolicy<S, D>>,
}

/// What a task that has ended contributes to its step.
#[derive(Clone)]
pub struct TaskOutput<S: State> {
    pub(crate) writes: Writes<S>,
    pub(crate) exit: Exit,
}

#[derive(Clone)]
pub(crate) enum Exit {
    Plain,
    /// The node chose this arm itself.
    Arm(usize),
    /// A subgraph that had the state to itself has applied the writes already.
    Applied,
    /// The node failed, and has a handler.
    Failed(Error),
}

impl Exit {
    #[inline]
    pub(super) fn arm(&self) -> Option<usize> {
        if let Self::Arm(arm) = *self {
            Some(arm)
        } else {
            None
        }
    }
}

impl<S: State> TaskOutput<S> {
    #[inline]
    pub(crate) fn plain(writes: Writes<S>) -> Self {
        Self {
            writes,
            exit: Exit::Plain,
        }
    }
}
