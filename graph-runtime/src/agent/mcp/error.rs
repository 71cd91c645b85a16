use std::time::Duration;

/// What went wrong with an MCP server. None of these holds a header, a token or a variable's value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum McpError {
    /// The server could not be started or reached, or does not speak MCP.
    #[error("cannot connect to the MCP server `{server}`: {reason}")]
    #[non_exhaustive]
    Connect {
        /// Its program, or the origin of its URL.
        server: String,
        /// What happened.
        reason: String,
    },
    /// The server's process has ended, or its connection is closed for good.
    #[error("the MCP server `{server}` has stopped; connect to it again")]
    #[non_exhaustive]
    Stopped {
        /// Its program, or the origin of its URL.
        server: String,
    },
    /// The server did not answer in time. The request was cancelled.
    #[error("the MCP server `{server}` did not answer within {after:?}")]
    #[non_exhaustive]
    Timeout {
        /// Its program, or the origin of its URL.
        server: String,
        /// The timeout.
        after: Duration,
    },
    /// A request did not get through, or the server turned it down.
    #[error("a request to the MCP server `{server}` failed: {reason}")]
    #[non_exhaustive]
    Request {
        /// Its program, or the origin of its URL.
        server: String,
        /// What happened.
        reason: String,
    },
    /// The tool ran, and reported this error.
    #[error("{0}")]
    Tool(String),
}
