//! What the tasks of a run, and of each graph inside it, have in common.

use super::concurrency::ConcurrencyLimit;
use crate::engine::context::Seat;
use crate::engine::events::Sink;
use crate::engine::ledger::Ledger;
use crate::engine::settings::Settings;
use crate::engine::task::Visit;
use crate::engine::{Definition, Kinds, Path, RunError};
use crate::state::{State, StateError};
use std::any::TypeId;
use std::sync::Arc;
use tokio::sync::OwnedSemaphorePermit;
use tracing::Span;

/// Graphs that call each other can nest without end, and each level takes stack.
const MAX_DEPTH: usize = 32;

/// One for a whole run.
pub(crate) struct Shared {
    settings: Arc<Settings>,
    pub(in crate::engine) sink: Option<Arc<Sink>>,
    pub(in crate::engine) ledger: Ledger,
    graph: TypeId,
}

impl Shared {
    pub(in crate::engine) fn new<G: 'static>(
        settings: Arc<Settings>,
        sink: Option<Arc<Sink>>,
        ledger: Ledger,
    ) -> Arc<Self> {
        Arc::new(Self {
            settings,
            sink,
            ledger,
            graph: TypeId::of::<G>(),
        })
    }
}

/// One for each time that a graph or subgraph runs.
pub(crate) struct Frame {
    pub shared: Arc<Shared>,
    pub(in crate::engine) settings: Arc<Settings>,
    pub path: Path,
    pub scope: String,
    pub span: Span,
    pub may_retry: bool,
    /// Whether a task has nothing to do besides calling its node: no events, limit or span.
    pub is_quiet: bool,
    /// The type of the thread's state, if this graph's writes end up in it as they are.
    threads_state: Option<TypeId>,
    limit: Option<Arc<ConcurrencyLimit>>,
    graph: TypeId,
    depth: usize,
}

impl Frame {
    pub fn outermost<G: Definition>(shared: Arc<Shared>) -> Arc<Self> {
        let span = tracing::info_span!(
            "run",
            graph = G::BLUEPRINT.wiring.name,
            thread = shared.ledger.thread_id()
        );
        Arc::new(Self {
            threads_state: Some(TypeId::of::<G::State>()),
            ..Self::new(shared, span)
        })
    }

    /// For a context that no graph runs.
    pub fn detached(shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self::new(shared, Span::none()))
    }

    fn new(shared: Arc<Shared>, span: Span) -> Self {
        let limit = shared
            .settings
            .max_concurrency
            .map(|nodes| ConcurrencyLimit::of(nodes, None));
        Self {
            is_quiet: shared.sink.is_none() && limit.is_none() && span.is_disabled(),
            graph: shared.graph,
            settings: shared.settings.clone(),
            shared,
            path: Path::default(),
            scope: String::new(),
            span,
            may_retry: false,
            threads_state: None,
            limit,
            depth: 0,
        }
    }

    fn inside(&self, seat: &Seat, graph: &'static str, scope: String, same_state: bool) -> Self {
        let threads_state = self.threads_state.filter(|_| same_state);
        let visit = Visit {
            step: seat.step,
            index: seat.index,
            shares_state: threads_state.is_some(),
        };
        Self {
            shared: self.shared.clone(),
            settings: self.settings.clone(),
            path: self.path.join(seat.node, visit),
            scope,
            span: if self.span.is_disabled() {
                Span::none()
            } else {
                tracing::info_span!("run", graph)
            },
            may_retry: seat.may_retry,
            is_quiet: self.is_quiet,
            threads_state,
            limit: match &seat.spare_permit {
                Some(lent) => Some(ConcurrencyLimit::with_lent(
                    lent.clone(),
                    self.limit.clone(),
                )),
                None => self.limit.clone(),
            },
            graph: self.graph,
            depth: self.depth + 1,
        }
    }

    /// For a subgraph node. `same_state` says that it hands back its writes unchanged.
    pub fn subgraph<G: Definition>(&self, seat: &Seat, same_state: bool) -> Arc<Self> {
        Arc::new(self.inside(seat, G::BLUEPRINT.wiring.name, seat.scope(), same_state))
    }

    /// For `cx.call`. `own` is what the called graph was built with.
    pub(in crate::engine) fn called<G: Definition>(
        &self,
        seat: &Seat,
        name: &str,
        scope: String,
        own: &Settings,
    ) -> Result<Arc<Self>, String> {
        if self.depth >= MAX_DEPTH {
            return Err(format!(
                "graphs may call each other at most {MAX_DEPTH} deep"
            ));
        }
        // One task may make many calls of one name, and only their scopes differ.
        let visit = Visit {
            step: 0,
            index: crc32fast::hash(scope.as_bytes()) as usize,
            shares_state: false,
        };
        let frame = self.inside(seat, G::BLUEPRINT.wiring.name, scope, false);
        let limit = match own.max_concurrency {
            Some(nodes) => Some(ConcurrencyLimit::of(nodes, frame.limit.clone())),
            None => frame.limit.clone(),
        };
        Ok(Arc::new(Self {
            settings: Arc::new(own.called_from(&self.settings)),
            is_quiet: frame.is_quiet && limit.is_none(),
            limit,
            path: frame.path.join(name.to_owned(), visit),
            graph: TypeId::of::<G>(),
            ..frame
        }))
    }

    pub fn has_threads_state<S: State>(&self) -> bool {
        self.threads_state == Some(TypeId::of::<S>())
    }

    pub fn graphs(&self) -> [TypeId; 2] {
        [self.shared.graph, self.graph]
    }

    /// The sink, if its reader wants these events from any depth.
    #[inline]
    pub(in crate::engine) fn sink(&self, kinds: Kinds) -> Option<&Arc<Sink>> {
        self.shared.sink.as_ref().filter(|sink| sink.wants(kinds))
    }

    /// The sink, if its reader wants these events from a graph at this depth.
    #[inline]
    pub(in crate::engine) fn own_sink(&self, kinds: Kinds) -> Option<&Arc<Sink>> {
        self.sink(if self.path.is_empty() {
            kinds
        } else {
            kinds | Kinds::SUBGRAPHS
        })
    }

    /// Waits for a place under the concurrency limit, if there is one.
    pub async fn permit(&self) -> Option<Vec<OwnedSemaphorePermit>> {
        Some(self.limit.as_ref()?.acquire().await)
    }

    pub fn state_error(&self, seat: &Seat, source: StateError) -> RunError {
        RunError::State {
            path: self.path.clone(),
            step: seat.step,
            node: Some(seat.node),
            source,
        }
    }
}
