//! What the tasks of one run of a graph or subgraph share.

use super::RunContext;
use super::concurrency::ConcurrencyLimit;
use crate::engine::events::Sink;
use crate::engine::scope::Scope;
use crate::engine::settings::Settings;
use crate::engine::{Kinds, Path};
use std::any::TypeId;
use std::sync::Arc;
use tracing::Span;

pub(in crate::engine) struct GraphContext {
    pub run: Arc<RunContext>,
    pub settings: Arc<Settings>,
    pub path: Path,
    pub scope: Scope,
    pub span: Span,
    /// Whether a subgraph node around this graph has `retry`.
    pub may_retry: bool,
    pub limit: Option<Arc<ConcurrencyLimit>>,
    /// The types of the outermost graph, and of the one that was last entered by a call.
    pub graph_types: [TypeId; 2],
    /// The type of the thread's state, if this graph's writes end up in it as they are.
    pub(super) threads_state: Option<TypeId>,
    pub(super) depth: usize,
}

impl GraphContext {
    /// For the graph `G` over the state `S`.
    pub fn outermost<G: 'static, S: 'static>(
        name: &'static str,
        run: RunContext,
        settings: Arc<Settings>,
    ) -> Arc<Self> {
        let thread = run.thread.as_ref().map(|thread| &*thread.id);
        Arc::new(Self {
            span: tracing::info_span!("run", graph = name, thread),
            run: Arc::new(run),
            limit: settings
                .max_concurrency
                .map(|nodes| ConcurrencyLimit::of(nodes, None)),
            settings,
            path: Path::default(),
            scope: Scope::default(),
            may_retry: false,
            graph_types: [TypeId::of::<G>(); 2],
            threads_state: Some(TypeId::of::<S>()),
            depth: 0,
        })
    }

    pub fn has_threads_state<S: 'static>(&self) -> bool {
        self.threads_state == Some(TypeId::of::<S>())
    }

    /// The sink, if its reader wants these events from any depth.
    #[inline]
    pub fn sink(&self, kinds: Kinds) -> Option<&Arc<Sink>> {
        self.run.sink.as_ref().filter(|sink| sink.wants(kinds))
    }

    /// The sink, if its reader wants these events from a graph at this depth.
    #[inline]
    pub fn own_sink(&self, kinds: Kinds) -> Option<&Arc<Sink>> {
        self.sink(if self.path.is_empty() {
            kinds
        } else {
            kinds | Kinds::SUBGRAPHS
        })
    }
}
