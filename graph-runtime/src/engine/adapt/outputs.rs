//! Takes apart what a user's function returns.

use super::{Tagged, tagged};
use crate::engine::CacheKey;
use crate::engine::blueprint::{Arms, Exit, Payload, TaskOutput, only_arm};
use crate::state::State;
use crate::state::update::{Updates, Writes};
use crate::{Error, Result};
use smallvec::SmallVec;
use std::hash::Hash;
use std::marker::PhantomData;

#[diagnostic::on_unimplemented(
    message = "a node of a graph over `{S}` cannot return `{Self}`",
    label = "returns `{Self}`",
    note = "a node returns `Update![{S}: the, keys, it, writes]` or `()`, or a `Result` of one",
    note = "it returns `(update, choice)` only if its edge is `node -> match {{ .. }}`"
)]
pub trait NodeOutput<S: State, Keys, M> {
    fn into_writes(self) -> Tagged<Writes<S>, Keys>;
}

pub enum IsUpdate {}
pub enum IsUnit {}

#[diagnostic::do_not_recommend]
impl<S: State, Keys, U: Updates<S, Keys = Keys>> NodeOutput<S, Keys, IsUpdate> for U {
    #[inline]
    fn into_writes(self) -> Tagged<Writes<S>, Keys> {
        Tagged(crate::StateUpdate::into_writes(self), PhantomData)
    }
}

// Generic, since rustc would quote an impl for `()` in the error for another tuple.
#[diagnostic::do_not_recommend]
impl<S: State, Unit: Into<()>> NodeOutput<S, (), IsUnit> for Unit {
    #[inline]
    fn into_writes(self) -> Tagged<Writes<S>, ()> {
        Tagged(Writes::default(), PhantomData)
    }
}

#[inline]
pub fn node_done<S: State, Keys>(
    writes: Tagged<Writes<S>, Keys>,
) -> Result<Tagged<TaskOutput<S>, Keys>> {
    tagged(TaskOutput::plain(writes.0))
}

#[diagnostic::on_unimplemented(
    message = "this node picks its own arm, so it must return `(update, choice)`, not `{Self}`",
    label = "returns `{Self}`",
    note = "return a pair, or name a router that picks for it: `node -> match router {{ .. }}`"
)]
pub trait Choosing<Update, Choice> {
    fn split(self) -> (Update, Choice);
}

#[diagnostic::do_not_recommend]
impl<Update, Choice> Choosing<Update, Choice> for (Update, Choice) {
    #[inline]
    fn split(self) -> Self {
        self
    }
}

#[inline]
pub fn node_chose<S: State, Keys>(
    writes: Tagged<Writes<S>, Keys>,
    arm: usize,
) -> Result<Tagged<TaskOutput<S>, Keys>> {
    tagged(TaskOutput {
        writes: writes.0,
        exit: Exit::Arm(arm),
    })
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
    pub fn result<T, E>(self, returned: Result<T, E>) -> Result<T, E> {
        returned
    }
}

impl Infallible {
    #[inline]
    pub fn result<T>(self, returned: T) -> Result<T, std::convert::Infallible> {
        Ok(returned)
    }
}

#[diagnostic::on_unimplemented(
    message = "this function fails with `{Self}`, which is not an error type",
    label = "fails with `{Self}`",
    note = "return graph-runtime's `Result<T>`, or an error that implements `std::error::Error`, `Send` and `Sync`"
)]
pub trait IsError {
    fn into_error(self) -> Error;
}

#[diagnostic::do_not_recommend]
impl<E: Into<Error>> IsError for E {
    #[inline]
    fn into_error(self) -> Error {
        self.into()
    }
}

#[diagnostic::on_unimplemented(
    message = "the arms of this `match` are text, but its choice is `{Self}`",
    label = "has string literals as arms",
    note = "write the arms as patterns of `{Self}`, or choose by `&str` or `String`"
)]
pub trait IsText {
    fn as_text(&self) -> &str;
}

#[diagnostic::do_not_recommend]
impl<T: AsRef<str>> IsText for T {
    #[inline]
    fn as_text(&self) -> &str {
        self.as_ref()
    }
}

#[inline]
pub fn one_arm(arm: usize) -> Result<Tagged<Arms, ()>> {
    tagged(only_arm(arm))
}

#[diagnostic::on_unimplemented(
    message = "`match each` and `send` need several values, but this function returns `{Self}`",
    label = "returns `{Self}`",
    note = "return a `Vec`, an array, an `Option` or any other iterator"
)]
pub trait Several<Value> {
    fn map_all<T, All: FromIterator<T>>(self, convert: impl FnMut(Value) -> T) -> All;
}

#[diagnostic::do_not_recommend]
impl<Value, I: IntoIterator<Item = Value>> Several<Value> for I {
    #[inline]
    fn map_all<T, All: FromIterator<T>>(self, convert: impl FnMut(Value) -> T) -> All {
        self.into_iter().map(convert).collect()
    }
}

pub fn each_arm(picked: SmallVec<[usize; 4]>) -> Result<Tagged<Arms, ()>> {
    let mut arms = Arms::default();
    for arm in picked {
        if arms.iter().all(|&chosen| chosen != arm) {
            arms.push(arm);
        }
    }
    tagged(arms)
}

pub fn payloads(payloads: Vec<Payload>) -> Result<Tagged<Vec<Payload>, ()>> {
    tagged(payloads)
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a cache key",
    label = "returns `{Self}`",
    note = "a key is `Hash`, `Eq`, `Send` and `Sync`, and owns its data; for a float, use `.to_bits()`"
)]
pub trait IsCacheKey {
    fn into_key(self) -> Result<Tagged<CacheKey, ()>>;
}

#[diagnostic::do_not_recommend]
impl<K: Hash + Eq + Send + Sync + 'static> IsCacheKey for K {
    fn into_key(self) -> Result<Tagged<CacheKey, ()>> {
        tagged(CacheKey::new(self))
    }
}
