//! Calls a user's function: a node, a router, a `send` function or a cache's key.

use crate::engine::Context;
use crate::engine::adapt::{Call, Callable, Invocation};
use crate::engine::blueprint::Payload;
use crate::engine::stop_reason::StopReason;
use crate::{Error, Result};
use futures_util::future::BoxFuture;
use std::task::Poll;

/// How a call went wrong: in a way that `retry` and `on_error` deal with, or not.
pub(super) enum Fault {
    Failed(Error),
    Stopped(Box<StopReason>),
}

/// Puts the function's value in `out`. Pass the result to [`end_attempt`].
#[inline]
pub(super) fn call<'a, S, D, T>(
    callable: &'a Callable<S, D, T>,
    state: &'a S,
    cx: &'a Context<D>,
    payload: &'a mut Option<Payload>,
    out: &'a mut Option<T>,
) -> impl Future<Output = Result<()>> + use<'a, S, D, T> {
    let mut arguments = Some((Call { state, cx, payload }, out));
    let mut started: Option<BoxFuture<'a, Result<()>>> = None;
    std::future::poll_fn(move |waker| {
        cx.current.poll_user_code(|| {
            let Some((call, out)) = arguments.take() else {
                return started
                    .as_mut()
                    .map_or(Poll::Pending, |future| future.as_mut().poll(waker));
            };
            match callable.function.start(call, out, waker) {
                Invocation::Ready(result) => Poll::Ready(result),
                Invocation::Pending(future) => {
                    started = Some(future);
                    Poll::Pending
                }
            }
        })
    })
}

/// A pause outranks whatever the function went on to return.
#[inline]
pub(super) fn end_attempt<D>(cx: &mut Context<D>, result: Result<()>) -> Result<(), Fault> {
    match cx.current.end_attempt() {
        Some(stop) => Err(Fault::Stopped(stop)),
        None => result.map_err(Fault::Failed),
    }
}
