//! Gives a user's function the arguments that it asks for.

use super::Probe;
use crate::Error;
use crate::engine::Context;
use crate::engine::blueprint::Payload;
use std::marker::PhantomData;

/// Everything that a function may ask for.
pub struct Call<'a, S, D: 'static> {
    pub state: &'a S,
    pub cx: &'a Context<D>,
    pub(crate) payload: &'a mut Option<Payload>,
}

const RIGHT_PAYLOAD: &str = "`graph!` checks that a node is only reached with the payload it takes";

impl<'a, S, D> Call<'a, S, D> {
    #[inline]
    pub(super) fn take<P: 'static>(self) -> P {
        *self
            .payload
            .take()
            .and_then(|payload| payload.downcast().ok())
            .expect(RIGHT_PAYLOAD)
    }

    /// For a sent task's cache key, which only borrows the payload.
    pub fn peek<P: 'static>(self, _: Probe<P>) -> (&'a P, &'a S, &'a Context<D>) {
        (
            self.payload
                .as_ref()
                .and_then(|payload| payload.downcast_ref())
                .expect(RIGHT_PAYLOAD),
            self.state,
            self.cx,
        )
    }
}

/// A lone parameter `&T` could be the state or the context, so rustc cannot infer `T` by itself.
/// `prefer_state` makes it the state if it can be, and otherwise dereferences to a method that does nothing.
pub struct Fitting<F, State>(PhantomData<(F, State)>);
pub struct Unfitting;

impl<'a, S, D> Call<'a, S, D> {
    #[inline]
    pub fn fitting<F>(&self, _: &F) -> Fitting<F, &'a S> {
        Fitting(PhantomData)
    }
}

impl<F: FnOnce(State) -> R, State, R> Fitting<F, State> {
    #[inline]
    pub fn prefer_state(&self) {}
}

impl<F, State> std::ops::Deref for Fitting<F, State> {
    type Target = Unfitting;
    #[inline]
    fn deref(&self) -> &Unfitting {
        &Unfitting
    }
}

impl Unfitting {
    #[inline]
    pub fn prefer_state(&self) {}
}

// A closure needs its parameters' types before its body is checked, which the traits cannot give it.

#[inline]
pub fn closure0<R>(closure: impl FnOnce() -> R) -> R {
    closure()
}

#[inline]
pub fn closure1<A, R>(a: A, closure: impl FnOnce(A) -> R) -> R {
    closure(a)
}

#[inline]
pub fn closure2<A, B, R>(a: A, b: B, closure: impl FnOnce(A, B) -> R) -> R {
    closure(a, b)
}

#[inline]
pub fn closure3<A, B, C, R>(a: A, b: B, c: C, closure: impl FnOnce(A, B, C) -> R) -> R {
    closure(a, b, c)
}

#[diagnostic::on_unimplemented(
    message = "a graph cannot call this",
    label = "not a function of at most two parameters",
    note = "nodes and routers take `&State` and, if they like, `&Context<Deps>`; anything else belongs in `Deps`",
    note = "a node takes a payload before those only if it is reached by `send(..) -> node`"
)]
pub trait Function<A, B, R, Arity> {
    fn call(self, a: A, b: B) -> R;
}

#[diagnostic::on_unimplemented(
    message = "this takes no payload, or too many parameters after it",
    label = "reached by `send` or `on_error`",
    note = "it takes the sent item or the error first and then, if it likes, `&State` and `&Context<Deps>`"
)]
pub trait Receiver<First, A, B, R, Arity> {
    fn call(self, first: First, a: A, b: B) -> R;
}

/// Stands in for a parameter that a function leaves out.
pub struct Absent;

macro_rules! arity {
    ($Arity:ident: ($a:pat, $b:pat): ($A:ty, $B:ty) => $($arg:ident: $Arg:ident),*) => {
        pub enum $Arity {}

        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($Arg),*) -> R, R, $($Arg),*> Function<$A, $B, R, $Arity> for F {
            #[inline]
            fn call(self, $a: $A, $b: $B) -> R {
                self($($arg),*)
            }
        }

        #[diagnostic::do_not_recommend]
        impl<F: FnOnce(First, $($Arg),*) -> R, R, First, $($Arg),*> Receiver<First, $A, $B, R, $Arity> for F {
            #[inline]
            fn call(self, first: First, $a: $A, $b: $B) -> R {
                self(first, $($arg),*)
            }
        }
    };
}

arity!(Zero: (_, _): (Absent, Absent) =>);
arity!(One: (a, _): (A, Absent) => a: A);
arity!(Two: (a, b): (A, B) => a: A, b: B);

#[diagnostic::on_unimplemented(
    message = "this function takes `{Self}`, but the graph gives it `&{S}` and `&Context<{D}>`",
    label = "takes `{Self}`",
    note = "it borrows the state, and returns an update to change it",
    note = "the context lends the dependencies that the graph's header names: `Name<State, Deps>`",
    note = "only a node reached by `send` or `on_error` takes something else first"
)]
pub trait Param<'a, S, D, M> {
    fn pick(state: &'a S, cx: &'a Context<D>) -> Self;
}

// With the impls of `Offered` directly on `Param`, rustc would quote the one that comes closest.
#[diagnostic::do_not_recommend]
impl<'a, S, D, M, T: Offered<'a, S, D, M>> Param<'a, S, D, M> for T {
    #[inline]
    fn pick(state: &'a S, cx: &'a Context<D>) -> Self {
        T::among(state, cx)
    }
}

pub trait Offered<'a, S, D, M> {
    fn among(state: &'a S, cx: &'a Context<D>) -> Self;
}

pub enum IsState {}
pub enum IsContext {}

impl<'a, S, D> Offered<'a, S, D, IsState> for &'a S {
    #[inline]
    fn among(state: &'a S, _: &'a Context<D>) -> Self {
        state
    }
}

impl<'a, S, D> Offered<'a, S, D, IsContext> for &'a Context<D> {
    #[inline]
    fn among(_: &'a S, cx: &'a Context<D>) -> Self {
        cx
    }
}

impl<S, D> Offered<'_, S, D, Absent> for Absent {
    #[inline]
    fn among(_: &S, _: &Context<D>) -> Self {
        Self
    }
}

#[diagnostic::on_unimplemented(
    message = "an error handler takes the error first, but this one takes `{Self}`",
    label = "named in `on_error`",
    note = "write it as `fn handler(error: Error, state: &State) -> ..`"
)]
pub trait ErrorParam<'a> {
    fn from_error(error: &'a Error) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'a> ErrorParam<'a> for &'a Error {
    fn from_error(error: &'a Error) -> Self {
        error
    }
}

#[diagnostic::do_not_recommend]
impl ErrorParam<'_> for Error {
    fn from_error(error: &Error) -> Self {
        error.clone()
    }
}

#[diagnostic::on_unimplemented(
    message = "the cache key of a sent task borrows the payload first, but this one takes `{Self}`",
    label = "should take `&{P}`",
    note = "write it as `fn key(item: &{P}) -> ..`"
)]
pub trait BorrowedPayload<'a, P> {
    fn from_payload(payload: &'a P) -> Self;
}

#[diagnostic::do_not_recommend]
impl<'a, P: 'a, T: From<&'a P> + Copy> BorrowedPayload<'a, P> for T {
    fn from_payload(payload: &'a P) -> Self {
        payload.into()
    }
}
