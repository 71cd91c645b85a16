//! Tools, the node that runs them, and a ready-made agent.

mod approval;
mod conversation;
#[allow(missing_docs, reason = "it is public only for generated code")]
pub(crate) mod function;
mod react;
mod tool;
mod tool_node;
mod tools;

pub use approval::{Approval, ApprovalRequest};
pub use conversation::{HasMessages, NewMessages, has_tool_calls};
pub use react::{Agent, AgentState, AgentStateUpdate, AgentTool, Hook, ReAct};
pub use tool::Tool;
pub use tool_node::ToolNode;
pub use tools::{IntoTools, Tools};
