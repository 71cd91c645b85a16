//! Passes keys between a parent's state `S` and its subgraph's state `C`.

use crate::state::key::{Overwrites, Reduces};
use crate::state::update::Writes;
use crate::state::{Key, State};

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
}

pub const fn input<S: State, C: State, From: Feeds<To>, To, U, V, K, L>(
    parent: Key<S, From, U, K>,
    child: Key<C, To, V, L>,
) -> Input<S, C, From, To> {
    Input { from: parent.field.get, to: child.field.get_mut }
}

impl<S: State, C: State, From: Feeds<To> + Clone, To> Inbound<S, C> for Input<S, C, From, To> {
    fn pass(&self, parent: &S, child: &mut C) {
        *(self.to)(child) = (self.from)(parent).clone().feed();
    }
}

/// The keys at the two ends of an output, and the function that carries it.
pub struct Output<S: State, C: State, P, K> {
    parent: P,
    child: K,
    carry: fn(&P, &K, &C, &Writes<C>, &mut Writes<S>),
    pub effect: Return,
}

impl<S: State, C: State, P: Sync, K: Sync> Outbound<S, C> for Output<S, C, P, K> {
    fn hand_back(&self, state: &C, written: &Writes<C>, parent: &mut Writes<S>) {
        if written.keys().any(|key| key.slot == self.effect.from) {
            (self.carry)(&self.parent, &self.child, state, written, parent);
        }
    }

    fn is_shared(&self) -> bool {
        self.effect.passes_replace && !self.effect.overwrites
    }
}

type Between<S, C, T, U, K, CT, CU, CK> = Output<S, C, Key<S, T, U, K>, Key<C, CT, CU, CK>>;

/// The child's final value goes once through the parent's setter.
pub const fn output<S: State, C: State, T, U, K, CT: Feeds<U> + Clone, CU, CK>(
    parent: Key<S, T, U, K>,
    child: Key<C, CT, CU, CK>,
) -> Between<S, C, T, U, K, CT, CU, CK> {
    let (from, to, overwrites) = (child.info.slot, parent.info.slot, parent.info.overwrites());
    Output {
        parent,
        child,
        carry: |parent, child, state, _, out| {
            out.push((parent.wrap)((child.field.get)(state).clone().feed()))
        },
        effect: Return { from, to, overwrites, passes_replace: false },
    }
}

/// For a child's key that was also passed in, and so begins with the parent's own data.
pub const fn round_trip<S: State, C: State, T, U, K, CT: Feeds<T> + Clone, CU, CK>(
    parent: Key<S, T, U, K>,
    child: Key<C, CT, CU, CK>,
) -> Between<S, C, T, U, K, CT, CU, CK>
where
    K: TakesBack<CK, CU, U>,
{
    let (from, to, overwrites) = (child.info.slot, parent.info.slot, parent.info.overwrites());
    Output {
        parent,
        child,
        carry: |parent, child, state, written, out| {
            let replaced = written.keys().any(|key| key.slot == child.info.slot && key.overwrites());
            if parent.info.overwrites() || replaced {
                out.push((parent.field.overwrite)((child.field.get)(state).clone().feed()));
            } else {
                let additions = written.0.iter().filter_map(child.peek).filter_map(K::addition);
                additions.for_each(|addition| out.push((parent.wrap)(addition)));
            }
        },
        effect: Return { from, to, overwrites, passes_replace: true },
    }
}

#[diagnostic::on_unimplemented(
    message = "this key goes into the subgraph and comes back through a reducer, so the subgraph's key needs the same reducer",
    label = "would count the parent's data twice",
    note = "only what the subgraph adds can come back; or take its whole value with `replace_key = key`"
)]
pub trait TakesBack<ChildKind, ChildUpdate, Update> {
    fn addition(update: &ChildUpdate) -> Option<Update>;
}

#[diagnostic::do_not_recommend]
impl<ChildKind, ChildUpdate, Update> TakesBack<ChildKind, ChildUpdate, Update> for Overwrites {
    fn addition(_: &ChildUpdate) -> Option<Update> {
        None
    }
}

#[diagnostic::do_not_recommend]
impl<U: Clone> TakesBack<Reduces, U, U> for Reduces {
    fn addition(update: &U) -> Option<U> {
        Some(update.clone())
    }
}
