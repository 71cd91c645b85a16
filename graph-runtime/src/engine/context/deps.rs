//! A shared handle on a graph's dependencies, which a subgraph can borrow a part of.

use crate::engine::Definition;
use std::sync::Arc;

pub struct Deps<D: 'static>(Arc<dyn Holds<D>>);

trait Holds<D>: Send + Sync {
    fn get(&self) -> &D;
}

struct Owned<D>(D);

impl<D: Send + Sync> Holds<D> for Owned<D> {
    fn get(&self) -> &D {
        &self.0
    }
}

struct Part<Whole: 'static, D>(Deps<Whole>, fn(&Whole) -> &D);

impl<Whole, D> Holds<D> for Part<Whole, D> {
    fn get(&self) -> &D {
        self.1(self.0.get())
    }
}

impl<D> Deps<D> {
    pub(crate) fn new(deps: D) -> Self
    where
        D: Send + Sync,
    {
        Self(Arc::new(Owned(deps)))
    }

    #[inline]
    pub(crate) fn get(&self) -> &D {
        self.0.get()
    }

    pub(crate) fn part<P>(&self, part: fn(&D) -> &P) -> Deps<P> {
        Deps(Arc::new(Part(self.clone(), part)))
    }
}

impl<D> Clone for Deps<D> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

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
        Deps(self)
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
