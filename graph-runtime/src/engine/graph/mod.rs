//! A graph that is ready to run: its dependencies and its settings.

mod deps;

use super::context::{GraphContext, RunContext};
use super::events::Sink;
use super::run::{Run, StepSink};
use super::settings::Settings;
use super::{Cache, Context, Definition, Events, RunError};
use crate::checkpoint::{Checkpointer, ThreadPage, ThreadQuery};
use crate::state::live::Live;
use crate::state::{State, StateUpdate};
use crate::store::Store;
use deps::DepsOf;
use futures_util::future::BoxFuture;
use std::marker::PhantomData;
use std::sync::Arc;

/// Marks a graph that has no checkpointer.
pub enum Unsaved {}

/// Marks a graph that has a checkpointer, and so has threads: `Support<Saved>`.
pub enum Saved {}

/// Holds for [`Saved`].
#[diagnostic::on_unimplemented(
    message = "this graph has no checkpointer, so it has no threads",
    label = "needs a checkpointer",
    note = "build it with `.with_checkpointer(InMemory::new())`, or with `Sqlite` or `Postgres`"
)]
pub trait HasCheckpointer {}

#[diagnostic::do_not_recommend]
impl HasCheckpointer for Saved {}

/// Holds for [`Unsaved`].
#[diagnostic::on_unimplemented(
    message = "this graph has a checkpointer, but a run outside a thread would save nothing",
    label = "needs a thread",
    note = "name one, as in `graph.thread(id).invoke(input)`; to save nothing, run a clone from before `with_checkpointer`"
)]
pub trait HasNoCheckpointer {}

#[diagnostic::do_not_recommend]
impl HasNoCheckpointer for Unsaved {}

/// The calls that every graph has. A type declared by [`graph!`](crate::graph) dereferences to this, and
/// has the `with_*` methods itself. Clones are cheap, and share everything.
pub struct Graph<G: Definition, Mode = Unsaved> {
    pub(super) deps: DepsOf<G>,
    pub(super) settings: Arc<Settings>,
    mode: PhantomData<fn() -> Mode>,
}

impl<G: Definition, Mode> Clone for Graph<G, Mode> {
    fn clone(&self) -> Self {
        self.in_mode()
    }
}

impl<G: Definition, Mode> Graph<G, Mode> {
    #[doc(hidden)]
    pub fn new(deps: G::Deps) -> Self {
        Self {
            deps: DepsOf::new(deps),
            settings: Arc::default(),
            mode: PhantomData,
        }
    }

    pub(super) fn in_mode<Other>(&self) -> Graph<G, Other> {
        Graph {
            deps: self.deps.clone(),
            settings: self.settings.clone(),
            mode: PhantomData,
        }
    }

    fn set(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(Arc::make_mut(&mut self.settings));
        self
    }

    /// Keeps threads in `checkpointer`.
    #[must_use]
    pub fn with_checkpointer(self, checkpointer: impl Checkpointer) -> Graph<G, Saved> {
        self.set(|settings| settings.checkpointer = Some(Arc::new(checkpointer)))
            .in_mode()
    }

    /// Gives nodes a store, which they reach by [`Context::store`].
    #[must_use]
    pub fn with_store(self, store: impl Into<Store>) -> Self {
        self.set(|settings| settings.store = Some(store.into()))
    }

    /// Keeps the results of cached nodes in `cache`, in place of this graph's own.
    #[must_use]
    pub fn with_cache(self, cache: Cache) -> Self {
        self.set(|settings| settings.cache = cache)
    }

    /// Allows this many steps in one call, and in each run of a subgraph. The default is 1,000.
    #[must_use]
    pub fn with_step_limit(self, steps: usize) -> Self {
        self.set(|settings| settings.step_limit = Some(steps as u64))
    }

    /// Runs at most this many nodes of one run at a time, counting those in subgraphs. Zero counts as one.
    #[must_use]
    pub fn with_max_concurrency(self, nodes: usize) -> Self {
        self.set(|settings| {
            settings.max_concurrency = Some(nodes.clamp(1, tokio::sync::Semaphore::MAX_PERMITS))
        })
    }

    /// The dependencies that the graph was built with.
    pub fn deps(&self) -> &G::Deps {
        self.deps.get()
    }

    /// Runs the graph to its end, saving nothing. Dropping the future cancels the run.
    ///
    /// A graph with a checkpointer runs on a [`thread`](Self::thread) instead.
    ///
    /// # Errors
    ///
    /// [`RunError::Node`] or [`RunError::Router`] if your code fails, [`RunError::State`] if an update is refused,
    /// [`RunError::StepLimit`], and [`RunError::NeedsThread`] if a node pauses.
    pub fn invoke(&self, input: G::Input) -> BoxFuture<'static, Result<G::Output, RunError>>
    where
        Mode: HasNoCheckpointer,
    {
        // Under `impl Future`, rustc would report a missing thread three times.
        Box::pin(run_unsaved::<G>(self.in_mode(), input, None))
    }

    /// Runs the graph as its events are read, saving nothing. Dropping the stream cancels the run.
    pub fn stream(&self, input: G::Input) -> Events<G::State, G::Output>
    where
        Mode: HasNoCheckpointer,
    {
        let graph = self.in_mode();
        Events::new(|sink| run_unsaved::<G>(graph, input, Some(sink)))
    }

    /// One page of the checkpointer's threads, newest first.
    pub async fn threads(&self, query: &ThreadQuery) -> Result<ThreadPage, RunError>
    where
        Mode: HasCheckpointer,
    {
        Ok(self
            .in_mode::<Saved>()
            .checkpointer()
            .threads(query)
            .await?)
    }
}

impl<G: Definition> Graph<G> {
    /// The graph on a server's backend, with the store that `store` makes of its own. A request can lower the step limit, and cannot raise it.
    pub(crate) fn hosted(
        self,
        checkpointer: Arc<dyn Checkpointer>,
        store: impl FnOnce(Option<Store>) -> Store,
        step_limit: Option<u64>,
    ) -> Graph<G, Saved> {
        let set = |settings: &mut Settings| {
            settings.checkpointer = Some(checkpointer);
            settings.store = Some(store(settings.store.take()));
            settings.step_limit = Some(settings.step_limit().min(step_limit.unwrap_or(u64::MAX)));
        };
        self.set(set).in_mode()
    }
}

impl<G: Definition> Graph<G, Saved> {
    pub(super) fn checkpointer(&self) -> &Arc<dyn Checkpointer> {
        self.settings
            .checkpointer
            .as_ref()
            .expect("only `with_checkpointer` makes a saved graph")
    }
}

impl<G: Definition, Mode> Graph<G, Mode> {
    /// The context of a run in which this is the outermost graph.
    pub(super) fn run_context(&self, run: RunContext) -> Arc<GraphContext> {
        GraphContext::outermost::<G, G::State>(G::BLUEPRINT.wiring.name, run, self.settings.clone())
    }
}

async fn run_unsaved<G: Definition>(
    graph: Graph<G>,
    input: G::Input,
    sink: Option<Arc<Sink>>,
) -> Result<G::Output, RunError> {
    let run = RunContext {
        sink,
        ..RunContext::default()
    };
    let cx = Context::new(graph.deps.share(), graph.run_context(run));
    let mut live = Live::new(G::State::SCHEMA.first_state());
    let mut run = Run::new(G::BLUEPRINT, &mut live, cx, StepSink::None);
    let result = async {
        Box::pin(run.begin(input.into_writes())).await?;
        run.drive().await
    };
    result.await.map_err(|stop| stop.into_error())?;
    drop(run);
    Ok(G::output(live.into_value()))
}
