//! A thread whose runs are run by the workers.

use super::workflow::RunName;
use super::{Client, RemoteRun};
use crate::checkpoint::runs::{Admission, NewRun};
use crate::checkpoint::{Status, When};
use crate::engine::{Archive, check_breakpoints};
use crate::server::Caller;
use crate::server::runs::{About, Action, Order, graph_labels, other_graphs_thread};
use crate::server::storage::{OWNER_LABEL, graph_of, stored_id};
use crate::state::stored::StoredWrites;
use crate::state::update::Writes;
use crate::{Answer, CheckpointId, Definition, History, Outcome, Path, RunError, Snapshot, StateUpdate};
use serde_json::Value;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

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
        let Self { client, graph, id, options, types } = self;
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
        Self { client, graph: graph.into(), id, options: Options::default(), types: PhantomData }
    }

    fn with(&self, change: impl FnOnce(&mut Options)) -> Self {
        let mut thread = self.clone();
        change(&mut thread.options);
        thread
    }

    /// Names the run that this handle starts. If the thread has a run of that name, ended or not, nothing new is
    /// started and the call is about that run, whatever its input.
    #[must_use]
    pub fn with_request_id(&self, id: impl Into<String>) -> Self {
        self.with(|options| options.request_id = Some(id.into()))
    }

    /// Adds to what the factory gets as [`Caller::config`]. It is kept in the database until the run ends.
    #[must_use]
    pub fn with_config(
        &self,
        config: impl IntoIterator<Item = (impl Into<String>, impl Into<Value>)>,
    ) -> Self {
        let config = config.into_iter().map(|(key, value)| (key.into(), value.into()));
        self.with(|options| options.caller.config.extend(config))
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
        self.with(|options| options.pause_before.extend(nodes.into_iter().map(Into::into)))
    }

    /// As [`Thread::pause_after`](crate::Thread::pause_after).
    #[must_use]
    pub fn pause_after(&self, nodes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.with(|options| options.pause_after.extend(nodes.into_iter().map(Into::into)))
    }
}

impl<G: Definition> RemoteThread<G> {
    /// The thread's id.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// [`start`](Self::start), and then [`wait`](RemoteRun::wait). Dropping the future does not cancel the run.
    pub fn invoke(&self, input: G::Input) -> impl Future<Output = RunResult<G>> + Send + 'static + use<G> {
        let starting = self.start(input);
        async { starting.await?.wait().await }
    }

    /// [`start_resume`](Self::start_resume), and then [`wait`](RemoteRun::wait).
    pub fn resume<A: IntoIterator<Item = Answer>>(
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
        self.clone().submit(store_input::<G>(&input.into_writes()).map(Action::TypedInput))
    }

    /// Has a worker do what [`Thread::resume`](crate::Thread::resume) does.
    pub fn start_resume<A: IntoIterator<Item = Answer>>(
        &self,
        answers: A,
    ) -> impl Future<Output = Result<RemoteRun<G>, RunError>> + Send + 'static + use<G, A> {
        let answers: Result<_, _> = answers.into_iter().map(Answer::into_parts).collect();
        self.clone().submit(answers.map(Action::TypedResume))
    }

    /// A handle on the thread's run with this id, whoever started it.
    pub fn run(&self, id: impl Into<String>) -> RemoteRun<G> {
        RemoteRun::new(self.client.clone(), RunName { thread: self.stored_id(), id: id.into() })
    }

    /// Cancels the run whose turn it is. False if there was none.
    pub async fn cancel(&self) -> Result<bool, RunError> {
        match self.client.postgres.first_in_line(&self.stored_id()).await? {
            Some(run) => self.run(run.record.id).cancel().await,
            None => Ok(false),
        }
    }

    /// As [`Thread::state`](crate::Thread::state).
    pub async fn state(&self) -> Result<Snapshot<G::State>, RunError> {
        self.archive().state().await
    }

    /// As [`Thread::history`](crate::Thread::history).
    pub fn history(&self) -> History<G::State> {
        self.archive().history()
    }

    fn archive(&self) -> Archive<G> {
        Archive::new(self.client.storage.threads.clone(), self.stored_id(), self.options.at)
    }

    fn stored_id(&self) -> String {
        stored_id(self.options.caller.identity(), &self.id)
    }

    async fn submit(self, action: Result<Action, RunError>) -> Result<RemoteRun<G>, RunError> {
        let Options { request_id, pause_before, pause_after, .. } = &self.options;
        check_breakpoints(G::BLUEPRINT.wiring, pause_before.iter().chain(pause_after))?;
        let (client, thread) = (&self.client, self.stored_id());
        let id = request_id.clone().unwrap_or_else(|| uuid::Uuid::now_v7().to_string());
        let is_new = match self.admit(&thread, &id, action?).await {
            Ok(is_new) => is_new,
            // The run in the way may be this very one.
            Err(RunError::Busy { .. }) if client.storage.runs.run(&thread, &id).await?.is_some() => false,
            Err(error) => return Err(error),
        };
        if let Some(run) = client.postgres.dispatch(&thread, &id).await?
            && run.record.status.is_unfinished()
            && About::decode(&run.record.about).queue == Some(client.queue())
        {
            client.hand_over(run, is_new).await;
        }
        Ok(self.run(id))
    }

    /// Puts the run in the log, and tells whether it was not there already.
    async fn admit(&self, thread: &str, id: &str, action: Action) -> Result<bool, RunError> {
        let Options { caller, at, queues, pause_before, pause_after, .. } = self.options.clone();
        let binds_thread =
            self.prepare(thread, matches!(action, Action::TypedInput(_)) && at.is_none()).await?;
        let order = Order {
            graph: self.graph.clone(),
            caller,
            action,
            at,
            pause_before,
            pause_after,
            saves_on_exit: false,
            step_limit: None,
            reveal: Default::default(),
            binds_thread,
            is_awaited: false,
            kept: None,
        };
        let strategy = if queues { "enqueue" } else { "reject" }.into();
        let about = About {
            graph: self.graph.clone(),
            strategy,
            queue: Some(self.client.queue()),
            ..About::default()
        };
        let run = NewRun {
            id: id.into(),
            thread: thread.into(),
            about: about.encode()?,
            order: order.encode()?,
            queues,
        };
        drop(order);
        match self.client.storage.runs.admit(run).await? {
            Admission::New(_) => Ok(true),
            Admission::Known(_) => Ok(false),
            Admission::Busy => Err(RunError::Busy { thread: thread.into() }),
        }
    }

    /// Labels a new thread as a server would, so that servers can show it. Tells whether it has no graph yet.
    async fn prepare(&self, thread: &str, creates: bool) -> Result<bool, RunError> {
        let threads = &self.client.storage.threads;
        let info = match threads.info(thread).await? {
            None if creates => {
                let mut labels = graph_labels(&self.graph);
                labels.extend(self.options.caller.identity().map(|user| (OWNER_LABEL.into(), user.into())));
                return Ok(threads.label(thread, &labels, When::IfAbsent).await?.is_none());
            }
            None => return Err(RunError::ThreadNotFound { thread: thread.into() }),
            Some(info) => info,
        };
        match graph_of(&info) {
            Some(other) if other != &*self.graph => {
                Err(RunError::Setup { source: other_graphs_thread(other).into() })
            }
            _ if info.status == Status::Running && !self.options.queues => {
                Err(RunError::Busy { thread: thread.into() })
            }
            graph => Ok(graph.is_none()),
        }
    }
}

fn store_input<G: Definition>(input: &Writes<G::State>) -> Result<StoredWrites, RunError> {
    G::BLUEPRINT.check_storable().map_err(RunError::unstorable_type)?;
    if let Some(key) = StoredWrites::left_out(input) {
        let reason = format!("the input sets key `{key}`, which is not stored and so cannot reach a worker");
        return Err(RunError::Unstorable { reason });
    }
    StoredWrites::encode(input).map_err(|source| RunError::State {
        path: Path::default(),
        step: 0,
        node: None,
        source,
    })
}
