//! What a node can reach besides the state.

mod blocking;
mod call;
mod deps;
mod interrupt;
mod once;
mod part;
mod seat;

pub(crate) use blocking::BlockingEnd;
pub use deps::{Deps, DepsOf};
pub(crate) use part::{Part, PartEnd};
pub(super) use seat::Seat;

use super::Task;
use super::events::{Custom, Emitted, Kinds};
use super::ledger::Ledger;
use super::run::{Frame, Shared};
use super::settings::Settings;
use crate::store::Store;
use crate::{Error, Result};
use std::any::Any;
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
    pub(super) held_deps: Deps<D>,
    pub(super) seat: Seat,
}

impl<D> std::ops::Deref for Context<D> {
    type Target = D;

    #[inline]
    fn deref(&self) -> &D {
        self.deps()
    }
}

impl<D> Context<D> {
    pub(super) fn new(deps: Deps<D>, frame: Arc<Frame>) -> Self {
        Self {
            held_deps: deps,
            seat: Seat::new(frame),
        }
    }

    /// The graph's dependencies.
    #[inline]
    pub fn deps(&self) -> &D {
        self.held_deps.get()
    }

    /// The node, subgraph path and step that are running.
    pub fn task(&self) -> Task {
        self.seat.task()
    }

    /// The id of the thread that the run is on, if it is on one.
    pub fn thread_id(&self) -> Option<&str> {
        self.seat.ledger().thread_id()
    }

    /// The graph's store. It is an error if the graph was built without `with_store`.
    pub fn store(&self) -> Result<&Store> {
        let store = self.seat.frame.settings.store.as_ref();
        store.ok_or_else(|| Error::fatal("the graph has no store; build it with `with_store(..)`"))
    }

    /// Sends a value to the run's stream, as [`Event::Custom`](super::Event::Custom), if it has a reader.
    /// A server sends it as JSON.
    ///
    /// The event is queued at once. Awaiting the result waits for a slow reader to catch up. A node
    /// that is not async cannot wait, and drops it.
    pub fn emit<T: serde::Serialize + Any + Send + Sync>(&self, value: T) -> Emitting<'_> {
        let sink = self.seat.frame.sink(Kinds::CUSTOM);
        Emitting(sink.map(|sink| {
            sink.push(Emitted::Custom(self.task(), Custom::new(value)));
            sink.room()
        }))
    }
}

impl<D: Send + Sync> Context<D> {
    /// A context for calling one node or router by itself, in a unit test.
    pub fn test(deps: D) -> Self {
        Self::for_test(Deps::new(deps), Settings::default(), Vec::new())
    }

    /// Gives a test context a store.
    #[must_use]
    pub fn with_store(self, store: impl Into<Store>) -> Self {
        let settings = Settings {
            store: Some(store.into()),
            ..Settings::default()
        };
        Self::for_test(
            self.held_deps,
            settings,
            self.seat.ledger().take_test_answers(),
        )
    }

    /// Gives a test context the answer to the next call of [`interrupt`](Self::interrupt) that has none.
    #[must_use]
    pub fn with_answer(self, answer: impl Into<serde_json::Value>) -> Self {
        let mut answers = self.seat.ledger().take_test_answers();
        answers.push(answer.into());
        Self::for_test(self.held_deps, (*self.seat.frame.settings).clone(), answers)
    }

    fn for_test(deps: Deps<D>, settings: Settings, answers: Vec<serde_json::Value>) -> Self {
        let shared = Shared::new::<()>(Arc::new(settings), None, Ledger::for_test(answers));
        let mut cx = Self::new(deps, Frame::detached(shared));
        cx.seat.enter("test", 1, 0);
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
