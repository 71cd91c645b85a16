//! Calls a user's function: a node, a router, a `send` function or a cache's key.

use crate::engine::Context;
use crate::engine::adapt::{Call, Callable, Invocation};
use crate::engine::blueprint::Payload;
use crate::engine::stop_reason::StopReason;
use crate::{Error, Result};
use futures_util::future::Either;

/// How a call went wrong: in a way that `retry` and `on_error` deal with, or not.
pub(super) enum Fault {
    Failed(Error),
    Stopped(Box<StopReason>),
}

/// Puts the function's value in `out`. Pass the result to [`end_attempt`].
#[inline]
pub(super) fn call<'a, S, D, T>(
    callable: &Callable<S, D, T>,
    state: &'a S,
    cx: &'a Context<D>,
    payload: &'a mut Option<Payload>,
    out: &'a mut Option<T>,
) -> impl Future<Output = Result<()>> + use<'a, S, D, T> {
    let call = Call { state, cx, payload };
    match cx
        .current
        .run_user_code(|| callable.function.start(call, out))
    {
        Ok(Invocation::Pending(future)) => Either::Left(cx.current.supervise(future)),
        Ok(Invocation::Ready(result)) => Either::Right(std::future::ready(result)),
        Err(panic) => Either::Right(std::future::ready(Err(panic))),
    }
}

/// A pause outranks whatever the function went on to return.
#[inline]
pub(super) fn end_attempt<D>(cx: &mut Context<D>, result: Result<()>) -> Result<(), Fault> {
    match cx.current.end_attempt() {
        Some(stop) => Err(Fault::Stopped(stop)),
        None => result.map_err(Fault::Failed),
    }
}
