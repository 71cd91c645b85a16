//! Threads: runs whose every step is saved, so that they can pause, fail, fork and go on.

mod backup;
mod deploy;
mod edit;
mod history;
mod lineage;
#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the server makes named runs")
)]
mod named;
mod outcome;
mod prune;
mod reader;
mod record;
#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the server has such callers")
)]
mod restricted;
mod serve;
mod session;
mod trail;
#[cfg_attr(
    not(feature = "server"),
    allow(dead_code, reason = "only the server binds answers")
)]
mod waiting;

pub use history::{History, Snapshot};
pub use outcome::{Answer, CheckpointId, Origin, Outcome, Pause};
pub(super) use record::RunMark;
pub(super) use trail::{NewStep, Trail};
#[cfg(feature = "server")]
pub(crate) use {
    history::Archive,
    named::{Answers, Command, Fence, RunTag},
    restricted::CheckWrites,
    session::{Ending, Request},
    waiting::{Position, Waiting, not_open},
};

use super::events::Sink;
use super::wiring::Wiring;
use super::{Definition, Events, Graph, Interrupt, RunError, Saved};
use crate::checkpoint::{self, Acquired, Commit, Head, Lease, Metadata, ThreadInfo, When};
use crate::state::key_list::All;
use crate::state::{State, StateUpdate};
use futures_util::future::BoxFuture;
pub(crate) use outcome::AnswerList;
use reader::Reader;
use std::sync::Arc;

type Edit<G> = <<G as Definition>::State as State>::Update<All>;
type RunResult<G> = Result<Outcome<<G as Definition>::Output>, RunError>;

/// One conversation or job of the graph `G`, kept by its checkpointer. The handle itself holds no state.
///
/// ```
/// use graph_runtime::prelude::*;
/// use serde::{Deserialize, Serialize};
///
/// #[derive(State, Clone, Default, Serialize, Deserialize)]
/// struct Order {
///     approved: bool,
/// }
///
/// async fn approve(_: &Order, cx: &Context) -> Result<Update![Order: approved]> {
///     Ok(Order::update().approved(cx.interrupt("Ship it?").await?))
/// }
///
/// graph! {
///     Shipping<Order> {
///         node approve;
///         START -> approve -> END;
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let thread = Shipping::new().with_checkpointer(InMemory::new()).thread("order-17");
/// let pause = thread.invoke(Order::update()).await?.paused().unwrap();
/// let order = thread.resume([pause.interrupts[0].answer(true)]).await?.done().unwrap();
/// assert!(order.approved);
/// # Ok(()) }
/// ```
pub struct Thread<G: Definition> {
    graph: Graph<G, Saved>,
    id: String,
    at: Option<CheckpointId>,
    options: Options,
}

#[derive(Clone, Default)]
struct Options {
    queues: bool,
    saves_on_exit: bool,
    /// A thread that is gone, or has another value under this label, counts as missing and is not made.
    label: Option<(&'static str, Arc<str>)>,
    pause_before: Vec<String>,
    pause_after: Vec<String>,
    run: Option<named::RunTag>,
    /// For a caller who may not steer the thread, a `CheckWrites` of its state. Naming that type here would keep a
    /// graph's dependencies from holding one of its threads.
    restriction: Option<Arc<dyn std::any::Any + Send + Sync>>,
}

impl<G: Definition> Clone for Thread<G> {
    fn clone(&self) -> Self {
        Self {
            graph: self.graph.clone(),
            id: self.id.clone(),
            at: self.at,
            options: self.options.clone(),
        }
    }
}

impl<G: Definition> std::fmt::Debug for Thread<G> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Thread")
            .field("id", &self.id)
            .field("at", &self.at)
            .finish_non_exhaustive()
    }
}

/// Each of these returns a second handle on the thread, and leaves this one as it is.
impl<G: Definition> Thread<G> {
    pub(super) fn new(graph: Graph<G, Saved>, id: String) -> Self {
        Self {
            graph,
            id,
            at: None,
            options: Options::default(),
        }
    }

    fn with(&self, change: impl FnOnce(&mut Self)) -> Self {
        let mut thread = self.clone();
        change(&mut thread);
        thread
    }

    /// The thread as of a snapshot. Running or editing from an earlier one forks the thread: the fork
    /// becomes its present, and the other branch stays in its history.
    #[must_use]
    pub fn at(&self, id: CheckpointId) -> Self {
        self.with(|thread| thread.at = Some(id))
    }

    /// Waits for its turn when another run owns the thread, where the default is [`RunError::Busy`].
    #[must_use]
    pub fn queued(&self) -> Self {
        self.with(|thread| thread.options.queues = true)
    }

    /// Saves only when a run ends, fails or pauses, and around its `once` effects and tool calls. A crash loses the
    /// steps since then, or the whole call if it had none.
    #[must_use]
    pub fn saving_on_exit(&self) -> Self {
        self.with(|thread| thread.options.saves_on_exit = true)
    }

    /// Also pauses before these nodes. One inside a subgraph is written `subgraph/node`.
    #[must_use]
    pub fn pause_before(&self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|thread| {
            thread
                .options
                .pause_before
                .extend(nodes.into_iter().map(Into::into))
        })
    }

    /// Also pauses after these nodes. One inside a subgraph is written `subgraph/node`.
    #[must_use]
    pub fn pause_after(&self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|thread| {
            thread
                .options
                .pause_after
                .extend(nodes.into_iter().map(Into::into))
        })
    }
}

impl<G: Definition> Thread<G> {
    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// Merges `input` into the thread's state, and runs the graph from `START`.
    ///
    /// It is refused while a question is open. Any other unfinished step is [abandoned](Self::abandon).
    pub fn invoke(
        &self,
        input: G::Input,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static + use<G> {
        self.clone()
            .run(session::Request::Input(input.into_writes()), None)
    }

    /// [`invoke`](Self::invoke), as a stream of events.
    pub fn stream(&self, input: G::Input) -> Events<G::State, Outcome<G::Output>> {
        Events::new(|sink| {
            self.clone()
                .run(session::Request::Input(input.into_writes()), Some(sink))
        })
    }

    /// Goes on after a pause. With no answers, it goes on after a breakpoint, failure, crash, cancel or
    /// step limit. Tasks that have finished, or whose questions got no answer, do not run.
    ///
    /// `answers` is any iterator or collection of [`Answer`]s, which [`Interrupt::answer`] makes.
    pub fn resume(&self, answers: impl AnswerList) -> BoxFuture<'static, RunResult<G>> {
        // Under `impl Future`, rustc would report a wrong argument three times.
        Box::pin(self.clone().run(
            session::Request::Resume(answers.into_iter().collect()),
            None,
        ))
    }

    /// [`resume`](Self::resume), as a stream of events.
    pub fn stream_resume(&self, answers: impl AnswerList) -> Events<G::State, Outcome<G::Output>> {
        Events::new(|sink| {
            self.clone().run(
                session::Request::Resume(answers.into_iter().collect()),
                Some(sink),
            )
        })
    }

    /// The newest snapshot, or the one that [`at`](Self::at) chose.
    #[doc(alias = "get_state")]
    pub async fn state(&self) -> Result<Snapshot<G::State>, RunError> {
        self.archive().state().await
    }

    /// The values of [`state`](Self::state). A thread that does not exist yet has the defaults.
    pub async fn values(&self) -> Result<G::State, RunError> {
        self.archive().values().await
    }

    /// The open questions of [`state`](Self::state). A thread that does not exist yet has none.
    pub async fn interrupts(&self) -> Result<Vec<Interrupt>, RunError> {
        self.archive().interrupts().await
    }

    /// Every snapshot up to [`state`](Self::state)'s, on every branch, newest first.
    #[doc(alias = "get_state_history")]
    pub fn history(&self) -> History<G::State> {
        self.archive().history()
    }

    /// Applies an update through the reducers. What runs next, and any open questions, stay as they are.
    pub async fn update_state(&self, update: Edit<G>) -> Result<CheckpointId, RunError> {
        Box::pin(session::edit(
            self.clone(),
            session::Request::Edit(update.into_writes()),
        ))
        .await
    }

    /// Applies an update as if `node` had just returned it, so that its successors are what runs next.
    ///
    /// If `node` is due, the update stands for its unfinished tasks, and the step commits once the other
    /// nodes' have finished too. Any other node reroutes the thread, and the step in progress is dropped.
    ///
    /// # Errors
    ///
    /// [`RunError::InvalidEdit`] if the node shares its step and may not write one of the keys, or if a deferred node
    /// or a join would be left waiting where no run of the graph has it wait.
    pub async fn update_state_as(
        &self,
        node: &str,
        update: Edit<G>,
    ) -> Result<CheckpointId, RunError> {
        Box::pin(session::edit(
            self.clone(),
            session::Request::EditAs(node.into(), update.into_writes()),
        ))
        .await
    }

    /// Gives up the step in progress, with its open questions, and records that in the history.
    ///
    /// The updates of its nodes are dropped, except for what has visibly happened: finished tool calls,
    /// and the finished steps of subgraphs over the same state.
    pub async fn abandon(&self) -> Result<CheckpointId, RunError> {
        Box::pin(session::edit(self.clone(), session::Request::Abandon)).await
    }

    /// Stops the run that owns the thread, in this process or another, and returns when none of its tasks
    /// is running. False if there was no run.
    pub async fn cancel(&self) -> Result<bool, RunError> {
        Ok(checkpoint::cancel(self.graph.checkpointer(), &self.id).await?)
    }

    /// The thread's status, metadata and times, or `None` if it does not exist.
    pub async fn info(&self) -> Result<Option<ThreadInfo>, RunError> {
        checkpoint::settled(&self.id).await;
        Ok(self.graph.checkpointer().info(&self.id).await?)
    }

    /// Merges these into the labels that threads can be listed by; a JSON null removes one. It works during a
    /// run, and creates the thread if need be.
    pub async fn set_metadata(
        &self,
        metadata: impl IntoIterator<Item = (impl Into<String>, impl Into<serde_json::Value>)>,
    ) -> Result<(), RunError> {
        let metadata: Metadata = metadata
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()))
            .collect();
        self.graph
            .checkpointer()
            .label(&self.id, &metadata, When::Always)
            .await?;
        Ok(())
    }

    /// Drops all but the newest `keep` snapshots, keeping at least one. The state and any open questions
    /// stay as they are.
    pub async fn prune(&self, keep: usize) -> Result<(), RunError> {
        let (lease, head) = self.claim(false).await?;
        let planned = prune::plan(
            self.reader(),
            head.last_step.map_or(0, |step| step.number),
            keep,
        )
        .await;
        let commit = releasing_on_error(&lease, planned).await?;
        Ok(lease
            .commit(&Commit {
                release: true,
                ..commit
            })
            .await?)
    }

    /// Removes the thread with all its history. False if it did not exist.
    pub async fn delete(&self) -> Result<bool, RunError> {
        let lease = match self.claim(false).await {
            Err(RunError::ThreadNotFound { .. }) => return Ok(false),
            claimed => claimed?.0,
        };
        Ok(lease.delete().await.map(|()| true)?)
    }

    fn run(
        self,
        request: session::Request<G::State>,
        sink: Option<Arc<Sink>>,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static {
        backup::with_backup(|backup| async {
            let ending = session::run(self, request, sink, backup).await?;
            Ok(ending
                .pause
                .map_or_else(|| Outcome::Done(G::output(ending.state)), Outcome::Paused))
        })
    }

    fn archive(&self) -> history::Archive<G> {
        history::Archive::new(self.graph.checkpointer().clone(), self.id.clone(), self.at)
    }

    async fn claim(&self, create: bool) -> Result<(Lease, Head), RunError> {
        let create = create && self.options.label.is_none();
        match Lease::acquire(
            self.graph.checkpointer().clone(),
            &self.id,
            create,
            self.options.queues,
        )
        .await?
        {
            Acquired::Granted(lease, head) => {
                let fits = |(label, own): &(&str, Arc<str>)| {
                    head.info
                        .metadata
                        .get(*label)
                        .and_then(|value| value.as_str())
                        .is_none_or(|value| *value == **own)
                };
                if self.options.label.as_ref().is_none_or(fits) {
                    return Ok((lease, head));
                }
                Box::pin(releasing_on_error(&lease, Err(self.not_found()))).await
            }
            Acquired::Busy => Err(RunError::Busy {
                thread: self.id.clone(),
            }),
            Acquired::Missing => Err(self.not_found()),
        }
    }

    fn reader(&self) -> Reader<'_> {
        Reader {
            backend: &**self.graph.checkpointer(),
            thread: &self.id,
        }
    }

    fn not_found(&self) -> RunError {
        RunError::ThreadNotFound {
            thread: self.id.clone(),
        }
    }
}

/// A misspelt breakpoint would let through what it was meant to stop.
pub(crate) fn check_breakpoints<'a>(
    graph: &'static Wiring,
    mut paths: impl Iterator<Item = &'a String>,
) -> Result<(), RunError> {
    let descend = |wiring: Option<&Wiring>, name: &str| {
        Some(
            wiring?
                .nodes
                .iter()
                .find(|node| node.name == name)?
                .subgraph,
        )
    };
    match paths.find(|path| path.split('/').try_fold(Some(graph), descend).is_none()) {
        Some(path) => Err(RunError::UnknownNode {
            graph: graph.name,
            node: path.clone(),
        }),
        None => Ok(()),
    }
}

/// A dropped lease is released in the background, which a process that exits on the error would not wait for.
async fn releasing_on_error<T>(lease: &Lease, result: Result<T, RunError>) -> Result<T, RunError> {
    if result.is_err() {
        lease
            .commit(&Commit {
                release: true,
                ..Commit::default()
            })
            .await
            .ok();
    }
    result
}
