//! Takes apart what a user's function returns.

use super::{Probe, Tagged, tagged};
use crate::engine::CacheKey;
use crate::engine::blueprint::{Arms, Done, Exit, Payload};
use crate::state::State;
use crate::state::update::{Updates, Writes};
use crate::{Error, Result};
use std::hash::Hash;
use std::marker::PhantomData;

#[diagnostic::on_unimplemented(
    message = "a node of a graph over `{S}` cannot return `{Self}`",
    label = "returns `{Self}`",
    note = "a node returns `Update![{S}: the, keys, it, writes]` or `()`, or a `Result` of one",
    note = "it returns `(update, choice)` only if its edge is `node -> match {{ .. }}`"
)]
pub trait NodeOutput<S: State, M> {
    type Keys;
    fn into_writes(self) -> Result<Writes<S>>;
}

pub enum IsUpdate {}
pub enum IsUnit {}
pub struct IsResultOf<M>(PhantomData<M>);

#[diagnostic::do_not_recommend]
impl<S: State, U: Updates<S>> NodeOutput<S, IsUpdate> for U {
    type Keys = U::Keys;
    #[inline]
    fn into_writes(self) -> Result<Writes<S>> {
        Ok(crate::StateUpdate::into_writes(self))
    }
}

#[diagnostic::do_not_recommend]
impl<S: State> NodeOutput<S, IsUnit> for () {
    type Keys = ();
    #[inline]
    fn into_writes(self) -> Result<Writes<S>> {
        Ok(Writes::default())
    }
}

#[diagnostic::do_not_recommend]
impl<S: State, M, T: NodeOutput<S, M>, E: Into<Error>> NodeOutput<S, IsResultOf<M>> for Result<T, E> {
    type Keys = T::Keys;
    #[inline]
    fn into_writes(self) -> Result<Writes<S>> {
        self.map_err(Into::into)?.into_writes()
    }
}

#[inline]
pub fn node_done<S: State, R: NodeOutput<S, M>, M>(returned: R) -> Result<Tagged<Done<S>, R::Keys>> {
    tagged(Done::plain(returned.into_writes()?))
}

#[diagnostic::on_unimplemented(
    message = "this node picks its own arm, so it must return `(update, choice)`, not `{Self}`",
    label = "returns `{Self}`",
    note = "return a pair, or name a router that picks for it: `node -> match router {{ .. }}`"
)]
pub trait Choosing {
    type Update;
    type Choice;
    fn split(self) -> Result<(Self::Update, Self::Choice)>;
}

#[diagnostic::do_not_recommend]
impl<U, C> Choosing for (U, C) {
    type Update = U;
    type Choice = C;
    #[inline]
    fn split(self) -> Result<(U, C)> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<U, C, E: Into<Error>> Choosing for Result<(U, C), E> {
    type Update = U;
    type Choice = C;
    #[inline]
    fn split(self) -> Result<(U, C)> {
        self.map_err(Into::into)
    }
}

type KeysOf<R, S, M> = <<R as Choosing>::Update as NodeOutput<S, M>>::Keys;

#[inline]
pub fn node_chose<S: State, R: Choosing<Update: NodeOutput<S, M>>, M>(
    returned: R,
    arm: impl FnOnce(R::Choice) -> usize,
) -> Result<Tagged<Done<S>, KeysOf<R, S, M>>> {
    let (update, choice) = returned.split()?;
    tagged(Done { writes: update.into_writes()?, exit: Exit::Arm(arm(choice)) })
}

/// `(&returned).fallibility()` finds this for a `Result`.
pub trait IsResult {
    #[inline]
    fn fallibility(&self) -> Fallible {
        Fallible
    }
}

impl<T, E> IsResult for Result<T, E> {}

/// `(&returned).fallibility()` falls back to this for anything else.
pub trait IsInfallible {
    #[inline]
    fn fallibility(&self) -> Infallible {
        Infallible
    }
}

impl<T> IsInfallible for &T {}

pub struct Fallible;
pub struct Infallible;

impl Fallible {
    #[inline]
    pub fn value<T, E: Into<Error>>(self, returned: Result<T, E>) -> Result<T> {
        returned.map_err(Into::into)
    }
}

impl Infallible {
    #[inline]
    pub fn value<T>(self, returned: T) -> Result<T> {
        Ok(returned)
    }
}

#[inline]
pub fn one_arm<T>(choice: T, arm: impl FnOnce(T) -> usize) -> Result<Tagged<Arms, ()>> {
    tagged(Arms::one(arm(choice)))
}

#[diagnostic::on_unimplemented(
    message = "`match each` and `send` need several values, but this function returns `{Self}`",
    label = "returns `{Self}`",
    note = "return a `Vec`, an array, an `Option` or any other iterator"
)]
pub trait Several {
    type Value;
    fn values(self) -> impl Iterator<Item = Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<I: IntoIterator> Several for I {
    type Value = I::Item;
    #[inline]
    fn values(self) -> impl Iterator<Item = I::Item> {
        self.into_iter()
    }
}

pub fn each_arm<I: Several>(choices: I, arm: impl FnMut(I::Value) -> usize) -> Result<Tagged<Arms, ()>> {
    let mut arms = Arms::default();
    for arm in choices.values().map(arm) {
        if arms.iter().all(|&chosen| chosen != arm) {
            arms.push(arm);
        }
    }
    tagged(arms)
}

#[diagnostic::on_unimplemented(
    message = "this sends items of type `{Self}`, but the node takes `{P}` as its payload",
    label = "sends `{Self}`",
    note = "a sent task takes its payload first, by value: `fn worker(item: {Self}, state: &State)`"
)]
pub trait SentAs<P> {
    fn into_payload(self) -> P;
}

#[diagnostic::do_not_recommend]
impl<P> SentAs<P> for P {
    #[inline]
    fn into_payload(self) -> P {
        self
    }
}

pub fn payloads<P: Send + Sync + 'static, I: Several<Value: SentAs<P>>>(
    _: Probe<P>,
    items: I,
) -> Result<Tagged<Vec<Payload>, ()>> {
    tagged(items.values().map(|item| Box::new(item.into_payload()) as Payload).collect())
}

pub fn cache_key<K: Hash + Eq + Send + Sync + 'static>(key: K) -> Result<Tagged<CacheKey, ()>> {
    tagged(CacheKey::new(key))
}
