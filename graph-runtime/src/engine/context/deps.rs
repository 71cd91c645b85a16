//! A shared handle on a graph's dependencies, which a subgraph can borrow a part of.

use std::sync::Arc;

pub struct Deps<D: 'static>(Arc<dyn Holds<D>>);

trait Holds<D>: Send + Sync {
    fn get(&self) -> &D;
}

pub(in crate::engine) struct Owned<D>(pub D);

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

    pub(in crate::engine) fn shared(deps: Arc<Owned<D>>) -> Self
    where
        D: Send + Sync,
    {
        Self(deps)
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
