//! What a node can reach besides the state.

mod blocking;
mod concurrency;
mod deps;
mod graph_context;
mod interrupt;
mod nested;
mod once;
mod run_context;
mod subtask;
mod task_context;
mod thread_guard;

pub(crate) use blocking::BlockingEnd;
pub use deps::Deps;
pub(super) use deps::Owned;
pub(super) use graph_context::GraphContext;
pub(super) use run_context::RunContext;
pub(crate) use subtask::{Subtask, SubtaskEnd};
pub(super) use task_context::TaskContext;
pub(super) use thread_guard::ThreadGuard;

use super::Task;
use super::events::{Custom, Emitted, Kinds};
use super::settings::Settings;
use crate::store::Store;
use crate::{Error, Result};
use serde_json::Value;
use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

/// A node's or router's link to its run. It dereferences to the graph's dependencies `D`.
///
/// ```
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Visit {
///     greeting: String,
/// }
///
/// struct Deps {
///     user: String,
/// }
///
/// fn greet(_: &Visit, cx: &Context<Deps>) -> Update![Visit: greeting] {
///     Visit::update().greeting(format!("Hello, {}", cx.user))
/// }
///
/// let mut visit = Visit::default();
/// visit.apply(greet(&visit, &Context::test(Deps { user: "tester".into() })))?;
/// assert_eq!(visit.greeting, "Hello, tester");
/// # Ok::<(), Error>(())
/// ```
pub struct Context<D: 'static = ()> {
    pub(super) deps: Deps<D>,
    pub(super) current: TaskContext,
}

impl<D> std::ops::Deref for Context<D> {
    type Target = D;

    #[inline]
    fn deref(&self) -> &D {
        self.deps()
    }
}

impl<D> Context<D> {
    pub(super) fn new(deps: Deps<D>, graph: Arc<GraphContext>) -> Self {
        Self {
            deps,
            current: TaskContext::new(graph),
        }
    }

    /// The graph's dependencies.
    #[inline]
    pub fn deps(&self) -> &D {
        self.deps.get()
    }

    /// The node, subgraph path and step that are running.
    pub fn task(&self) -> Task {
        self.current.task()
    }

    /// The id of the thread that the run is on, if it is on one.
    pub fn thread_id(&self) -> Option<&str> {
        self.current.thread().map(|thread| &*thread.id)
    }

    /// The graph's store.
    ///
    /// # Errors
    ///
    /// A [fatal](Error::fatal) one if the graph was built without `with_store`.
    pub fn store(&self) -> Result<&Store> {
        let store = self.current.graph.settings.store.as_ref();
        store.ok_or_else(|| Error::fatal("the graph has no store; build it with `with_store(..)`"))
    }

    /// Sends a value to the run's stream, as [`Event::Custom`](super::Event::Custom), if it has a reader.
    /// A server sends it as JSON.
    ///
    /// The event is queued at once. Awaiting the result waits for a slow reader to catch up. A node
    /// that is not async cannot wait, and drops it.
    pub fn emit<T: serde::Serialize + Any + Send + Sync>(&self, value: T) -> Emitting<'_> {
        let sink = self.current.graph.sink(Kinds::CUSTOM);
        Emitting(sink.map(|sink| {
            sink.push(Emitted::Custom(self.task(), Custom::new(value)));
            sink.room()
        }))
    }
}

impl<D: Send + Sync> Context<D> {
    /// A context for calling one node or router by itself, in a unit test.
    pub fn test(deps: D) -> Self {
        Self::for_test(Deps::new(deps), Settings::default(), VecDeque::new())
    }

    /// Gives a test context a store.
    #[must_use]
    pub fn with_store(self, store: impl Into<Store>) -> Self {
        let settings = Settings {
            store: Some(store.into()),
            ..Settings::default()
        };
        let answers = self.test_answers();
        Self::for_test(self.deps, settings, answers)
    }

    /// Gives a test context the answer to the next call of [`interrupt`](Self::interrupt) that has none.
    #[must_use]
    pub fn with_answer(self, answer: impl Into<Value>) -> Self {
        let mut answers = self.test_answers();
        answers.push_back(answer.into());
        Self::for_test(self.deps, (*self.current.graph.settings).clone(), answers)
    }

    fn test_answers(&self) -> VecDeque<Value> {
        let answers = self.current.run().test_answers.as_ref();
        answers
            .map(|answers| answers.lock().clone())
            .unwrap_or_default()
    }

    fn for_test(deps: Deps<D>, settings: Settings, answers: VecDeque<Value>) -> Self {
        let run = RunContext {
            test_answers: Some(answers.into()),
            ..RunContext::default()
        };
        let mut cx = Self::new(
            deps,
            GraphContext::outermost::<(), ()>("test", run, Arc::new(settings)),
        );
        cx.current.enter("test", 1, 0);
        cx
    }
}

/// Resolves when the reader of an emitted event is not far behind.
pub struct Emitting<'a>(Option<super::events::Room<'a>>);

impl Future for Emitting<'_> {
    type Output = ();

    fn poll(
        mut self: std::pin::Pin<&mut Self>,
        cx: &mut std::task::Context<'_>,
    ) -> std::task::Poll<()> {
        self.0.as_mut().map_or(std::task::Poll::Ready(()), |room| {
            std::pin::Pin::new(room).poll(cx)
        })
    }
}
