//! What the code that `#[tool]` writes calls.

pub mod flattened;
mod results;

pub use results::*;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use super::Tools;
use super::tools::Runnable;
use crate::engine::adapt::{IsContext, IsState};
use crate::model::{ArgumentsError, Content, ToolCall, ToolSpec};
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use crate::{Context, Result};

/// Everything that a tool may ask for.
pub struct Input<'a, S, D: 'static> {
    pub call: &'a ToolCall,
    pub state: &'a S,
    pub cx: &'a Context<D>,
}

/// What a tool tells the model, and what it writes to the state.
pub struct Output<S: State> {
    pub content: Content,
    pub writes: Writes<S>,
}

impl<S: State> Output<S> {
    #[inline]
    pub fn plain(content: Content) -> Self {
        Output {
            content,
            writes: Writes::default(),
        }
    }
}

/// A call that is ready to run.
pub enum Running<'a, S: State> {
    Async(BoxFuture<'a, Result<Output<S>>>),
    /// A tool that is not async. It gets a thread where it holds up neither its siblings nor its timeout.
    Blocking(fn(&ToolCall) -> Result<Output<S>>),
}

/// Implemented by the type that `#[tool]` declares under its function's name. `M` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `#[tool]` function",
    label = "not a `#[tool]` function",
    note = "a value that implements `Tool` goes after two dots: `tools![..value]`"
)]
pub trait ToolFunction<D: 'static, U: StateUpdate, M> {
    fn spec() -> ToolSpec;
    fn check(call: &ToolCall) -> Result<()>;
    fn start<'a>(input: Input<'a, U::State, D>) -> Running<'a, U::State>;

    fn add_to(mut tools: Tools<D, U>) -> Tools<D, U> {
        tools.0.push(Box::new(Function {
            spec: Self::spec,
            check: Self::check,
            start: Self::start,
        }));
        tools
    }
}

struct Function<S: State, D: 'static> {
    spec: fn() -> ToolSpec,
    check: fn(&ToolCall) -> Result<()>,
    start: for<'a> fn(Input<'a, S, D>) -> Running<'a, S>,
}

impl<S: State, D> Runnable<S, D> for Function<S, D> {
    fn spec(&self) -> ToolSpec {
        (self.spec)()
    }

    fn check(&self, call: &ToolCall) -> Result<()> {
        (self.check)(call)
    }

    fn start<'a>(&'a self, input: Input<'a, S, D>) -> Running<'a, S> {
        (self.start)(input)
    }
}

/// A node over this state and `D` can lend a `&T`. With the state as `Self`, rustc waits until it knows the
/// node's type, where it would otherwise infer that from the tool and complain elsewhere.
#[diagnostic::on_unimplemented(
    message = "this tool takes `&{T}`, but its `ToolNode` lends `&{Self}` and `&Context<{D}>`",
    label = "takes `&{T}`",
    note = "a tool borrows its node's state and context; what the model supplies is taken by value, or as `&str` or `&[T]`"
)]
pub trait Lends<T: ?Sized, D, M> {
    fn lend<'a>(&'a self, cx: &'a Context<D>) -> &'a T;
}

#[diagnostic::do_not_recommend]
impl<S, D> Lends<S, D, IsState> for S {
    #[inline]
    fn lend<'a>(&'a self, _: &'a Context<D>) -> &'a S {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<S, D> Lends<Context<D>, D, IsContext> for S {
    #[inline]
    fn lend<'a>(&'a self, cx: &'a Context<D>) -> &'a Context<D> {
        cx
    }
}

/// Reads a call's arguments. The error names the one at fault, which serde's own does not.
pub fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T> {
    call.parse_arguments().map_err(|error| {
        let mut reader = serde_json::Deserializer::from_str(call.arguments());
        let misfit = serde_path_to_error::deserialize::<_, T>(&mut reader).err();
        match misfit.filter(|misfit| misfit.path().iter().len() > 0) {
            Some(misfit) if matches!(error, ArgumentsError::Mismatch(_)) => {
                ArgumentsError::Mismatch(serde::de::Error::custom(misfit)).into()
            }
            _ => error.into(),
        }
    })
}

/// The text of a doc comment, from its attributes.
pub fn description(lines: &[&str]) -> String {
    let lines = lines
        .iter()
        .map(|line| line.strip_prefix(' ').unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}
