//! A list of tools of every kind, on its way into a node.

use std::fmt;

use serde::de::IgnoredAny;

use super::Tool;
use super::function::{Input, Output, Running};
use crate::Result;
use crate::model::{ToolCall, ToolSpec};
use crate::state::{State, StateUpdate};

/// Any kind of tool, as a node over the state `S` and the dependencies `D` sees it.
pub(super) trait Runnable<S: State, D>: Send + Sync {
    fn spec(&self) -> ToolSpec;

    /// Refuses arguments that `start` would refuse, so that nobody is asked to approve them.
    fn check(&self, _: &ToolCall) -> Result<()> {
        Ok(())
    }

    fn start<'a>(&'a self, input: Input<'a, S, D>) -> Running<'a, S>;

    /// Whether all that it waits for has a timeout of its own.
    fn keeps_own_time(&self) -> bool {
        false
    }
}

/// A list of tools for a [`ToolNode<D, U>`](super::ToolNode). [`tools!`](crate::tools) makes one.
#[must_use]
pub struct Tools<D: 'static, U: StateUpdate>(pub(super) Vec<Box<dyn Runnable<U::State, D>>>);

impl<D, U: StateUpdate> Tools<D, U> {
    /// Adds a tool or a collection of them, as in `tools![add].and(tools![divide])`.
    pub fn and(mut self, more: impl IntoTools<D, U>) -> Self {
        self.0.extend(more.into_tools().0);
        self
    }
}

impl<D, U: StateUpdate> Default for Tools<D, U> {
    fn default() -> Self {
        Tools(Vec::new())
    }
}

impl<D, U: StateUpdate> fmt::Debug for Tools<D, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(|tool| tool.spec().name))
            .finish()
    }
}

/// What a [`ToolNode`](super::ToolNode) is built from: a [`tools!`](crate::tools) list, a [`Tool`], or a
/// `Vec`, array or `Option` of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tool, or a collection of tools",
    label = "not a tool",
    note = "list `#[tool]` functions as `tools![first, second]`; any other tool implements `Tool`"
)]
pub trait IntoTools<D, U: StateUpdate> {
    /// The tools, in order.
    fn into_tools(self) -> Tools<D, U>;
}

#[diagnostic::do_not_recommend]
impl<D, U: StateUpdate> IntoTools<D, U> for Tools<D, U> {
    fn into_tools(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<D, U: StateUpdate, T: Tool> IntoTools<D, U> for T {
    fn into_tools(self) -> Tools<D, U> {
        Tools(vec![Box::new(Value(self))])
    }
}

macro_rules! collections {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<D, U: StateUpdate, T: IntoTools<D, U>, $($generics)*> IntoTools<D, U> for $collection {
            fn into_tools(self) -> Tools<D, U> {
                self.into_iter().fold(Tools::default(), Tools::and)
            }
        }
    )*};
}

collections!([] Vec<T>, [] Option<T>, [const N: usize] [T; N]);

struct Value<T>(T);

impl<S: State, D, T: Tool> Runnable<S, D> for Value<T> {
    fn spec(&self) -> ToolSpec {
        self.0.spec()
    }

    fn start<'a>(&'a self, Input { call, .. }: Input<'a, S, D>) -> Running<'a, S> {
        Running::Async(Box::pin(async move {
            call.parse_arguments::<IgnoredAny>()?;
            self.0.call(call).await.map(Output::plain)
        }))
    }
}
