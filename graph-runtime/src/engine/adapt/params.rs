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
    pub fn plain<F: Function<Args>, Args: Params<'a, S, D, M>, M>(self, function: F) -> F::Output {
        function.call(Args::gather(self.state, self.cx))
    }

    #[inline]
    pub fn sent<F: Function<Args>, Args: Split<First: 'static, Rest: Params<'a, S, D, M>>, M>(
        self,
        function: F,
    ) -> F::Output {
        let payload = self.payload.take().and_then(|payload| payload.downcast().ok()).expect(RIGHT_PAYLOAD);
        function.call(Args::join(*payload, Params::gather(self.state, self.cx)))
    }

    pub fn handler<F: Function<Args>, Args: Split<First: ErrorParam<'a>, Rest: Params<'a, S, D, M>>, M>(
        self,
        function: F,
    ) -> F::Output {
        let (error, state, cx) = self.peek(Probe::NEW);
        function.call(Args::join(ErrorParam::from_error(error), Params::gather(state, cx)))
    }

    /// For a sent task's cache key, which only borrows the payload.
    pub fn peek<P: 'static>(self, _: Probe<P>) -> (&'a P, &'a S, &'a Context<D>) {
        (
            self.payload.as_ref().and_then(|payload| payload.downcast_ref()).expect(RIGHT_PAYLOAD),
            self.state,
            self.cx,
        )
    }

    pub fn keyed<P: 'static, F: Function<Args>, Args: Split<First = &'a P, Rest: Params<'a, S, D, M>>, M>(
        self,
        payload: Probe<P>,
        function: F,
    ) -> F::Output {
        let (payload, state, cx) = self.peek(payload);
        function.call(Args::join(payload, Params::gather(state, cx)))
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
    label = "not a function of at most three parameters",
    note = "nodes and routers take `&State` and, if they like, `&Context<Deps>`; a sent task takes its payload first",
    note = "anything else that they need belongs in the graph's `Deps`"
)]
pub trait Function<Args> {
    type Output;
    fn call(self, args: Args) -> Self::Output;
}

/// Parameters that begin with a payload.
pub trait Split {
    type First;
    type Rest;
    fn join(first: Self::First, rest: Self::Rest) -> Self;
}

/// Stands in for the first parameter of a function that has none, so that the error comes once.
pub struct Nothing;

impl Split for () {
    type First = Nothing;
    type Rest = ();
    fn join(_: Nothing, (): ()) {}
}

#[diagnostic::on_unimplemented(
    message = "this function takes three parameters, but nothing sends it a payload",
    label = "should take `&{S}` and, if it likes, `&Context<{D}>`",
    note = "to give it a payload, reach it by `send(..) -> node`"
)]
pub trait Params<'a, S, D, M> {
    fn gather(state: &'a S, cx: &'a Context<D>) -> Self;
}

macro_rules! arity {
    ($($arg:ident: $Arg:ident),*) => {
        #[diagnostic::do_not_recommend]
        impl<F: FnOnce($($Arg),*) -> R, R, $($Arg),*> Function<($($Arg,)*)> for F {
            type Output = R;
            #[inline]
            fn call(self, ($($arg,)*): ($($Arg,)*)) -> R {
                self($($arg),*)
            }
        }
    };
}

arity!();
arity!(a: A);
arity!(a: A, b: B);
arity!(a: A, b: B, c: C);

macro_rules! after_payload {
    ($($arg:ident: $Arg:ident as $M:ident),*) => {
        impl<First, $($Arg),*> Split for (First, $($Arg,)*) {
            type First = First;
            type Rest = ($($Arg,)*);
            #[inline]
            fn join(first: First, ($($arg,)*): Self::Rest) -> Self {
                (first, $($arg,)*)
            }
        }

        impl<'a, S, D, $($M, $Arg: Param<'a, S, D, $M>),*> Params<'a, S, D, ($($M,)*)> for ($($Arg,)*) {
            #[inline]
            #[allow(clippy::unused_unit)]
            fn gather(_state: &'a S, _cx: &'a Context<D>) -> Self {
                ($($Arg::pick(_state, _cx),)*)
            }
        }
    };
}

after_payload!();
after_payload!(a: A as M);
after_payload!(a: A as M, b: B as N);

#[diagnostic::on_unimplemented(
    message = "this function takes `{Self}`, but the graph gives it `&{S}` and `&Context<{D}>`",
    label = "takes `{Self}`",
    note = "nodes and routers borrow the graph's state, and its context; only a node reached by `send` or `on_error` takes something else first"
)]
pub trait Param<'a, S, D, M> {
    fn pick(state: &'a S, cx: &'a Context<D>) -> Self;
}

pub enum IsState {}
pub enum IsContext {}

#[diagnostic::do_not_recommend]
impl<'a, S, D> Param<'a, S, D, IsState> for &'a S {
    #[inline]
    fn pick(state: &'a S, _: &'a Context<D>) -> Self {
        state
    }
}

#[diagnostic::do_not_recommend]
impl<'a, S, D> Param<'a, S, D, IsContext> for &'a Context<D> {
    #[inline]
    fn pick(_: &'a S, cx: &'a Context<D>) -> Self {
        cx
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
