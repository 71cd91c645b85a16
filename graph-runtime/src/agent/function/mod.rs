//! What the code that `#[tool]` writes calls.

mod results;

pub use results::*;

use futures_util::future::BoxFuture;
use serde::de::DeserializeOwned;

use crate::model::{ArgumentsError, Content, ToolCall, ToolSpec};
use crate::state::update::Writes;
use crate::state::{State, StateUpdate};
use crate::{Context, Error, Result};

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
        Output { content, writes: Writes::default() }
    }
}

pub type Running<'a, S> = BoxFuture<'a, Result<Output<S>>>;

/// Implemented by the type that `#[tool]` declares under its function's name. `M` is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a `#[tool]` function",
    label = "not a `#[tool]` function",
    note = "a value that implements `Tool` goes after two dots: `tools![..value]`"
)]
pub trait ToolFunction<D, U: StateUpdate, M> {
    fn spec() -> ToolSpec;
    fn check(call: &ToolCall) -> Result<()>;
    fn start<'a>(input: Input<'a, U::State, D>) -> Running<'a, U::State>;
}

/// What a parameter that the model does not see may refer to.
#[diagnostic::on_unimplemented(
    message = "this tool takes `&{Self}`, but its `ToolNode` can only lend `&{S}` and `&Context<{D}>`",
    label = "takes `&{Self}`",
    note = "a tool borrows its node's state and context; what the model supplies is taken by value, or as `&str` or `&[T]`"
)]
pub trait Hidden<S, D, M> {
    fn pick<'a>(state: &'a S, cx: &'a Context<D>) -> &'a Self;
}

#[diagnostic::do_not_recommend]
impl<S: State, D> Hidden<S, D, crate::engine::adapt::IsState> for S {
    #[inline]
    fn pick<'a>(state: &'a S, _: &'a Context<D>) -> &'a S {
        state
    }
}

#[diagnostic::do_not_recommend]
impl<S, D> Hidden<S, D, crate::engine::adapt::IsContext> for Context<D> {
    #[inline]
    fn pick<'a>(_: &'a S, cx: &'a Context<D>) -> &'a Self {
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
    let lines = lines.iter().map(|line| line.strip_prefix(' ').unwrap_or(line));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// Runs a tool that is not async on a thread where it holds up neither its siblings nor its timeout.
pub async fn blocking<T: Send + 'static>(tool: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(|| crate::error::catching(tool).flatten()))
        .await
        .map_err(Error::fatal)?
}
