//! Passes keys between a parent's state `S` and its subgraph's state `C`.

use crate::state::key::{Overwrites, Reduces};
use crate::state::update::Writes;
use crate::state::{Key, State};
use std::marker::PhantomData;

pub trait Inbound<S, C>: Sync {
    fn pass(&self, parent: &S, child: &mut C);
}

pub trait Outbound<S: State, C: State>: Sync {
    /// Adds to `parent` what the child's finished `state` and its `written` give this output.
    fn hand_back(&self, state: &C, written: &Writes<C>, parent: &mut Writes<S>);

    /// Whether the key was also passed in, and comes back through a reducer.
    fn is_shared(&self) -> bool;
}

/// What an output means for the parent's write set.
#[derive(Clone, Copy)]
pub struct Return {
    pub(super) from: usize,
    pub(super) to: usize,
    pub(super) overwrites: bool,
    pub(super) passes_replace: bool,
}

#[diagnostic::on_unimplemented(
    message = "this passes a key of type `{Self}` to one of type `{To}`",
    label = "the types differ",
    note = "keys pass between a graph and its subgraph as they are; convert them in a node"
)]
pub trait Feeds<To> {
    fn feed(self) -> To;
}

#[diagnostic::do_not_recommend]
impl<T> Feeds<T> for T {
    fn feed(self) -> T {
        self
    }
}

pub struct Input<S: State, C: State, From, To> {
    from: fn(&S) -> &From,
    to: fn(&mut C) -> &mut To,
    feed: fn(From) -> To,
}

pub const fn input<S: State, C: State, From, To, U, V, K, L>(
    parent: Key<S, From, U, K>,
    child: Key<C, To, V, L>,
    feed: fn(From) -> To,
) -> Input<S, C, From, To> {
    Input {
        from: parent.field.get,
        to: child.field.get_mut,
        feed,
    }
}

impl<S: State, C: State, From: Clone, To> Inbound<S, C> for Input<S, C, From, To> {
    fn pass(&self, parent: &S, child: &mut C) {
        *(self.to)(child) = (self.feed)((self.from)(parent).clone());
    }
}

/// The keys at the two ends of an output, what converts between their types, and the function that carries it.
pub struct Output<S: State, C: State, P, K, Convert> {
    parent: P,
    child: K,
    convert: Convert,
    carry: fn(&Self, &C, &Writes<C>, &mut Writes<S>),
    pub effect: Return,
}

impl<S: State, C: State, P: Sync, K: Sync, Convert: Sync> Outbound<S, C>
    for Output<S, C, P, K, Convert>
{
    fn hand_back(&self, state: &C, written: &Writes<C>, parent: &mut Writes<S>) {
        if written.keys().any(|key| key.slot == self.effect.from) {
            (self.carry)(self, state, written, parent);
        }
    }

    fn is_shared(&self) -> bool {
        self.effect.passes_replace && !self.effect.overwrites
    }
}

type Between<S, C, T, U, K, CT, CU, CK, Convert> =
    Output<S, C, Key<S, T, U, K>, Key<C, CT, CU, CK>, Convert>;

/// The child's final value goes once through the parent's setter.
#[expect(
    clippy::type_complexity,
    reason = "each key has three types of its own"
)]
pub const fn output<S: State, C: State, T, U, K, CT: Clone, CU, CK>(
    parent: Key<S, T, U, K>,
    child: Key<C, CT, CU, CK>,
    convert: fn(CT) -> U,
) -> Between<S, C, T, U, K, CT, CU, CK, fn(CT) -> U> {
    let (from, to, overwrites) = (child.info.slot, parent.info.slot, parent.info.overwrites());
    Output {
        parent,
        child,
        convert,
        carry: |Output {
                    parent,
                    child,
                    convert,
                    ..
                },
                state,
                _,
                out| {
            out.push((parent.wrap)(convert((child.field.get)(state).clone())));
        },
        effect: Return {
            from,
            to,
            overwrites,
            passes_replace: false,
        },
    }
}

/// For a child's key that was also passed in, and so begins with the parent's own data.
#[expect(
    clippy::type_complexity,
    reason = "each key has three types of its own"
)]
pub const fn round_trip<S: State, C: State, T, U, K, CT: Clone, CU, CK>(
    parent: Key<S, T, U, K>,
    child: Key<C, CT, CU, CK>,
    convert: WayBack<T, U, K, CT, CU, CK>,
) -> Between<S, C, T, U, K, CT, CU, CK, WayBack<T, U, K, CT, CU, CK>> {
    let (from, to, overwrites) = (child.info.slot, parent.info.slot, parent.info.overwrites());
    Output {
        parent,
        child,
        convert,
        carry: |Output {
                    parent,
                    child,
                    convert,
                    ..
                },
                state,
                written,
                out| {
            let replaced = written
                .keys()
                .any(|key| key.slot == child.info.slot && key.overwrites());
            if parent.info.overwrites() || replaced {
                out.push((parent.field.overwrite)((convert.whole)(
                    (child.field.get)(state).clone(),
                )));
            } else {
                let additions = written
                    .0
                    .iter()
                    .filter_map(child.peek)
                    .filter_map(convert.addition);
                additions.for_each(|addition| out.push((parent.wrap)(addition)));
            }
        },
        effect: Return {
            from,
            to,
            overwrites,
            passes_replace: true,
        },
    }
}

pub struct WayBack<T, U, K, CT, CU, CK> {
    whole: fn(CT) -> T,
    addition: fn(&CU) -> Option<U>,
    kinds: PhantomData<fn() -> (K, CK)>,
}

#[diagnostic::on_unimplemented(
    message = "this key goes into the subgraph and comes back, so the subgraph's key needs the same reducer and type",
    label = "does not match the subgraph's key",
    note = "through a reducer, only what the subgraph adds can come back; to take its whole value, write `replace_key = key`"
)]
pub trait TakesBack<T, U, CT, CU, CK>: Sized {
    const WAY: WayBack<T, U, Self, CT, CU, CK>;
}

// With the impls of `Takes` directly on `TakesBack`, rustc would quote the one that comes closest.
#[diagnostic::do_not_recommend]
impl<T, U, K: Takes<T, U, CT, CU, CK>, CT, CU, CK> TakesBack<T, U, CT, CU, CK> for K {
    const WAY: WayBack<T, U, K, CT, CU, CK> = K::BY;
}

pub trait Takes<T, U, CT, CU, CK>: Sized {
    const BY: WayBack<T, U, Self, CT, CU, CK>;
}

impl<T, CU, CK> Takes<T, T, T, CU, CK> for Overwrites {
    const BY: WayBack<T, T, Self, T, CU, CK> = WayBack {
        whole: |value| value,
        addition: |_| None,
        kinds: PhantomData,
    };
}

impl<T, U: Clone> Takes<T, U, T, U, Reduces> for Reduces {
    const BY: WayBack<T, U, Self, T, U, Reduces> = WayBack {
        whole: |value| value,
        addition: |update| Some(update.clone()),
        kinds: PhantomData,
    };
}
