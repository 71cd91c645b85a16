//! Threads: runs whose every step is saved, so that they can pause, fail, fork and go on.

mod abandon;
mod ancestors;
mod cancel_watcher;
mod close;
mod deploy;
mod dispatch;
mod edit;
mod history;
mod hosted;
mod open;
mod outcome;
mod prune;
mod reader;
mod request;
mod restricted;
mod session;
mod waiting;
mod warm;

pub use history::{History, Snapshot};
pub use outcome::{Outcome, Pause};

pub(super) mod hosting {
    pub(crate) use super::history::HistoryReader;
    pub(crate) use super::hosted::{Fence, RunTag};
    pub(crate) use super::open::check_breakpoints;
    pub(crate) use super::request::{Answers, Command, Request};
    pub(crate) use super::restricted::CheckWrites;
    pub(crate) use super::session::FinalState;
    pub(crate) use super::waiting::{Position, Waiting, not_open};
}

use super::events::Sink;
use super::interrupt::AnswerList;
use super::{CheckpointId, Definition, Events, Graph, HasCheckpointer, Interrupt, RunError, Saved};
use crate::checkpoint::{self, Commit, Metadata, ThreadInfo, When};
use crate::state::key_list::All;
use crate::state::{State, StateUpdate};
use futures_util::future::BoxFuture;
use history::HistoryReader;
use open::releasing_on_error;
use reader::RecordReader;
use request::Request;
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
    /// A thread that is gone, or has another value under this key of its metadata, counts as missing and is not made.
    required_metadata: Option<(&'static str, Arc<str>)>,
    pause_before: Vec<String>,
    pause_after: Vec<String>,
    run: Option<hosted::RunTag>,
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

impl<G: Definition, Mode> Graph<G, Mode> {
    /// The thread with this id. It is created by its first input or edit.
    pub fn thread(&self, id: impl Into<String>) -> Thread<G>
    where
        Mode: HasCheckpointer,
    {
        Thread {
            graph: self.in_mode(),
            id: id.into(),
            at: None,
            options: Options::default(),
        }
    }
}

/// Each of these returns a second handle on the thread, and leaves this one as it is.
impl<G: Definition> Thread<G> {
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
    /// An unfinished step is [abandoned](Self::abandon), unless it has an open interrupt.
    ///
    /// # Errors
    ///
    /// Besides those of [`Graph::invoke`]: [`RunError::QuestionOpen`] while an interrupt is open, [`RunError::Busy`]
    /// while another run owns the thread, [`RunError::Unreadable`] if what is stored does not fit this program, and
    /// [`RunError::Storage`].
    pub fn invoke(
        &self,
        input: G::Input,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static + use<G> {
        self.clone().run(Request::Input(input.into_writes()), None)
    }

    /// [`invoke`](Self::invoke), as a stream of events.
    pub fn stream(&self, input: G::Input) -> Events<G::State, Outcome<G::Output>> {
        Events::new(|sink| {
            self.clone()
                .run(Request::Input(input.into_writes()), Some(sink))
        })
    }

    /// Goes on after a pause. With no answers, it goes on after a breakpoint, failure, crash, cancel or
    /// step limit. Tasks that have finished, or whose questions got no answer, do not run.
    ///
    /// `answers` is any iterator or collection of [`Answer`](crate::Answer)s, which [`Interrupt::answer`] makes.
    ///
    /// # Errors
    ///
    /// Besides those of a run: [`RunError::Finished`] if nothing is left to do, [`RunError::AlreadyAnswered`] or
    /// [`RunError::UnknownQuestion`] for an interrupt that is not open, and [`RunError::InvalidAnswer`] for an answer
    /// of the wrong type, which leaves its interrupt open.
    pub fn resume(&self, answers: impl AnswerList) -> BoxFuture<'static, RunResult<G>> {
        // Under `impl Future`, rustc would report a wrong argument three times.
        Box::pin(
            self.clone()
                .run(Request::Resume(answers.into_iter().collect()), None),
        )
    }

    /// [`resume`](Self::resume), as a stream of events.
    pub fn stream_resume(&self, answers: impl AnswerList) -> Events<G::State, Outcome<G::Output>> {
        Events::new(|sink| {
            self.clone()
                .run(Request::Resume(answers.into_iter().collect()), Some(sink))
        })
    }

    /// The newest snapshot, or the one that [`at`](Self::at) chose.
    #[doc(alias = "get_state")]
    pub async fn state(&self) -> Result<Snapshot<G::State>, RunError> {
        self.history_reader().state().await
    }

    /// The values of [`state`](Self::state). A thread that does not exist yet has the defaults.
    pub async fn values(&self) -> Result<G::State, RunError> {
        self.history_reader().values().await
    }

    /// The open questions of [`state`](Self::state). A thread that does not exist yet has none.
    pub async fn interrupts(&self) -> Result<Vec<Interrupt>, RunError> {
        self.history_reader().interrupts().await
    }

    /// Every snapshot up to [`state`](Self::state)'s, on every branch, newest first.
    #[doc(alias = "get_state_history")]
    pub fn history(&self) -> History<G::State> {
        self.history_reader().history()
    }

    /// Applies an update through the reducers. What runs next, and any open questions, stay as they are.
    pub async fn update_state(&self, update: Edit<G>) -> Result<CheckpointId, RunError> {
        Box::pin(session::edit(
            self.clone(),
            Request::Edit(update.into_writes()),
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
            Request::EditAs(node.into(), update.into_writes()),
        ))
        .await
    }

    /// Gives up the step in progress, with its open questions, and records that in the history.
    ///
    /// The updates of its nodes are dropped, except for what has visibly happened: finished tool calls,
    /// and the finished steps of subgraphs over the same state.
    pub async fn abandon(&self) -> Result<CheckpointId, RunError> {
        Box::pin(session::edit(self.clone(), Request::Abandon)).await
    }

    /// Stops the run that owns the thread, in this process or another, and returns when none of its tasks
    /// is running. False if there was no run.
    pub async fn cancel(&self) -> Result<bool, RunError> {
        Ok(checkpoint::cancel(self.graph.checkpointer(), &self.id).await?)
    }

    /// The thread's status, metadata and times, or `None` if it does not exist.
    pub async fn info(&self) -> Result<Option<ThreadInfo>, RunError> {
        checkpoint::settled(self.graph.checkpointer(), &self.id).await;
        Ok(self.graph.checkpointer().info(&self.id).await?)
    }

    /// Merges these into the metadata that threads can be listed by; a JSON null removes one. It works during a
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
        let planned = prune::plan(self.reader(), head.last_number(), keep).await;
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
        request: Request<G::State>,
        sink: Option<Arc<Sink>>,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static {
        cancel_watcher::watched(|claimed| async {
            let end = session::run(self, request, sink, claimed).await?;
            Ok(end
                .pause
                .map_or_else(|| Outcome::Done(G::output(end.state)), Outcome::Paused))
        })
    }

    fn history_reader(&self) -> HistoryReader<G> {
        HistoryReader::new(self.graph.checkpointer().clone(), self.id.clone(), self.at)
    }

    fn reader(&self) -> RecordReader<'_> {
        RecordReader {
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
