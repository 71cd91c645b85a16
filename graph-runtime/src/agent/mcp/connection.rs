//! Listing and calling a server's tools.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use rmcp::{RoleClient, ServiceError};

use super::{McpError, content, names};
use crate::agent::Tool;
use crate::http::{Secrets, with_causes};
use crate::model::{Block, Content, ToolCall, ToolSpec};

const MAX_PAGES: usize = 1000;

pub(super) type Service = RunningService<RoleClient, ()>;

pub(super) struct Link {
    pub service: Service,
    pub server: String,
    pub secrets: Secrets,
    pub prefix: String,
    pub timeout: Duration,
}

impl Link {
    /// When a request is dropped, rmcp tells the server to cancel it.
    async fn ask<T>(
        &self,
        request: impl Future<Output = Result<T, ServiceError>>,
    ) -> Result<T, McpError> {
        let server = self.server.clone();
        let reason = match tokio::time::timeout(self.timeout, request).await {
            Ok(Ok(answer)) => return Ok(answer),
            Err(_) => {
                return Err(McpError::Timeout {
                    server,
                    after: self.timeout,
                });
            }
            Ok(Err(ServiceError::TransportClosed)) => return Err(McpError::Stopped { server }),
            Ok(Err(ServiceError::McpError(refusal))) => refusal.message.into(),
            Ok(Err(ServiceError::TransportSend(error))) => transport_failure(&error),
            Ok(Err(ServiceError::ResponseTooLarge { max_line_length })) => {
                format!("its reply is larger than the limit of {max_line_length} bytes")
            }
            Ok(Err(other)) => other.to_string(),
        };
        Err(McpError::Request {
            server,
            reason: self.secrets.for_log(&reason),
        })
    }
}

pub(super) fn transport_failure(error: &DynamicTransportError) -> String {
    match error
        .error
        .downcast_ref::<StreamableHttpError<reqwest::Error>>()
    {
        Some(StreamableHttpError::Client(error)) => {
            let url = error
                .url()
                .map(|url| format!(" for url ({url})"))
                .unwrap_or_default();
            with_causes(error).replace(&url, "")
        }
        _ => error.error.to_string(),
    }
}

/// A connection to an MCP server. It closes, and a program that it started ends, when the last clone and the
/// last of its tools are dropped.
#[derive(Clone)]
pub struct McpConnection(Arc<Link>);

impl McpConnection {
    pub(super) fn new(link: Link) -> Self {
        McpConnection(Arc::new(link))
    }

    /// All of the server's tools, for a [`ToolNode`](crate::agent::ToolNode).
    pub async fn tools(&self) -> Result<Vec<McpTool>, McpError> {
        let mut listed = self
            .0
            .ask(self.0.service.list_all_tools_with_max_pages(MAX_PAGES))
            .await?
            .items;
        // Pages can overlap if the list changes meanwhile.
        let mut seen = HashSet::new();
        listed.retain(|tool| seen.insert(tool.name.clone()));
        let names = names::acceptable(
            &self.0.prefix,
            &Vec::from_iter(listed.iter().map(|tool| &*tool.name)),
        );
        let tool = |(tool, name): (rmcp::model::Tool, String)| {
            let description = tool
                .description
                .map(String::from)
                .or(tool.title)
                .unwrap_or_default();
            let spec = ToolSpec::new(
                name,
                description,
                Arc::unwrap_or_clone(tool.input_schema).into(),
            );
            McpTool {
                link: self.0.clone(),
                name_on_server: tool.name.into(),
                spec,
            }
        };
        Ok(listed.into_iter().zip(names).map(tool).collect())
    }
}

impl fmt::Debug for McpConnection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpConnection")
            .field("server", &self.0.server)
            .finish_non_exhaustive()
    }
}

/// One tool of an MCP server. Its errors are [`McpError`]s, and dropping a call cancels it on the server.
#[derive(Clone)]
pub struct McpTool {
    link: Arc<Link>,
    name_on_server: String,
    spec: ToolSpec,
}

impl McpTool {
    /// The name that the model sees: with the prefix, and changed if providers would refuse it.
    pub fn name(&self) -> &str {
        &self.spec.name
    }
}

#[async_trait]
impl Tool for McpTool {
    fn spec(&self) -> ToolSpec {
        self.spec.clone()
    }

    async fn call(&self, call: &ToolCall) -> crate::Result<Content> {
        let request = CallToolRequestParams::new(self.name_on_server.clone())
            .with_arguments(call.parse_arguments()?);
        let result = self.link.ask(self.link.service.call_tool(request)).await?;
        let has_failed = result.is_error == Some(true);
        let blocks = content::blocks(result);
        if has_failed {
            let text = blocks
                .iter()
                .filter_map(Block::as_text)
                .collect::<Vec<_>>()
                .join("\n");
            return Err(McpError::Tool(self.link.secrets.for_log(&text)).into());
        }
        Ok(blocks.into())
    }
}

impl fmt::Debug for McpTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpTool")
            .field("server", &self.link.server)
            .field("name", &self.name())
            .finish()
    }
}
