//! The trait of tools that are made at run time.

use std::sync::Arc;

use async_trait::async_trait;

use crate::Result;
use crate::model::{Content, ToolCall, ToolSpec};

/// A tool that is a value, such as one that holds a client or was discovered at run time. It fits any
/// [`ToolNode`](super::ToolNode), whatever the state and dependencies. For a function, use
/// [`#[tool]`](crate::tool).
///
/// ```
/// use graph_runtime::model::{Content, ToolCall, ToolSpec};
/// use graph_runtime::prelude::*;
///
/// struct Greeter { greeting: String }
///
/// #[derive(Deserialize, schemars::JsonSchema)]
/// struct Arguments { name: String }
///
/// #[async_trait::async_trait]
/// impl Tool for Greeter {
///     fn spec(&self) -> ToolSpec {
///         ToolSpec::of::<Arguments>("greet", "Greets a person.")
///     }
///
///     async fn call(&self, call: &ToolCall) -> Result<Content> {
///         let Arguments { name } = call.parse_arguments()?;
///         Ok(format!("{}, {name}", self.greeting).into())
///     }
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let greeter = Greeter { greeting: "Hello".into() };
/// assert_eq!(greeter.call(&ToolCall::new("greet", json!({"name": "Seoul"}))).await?, "Hello, Seoul".into());
/// # Ok(()) }
/// ```
#[async_trait]
pub trait Tool: Send + Sync + 'static {
    /// What the model is told about the tool. A node asks once, when it is built.
    fn spec(&self) -> ToolSpec;

    /// Runs the tool. A node only passes calls whose arguments are a whole JSON object; whether they fit is
    /// for [`ToolCall::parse_arguments`] to tell. An error goes back to the model, unless it is
    /// [fatal](crate::Error::fatal).
    async fn call(&self, call: &ToolCall) -> Result<Content>;
}

macro_rules! through_pointer {
    ($($pointer:ident),*) => {$(
        #[async_trait]
        impl<T: Tool + ?Sized> Tool for $pointer<T> {
            fn spec(&self) -> ToolSpec {
                T::spec(self)
            }

            async fn call(&self, call: &ToolCall) -> Result<Content> {
                T::call(self, call).await
            }
        }
    )*};
}

through_pointer!(Box, Arc);
