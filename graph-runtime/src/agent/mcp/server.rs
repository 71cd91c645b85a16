//! Starting a server, or reaching one.

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use rmcp::RoleClient;
use rmcp::model::ProtocolVersion;
use rmcp::service::{ClientInitializeError, ClientLifecycleMode, serve_client_with_lifecycle};
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{IntoTransport, StreamableHttpClientTransport, TokioChildProcess};

use super::connection::{Link, Service, transport_failure};
use super::{McpConnection, McpError};
use crate::http::{self, Secrets};

/// What a program needs to find its files and tools, on Unix and on Windows.
const INHERITED: [&str; 22] = [
    "HOME",
    "LANG",
    "LC_ALL",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "TMPDIR",
    "TZ",
    "USER",
    "APPDATA",
    "COMSPEC",
    "HOMEDRIVE",
    "HOMEPATH",
    "LOCALAPPDATA",
    "PATHEXT",
    "PROGRAMFILES",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "USERNAME",
    "USERPROFILE",
];

/// How to start or reach an MCP server.
///
/// ```no_run
/// use graph_runtime::agent::McpServer;
/// use graph_runtime::prelude::*;
///
/// # async fn example(model: Model) -> Result<()> {
/// let files = McpServer::stdio("mcp-server-filesystem", ["notes"]).with_prefix("files_").connect().await?;
/// let agent = ReAct::new(Agent::new(model, ToolNode::new(files.tools().await?)?));
/// # Ok(()) }
/// ```
#[derive(Clone)]
#[must_use]
pub struct McpServer {
    address: Address,
    variables: Vec<(OsString, OsString)>,
    directory: Option<PathBuf>,
    headers: Vec<(String, String)>,
    prefix: String,
    connect_timeout: Duration,
    timeout: Duration,
}

#[derive(Clone)]
enum Address {
    Program(OsString, Vec<OsString>),
    Url(String),
}

impl McpServer {
    /// A program that speaks MCP on its standard input and output. No shell is involved.
    ///
    /// It inherits `PATH`, `HOME` and a few like them, and no other variable, so it is not handed your API keys.
    pub fn stdio(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self::at(Address::Program(
            program.into(),
            arguments.into_iter().map(Into::into).collect(),
        ))
    }

    /// A server that speaks streamable HTTP at this URL. Redirects are not followed.
    pub fn http(url: impl Into<String>) -> Self {
        Self::at(Address::Url(url.into()))
    }

    fn at(address: Address) -> Self {
        McpServer {
            address,
            variables: Vec::new(),
            directory: None,
            headers: Vec::new(),
            prefix: String::new(),
            connect_timeout: Duration::from_secs(60),
            timeout: Duration::from_secs(120),
        }
    }

    /// Gives a program an environment variable. Its value is treated as a secret.
    pub fn with_env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Starts a program in this directory.
    pub fn with_directory(self, directory: impl Into<PathBuf>) -> Self {
        McpServer {
            directory: Some(directory.into()),
            ..self
        }
    }

    /// Adds a header to every HTTP request, such as `Authorization`. Its value is treated as a secret.
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// Puts `prefix` in front of each tool's name, to tell two servers' tools apart.
    pub fn with_prefix(self, prefix: impl Into<String>) -> Self {
        McpServer {
            prefix: prefix.into(),
            ..self
        }
    }

    /// Sets how long the server may take to start and answer for the first time. The default is a minute.
    pub fn with_connect_timeout(self, connect_timeout: Duration) -> Self {
        McpServer {
            connect_timeout,
            ..self
        }
    }

    /// Sets how long a call or a listing may take. The default is two minutes.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        McpServer { timeout, ..self }
    }

    /// Starts or reaches the server. The connection runs on the current Tokio runtime.
    ///
    /// # Errors
    ///
    /// [`McpError::Connect`] if the server cannot be started or reached, or does not speak MCP, and
    /// [`McpError::Timeout`] if it does not answer within the connect timeout.
    pub async fn connect(&self) -> Result<McpConnection, McpError> {
        let (server, secrets, after) = (self.name(), self.secrets(), self.connect_timeout);
        let service = match tokio::time::timeout(after, Box::pin(self.open())).await {
            Ok(Ok(service)) => service,
            Ok(Err(reason)) => {
                return Err(McpError::Connect {
                    server,
                    reason: secrets.for_log(&reason),
                });
            }
            Err(_) => return Err(McpError::Timeout { server, after }),
        };
        let link = Link {
            service,
            server,
            secrets,
            prefix: self.prefix.clone(),
            timeout: self.timeout,
        };
        Ok(McpConnection::new(link))
    }

    async fn open(&self) -> Result<Service, String> {
        match &self.address {
            Address::Program(..) if !self.headers.is_empty() => {
                Err("a program takes no HTTP headers".into())
            }
            Address::Url(_) if !self.variables.is_empty() || self.directory.is_some() => {
                Err("a URL takes no environment or directory".into())
            }
            Address::Program(program, arguments) => greet(self.spawn(program, arguments)?).await,
            Address::Url(url) => greet(self.dial(url)?).await,
        }
    }

    fn spawn(
        &self,
        program: &OsString,
        arguments: &[OsString],
    ) -> Result<TokioChildProcess, String> {
        let inherited = INHERITED
            .iter()
            .filter_map(|name| Some((name, std::env::var_os(name)?)));
        let mut command = tokio::process::Command::new(program);
        command
            .args(arguments)
            .env_clear()
            .envs(inherited)
            .envs(self.variables.iter().cloned());
        // rmcp stops the process from a task, which never runs if the runtime is shutting down.
        command.kill_on_drop(true);
        if let Some(directory) = &self.directory {
            command.current_dir(directory);
        }
        TokioChildProcess::new(command).map_err(|error| format!("it could not be started: {error}"))
    }

    fn dial(&self, url: &str) -> Result<StreamableHttpClientTransport<reqwest::Client>, String> {
        let url = http::parse_url(url).ok_or("it needs an http or https URL")?;
        let mut headers = http::json_headers("", &self.headers)?;
        headers.remove(CONTENT_TYPE);
        let headers = headers
            .iter()
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect();
        // rmcp leaves replies unfinished, which stalls the next request on a reused connection.
        let client = http::client_builder()
            .pool_max_idle_per_host(0)
            .build()
            .map_err(http::describe)?;
        let config =
            StreamableHttpClientTransportConfig::with_uri(url.as_str()).custom_headers(headers);
        Ok(StreamableHttpClientTransport::with_client(client, config))
    }

    /// Arguments and a URL's path may hold secrets, so neither is part of it.
    fn name(&self) -> String {
        match &self.address {
            Address::Program(program, _) => program.to_string_lossy().into(),
            Address::Url(url) => {
                http::parse_url(url).map_or("?".into(), |url| url.origin().ascii_serialization())
            }
        }
    }

    fn secrets(&self) -> Secrets {
        match &self.address {
            Address::Program(..) => Secrets::default().and(
                self.variables
                    .iter()
                    .map(|(_, value)| value.to_string_lossy().into()),
            ),
            Address::Url(url) => http::parse_url(url).map_or_else(Secrets::default, |url| {
                Secrets::of_request(&url, "", &self.headers)
                    .and([url.to_string(), url.path().into()])
            }),
        }
    }
}

/// Servers from before the protocol dropped its handshake are greeted in the old way.
async fn greet<E, A>(transport: impl IntoTransport<RoleClient, E, A>) -> Result<Service, String>
where
    E: std::error::Error + Send + Sync + 'static,
{
    let lifecycle = ClientLifecycleMode::Auto {
        preferred_versions: vec![ProtocolVersion::LATEST],
        legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
    };
    serve_client_with_lifecycle((), transport, lifecycle)
        .await
        .map_err(explain)
}

fn explain(error: ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => explain(*fallback),
        ClientInitializeError::TransportError { error, .. } => transport_failure(&error),
        ClientInitializeError::ConnectionClosed(_) => "it stopped before it answered".into(),
        other => other.to_string(),
    }
}

impl fmt::Debug for McpServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpServer")
            .field("name", &self.name())
            .finish_non_exhaustive()
    }
}
