//! A thread whose runs are run by the workers.

mod submit;

use super::workflow::RunName;
use super::{Client, RemoteRun};
use crate::checkpoint::ThreadInfo;
use crate::engine::hosting::{AnswerList, HistoryReader};
use crate::server::Caller;
use crate::server::runs::Action;
use crate::server::storage::stored_id;
use crate::{
    Answer, CheckpointId, Definition, History, Interrupt, Outcome, RunError, Snapshot, StateUpdate,
};
use serde_json::Value;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use submit::store_input;

type RunResult<G> = Result<Outcome<<G as Definition>::Output>, RunError>;

/// A [`Thread`](crate::Thread) whose runs are run by [workers](super::Worker). The handle itself holds no state.
///
/// ```no_run
/// # use graph_runtime::{prelude::*, temporal::Client};
/// # async fn example(client: Client) -> Result<()> {
/// let thread = client.thread::<ReAct>("agent", "chat-17");
/// let question = AgentState::update().messages([Message::user("Where is my order?")]);
/// let run = thread.with_request_id("message-3").queued().start(question).await?;
/// // Later, in any process:
/// let outcome = thread.run("message-3").wait().await?;
/// # Ok(()) }
/// ```
pub struct RemoteThread<G> {
    client: Client,
    graph: Arc<str>,
    id: String,
    options: Options,
    types: PhantomData<fn() -> G>,
}

#[derive(Clone, Default)]
struct Options {
    request_id: Option<String>,
    caller: Caller,
    at: Option<CheckpointId>,
    queues: bool,
    pause_before: Vec<String>,
    pause_after: Vec<String>,
}

impl<G> Clone for RemoteThread<G> {
    fn clone(&self) -> Self {
        let Self {
            client,
            graph,
            id,
            options,
            types,
        } = self;
        Self {
            client: client.clone(),
            graph: graph.clone(),
            id: id.clone(),
            options: options.clone(),
            types: *types,
        }
    }
}

impl<G> fmt::Debug for RemoteThread<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("RemoteThread")
            .field("graph", &self.graph)
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

/// Each of these returns a second handle on the thread, and leaves this one as it is.
impl<G: Definition> RemoteThread<G> {
    pub(super) fn new(client: Client, graph: &str, id: String) -> Self {
        Self {
            client,
            graph: graph.into(),
            id,
            options: Options::default(),
            types: PhantomData,
        }
    }

    fn with(&self, change: impl FnOnce(&mut Options)) -> Self {
        let mut thread = self.clone();
        change(&mut thread.options);
        thread
    }

    /// Names the run that this handle starts. If the thread has a run of that name, ended or not, nothing new is
    /// started and the call is about that run, whatever its input. The id names one call, so it is an error to
    /// use it for both input and answers, or for answers to other questions.
    #[must_use]
    pub fn with_request_id(&self, id: impl Into<String>) -> Self {
        self.with(|options| options.request_id = Some(id.into()))
    }

    /// Adds to what the factory gets as [`Caller::config`], as in `with_config([("formal", true)])`. It is kept in the database until the run ends.
    #[must_use]
    pub fn with_config(
        &self,
        config: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        let config = config
            .into_iter()
            .map(|(key, value)| (key.into(), value.into()));
        self.with(|options| Arc::make_mut(&mut options.caller.config).extend(config))
    }

    /// This user's thread of this id, with their part of the store, as a server with an auth hook would give them.
    /// The factory gets the user as [`Caller::identity`].
    #[must_use]
    pub fn with_identity(&self, user: &str) -> Self {
        self.with(|options| options.caller.identity = Some(user.into()))
    }

    /// As [`Thread::at`](crate::Thread::at).
    #[must_use]
    pub fn at(&self, id: CheckpointId) -> Self {
        self.with(|options| options.at = Some(id))
    }

    /// Waits for its turn behind the thread's unfinished runs, where the default is [`RunError::Busy`].
    #[must_use]
    pub fn queued(&self) -> Self {
        self.with(|options| options.queues = true)
    }

    /// As [`Thread::pause_before`](crate::Thread::pause_before).
    #[must_use]
    pub fn pause_before(&self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|options| {
            options
                .pause_before
                .extend(nodes.into_iter().map(Into::into))
        })
    }

    /// As [`Thread::pause_after`](crate::Thread::pause_after).
    #[must_use]
    pub fn pause_after(&self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|options| {
            options
                .pause_after
                .extend(nodes.into_iter().map(Into::into))
        })
    }
}

impl<G: Definition> RemoteThread<G> {
    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// [`start`](Self::start), and then [`wait`](RemoteRun::wait). Dropping the future does not cancel the run.
    pub fn invoke(
        &self,
        input: G::Input,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static + use<G> {
        let starting = self.start(input);
        async { starting.await?.wait().await }
    }

    /// [`start_resume`](Self::start_resume), and then [`wait`](RemoteRun::wait).
    pub fn resume<A: AnswerList>(
        &self,
        answers: A,
    ) -> impl Future<Output = RunResult<G>> + Send + 'static + use<G, A> {
        let starting = self.start_resume(answers);
        async { starting.await?.wait().await }
    }

    /// Has a worker do what [`Thread::invoke`](crate::Thread::invoke) does. Once this returns, the run is stored
    /// and will be run, even if Temporal cannot be reached just now.
    pub fn start(
        &self,
        input: G::Input,
    ) -> impl Future<Output = Result<RemoteRun<G>, RunError>> + Send + 'static + use<G> {
        self.clone()
            .submit(store_input::<G>(&input.into_writes()).map(Action::TypedInput))
    }

    /// Has a worker do what [`Thread::resume`](crate::Thread::resume) does.
    pub fn start_resume<A: AnswerList>(
        &self,
        answers: A,
    ) -> impl Future<Output = Result<RemoteRun<G>, RunError>> + Send + 'static + use<G, A> {
        let answers: Result<_, _> = answers.into_iter().map(Answer::into_parts).collect();
        self.clone().submit(answers.map(Action::TypedResume))
    }

    /// A handle on the thread's run with this id, whoever started it.
    pub fn run(&self, id: impl Into<String>) -> RemoteRun<G> {
        RemoteRun::new(
            self.client.clone(),
            RunName {
                thread: self.stored_id(),
                id: id.into(),
            },
        )
    }

    /// Cancels the run whose turn it is. False if there was none.
    pub async fn cancel(&self) -> Result<bool, RunError> {
        match self
            .client
            .storage()
            .runs
            .first_in_line(&self.stored_id())
            .await?
        {
            Some(run) => self.run(run.id).cancel().await,
            None => Ok(false),
        }
    }

    /// As [`Thread::state`](crate::Thread::state).
    pub async fn state(&self) -> Result<Snapshot<G::State>, RunError> {
        self.history_reader().state().await
    }

    /// As [`Thread::values`](crate::Thread::values).
    pub async fn values(&self) -> Result<G::State, RunError> {
        self.history_reader().values().await
    }

    /// As [`Thread::interrupts`](crate::Thread::interrupts).
    pub async fn interrupts(&self) -> Result<Vec<Interrupt>, RunError> {
        self.history_reader().interrupts().await
    }

    /// As [`Thread::info`](crate::Thread::info).
    pub async fn info(&self) -> Result<Option<ThreadInfo>, RunError> {
        Ok(self
            .client
            .storage()
            .threads
            .info(&self.stored_id())
            .await?)
    }

    /// Has a worker do what [`Thread::abandon`](crate::Thread::abandon) does, and waits for that.
    pub async fn abandon(&self) -> Result<(), RunError> {
        self.clone()
            .submit(Ok(Action::End { update: None }))
            .await?
            .wait()
            .await
            .map(drop)
    }

    /// Cancels the thread's runs, and removes it with all its history. False if it did not exist.
    pub async fn delete(&self) -> Result<bool, RunError> {
        let storage = self.client.storage();
        let thread = self.stored_id();
        for run in storage.unfinished_runs(&thread, usize::MAX).await? {
            self.run(run.id).cancel().await?;
        }
        Ok(storage.delete_thread(&thread).await?)
    }

    /// As [`Thread::history`](crate::Thread::history).
    pub fn history(&self) -> History<G::State> {
        self.history_reader().history()
    }

    fn history_reader(&self) -> HistoryReader<G> {
        HistoryReader::new(
            self.client.storage().threads.clone(),
            self.stored_id(),
            self.options.at,
        )
    }

    /// The id that a local [`Thread`](crate::Thread) on the same database knows it by. With an identity, that
    /// begins with the user's name.
    pub fn stored_id(&self) -> String {
        stored_id(self.options.caller.identity(), &self.id)
    }
}
