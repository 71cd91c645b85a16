//! The extractor and the ready-made tools.

mod extraction;
mod extraction_hidden;
#[cfg(feature = "sqlite")]
mod extraction_store;
#[cfg(feature = "mcp")]
mod mcp;
#[cfg(feature = "postgres")]
#[path = "../support/postgres.rs"]
mod postgres;
#[cfg(feature = "sqlite")]
mod sql_any;
#[cfg(all(feature = "sqlite", feature = "postgres"))]
mod sql_postgres;
#[cfg(feature = "sqlite")]
mod sql_sqlite;
#[cfg(feature = "tavily")]
mod tavily;

/// Checks that the text of `$value` holds `$piece`.
#[macro_export]
macro_rules! assert_says {
    ($value:expr, $piece:expr) => {{
        let text = $value.to_string();
        assert!(text.contains($piece), "no {:?} in: {text}", $piece);
    }};
}

/// Calls a tool as a tool node would, and returns its result.
#[cfg(any(feature = "sqlite", feature = "mcp", feature = "tavily"))]
async fn use_tool(
    tool: &impl graph_runtime::agent::Tool,
    arguments: serde_json::Value,
) -> graph_runtime::Result<graph_runtime::model::Message> {
    let call = graph_runtime::model::ToolCall::new(&tool.spec().name, arguments);
    Ok(graph_runtime::model::Message::tool(
        call.id(),
        tool.call(&call).await?,
    ))
}
