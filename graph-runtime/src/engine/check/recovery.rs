//! Keeps a node that does not compile from hiding the races among the others.
//!
//! rustc evaluates no constant that uses a faulty one, so the check must not name such a node. It does let a
//! faulty constant match any value. So a node's `IsBroken<_, { false }>` impl passes for `IsBroken<_, true>`
//! just when the node has an error, and path lookup then prefers the inherent `SET` to the trait's. In a
//! program that compiles, `false` is not `true`, so no write is ever left out.

use crate::engine::blueprint::Node;
use crate::state::State;
use crate::state::key_set::WriteSet;
use std::marker::PhantomData;

pub trait HasNode<const NODE: usize> {
    const WRITES: &'static WriteSet;
}

pub trait IsBroken<const NODE: usize, const BROKEN: bool> {}

impl<S: State, D> Node<S, D> {
    pub const fn is_broken(&self) -> bool {
        false
    }
}

/// `WritesOf::<Nodes, NODE>::SET` is the node's write set, or nothing if the node does not compile.
pub struct WritesOf<Nodes, const NODE: usize>(PhantomData<Nodes>);

impl<Nodes: IsBroken<NODE, true>, const NODE: usize> WritesOf<Nodes, NODE> {
    pub const SET: &'static WriteSet = &WriteSet::NONE;
}

pub trait WritesOfValid {
    const SET: &'static WriteSet;
}

impl<Nodes: HasNode<NODE>, const NODE: usize> WritesOfValid for WritesOf<Nodes, NODE> {
    const SET: &'static WriteSet = Nodes::WRITES;
}
