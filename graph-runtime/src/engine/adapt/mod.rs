//! Lets generated code call users' functions, whichever of the allowed shapes they have.
//!
//! `graph!` sees no types. Each call goes through small traits here, so that rustc infers the shape and,
//! when there is none, prints a message about nodes.
//!
//! Generated code names each trait's method itself, and where a helper needs one it passes it in. A bound
//! on the helper would make rustc quote this module in the user's error.

mod outputs;
mod params;
mod payload;

pub use outputs::*;
pub use params::*;
pub use payload::*;

use super::blueprint::{Body, Node, TaskOutput};
use crate::Result;
use crate::state::State;
use crate::state::key_list::KeyList;
use futures_util::future::BoxFuture;
use std::marker::PhantomData;
use std::task::{self, Poll};

/// A call that has either finished on the spot or left a future.
///
/// On success its value is in the caller's slot. Returning it through each layer between a node and the
/// engine cost more than the rest of a step.
pub enum Invocation<'a> {
    Ready(Result<()>),
    Pending(BoxFuture<'a, Result<()>>),
}

/// A value, and in its type the keys that the function may write.
pub struct Tagged<T, Keys>(T, PhantomData<fn() -> Keys>);

#[inline]
fn tagged<T, Keys>(value: T) -> Result<Tagged<T, Keys>> {
    Ok(Tagged(value, PhantomData))
}

/// A started call, and in its type what the constants need to know about the function.
pub struct Typed<'a, Keys, const ASYNC: bool>(Invocation<'a>, PhantomData<fn() -> Keys>);

pub trait Start<S, D, T>: Sync {
    /// Calls the function, and polls its future once.
    fn start<'a>(
        &self,
        call: Call<'a, S, D>,
        out: &'a mut Option<T>,
        waker: &mut task::Context<'_>,
    ) -> Invocation<'a>;
}

impl<S: 'static, D: 'static, T: 'static, Keys, const ASYNC: bool, F> Start<S, D, T> for F
where
    F: for<'a> Fn(Call<'a, S, D>, &'a mut Option<T>) -> Typed<'a, Keys, ASYNC> + Sync,
{
    #[inline]
    fn start<'a>(
        &self,
        call: Call<'a, S, D>,
        out: &'a mut Option<T>,
        waker: &mut task::Context<'_>,
    ) -> Invocation<'a> {
        match self(call, out).0 {
            // The future's type is known here, so one that never waits costs no further indirect calls.
            Invocation::Pending(mut future) => match future.as_mut().poll(waker) {
                Poll::Ready(result) => Invocation::Ready(result),
                Poll::Pending => Invocation::Pending(future),
            },
            ready => ready,
        }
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
        F: for<'a> Fn(Call<'a, S, D>, &'a mut Option<T>) -> Typed<'a, Keys, ASYNC> + Sync,
    {
        Self {
            function,
            is_async: ASYNC,
        }
    }
}

impl<S: State, D> Node<S, D> {
    /// The write set comes from the same expression that calls the node, so the two cannot differ.
    pub const fn function<Keys: KeyList, const ASYNC: bool, F>(function: &'static F) -> Self
    where
        F: for<'a> Fn(Call<'a, S, D>, &'a mut Option<TaskOutput<S>>) -> Typed<'a, Keys, ASYNC>
            + Sync,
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
    pub fn then<R, T, Keys>(
        self,
        out: &mut Option<T>,
        returned: R,
        finish: impl FnOnce(R) -> Result<Tagged<T, Keys>>,
    ) -> Typed<'_, Keys, false> {
        Typed(Invocation::Ready(fill(out, finish(returned))), PhantomData)
    }
}

impl Later {
    #[inline]
    pub fn then<'a, F, T: Send, Keys>(
        self,
        out: &'a mut Option<T>,
        future: F,
        finish: impl FnOnce(F::Output) -> Result<Tagged<T, Keys>> + Send + 'a,
    ) -> Typed<'a, Keys, true>
    where
        F: Future + 'a,
        F: Send, // A node may go on in another thread after each `.await`.
    {
        let finished = futures_util::FutureExt::map(future, |returned| fill(out, finish(returned)));
        Typed(Invocation::Pending(Box::pin(finished)), PhantomData)
    }
}

#[inline]
fn fill<T, Keys>(out: &mut Option<T>, result: Result<Tagged<T, Keys>>) -> Result<()> {
    result.map(|tagged| *out = Some(tagged.0))
}
