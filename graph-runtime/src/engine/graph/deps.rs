//! How a graph holds its dependencies.

use crate::engine::Definition;
use crate::engine::context::{Deps, Owned};
use std::sync::Arc;

/// The dependencies of the graph `G`, in a type that does not name them.
///
/// `graph!` works out `G::Deps` by checking that it is `Send` and `Sync`. If it holds the graph itself, as
/// it does for sub-agents, a field that named `G::Deps` would make that check depend on its own result.
pub struct DepsOf<G: Definition>(Arc<dyn HoldsFor<G>>);

trait HoldsFor<G: Definition>: Send + Sync {
    fn get(&self) -> &G::Deps;
    fn into_deps(self: Arc<Self>) -> Deps<G::Deps>;
}

impl<G: Definition> HoldsFor<G> for Owned<G::Deps> {
    fn get(&self) -> &G::Deps {
        &self.0
    }

    fn into_deps(self: Arc<Self>) -> Deps<G::Deps> {
        Deps::shared(self)
    }
}

impl<G: Definition> DepsOf<G> {
    pub(crate) fn new(deps: G::Deps) -> Self {
        Self(Arc::new(Owned(deps)))
    }

    pub(crate) fn get(&self) -> &G::Deps {
        self.0.get()
    }

    pub(crate) fn share(&self) -> Deps<G::Deps> {
        self.0.clone().into_deps()
    }
}

impl<G: Definition> Clone for DepsOf<G> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
