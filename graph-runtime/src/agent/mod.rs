//! Tools, the node that runs them, a ready-made agent, extraction and toolkits.

mod approval;
mod conversation;
mod extract;
#[allow(missing_docs, reason = "it is public only for generated code")]
pub(crate) mod function;
#[cfg(feature = "mcp")]
mod mcp;
mod react;
#[cfg(any(feature = "sqlite", feature = "postgres"))]
mod sql;
#[cfg(feature = "tavily")]
mod tavily;
mod tool;
mod tool_node;
mod tools;

pub use approval::{Approval, ApprovalRequest};
pub use conversation::{HasMessages, NewMessages, has_tool_calls};
pub use extract::{Change, Document, ExtractError, Extractor};
#[cfg(feature = "mcp")]
pub use mcp::{McpConnection, McpError, McpServer, McpTool};
pub use react::{Agent, AgentState, AgentStateUpdate, AgentTool, Hook, ReAct};
#[cfg(any(feature = "sqlite", feature = "postgres"))]
pub use sql::{Rows, SqlDatabase, SqlError, SqlTool};
#[cfg(feature = "tavily")]
pub use tavily::{Tavily, TavilyError, WebPage, WebResults};
pub use tool::Tool;
pub use tool_node::ToolNode;
pub use tools::{IntoTools, Tools};
