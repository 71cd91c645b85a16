//! Lets generated code call users' functions, whichever of the allowed shapes they have.
//!
//! `graph!` sees no types. Each call goes through small traits here, so that rustc infers the shape and,
//! when there is none, prints a message about nodes.

mod outputs;
mod params;
mod payload;

pub use outputs::*;
pub use params::*;
pub use payload::*;

use super::blueprint::{Body, Done, Node};
use crate::Result;
use crate::state::State;
use crate::state::key_list::KeyList;
use futures_util::future::BoxFuture;
use std::marker::PhantomData;

/// A call that has either finished on the spot or left a future.
pub enum Started<'a, T> {
    Ready(Result<T>),
    Pending(BoxFuture<'a, Result<T>>),
}

impl<T> Started<'_, T> {
    /// The result of a function that is known not to be async.
    #[inline]
    pub(crate) fn into_ready(self) -> Result<T> {
        match self {
            Self::Ready(result) => result,
            Self::Pending(_) => unreachable!("`is_async` comes from the type of the function's result"),
        }
    }
}

/// A value, and in its type the keys that the function may write.
pub struct Tagged<T, Keys>(T, PhantomData<fn() -> Keys>);

#[inline]
fn tagged<T, Keys>(value: T) -> Result<Tagged<T, Keys>> {
    Ok(Tagged(value, PhantomData))
}

/// A started call, and in its type what the constants need to know about the function.
pub struct Typed<'a, T, Keys, const ASYNC: bool>(Started<'a, T>, PhantomData<fn() -> Keys>);

pub trait Start<S, D, T>: Sync {
    fn start<'a>(&self, call: Call<'a, S, D>) -> Started<'a, T>;
}

impl<S: 'static, D: 'static, T, Keys, const ASYNC: bool, F> Start<S, D, T> for F
where
    F: for<'a> Fn(Call<'a, S, D>) -> Typed<'a, T, Keys, ASYNC> + Sync,
{
    #[inline]
    fn start<'a>(&self, call: Call<'a, S, D>) -> Started<'a, T> {
        self(call).0
    }
}

/// A user's function that gives a `T`.
pub struct Callable<S: 'static, D: 'static, T: 'static> {
    pub(crate) function: &'static dyn Start<S, D, T>,
    pub(crate) is_async: bool,
}

impl<S, D, T> Callable<S, D, T> {
    pub const fn new<Keys, const ASYNC: bool, F>(function: &'static F) -> Self
    where
        F: for<'a> Fn(Call<'a, S, D>) -> Typed<'a, T, Keys, ASYNC> + Sync,
    {
        Self { function, is_async: ASYNC }
    }
}

impl<S: State, D> Node<S, D> {
    /// The write set comes from the same expression that calls the node, so the two cannot differ.
    pub const fn function<Keys: KeyList, const ASYNC: bool, F>(function: &'static F) -> Self
    where
        F: for<'a> Fn(Call<'a, S, D>) -> Typed<'a, Done<S>, Keys, ASYNC> + Sync,
    {
        Self::new(Body::Function(Callable::new(function)), Keys::WRITES)
    }
}

/// `(&returned).timing()` finds this for a future.
pub trait IsFuture {
    #[inline]
    fn timing(&self) -> Later {
        Later
    }
}

impl<F: Future> IsFuture for F {}

/// `(&returned).timing()` falls back to this for anything else.
pub trait IsValue {
    #[inline]
    fn timing(&self) -> Now {
        Now
    }
}

impl<T> IsValue for &T {}

pub struct Now;
pub struct Later;

impl Now {
    #[inline]
    pub fn then<'a, R, T, Keys>(
        self,
        returned: R,
        finish: impl FnOnce(R) -> Result<Tagged<T, Keys>>,
    ) -> Typed<'a, T, Keys, false> {
        Typed(Started::Ready(finish(returned).map(|tagged| tagged.0)), PhantomData)
    }
}

impl Later {
    #[inline]
    pub fn then<'a, F: Future + Send + 'a, T, Keys>(
        self,
        future: F,
        finish: impl FnOnce(F::Output) -> Result<Tagged<T, Keys>> + Send + 'a,
    ) -> Typed<'a, T, Keys, true> {
        let finished =
            futures_util::FutureExt::map(future, |returned| finish(returned).map(|tagged| tagged.0));
        Typed(Started::Pending(Box::pin(finished)), PhantomData)
    }
}
