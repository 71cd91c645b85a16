//! The contexts of the graphs that a task runs.

use super::concurrency::ConcurrencyLimit;
use super::{GraphContext, TaskContext};
use crate::engine::scope::Scope;
use crate::engine::settings::Settings;
use crate::engine::task::SubgraphRun;
use std::any::TypeId;
use std::sync::Arc;
use tracing::Span;

/// Graphs that call each other can nest without end, and each level takes stack.
const MAX_DEPTH: usize = 32;

impl TaskContext {
    /// For a subgraph node. `same_state` says that it hands back its writes unchanged.
    pub fn subgraph(&self, name: &'static str, same_state: bool) -> GraphContext {
        let outer = &self.graph;
        let threads_state = outer.threads_state.filter(|_| same_state);
        let run = SubgraphRun {
            step: self.step,
            index: self.index,
            shares_state: threads_state.is_some(),
        };
        let span = match &self.span {
            Some(node) => tracing::info_span!(parent: node, "run", graph = name),
            None if outer.span.is_disabled() => Span::none(),
            None => tracing::info_span!("run", graph = name),
        };
        let limit = match &self.spare_permit {
            Some(lent) => Some(ConcurrencyLimit::with_lent(
                lent.clone(),
                outer.limit.clone(),
            )),
            None => outer.limit.clone(),
        };
        GraphContext {
            run: outer.run.clone(),
            settings: outer.settings.clone(),
            path: outer.path.join(self.node, run),
            scope: self.scope(),
            span,
            may_retry: self.may_retry,
            limit,
            graph_types: outer.graph_types,
            threads_state,
            depth: outer.depth + 1,
        }
    }

    /// For a `cx.call` of the graph `G`, which was built with `own` settings.
    pub fn called<G: 'static>(
        &self,
        graph: &'static str,
        call: &str,
        own: &Settings,
    ) -> Result<GraphContext, String> {
        if self.graph.depth >= MAX_DEPTH {
            return Err(format!(
                "graphs may call each other at most {MAX_DEPTH} deep"
            ));
        }
        let inner = self.subgraph(graph, false);
        let scope: Scope = inner.scope.call(call, self.count_call(call));
        // One task may make many calls of one name, and only their scopes differ.
        let run = SubgraphRun {
            step: 0,
            index: crc32fast::hash(scope.to_string().as_bytes()) as usize,
            shares_state: false,
        };
        Ok(GraphContext {
            settings: Arc::new(own.called_from(&inner.settings)),
            path: inner.path.join(call.to_owned(), run),
            scope,
            limit: match own.max_concurrency {
                Some(nodes) => Some(ConcurrencyLimit::of(nodes, inner.limit.clone())),
                None => inner.limit.clone(),
            },
            graph_types: [inner.graph_types[0], TypeId::of::<G>()],
            ..inner
        })
    }
}
