//! What a graph is built with, besides its dependencies.

use super::Cache;
use crate::checkpoint::Checkpointer;
use crate::store::Store;
use std::sync::Arc;

const DEFAULT_STEP_LIMIT: u64 = 1000;

#[derive(Clone, Default)]
pub(super) struct Settings {
    pub checkpointer: Option<Arc<dyn Checkpointer>>,
    pub store: Option<Store>,
    pub cache: Cache,
    /// `None` unless one was chosen, since a called graph that chose none takes its caller's.
    pub step_limit: Option<u64>,
    pub max_concurrency: Option<usize>,
}

impl Settings {
    pub fn step_limit(&self) -> u64 {
        self.step_limit.unwrap_or(DEFAULT_STEP_LIMIT)
    }

    /// The settings that this graph runs under when a node of `caller` calls it.
    pub fn called_from(&self, caller: &Self) -> Self {
        Self {
            checkpointer: None,
            // The caller's comes first, since a server has confined it to one user's items.
            store: caller.store.clone().or_else(|| self.store.clone()),
            // Results depend on the dependencies, which are the called graph's own.
            cache: self.cache.clone(),
            step_limit: Some(caller.step_limit().min(self.step_limit.unwrap_or(u64::MAX))),
            max_concurrency: caller
                .max_concurrency
                .into_iter()
                .chain(self.max_concurrency)
                .min(),
        }
    }
}
