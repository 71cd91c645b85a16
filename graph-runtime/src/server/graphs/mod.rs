//! The graphs that a server or a worker has, with their types erased.

mod request;
mod restricted;
mod typed;
mod view;

pub(crate) use view::View;

use super::runs::{Fault, Listener, RunSpec};
use super::storage::Storage;
use super::{Caller, Refusal};
use crate::engine::hosting::RunTag;
use crate::{CheckpointId, Definition, Diagram, Graph, Pause, Result, RunError};
use async_trait::async_trait;
use bytes::Bytes;
use futures_util::stream::BoxStream;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;

/// Builds a graph for each run: `async move |caller: Caller| Ok(Support::new(deps))`.
///
/// The closure is cloned for each call, so it may use up what it has captured. Capture cheap handles.
#[diagnostic::on_unimplemented(
    message = "this is not a function that builds a graph for a caller",
    label = "not a factory",
    note = "write `async move |caller: Caller| Ok(MyGraph::new(deps))`, without `with_checkpointer`",
    note = "it returns `graph_runtime::Result`, so use `?` on other errors",
    note = "what the closure captures must be `Clone + Send + Sync`"
)]
pub trait Factory: Clone + Send + Sync + 'static {
    #[doc(hidden)]
    type Graph: Definition;

    #[doc(hidden)]
    fn build(&self, caller: Caller) -> impl Future<Output = Result<Graph<Self::Graph>>> + Send;
}

#[diagnostic::do_not_recommend]
impl<F, Fut, G> Factory for F
where
    F: FnOnce(Caller) -> Fut + Clone + Send + Sync + 'static,
    Fut: Future<Output = Result<G>> + Send,
    G: Definition + Deref<Target = Graph<G>>,
{
    type Graph = G;

    async fn build(&self, caller: Caller) -> Result<Graph<G>> {
        Ok(Graph::clone(&*self.clone()(caller).await?))
    }
}

/// What a server shows that it need not.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Exposure {
    pub keys: bool,
    pub errors: bool,
}

/// A spec's request with the graph's types, which spares a run in this process a second parse.
pub(crate) struct Checked(Box<dyn Any + Send>);

/// One attempt at a run.
pub(crate) struct Job<'a> {
    pub storage: &'a Storage,
    /// The stored id.
    pub thread: &'a str,
    pub spec: &'a RunSpec,
    pub checked: Checked,
    pub tag: RunTag,
    /// Without one, the run makes no events.
    pub listener: Option<Listener<'a>>,
}

/// How a run that did not fail has ended.
pub(crate) struct RunSuccess {
    pub checkpoint: CheckpointId,
    pub pause: Option<Pause>,
    /// What `runs/wait` answers, if the run is awaited.
    pub output: Option<Bytes>,
}

/// An edit of a thread's state.
pub(crate) struct Edit<'a> {
    pub storage: &'a Storage,
    pub thread: &'a str,
    pub caller: Caller,
    pub values: Option<&'a RawValue>,
    pub as_node: Option<&'a str>,
    pub at: Option<CheckpointId>,
    pub exposure: Exposure,
    pub is_restricted: bool,
}

pub(crate) type Views = BoxStream<'static, Result<Box<dyn View>, RunError>>;

#[async_trait]
pub(crate) trait Hosted: Send + Sync {
    fn name(&self) -> &Arc<str>;
    fn diagram(&self) -> Diagram;
    fn drawing(&self, depth: usize) -> Value;
    fn schemas(&self, exposure: Exposure) -> Value;
    fn node_names(&self) -> Vec<String>;
    fn check_storable(&self) -> Result<(), RunError>;
    /// Refuses a spec that could never run.
    fn check(&self, spec: &RunSpec) -> Result<Checked, Refusal>;
    /// Refuses a run that replays from where its caller may not.
    async fn check_replay(
        &self,
        storage: &Storage,
        thread: &str,
        spec: &RunSpec,
    ) -> Result<(), RunError>;
    async fn run(&self, job: Job<'_>) -> Result<RunSuccess, Fault>;
    async fn edit(&self, edit: Edit<'_>) -> Result<CheckpointId, Fault>;
    /// A thread's snapshots up to `at`, newest first. Without values, each has the default state in place of its own.
    fn history(
        &self,
        storage: &Storage,
        thread: &str,
        at: Option<CheckpointId>,
        exposure: Exposure,
        with_values: bool,
    ) -> Views;
}

#[derive(Clone, Default)]
pub(crate) struct Graphs(Vec<Arc<dyn Hosted>>);

impl Graphs {
    pub fn add(&mut self, name: &str, factory: impl Factory) {
        self.0.push(Arc::new(typed::Typed {
            name: name.into(),
            factory,
        }));
    }

    pub fn get(&self, name: &str) -> Option<&Arc<dyn Hosted>> {
        self.0.iter().find(|graph| **graph.name() == *name)
    }

    /// In the order they were added.
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Arc<dyn Hosted>> {
        self.0.iter()
    }

    pub fn check(&self) -> Result<(), String> {
        self.0.iter().enumerate().try_for_each(|(index, graph)| {
            let name = graph.name();
            if name.is_empty()
                || !name
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
            {
                return Err(format!(
                    "`{name}` cannot name a graph: use letters, digits, `-` and `_`"
                ));
            }
            if self.0[..index].iter().any(|earlier| earlier.name() == name) {
                return Err(format!("two graphs are named `{name}`"));
            }
            graph
                .check_storable()
                .map_err(|error| format!("graph `{name}` cannot be served: {error}"))
        })
    }
}
