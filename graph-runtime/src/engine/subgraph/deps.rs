//! Finds a subgraph's dependencies in its parent's.
//!
//! Generated code calls `(&&&lender).way().lend(lender, Provides::part)`. Method lookup tries the ways
//! in order: the same type, no dependencies, and last `AsRef`, whose absence is then the error.

use crate::engine::Deps;
use std::marker::PhantomData;

pub struct Lender<'a, Parent: 'static, Child>(&'a Deps<Parent>, PhantomData<fn() -> Child>);

impl<'a, Parent, Child> Lender<'a, Parent, Child> {
    pub(super) fn new(parent: &'a Deps<Parent>) -> Self {
        Self(parent, PhantomData)
    }
}

pub struct Whole;
pub struct Nothing;
pub struct Borrowed;

pub trait LendsWhole {
    fn way(&self) -> Whole {
        Whole
    }
}

impl<D> LendsWhole for &&Lender<'_, D, D> {}

pub trait LendsNothing {
    fn way(&self) -> Nothing {
        Nothing
    }
}

impl<D> LendsNothing for &Lender<'_, D, ()> {}

pub trait LendsPart {
    fn way(&self) -> Borrowed {
        Borrowed
    }
}

impl<Parent, Child> LendsPart for Lender<'_, Parent, Child> {}

#[diagnostic::on_unimplemented(
    message = "this subgraph needs the dependencies `{Child}`, but the graph's are `{Self}`",
    label = "needs `{Child}`",
    note = "declare the graph as `Name<State, {Child}>`, or with dependencies that implement `AsRef<{Child}>`"
)]
pub trait Provides<Child> {
    fn part(&self) -> &Child;
}

#[diagnostic::do_not_recommend]
impl<Parent: AsRef<Child>, Child> Provides<Child> for Parent {
    fn part(&self) -> &Child {
        self.as_ref()
    }
}

/// Any type that provides itself, for the ways that borrow no part.
type NoPart = fn(&Vec<()>) -> &Vec<()>;

impl Whole {
    pub fn lend<D>(self, lender: Lender<'_, D, D>, _: NoPart) -> Deps<D> {
        lender.0.clone()
    }
}

impl Nothing {
    pub fn lend<D>(self, _: Lender<'_, D, ()>, _: NoPart) -> Deps<()> {
        Deps::new(())
    }
}

impl Borrowed {
    pub fn lend<Parent, Child>(
        self,
        lender: Lender<'_, Parent, Child>,
        part: fn(&Parent) -> &Child,
    ) -> Deps<Child> {
        lender.0.part(part)
    }
}
