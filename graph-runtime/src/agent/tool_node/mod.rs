//! The node that runs a model's tool calls.

mod call;
mod result;
mod run;
mod table;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;

use super::conversation::ListsMessages;
use super::{HasMessages, IntoTools};
use crate::model::ToolSpecs;
use crate::state::StateUpdate;
use crate::{Context, Result};
use table::Table;

/// Runs the tool calls of a model's last reply, side by side, and answers each by its id.
///
/// `D` is the graph's dependencies. `U` is the update that the node returns: it lists the state's messages
/// and every key that a tool writes. Cloning copies pointers.
///
/// ```
/// use graph_runtime::model::ToolCall;
/// use graph_runtime::prelude::*;
///
/// #[derive(State, Clone, Default)]
/// struct Chat {
///     #[reducer(messages)]
///     messages: Vec<Message>,
/// }
///
/// /// Adds two numbers.
/// #[tool]
/// fn add(a: f64, b: f64) -> f64 {
///     a + b
/// }
///
/// # #[tokio::main] async fn main() -> Result<()> {
/// let tools: ToolNode<(), Update![Chat: messages]> = ToolNode::new(tools![add])?;
/// let mut chat = Chat { messages: vec![Message::assistant(ToolCall::new("add", json!({"a": 2, "b": 0.5})))] };
/// let results = tools.run(&chat, &Context::test(())).await?;
/// chat.apply(results)?;
/// assert_eq!(chat.messages[1].text(), "2.5");
/// # Ok(()) }
/// ```
#[must_use]
pub struct ToolNode<D: 'static, U: StateUpdate> {
    table: Arc<Table<U::State, D>>,
    /// Positions in the table.
    needs_approval: Arc<BTreeSet<usize>>,
    timeout: Duration,
    max_parallel_calls: usize,
    max_result_bytes: usize,
}

impl<D, U: StateUpdate> ToolNode<D, U> {
    /// A node with these tools. It is an error if two have one name, or providers would refuse a name.
    pub fn new(tools: impl IntoTools<D, U>) -> Result<Self> {
        Ok(ToolNode {
            table: Arc::new(Table::new(tools.into_tools().0)?),
            needs_approval: Arc::default(),
            timeout: Duration::from_secs(300),
            max_parallel_calls: 32,
            max_result_bytes: 100_000,
        })
    }

    /// Pauses with an [`ApprovalRequest`](super::ApprovalRequest) before each call of the named tools, which
    /// needs a thread. It is an error to name a tool that the node does not have.
    pub fn with_approval(
        mut self,
        tools: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        for name in tools {
            let tool = self.table.find(name.as_ref());
            let tool = tool.map_err(|unknown| format!("cannot ask for approval: {unknown}"))?;
            Arc::make_mut(&mut self.needs_approval).insert(tool);
        }
        Ok(self)
    }

    /// Sets how long a call may run. Waiting for a person does not count. The default is five minutes.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        ToolNode { timeout, ..self }
    }

    /// Sets how many calls run at a time. The default is 32. With one, they run in the model's order.
    pub fn with_max_parallel_calls(self, calls: usize) -> Self {
        ToolNode {
            max_parallel_calls: calls.max(1),
            ..self
        }
    }

    /// Sets how much of a result's text is kept. A cut result says so. The default is 100,000 bytes.
    pub fn with_max_result_bytes(self, max_result_bytes: usize) -> Self {
        ToolNode {
            max_result_bytes,
            ..self
        }
    }

    /// What a model is told about the tools.
    pub fn specs(&self) -> &ToolSpecs {
        &self.table.specs
    }

    /// Runs the calls of the last assistant message that have no result yet. The update holds their results
    /// and then the tools' own writes, both in call order.
    ///
    /// A call that goes wrong gets an error as its result. The node itself fails only if a tool returns a
    /// [fatal](crate::Error::fatal) error, or two calls write one key that has no reducer.
    pub fn run<'a, Place>(
        &'a self,
        state: &'a U::State,
        cx: &'a Context<D>,
    ) -> BoxFuture<'a, Result<U>>
    where
        U::State: HasMessages,
        U::Keys: ListsMessages<<U::State as HasMessages>::Key, Place>,
    {
        // Under `impl Future`, rustc would report a missing bound three times.
        Box::pin(self.run_with(cx.shared_deps(), state, cx))
    }
}

impl<D, U: StateUpdate> AsRef<ToolSpecs> for ToolNode<D, U> {
    fn as_ref(&self) -> &ToolSpecs {
        self.specs()
    }
}

impl<D, U: StateUpdate> Clone for ToolNode<D, U> {
    fn clone(&self) -> Self {
        ToolNode {
            table: self.table.clone(),
            needs_approval: self.needs_approval.clone(),
            ..*self
        }
    }
}

impl<D, U: StateUpdate> fmt::Debug for ToolNode<D, U> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.specs().iter().map(|spec| &spec.name).collect();
        f.debug_struct("ToolNode")
            .field("tools", &names)
            .field("timeout", &self.timeout)
            .finish_non_exhaustive()
    }
}
