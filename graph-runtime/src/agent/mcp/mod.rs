//! The tools of Model Context Protocol servers.

mod connection;
mod content;
mod error;
mod names;
mod server;

pub use connection::{McpConnection, McpTool};
pub use error::McpError;
pub use server::McpServer;
